"""The base of most stages: NumPy for one column, and the engine does the rest."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
from pydantic import Field

from nnflow.contract.context import Context, State
from nnflow.contract.errors import NnflowError, SpecError
from nnflow.contract.onnx import Builder
from nnflow.contract.schema import Column, Kind, Schema, Source
from nnflow.contract.selector import Selector
from nnflow.contract.stage import Stage
from nnflow.contract.table import Table
from nnflow.contract.values import LONG, Mask, Values
from nnflow.numerics.threads import parallel

T = TypeVar("T")


class ColumnStage(Stage):
    """Treats each selected column by itself.

    Write `forward(x, **learned)`; `learn(x)`, which returns those keywords, if there is something
    to learn; and `backward(y, **learned)` if it may be used on a target. `x` is a NumPy array, 1-D
    for a number and 2-D for a vector or image, or `Categories` for a category.

    A stage that needs other columns, a name or the context overrides the `..._column` methods.
    """

    kinds: ClassVar[tuple[Kind, ...]] = ("number",)
    columnwise: ClassVar[bool] = True
    makes: ClassVar[Kind | None] = None
    """The kind that `forward` returns, if not the kind it was given."""

    threaded: ClassVar[bool] = False
    """Whether long columns may be worked on at the same time. It must then draw no numbers."""

    columns: Selector = Field(
        default=Selector(), description="The columns to work on; by default every input it handles."
    )

    if TYPE_CHECKING:  # their keywords differ from stage to stage

        def learn(self, *args: Any, **kwargs: Any) -> State: ...
        def forward(self, *args: Any, **kwargs: Any) -> Values: ...
        def backward(self, *args: Any, **kwargs: Any) -> Values: ...

    def plan_column(self, column: Column) -> Iterable[tuple[Column, Source]]:
        kind = self.makes or column.kind
        code = column.code if kind == column.kind else None
        yield Column(column.name, kind, column.role, code), Source((column.name,))

    def fit_column(self, train: Table, name: str, ctx: Context) -> State:
        learned = self.learn(self.read(train, name)) if hasattr(self, "learn") else {}
        if not isinstance(learned, Mapping):
            raise SpecError(
                f"`learn` returned {type(learned).__name__}, and must return a dict of the "
                'keywords that `forward` takes, such as {"mean": ...}.'
            )
        return learned

    def apply_column(
        self, table: Table, name: str, learned: State, ctx: Context
    ) -> Mapping[str, Values]:
        result = self.forward(self.read(table, name), **learned)
        return {name: self._shaped(result, table, name)}

    def invert_column(
        self, predictions: Table, before: Table, name: str, learned: State
    ) -> Mapping[str, Values]:
        return {name: self.backward(self.read(predictions, name), **learned)}

    def onnx_column(self, builder: Builder, name: str, learned: State) -> Mapping[str, Any]:
        """`apply_column`, as a part of an ONNX graph. Write it if that cannot be traced."""
        return self.apply_column(builder, name, learned, builder.ctx)

    def onnx_errors(self, builder: Builder, name: str, learned: State) -> Mask | None:
        """The rows that `apply_column` would raise an error for. A graph predicts nothing there."""
        return None

    def read(self, table: Table, name: str) -> Any:
        kind = table.schema[name].kind
        if kind == "category":
            return table.categories(name)
        return table.times(name) if kind == "time" else table.numbers(name)

    def _shaped(self, result: Any, table: Table, name: str) -> Values:
        if self.makes is None and table.schema[name].kind == "image":
            return result.reshape(len(table), *table.images(name).shape)
        return result

    def plan(self, schema: Schema) -> Schema:
        return schema.with_columns(
            written for name in self.columns for written in self.plan_column(schema[name])
        )

    def fit(self, train: Table, ctx: Context) -> State:
        learned = self._each(lambda name: self.fit_column(train, name, ctx), len(train), ctx)
        return dict(zip(self.columns, learned, strict=True))

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        made = self._each(
            lambda name: self.apply_column(table, name, state[name], ctx), len(table), ctx
        )
        return table.with_columns({name: own[name] for own in made for name in own})

    def _each(self, work: Callable[[str], T], rows: int, ctx: Context) -> list[T]:
        """`work` on each column, whose name is put into any error that lacks it."""
        count = len(self.columns)

        def named(numbered: tuple[int, str]) -> T:
            done, name = numbered
            ctx.progress(done, count)
            try:
                return work(name)
            except NnflowError as error:
                if f'"{name}"' not in str(error):
                    error.args = (f'Column "{name}": {error}',)
                raise

        if not self.threaded or rows < LONG:
            return list(map(named, enumerate(self.columns)))
        results = parallel(named, enumerate(self.columns))
        ctx.warnings.sort()  # or their order would follow the threads
        return results

    def invert(self, predictions: Table, before: Table, state: State) -> Table:
        written: dict[str, Values] = {}
        for name in predictions.schema.names():
            if name in state:
                written |= self.invert_column(predictions, before, name, state[name])
        return predictions.with_columns(written)

    def onnx(self, builder: Builder, state: State) -> Table:
        hook = ColumnStage if self.traces("apply_column", "onnx_column") else type(self)
        written: dict[str, Any] = {}
        errors = []
        for name in self.columns:
            written |= hook.onnx_column(self, builder, name, state[name])
            if (rows := self.onnx_errors(builder, name, state[name])) is not None:
                errors.append(rows)
        made = builder.with_columns(written)
        return made.skipping(np.column_stack(errors).any(axis=1)) if errors else made

    @property
    def learns(self) -> bool:
        return hasattr(self, "learn") or any(
            self.overrides(method, ColumnStage) for method in ("fit_column", "fit")
        )

    @property
    def invertible(self) -> bool:
        return hasattr(self, "backward") or any(
            self.overrides(method, ColumnStage) for method in ("invert_column", "invert")
        )

    def handles(self, column: Column) -> bool:
        # A code's units are as they should be, and one-hot ones would cost rows times categories.
        return column.kind in self.kinds and column.code is None
