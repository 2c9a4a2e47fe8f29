"""Writing a table out, and showing its first rows."""

import sys
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nnflow.cli.terminal import cell, columns, harmless
from nnflow.contract import SpecError, counted, suggest
from nnflow.store.files import replacing

_FORMATS = (".csv", ".parquet", ".arrow")
_FORMULA = r"^(\s*[=+\-@].|[\t\r])"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def check_format(path: Path | None) -> None:
    if path and str(path) != "-" and path.suffix.lower() not in _FORMATS:
        raise SpecError(f"Cannot write {path.name}: the name must end in {', '.join(_FORMATS)}.")


def write(table: pa.Table, path: Path | None) -> None:
    """As its suffix says; with no path, or `-`, as CSV on stdout."""
    if path is None or str(path) == "-":
        sink = pa.BufferOutputStream()
        _write_csv(table, sink)
        if sys.stdout.isatty():
            sys.stdout.write(harmless(sink.getvalue().to_pybytes().decode()))
        else:
            sys.stdout.flush()
            sys.stdout.buffer.write(sink.getvalue())
        return
    with replacing(path) as partial, partial.open("wb") as file:
        match path.suffix.lower():
            case ".csv":
                _write_csv(table, file)
            case ".parquet":
                from pyarrow import parquet

                parquet.write_table(table, file)
            case _:
                with pa.ipc.new_file(file, table.schema) as writer:
                    writer.write_table(table)


def _write_csv(table: pa.Table, sink: Any) -> None:
    from pyarrow import csv

    arrays = [_inert(_readable(array)) for array in table.columns]
    if len(arrays) == 1 and arrays[0].null_count:  # readers would pass over a blank line
        arrays = [arrays[0].cast(pa.string()).fill_null("")]
    names = _inert(pa.array(table.column_names, pa.string())).to_pylist()
    csv.write_csv(pa.Table.from_arrays(arrays, names), sink)


def _inert(array: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if not pa.types.is_string(array.type):
        return array
    risky = pc.match_substring_regex(array, f"(?s){_FORMULA}")
    if not pc.any(risky).as_py():
        return array
    risky = pc.and_not(risky, pc.match_substring_regex(array, _NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", array, ""), array)


def _readable(array: pa.ChunkedArray) -> pa.ChunkedArray:
    """Times without the parts that are zero in every row."""
    if pa.types.is_timestamp(array.type):
        for unit, coarser in (("day", pa.date32()), ("second", pa.timestamp("s", array.type.tz))):
            if pc.floor_temporal(array, unit=unit).equals(array):
                return array.cast(coarser)
    return array


def picked(table: pa.Table, wanted: str) -> pa.Table:
    """`ID,Y=Y_predicted`: these columns, some under new names."""
    sources = {}
    for part in wanted.split(","):
        new, equals, old = (word.strip() for word in part.partition("="))
        new, old = (new, old) if equals and part not in table.column_names else (part.strip(),) * 2
        if old not in table.column_names:
            raise SpecError(f'--columns: there is no "{old}". {suggest(old, table.column_names)}')
        if new in sources:
            raise SpecError(f'--columns: two columns would be called "{new}".')
        sources[new] = old
    return pa.table({new: table[old] for new, old in sources.items()})


def preview(head: pa.Table, rows: int, width: int) -> str:
    """As many columns as fit, of the first of so many `rows`."""
    used = 0
    texts: list[tuple[str, list[Any]]] = []
    for name, array in zip(head.column_names, head.columns, strict=True):
        values = [_short(value) for value in _readable(array).to_pylist()]
        used += 2 + max(len(cell(value)) for value in (name, *values))
        if texts and used > width + 2:
            break
        texts.append((name, values))
    shown = columns([name for name, _ in texts], zip(*(v for _, v in texts), strict=True))
    footer = f"{counted(rows, 'row')}, {counted(head.num_columns, 'column')}"
    if left := head.column_names[len(texts) :]:
        footer += f". Not shown: {', '.join(left[:30])}{', ...' * (len(left) > 30)}"
    whole = not left and len(head) == rows
    return f"{shown}\n\n{footer}.{'' if whole else ' `-o -` prints all of it.'}"


def _short(value: Any) -> Any:
    return f"{value[:117]}..." if isinstance(value, str) and len(value) > 120 else value
