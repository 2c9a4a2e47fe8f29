"""The stage contract."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict

from nnflow.contract import options
from nnflow.contract.context import Context, State
from nnflow.contract.errors import SpecError, suggest
from nnflow.contract.figures import Figure
from nnflow.contract.onnx import Builder
from nnflow.contract.schema import KINDS, Column, Kind, Schema
from nnflow.contract.selector import Name, Selector
from nnflow.contract.table import Table

RowUse = Literal["each", "past", "future", "training", "summary"]
Need = Literal["validation", "model"]


class Stage(BaseModel):
    """A step of a pipeline. Its fields are its options; what it learns is a separate `State`.

    An option of type `Path` is relative to the spec, and the content it names is part of the
    cache key. Options of type `ColumnName` and `Selector` are checked by the planner.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        validate_default=True,
        validate_by_name=True,
        defer_build=True,
        ser_json_inf_nan="constants",
    )

    row_use: ClassVar[RowUse] = "each"
    """What a row's output depends on: that row; the `past` rows of its series; `future` rows (for
    targets only). A `training` stage only skips or invents rows, and is left out at prediction.
    A `summary` returns a table of its own, and the next stage gets the summary's input."""

    kinds: ClassVar[tuple[Kind, ...]] = KINDS
    """The kinds that the option `columns` may name."""

    needs: ClassVar[tuple[Need, ...]] = ()
    """What the context should hold besides the usual."""

    columnwise: ClassVar[bool] = False
    """Whether each selected column is treated by itself, so that prediction may leave some out."""

    derives: ClassVar[bool] = False
    """Whether a target that it rewrites is a new truth to score against, with nothing to invert."""

    settles: ClassVar[tuple[str, ...]] = ()
    """The codes of advice that do not apply to a trainer once it is, or follows, this stage."""

    keeps_units: ClassVar[bool] = False
    """Whether it only fills values in, so that there is nothing to invert."""

    def plan(self, schema: Schema) -> Schema:
        """The output columns, and where they come from. Raise `SpecError` for what cannot work."""
        return schema

    def check_model(self, model: "Stage | None") -> None:
        """If it `needs` a model: raise `SpecError`, while planning, for one that it cannot use."""

    def fit(self, train: Table, ctx: Context) -> State:
        """Learn from the training rows."""
        return {}

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        """Every row of `table`, in order, with the planned columns."""
        return table

    def invert(self, predictions: Table, before: Table, state: State) -> Table:
        """Undo `apply` on one target.

        `predictions` holds the predicted values under the target's own name, and `before` is the
        stage's input for the same rows. A decoder may add the column `T_probability`.
        """
        raise NotImplementedError

    def onnx(self, builder: Builder, state: State) -> Table:
        """`apply`, as a part of an ONNX graph. Write it if `apply` itself cannot be traced."""
        return self.apply(builder, state, builder.ctx)

    def onnx_invert(self, predictions: Builder, before: Builder, state: State) -> Table:
        """The same for `invert`."""
        return self.invert(predictions, before, state)

    def tabulate(self, state: State) -> Table | None:
        """The state as a table, for `show --state`.

        Its `input` columns, if named as the stage's inputs are, are shown in original units.
        """
        return None

    def figures(self, state: State) -> Sequence[Figure]:
        """Figures of what was learned, for the report."""
        return ()

    def illustrate(self, before: Table, after: Table, state: State) -> Sequence[Figure]:
        """Figures that need the rows as well, for the report."""
        return ()

    @property
    def learns(self) -> bool:
        """Whether, with these options, it looks at training rows and so must follow the split."""
        return self.overrides("fit")

    @property
    def looks_along_time(self) -> bool:
        return self.row_use in ("past", "future")

    @property
    def invertible(self) -> bool:
        return self.overrides("invert")

    def handles(self, column: Column) -> bool:
        """Whether `columns` takes this column by default or by glob."""
        return column.kind in self.kinds

    def files(self) -> Iterable[Path]:
        """The files, folders and globs that it reads. Add any that no option names."""
        return options.found(self, Path)

    def __setattr__(self, name: str, value: Any) -> None:
        # pydantic allows `self._mean = ...`, which a cached or exported stage would have lost.
        raise SpecError(
            f"A stage cannot set `self.{name}`.\nReturn what it learns from `fit` or `learn`, and "
            "use `functools.cached_property` for what follows from its options."
        )

    # The engine calls what follows; stages rarely change it.

    @classmethod
    def overrides(cls, method: str, base: type | None = None) -> bool:
        return getattr(cls, method) is not getattr(base or Stage, method)

    @classmethod
    def traces(cls, method: str, hook: str) -> bool:
        """Whether `method` has changed since its ONNX `hook` was written, and so outranks it."""
        return hook not in next(own for own in map(vars, cls.__mro__) if {method, hook} & {*own})

    def bound(self, schema: Schema, *, strict: bool = True) -> Self:
        """A copy whose selectors are the names they match in `schema`.

        Unless `strict`, a selector passes over names that an earlier stage has dropped.
        """

        def column(name: Name) -> Name:
            if (match := schema.find(name)) is None:
                raise SpecError(f'There is no column "{name}". {suggest(name, schema.names())}')
            return Name(match)

        def selection(selector: Selector) -> Selector:
            return selector.resolve(schema, strict=strict)

        values: dict[str, Any] = dict(vars(self))
        columns = values.pop("columns") if isinstance(values.get("columns"), Selector) else None
        values = options.replaced(options.replaced(values, Name, column), Selector, selection)
        if columns is not None:
            values["columns"] = self._own_columns(columns, schema, strict)
        return self.model_copy(update=values)

    def named(self) -> list[str]:
        """Every column that the options of a bound stage name."""
        selected = [name for selector in options.found(self, Selector) for name in selector]
        return list(dict.fromkeys([*selected, *map(str, options.found(self, Name))]))

    def _own_columns(self, selector: Selector, schema: Schema, strict: bool) -> Selector:
        def usable(column: Column) -> bool:
            # A glob should not reach into the columns that only ride along.
            return column.role in (selector.role or ("input", "target")) and self.handles(column)

        resolved = selector.resolve(schema, usable, strict=strict)
        for name in resolved:
            if (kind := schema[name].kind) not in self.kinds:
                raise SpecError(
                    f'Column "{name}" is of kind {kind}, and this stage takes '
                    f"{' or '.join(self.kinds)}.\n"
                    "Leave it out of `columns`, or change its kind with the reader's `types`."
                )
        return resolved
