"""A table's inputs and targets as the matrices that learners work on.

Columns are taken in the order of their names, so the order in a file changes no result.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nnflow.contract import limits
from nnflow.contract.errors import DataError
from nnflow.contract.predictions import predicted, probability
from nnflow.contract.table import Table
from nnflow.contract.values import Categories, Floats, Ints, Mask, OneHot, Values, Vector


@dataclass(frozen=True)
class Inputs:
    """Units are numbered through `dense` first, and then through each one-hot column in turn."""

    dense: Floats  # (rows, units) float32, in C order
    codes: Ints  # (rows, one-hot columns) int32: the unit that is on, as in `OneHot`
    widths: Ints  # for each one-hot column: its units, and their values when off and on
    lows: Floats
    highs: Floats
    spans: dict[str, slice]  # the units of each column

    @staticmethod
    def of(table: Table, names: Iterable[str]) -> "Inputs":
        plain: dict[str, Floats] = {}
        coded: dict[str, OneHot] = {}
        for name in sorted(names):
            if (onehot := table.onehot(name)) is None:
                values = table.numbers(name, copy=False)
                plain[name] = values[:, None] if values.ndim == 1 else values
            else:
                coded[name] = onehot
        sizes = [values.shape[1] for values in plain.values()]
        widths = [len(onehot.labels) for onehot in coded.values()]
        spans = dict(zip([*plain, *coded], _spans(sizes + widths), strict=True))
        dense = np.empty((len(table), sum(sizes)), np.float32)
        for name, values in plain.items():
            dense[:, spans[name]] = values
        codes = np.empty((len(table), len(coded)), np.int32)
        for i, onehot in enumerate(coded.values()):
            codes[:, i] = onehot.codes
        lows = np.array([onehot.low for onehot in coded.values()], np.float32)
        highs = np.array([onehot.high for onehot in coded.values()], np.float32)
        return Inputs(dense, codes, np.array(widths, np.int32), lows, highs, spans)

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def width(self) -> int:
        return self.dense.shape[1] + int(self.widths.sum())

    def take(self, rows: Ints | Mask | slice) -> "Inputs":
        dense, codes = _taken(self.dense, rows), _taken(self.codes, rows)
        return Inputs(dense, codes, self.widths, self.lows, self.highs, self.spans)

    def matrix(self) -> Floats:
        """Every unit, one-hot ones included, as (rows, width) float32."""
        if not len(self.widths):
            return self.dense
        limits.CELLS.check(len(self) * self.width, "Expanding the one-hot inputs")
        coded = zip(self.codes.T, self.widths, self.lows, self.highs, strict=True)
        parts = [OneHot(codes, [""] * n, low, high).dense() for codes, n, low, high in coded]
        return np.hstack([self.dense, *parts])

    def incomplete(self) -> Mask:
        """The rows with a missing or infinite value."""
        finite, missing = np.isfinite(self.dense), self.codes < -1
        if finite.all() and not missing.any():  # far quicker than going row by row
            return np.zeros(len(self), np.bool_)
        return np.asarray(~finite.all(axis=1) | missing.any(axis=1))


class Block(NamedTuple):
    """The outputs for one target. A list of these is plain enough to be stored as state."""

    name: str
    form: Literal["number", "category", "onehot", "vector"]
    labels: Sequence[str]  # one for each output
    low: float = 0.0  # of a class's output, when it is the wrong and the right one
    high: float = 1.0

    @property
    def classes(self) -> bool:
        return self.form in ("category", "onehot")

    @staticmethod
    def of(train: Table, name: str) -> "Block":
        column = train.schema[name]
        if column.kind == "number":
            return Block(name, "number", [name])
        if column.kind == "category":
            block = Block(name, "category", list(train.categories(name).labels))
        elif (onehot := train.onehot(name)) is not None:
            block = Block(name, "onehot", list(column.labels), onehot.low, onehot.high)
        else:
            return Block(name, "vector", list(column.labels))
        if len(block.labels) == 1 and not train.null_patterns.any():
            raise DataError(
                f'The target "{name}" has only one class in the training rows, '
                f'"{block.labels[0]}", so there is nothing to tell apart.'
            )
        return block

    def encode(self, table: Table) -> Floats:
        """(rows, outputs); NaN where the target is missing, or is a class not seen in training."""
        if self.form == "category":
            codes = table.categories(self.name).codes_in(self.labels)
            unknown = np.where(table.null_patterns, OneHot.NONE, OneHot.MISSING)
            limits.CELLS.check(len(table) * len(self.labels), f'The target "{self.name}"')
            return OneHot(np.where(codes < 0, unknown, codes), self.labels).dense()
        return table.numbers(self.name, copy=False).reshape(len(table), len(self.labels))

    def decode(self, outputs: Floats) -> dict[str, Values]:
        """Prediction columns from (rows, outputs). A row of NaN gives no prediction."""
        if self.form == "number":
            return {predicted(self.name): outputs[:, 0]}
        if self.form != "category":
            return {predicted(self.name): Vector(outputs, self.labels)}
        winners = np.where(np.isnan(outputs[:, 0]), -1, outputs.argmax(axis=1))
        return {
            predicted(self.name): Categories(winners, self.labels),
            probability(self.name): Vector(outputs.clip(0, 1), self.labels),
        }


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    targets: Floats  # (rows, outputs) float64 if any target is a number, else float32
    blocks: Sequence[Block]

    @staticmethod
    def of(table: Table, names: Iterable[str], blocks: Sequence[Block]) -> "Examples":
        """Every row of `table`; `labelled` then leaves out those with no target."""
        targets = np.hstack([block.encode(table) for block in blocks])
        return Examples(Inputs.of(table, names), targets, blocks)

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def spans(self) -> list[slice]:
        """The outputs of each block."""
        return output_spans(self.blocks)

    def take(self, rows: Ints | Mask | slice) -> "Examples":
        return Examples(self.inputs.take(rows), _taken(self.targets, rows), self.blocks)

    def labelled(self, *, partly: bool = False) -> "Examples":
        """The rows that have every target or, if `partly`, any."""
        if (known := ~np.isnan(self.targets)).all():  # far quicker than going row by row
            return self
        rows = np.asarray(known.any(axis=1) if partly else known.all(axis=1))
        return self if rows.all() else self.take(rows)


def output_spans(blocks: Sequence[Block]) -> list[slice]:
    return _spans([len(block.labels) for block in blocks])


def _taken(matrix: NDArray[Any], rows: Ints | Mask | slice) -> NDArray[Any]:
    """`matrix[rows]`, which is several times slower on short rows."""
    if isinstance(rows, slice):
        return matrix[rows]
    return matrix.compress(rows, axis=0) if rows.dtype == np.bool_ else matrix.take(rows, axis=0)


def _spans(sizes: list[int]) -> list[slice]:
    spans, start = [], 0
    for size in sizes:
        spans.append(slice(start, start + size))
        start += size
    return spans
