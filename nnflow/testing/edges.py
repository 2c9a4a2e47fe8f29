"""The rule about awkward data."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from nnflow.contract import TRAIN, Ints, Mask, NnflowError, Reader, Table
from nnflow.engine.compute import compute
from nnflow.registry.blame import blame
from nnflow.testing.case import Case
from nnflow.testing.comparison import require
from nnflow.testing.prediction import own_file
from nnflow.testing.tables import contents, copied

T = TypeVar("T")


def edges(case: Case) -> None:
    """No rows, one row, missing values and constant columns work, or fail clearly."""
    if isinstance(case.stage, Reader):
        if (file := own_file(case.stage)) and file.is_file():
            _damaged_files(case, case.stage, file)
        return
    for what, table, rows in _awkward(case.table):
        if len(rows):  # a reader never gives an empty table to train on
            result = _tried(f"Training on {what}", partial(case.trained, table, rows))
            if result and case.replayed and case.stage.row_use == "each":
                _require_unspoiled(case, table.take(rows), result[0], what)
        if case.replayed:
            _tried(f"Predicting from {what}", partial(case.predicted, table, rows))


def _awkward(table: Table) -> Iterator[tuple[str, Table, Ints]]:
    every, names = np.arange(len(table)), contents(table)
    inputs = table.schema.names(role="input")
    first = np.flatnonzero(table.rows_in(TRAIN))[:1]
    yield "no rows", table, every[:0]
    yield "one row", table, first
    yield "rows that are all skipped", table.skipping(every >= 0), every
    yield "missing values", copied(table, inputs, every % 7 == 3, -1), every
    yield "missing targets", copied(table, set(names) - set(inputs), every % 7 == 3, -1), every
    yield "columns with no value", copied(table, inputs, every >= 0, -1), every
    yield "constant columns", copied(table, inputs, every >= 0, first), every
    yield "constant columns and targets", copied(table, names, every >= 0, first), every


def _tried(what: str, work: Callable[[], T]) -> T | None:
    try:
        return work()
    except NnflowError:
        return None
    except Exception as error:
        raise AssertionError(
            f"{what} crashed. Make it work, or raise a `DataError` that says why not.\n"
            + blame(error)
        ) from error


def _require_unspoiled(case: Case, given: Table, output: Table, what: str) -> None:
    """A gap in one row, or a deviation of 0, must not quietly make NaN of complete rows."""
    complete = ~output.skipped
    for name in contents(given):
        complete &= ~given.missing(name)
    for name in case.written:
        # Some columns, such as a logarithm or a lookup, have gaps of their own.
        if name in output and not _spoiled(case.output, name).any():
            require(
                not (_spoiled(output, name) & complete).any(),
                f'Training on {what} left "{name}" missing or infinite in complete rows.',
            )


def _spoiled(table: Table, name: str) -> Mask:
    if table.schema[name].kind not in ("number", "vector") or table.onehot(name) is not None:
        return table.missing(name)
    return np.asarray(~np.isfinite(table.numbers(name).reshape(len(table), -1)).all(axis=1))


def _damaged_files(case: Case, reader: Reader, file: Path) -> None:
    content, copy = file.read_bytes(), case.pipeline.folder / file.name
    forms = {
        "an empty file": b"",
        "only the first line of its file": content.partition(b"\n")[0],
        "half of its file": content[: len(content) // 2],
        "a file of another kind": bytes(range(255, -1, -1)),
    }
    for what, damaged in forms.items():
        copy.write_bytes(damaged)
        other = reader.model_copy(update={"path": copy})
        _tried(f"Reading {what}", partial(compute, other, [], case.context()))
