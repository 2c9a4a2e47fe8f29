"""Which part of a prototype belongs to which input column."""

from collections.abc import Sequence
from typing import NamedTuple

from nnflow.contract import DataError, Floats, Inputs, Mask, Table, Values, Vector


class Part(NamedTuple):
    """One column's place in the input matrix. A list of these is plain enough to be state."""

    name: str
    start: int
    stop: int
    labels: Sequence[str]  # of a vector's elements
    shape: Sequence[int]  # of an image

    def of(self, matrix: Floats) -> Floats:
        return matrix[:, self.start : self.stop]

    def values(self, matrix: Floats) -> Values:
        own = self.of(matrix)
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
            parts.append(Part(column.name, span.start, span.stop, [*column.labels], [*shape]))
    return parts


def refuse(x: Floats, bad: Mask, parts: Sequence[Part], why: str) -> None:
    """If any value is `bad`, name the first and its column, and go on with `why`."""
    for part in parts if bad.any() else ():
        if len(values := part.of(x)[bad[:, part.start : part.stop]]):
            raise DataError(f'Column "{part.name}" has the value {values[0]:g}, {why}')
