"""A table as users get it: plain Arrow columns, with one for each element of a vector."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from nnflow.contract import ROW, SPLIT, Column, Selector, Table, cells


def shown(table: Table, columns: Iterable[str] | None = None, first: int | None = None) -> pa.Table:
    """The rows that are not skipped, in the order of the source, with `_row` and `_split`."""
    rows = np.flatnonzero(~table.skipped)
    if ROW in table:
        rows = rows[np.argsort(table.numbers(ROW)[rows], kind="stable")]
    rows = rows[:first]
    names = Selector(tuple(columns or table.schema.names())).resolve(table.schema)
    table = table.select([*names, *(name for name in (ROW, SPLIT) if name in table)])
    in_place = len(rows) == len(table) and (rows[1:] > rows[:-1]).all()
    return flat(table if in_place else table.take(rows))


def flat(table: Table) -> pa.Table:
    pairs = [pair for column in table.schema for pair in _plain(table, column)]
    return pa.Table.from_arrays([array for _, array in pairs], [name for name, _ in pairs])


def _plain(table: Table, column: Column) -> Iterator[tuple[str, pa.Array]]:
    name = column.name
    if column.kind == "category":
        array = table.array(name)
        yield name, array.dictionary_decode() if isinstance(array, pa.DictionaryArray) else array
    elif column.kind == "image" and "shape" not in column.info:
        yield name, table.images(name).names()
    elif column.kind in ("vector", "image"):
        pixels = np.ndindex(*column.info.get("shape", [0]))
        labels = column.labels or [",".join(map(str, pixel)) for pixel in pixels]
        for label, values in zip(labels, table.numbers(name, copy=False).T, strict=True):
            yield f"{name}[{label}]", cells.to_arrow(values)
    else:
        yield name, table.array(name)
