"""A number that wraps around, as a point on a circle."""

from collections.abc import Iterable
from typing import ClassVar

import numpy as np
from pydantic import Field, FiniteFloat

from nnflow.contract import (
    Column,
    Context,
    DataError,
    Floats,
    Kind,
    Mask,
    Source,
    SpecError,
    State,
    Table,
    Values,
    Vector,
    onnx,
)
from nnflow.stages.encode.base import Encoder, dense
from nnflow.stages.encode.classes import describe
from nnflow.stages.numerals import as_numbers

_ROUNDING = 1e-6  # of a turn: so that `start` does not come back as a whole period later


class Cyclic(Encoder):
    """Code a value that wraps around as a sine and a cosine, so that hour 23 lies beside hour 0.

    It also takes categories that are numbers, such as encode.calendar makes, if they are named.

        {use: encode.cyclic, columns: [hour], period: 24}
    """

    code: ClassVar[str] = "cyclic"
    kinds: ClassVar[tuple[Kind, ...]] = ("number", "category")

    period: FiniteFloat = Field(gt=0, description="The length of one turn: 24, 7, 12, 360.")
    start: FiniteFloat = Field(
        default=0, description="A target and its predictions lie from here up to a period later."
    )

    def handles(self, column: Column) -> bool:
        return column.kind == "number" and super().handles(column)

    def plan_column(self, column: Column) -> Iterable[tuple[Column, Source]]:
        if column.kind == "category" and column.role == "target":
            raise SpecError(
                f'The target "{column.name}" is a category, and an angle decodes to a number.\n'
                "Read it as a number, with the reader's `types`."
            )
        return super().plan_column(column)

    def encode(self, table: Table, name: str, learned: State, ctx: Context) -> Values:
        x = self._numbers(table, name)

        def units(rows: slice) -> Floats:
            turns = x[rows] / self.period
            # Within one turn float32 is exact enough, and several times faster.
            angles = ((turns - np.rint(turns)) * (2 * np.pi)).astype(np.float32)
            return np.stack((np.sin(angles), np.cos(angles)))

        return Vector(dense(x, 2, units), ("sin", "cos"))

    def _numbers(self, table: Table, name: str) -> Floats:
        if table.schema[name].kind == "category":
            if isinstance(table, onnx.Builder):
                return table.labels(name).numbers()
            categories = table.categories(name)
            x = as_numbers(categories)
            if (words := np.isnan(x) & (categories.codes >= 0) & ~table.skipped).any():
                raise DataError(
                    f"It has {describe(categories, words)}, and an angle needs a number.\n"
                    "Relabel it with derive.map first."
                )
            return x
        x, end = table.numbers(name, copy=False), self.start + self.period
        if table.schema[name].role == "target":
            outside = x[((x < self.start) | (x >= end)) & ~table.skipped]
            if len(outside):
                raise DataError(
                    f"Its value {outside[0]:g} could never be predicted, as predictions lie from "
                    f"{self.start:g} to just under {end:g}.\nSet `start`, such as 0.5 for months."
                )
        return x

    def onnx_errors(self, builder: onnx.Builder, name: str, learned: State) -> Mask | None:
        if builder.schema[name].kind != "category":
            return None
        return np.isnan(self._numbers(builder, name)) & ~builder.missing(name)

    def backward(self, y: Floats) -> Floats:
        turns = np.arctan2(y[:, 0], y[:, 1], dtype=np.float64) / (2 * np.pi)
        later = (turns - self.start / self.period + _ROUNDING) % 1 - _ROUNDING
        return self.start + np.maximum(later, 0) * self.period
