"""Missing values: fill them from the training rows, or leave their rows out."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from nnflow.contract import (
    SKIP,
    TRAIN,
    Categories,
    Column,
    ColumnStage,
    Context,
    DataError,
    Floats,
    Kind,
    OneHot,
    Schema,
    Selector,
    Source,
    SpecError,
    Stage,
    State,
    Table,
    Values,
    counted,
    onnx,
    quoted,
)
from nnflow.numerics import summaries
from nnflow.stages.guards import refuse_clashes, refuse_leaks
from nnflow.stages.numerals import number_of

_NO_CATEGORY = "missing"


def flag_name(name: str) -> str:
    return f"{name}_missing"


class Imputer(ColumnStage):
    """Fills each column's gaps with one value, or one for each element of a vector or image."""

    kinds: ClassVar[tuple[Kind, ...]] = ("number", "vector", "image")
    threaded: ClassVar[bool] = True

    flag: bool = Field(
        default=False, description="Add the input `C_missing`: 1 where `C` was missing, else 0."
    )

    def handles(self, column: Column) -> bool:
        return column.kind in self.kinds

    def plan(self, schema: Schema) -> Schema:
        flagged = list(self.columns) if self.flag else []
        if targets := [name for name in flagged if schema[name].role == "target"]:
            raise SpecError(
                f"A flag for the target {quoted(targets)} would be an input that reveals it.\n"
                "Fill targets in a stage of their own, without `flag`."
            )
        refuse_clashes(schema, map(flag_name, flagged))
        return refuse_leaks(schema, super().plan(schema))

    def plan_column(self, column: Column) -> Iterable[tuple[Column, Source]]:
        yield from super().plan_column(column)
        if self.flag:
            yield Column(flag_name(column.name), "number"), Source((column.name,))

    def apply_column(
        self, table: Table, name: str, learned: State, ctx: Context
    ) -> Mapping[str, Values]:
        gaps = table.missing(name)
        written: dict[str, Values] = {flag_name(name): gaps.astype(np.float64)} if self.flag else {}
        if np.count_nonzero(gaps) and not _holds_files(table, name):
            written[name] = self._filled(table, name, learned["fill"])
        return written

    def invert(self, predictions: Table, before: Table, state: State) -> Table:
        return predictions

    def onnx_column(self, builder: onnx.Builder, name: str, learned: State) -> Mapping[str, Any]:
        gaps, fill = builder.missing(name), learned["fill"]
        written = {flag_name(name): gaps.astype(np.float64)} if self.flag else {}
        if builder.schema[name].kind == "category":
            written[name] = builder.labels(name).replaced(gaps, 0, [fill])
        elif builder.onehot(name) is None:
            x = builder.numbers(name)
            written[name] = np.where(np.isnan(x), np.asarray(fill, x.dtype), x)
        return written

    def _filled(self, table: Table, name: str, fill: Any) -> Values:
        if table.schema[name].kind == "category":
            x = table.categories(name)
            labels = x.labels if fill in x.labels else [*x.labels, fill]
            return Categories(np.where(x.codes < 0, labels.index(fill), x.codes), labels)
        if (code := table.onehot(name)) is not None:
            return OneHot(code.codes.clip(min=OneHot.NONE), code.labels, code.low, code.high)
        numbers = table.numbers(name)
        gaps = np.isnan(numbers).nonzero()
        numbers[gaps] = fill[gaps[1]] if isinstance(fill, np.ndarray) else fill
        return self._shaped(numbers, table, name)


def _holds_files(table: Table, name: str) -> bool:
    """An image file has no missing pixels, so it is not worth decoding."""
    return table.schema[name].kind == "image" and table.images(name).pixels is None


class Typical(Imputer):
    """Fills with a statistic of the training rows."""

    @abstractmethod
    def statistic(self, x: Floats) -> Any: ...

    def fit_column(self, train: Table, name: str, ctx: Context) -> State:
        if _holds_files(train, name) or train.onehot(name) is not None:
            return {"fill": None}
        fill = self.statistic(train.numbers(name, copy=False))
        if np.count_nonzero(fill != fill):
            where = "" if np.isnan(fill).all() else " for some of its elements"
            ctx.warn(f'Column "{name}" has no value in the training rows{where}, so 0 fills it.')
            fill = np.nan_to_num(fill)
        return {"fill": fill}


class Mean(Typical):
    """Fill missing numbers with the mean of the training rows.

    It fills the gaps in vectors too, so it may also follow an encoder.

        {use: impute.mean, flag: true}
    """

    def statistic(self, x: Floats) -> Any:
        return summaries.moments(x)[0]


class Median(Typical):
    """Fill missing numbers with the median of the training rows.

    Outliers do not move a median, so it suits skewed columns.

        {use: impute.median, columns: [income]}
    """

    def statistic(self, x: Floats) -> Any:
        return summaries.quantiles(x, [0.5])[0]


class Mode(Typical):
    """Fill missing categories and numbers with the commonest value of the training rows.

    Of several as common, the first in sorted order is taken.

        {use: impute.mode, columns: {kind: category}}
    """

    kinds: ClassVar[tuple[Kind, ...]] = ("number", "category", "vector", "image")

    def statistic(self, x: Floats) -> Any:
        return summaries.mode(x)

    def fit_column(self, train: Table, name: str, ctx: Context) -> State:
        if train.schema[name].kind != "category":
            return super().fit_column(train, name, ctx)
        x = train.categories(name)
        if x.labels:
            return {"fill": x.labels[int(x.counts().argmax())]}
        ctx.warn(f'Column "{name}" has no value in the training rows, so "missing" fills it.')
        return {"fill": _NO_CATEGORY}


class Constant(Imputer):
    """Fill missing values with one that you state.

    It learns nothing, so it may come before the split.

        {use: impute.constant, columns: [discount], value: 0}
    """

    kinds: ClassVar[tuple[Kind, ...]] = ("number", "category", "vector", "image")

    # Text, so that a category such as 007 keeps its spelling.
    value: str | None = Field(
        default=None,
        description="A number fills numbers and text fills categories. By default 0 and `missing`.",
    )

    @property
    def learns(self) -> bool:
        return False

    @property
    def number(self) -> float | None:
        number = number_of(self.value or "0")
        return number if math.isfinite(number) else None

    def handles(self, column: Column) -> bool:
        suits = self.value is None or (self.number is None) == (column.kind == "category")
        return suits and super().handles(column)

    def plan_column(self, column: Column) -> Iterable[tuple[Column, Source]]:
        if self.number is None and column.kind != "category":
            raise SpecError(f'Column "{column.name}" holds numbers, and "{self.value}" is text.')
        return super().plan_column(column)

    def fit_column(self, train: Table, name: str, ctx: Context) -> State:
        category = train.schema[name].kind == "category"
        return {"fill": self.value or _NO_CATEGORY if category else self.number}


class Drop(Stage):
    """Leave out the rows in which any of the columns is missing, and say how many there are.

    They are not learned from or scored, and such a row of new data gets no prediction.

        {use: impute.drop, columns: [age, income]}
    """

    columnwise: ClassVar[bool] = True

    columns: Selector = Field(
        default=Selector(), description="The columns that must have a value; by default all inputs."
    )

    def plan(self, schema: Schema) -> Schema:
        return schema.with_column(SKIP, role="engine", source=self.columns)

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        kept = ~table.skipped
        dropped = np.zeros(len(table), np.bool_)
        causes = []
        for name in self.columns:
            if (gaps := table.missing(name) & kept).any():
                dropped |= gaps
                causes.append(name)
        if not causes:
            return table
        rest = table.skipping(dropped)
        if not ctx.predicting and not rest.rows_in(TRAIN).any():
            raise DataError(
                f"No training row is left, as each lacks a value in {quoted(causes)}.\n"
                "Fill the gaps with impute.mean, or `ignore` the emptiest columns in the reader."
            )
        rows = counted(int(dropped.sum()), "row")
        ctx.warn(f"Left out {rows} with a missing value in {quoted(causes)}.")
        return rest

    def onnx(self, builder: onnx.Builder, state: State) -> Table:
        gaps = [builder.missing(name) for name in self.columns]
        return builder.skipping(np.column_stack(gaps).any(axis=1)) if gaps else builder
