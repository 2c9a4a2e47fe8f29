"""The input matrix: which part belongs to which column, and how much to search at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nnflow.contract import Context, DataError, Floats, Inputs, Mask, State, Table, Values, Vector
from nnflow.numerics.threads import blocks

STRIDE = 1 << 31  # multiplications between two reports of progress


class Part(NamedTuple):
    """One column's place in the input matrix. A list of these is plain enough to be state."""

    name: str
    start: int
    stop: int
    labels: Sequence[str]  # of a vector's elements
    shape: Sequence[int]  # of an image
    onehot: bool

    def of(self, matrix: Floats) -> Floats:
        return matrix[:, self.start : self.stop]

    def values(self, matrix: Floats) -> Values:
        own = self.of(matrix)
        if self.onehot:  # where categories tie, decoding would show one as if it had won
            tied = (own == own.max(axis=1, keepdims=True)).sum(axis=1, keepdims=True) > 1
            own = np.where(tied, np.nan, own)
        if self.labels:
            return Vector(own, self.labels)
        return own.reshape(len(own), *self.shape) if self.shape else own[:, 0]

    def titles(self) -> list[str]:
        if not (self.labels or self.shape):
            return [self.name]
        return [f"{self.name}[{label}]" for label in self.labels or range(self.stop - self.start)]


def parts_of(table: Table, inputs: Inputs) -> list[Part]:
    """In the order of the table's columns."""
    parts = []
    for column in table.schema:
        if span := inputs.spans.get(column.name):
            shape = table.images(column.name).shape if column.kind == "image" else ()
            labels, onehot = list(column.labels), table.onehot(column.name) is not None
            parts.append(Part(column.name, span.start, span.stop, labels, list(shape), onehot))
    return parts


def stored_parts(state: State) -> list[Part]:
    """Storage turns each into a plain list."""
    return [Part(*part) for part in state["parts"]]


def strides(rows: int, prototypes: Floats, ctx: Context) -> Iterator[slice]:
    """Runs of rows to match against the prototypes, with progress reported after each."""
    units, inputs = prototypes.shape
    # Few units count as many, so that one-hot inputs are never expanded for all rows at once.
    for block in blocks(rows, max(STRIDE // (max(units, 512) * (inputs + 32)), 1)):
        yield block
        ctx.progress(block.stop, rows)


def refuse(x: Floats, bad: Mask, parts: Sequence[Part], why: str) -> None:
    """If any value is `bad`, name the first and its column, and go on with `why`."""
    for part in parts if bad.any() else ():
        if len(values := part.of(x)[bad[:, part.start : part.stop]]):
            raise DataError(f'Column "{part.name}" has the value {values[0]:g}, {why}')
