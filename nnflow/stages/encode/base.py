"""What all encoders share: where a code goes, and the values of its units."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field, FiniteFloat, model_validator

from nnflow.contract import (
    Column,
    ColumnStage,
    Context,
    Floats,
    Kind,
    Schema,
    Source,
    State,
    Table,
    Values,
    limits,
    onnx,
)
from nnflow.stages.guards import refuse_clashes, refuse_leaks

_BLOCK = 1 << 16  # numbers at a time, so that temporaries stay in the processor's cache


def _rising(values: Sequence[float]) -> Sequence[float]:
    if any(first >= second for first, second in pairwise(values)):
        raise ValueError("each number must be greater than the one before")
    return values


def _distinct(labels: list[str]) -> list[str]:
    if len(set(labels)) < len(labels):
        raise ValueError("no label may be given twice")
    return labels


Labels = Annotated[list[str], Field(min_length=2), AfterValidator(_distinct)]
Rising = Annotated[list[FiniteFloat], Field(min_length=1), AfterValidator(_rising)]
Interval = Annotated[list[FiniteFloat], Field(min_length=2, max_length=2), AfterValidator(_rising)]


class Encoder(ColumnStage):
    """Replaces a column by its code, or adds the code beside it."""

    code: ClassVar[str]
    makes: ClassVar[Kind | None] = "vector"
    threaded: ClassVar[bool] = True

    keep: bool = Field(
        default=False,
        description="Keep the column `C`, and name its code after the stage, as in `C_onehot`. "
        "A time, series or prediction column is always kept, and its code is an input.",
    )

    @abstractmethod
    def encode(self, table: Table, name: str, learned: State, ctx: Context) -> Values: ...

    def sources(self, name: str) -> tuple[str, ...]:
        return (name,)

    def destination(self, column: Column) -> str:
        beside = self.keep or column.role in ("time", "series", "prediction")
        return f"{column.name}_{self.code}" if beside else column.name

    def plan(self, schema: Schema) -> Schema:
        made = {self.destination(schema[name]): name for name in self.columns}
        refuse_clashes(schema, (new for new, old in made.items() if new != old))
        return refuse_leaks(schema, super().plan(schema))

    def plan_column(self, column: Column) -> Iterable[tuple[Column, Source]]:
        name, kind = self.destination(column), self.makes or column.kind
        role = column.role if name == column.name or column.role == "target" else "input"
        # A category has no code, or the encoder that it still needs would pass over it.
        code = None if kind == "category" else self.code
        yield Column(name, kind, role, code), Source(self.sources(column.name))

    def apply_column(
        self, table: Table, name: str, learned: State, ctx: Context
    ) -> Mapping[str, Values]:
        return {self.destination(table.schema[name]): self.encode(table, name, learned, ctx)}


class UnitEncoder(Encoder):
    """An encoder whose units run from `low` to `high`."""

    low: FiniteFloat = Field(default=0, description="The value of a unit that is off.")
    high: FiniteFloat = Field(default=1, description="The value of a unit that is fully on.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError("`low` must be below `high`")
        return self

    def stretched(self, shares: Floats) -> Floats:
        """From 0..1 to `low`..`high`, in place."""
        if (self.low, self.high) != (0, 1):
            shares *= self.high - self.low
            shares += self.low
        return shares

    def shares(self, outputs: Floats) -> Floats:
        """How far each predicted unit is on, from 0 to 1."""
        return ((outputs - self.low) / (self.high - self.low)).clip(0, 1)


def dense(x: NDArray[Any], width: int, units: Callable[[slice], NDArray[Any]]) -> Floats:
    """A (rows, width) code of `x`, from a function that gives the (width, rows) of a block of rows.

    NumPy is several times faster along the long axis, hence the transposition.
    """
    if onnx.traced(x):
        return units(slice(None)).T.astype(np.float32)
    rows = len(x)
    limits.CELLS.check(rows * width, "Its code", "Use fewer units.")
    matrix = np.empty((rows, width), np.float32)
    step = max(_BLOCK // width, 1)
    for start in range(0, rows, step):
        block = slice(start, start + step)
        matrix[block] = units(block).T
    return matrix
