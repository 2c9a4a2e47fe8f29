"""Finding conflicts in a table, for the stages that resolve or report them."""

from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray
from pydantic import Field

from nnflow.contract import ROW, TRAIN, Ints, OneHot, RowUse, Selector, Stage, Table, counted
from nnflow.numerics import conflicts


class Conflicts(NamedTuple):
    """Training rows that contradict each other, group after group."""

    rows: Ints
    starts: Ints  # where each group begins in `rows`

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts, append=len(self.rows))

    def describe(self, table: Table) -> str:
        """`2 conflicts among 5 training rows (the first: rows 3, 8)`."""
        first = source_rows(table, self.rows[: self.sizes[0]], most=5)
        counts = f"{counted(len(self.starts), 'conflict')} among {len(self.rows):,} training rows"
        return f"{counts} (the first: rows {first})" if first else counts


class ConflictStage(Stage):
    """A stage that looks for rows with the same inputs and different targets."""

    row_use: ClassVar[RowUse] = "training"

    columns: Selector = Field(
        default=Selector(), description="The inputs that are compared; by default all."
    )
    tolerance: float = Field(
        default=0,
        ge=0,
        allow_inf_nan=False,
        description="Rows count as the same when no number differs by more than this, in the "
        "units it has at this stage. Categories and times must be equal.",
    )

    def leaders(self, table: Table, names: Iterable[str]) -> Ints:
        """For each row, the first row of those that have its inputs."""
        codes: list[NDArray[Any]] = []
        numbers: list[NDArray[Any]] = []
        for name in sorted(names):
            (numbers if is_measured(table, name) else codes).append(comparable(table, name))
        return conflicts.alike(len(table), codes, numbers, self.tolerance)

    def conflicts(self, table: Table, names: Iterable[str]) -> Conflicts:
        """Among the training rows that have every target."""
        targets = table.schema.names(role="target")
        usable = table.rows_in(TRAIN)
        for name in targets:
            usable &= ~table.missing(name)
        train = table.take(usable)
        leaders = self.leaders(train, names)
        disputed = conflicts.conflicting(leaders, [comparable(train, name) for name in targets])
        order = np.argsort(leaders[disputed], kind="stable")
        starts = np.flatnonzero(np.diff(leaders[disputed][order], prepend=-1))
        return Conflicts(np.flatnonzero(usable)[disputed][order], starts)


def is_measured(table: Table, name: str) -> bool:
    """Whether a column holds numbers that can be near each other, and not just equal."""
    column = table.schema[name]
    if column.kind == "image":
        return table.images(name).pixels is not None
    return column.kind in ("number", "vector") and "onehot" not in column.info


def comparable(table: Table, name: str) -> NDArray[Any]:
    """A column of any kind as numbers that are equal where its values are."""
    kind = table.schema[name].kind
    if kind == "category":
        return table.categories(name).codes
    if kind == "time":
        return table.times(name).astype(np.int64)
    if kind == "image":
        images = table.images(name)
        if images.pixels is not None:
            return images.pixels.reshape(len(table), int(np.prod(images.shape)))
        digests = np.zeros((len(table), 4), np.uint32)
        for row in images.present():
            digests[row] = np.frombuffer(xxhash.xxh3_128_digest(images.file(row)[1]), np.uint32)
        return digests
    onehot: OneHot | None = table.onehot(name)
    return table.numbers(name, copy=False) if onehot is None else onehot.codes


def source_rows(table: Table, rows: Ints, most: int = 20) -> str:
    """`3, 8, 21`: where these rows stand in the data that was read, counting from 1."""
    shown = rows[:most]
    numbers = table.select([ROW]).take(shown).numbers(ROW) if ROW in table else shown
    listed = ", ".join(str(int(row) + 1) for row in np.sort(numbers) if row == row)
    return f"{listed} and {len(rows) - most:,} more" if len(rows) > most else listed
