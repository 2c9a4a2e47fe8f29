"""Turn a grid of text, from a file or a sheet, into named columns of data rows."""

from collections.abc import Callable, Sequence
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nnflow.contract import DataError, Mask, counted
from nnflow.stages.read.cells import Cells, Saved, check_unique, tidy
from nnflow.stages.read.footer import count_footer_rows
from nnflow.stages.read.layout import Layout, Row

Lines = NDArray[np.int64]


def name_columns(
    body: pa.Table,
    lines: Lines,
    header: Row | None,
    header_line: int,
    source: str,
    saved: Saved,
    notes: list[str],
    bare: Callable[[Lines], Mask] | None = None,
) -> Cells:
    """Cells from the text below the header, whose rows are on these lines of the source.

    In a text file, `bare` tells which of some lines have nothing on them, not even a delimiter.
    """
    if header and len(again := _repeats(body, header)):
        notes.append(f"{source}:{lines[again[0]]}: left out this and any other copy of the header.")
        rows = np.delete(np.arange(len(body)), again)
        body, lines = body.take(rows), lines[rows]
    keep = _data_rows(body, lines, source, saved, notes, bare)
    count = int(keep.sum())
    body, lines = body[:count] if keep[:count].all() else body.filter(keep), lines[keep]

    def place(row: int) -> str:
        return f"{source}:{lines[row]}"

    if not len(body):
        if header is None:
            raise DataError(f"{source} is empty.")
        raise DataError(f"{source}:{header_line}: there is a header, but no rows below it.")

    given = [tidy(name) for name in saved.names or header or ()]
    columns = body.columns
    while len(columns) > len(given) and is_empty(columns[-1]):
        columns.pop()
    if saved.names and len(given) != len(columns):
        raise DataError(
            f"{place(0)}: the file has {len(columns)} columns, but `names` lists {len(given)}."
        )
    named: list[tuple[str, pa.ChunkedArray]] = []
    unnamed = set()
    for position, (name, column) in enumerate(zip_longest(given, columns), 1):
        if not name and header is not None:
            if is_empty(column):
                continue
            unnamed.add(f"c{position}")
        named.append((name or f"c{position}", column))
    check_unique([name for name, _ in named], f"{source}:{header_line}")
    return Cells(
        dict(named),
        source,
        place,
        headerless=header is None,
        unnamed=frozenset(unnamed),
        by_position=header is None or bool(saved.names),
        replaced_header=header if header and saved.names else (),
        spare=body.columns[len(columns) :],
        notes=notes,
    )


def _data_rows(
    body: pa.Table,
    lines: Lines,
    source: str,
    saved: Saved,
    notes: list[str],
    bare: Callable[[Lines], Mask] | None,
) -> Mask:
    """The rows that are neither a footer nor spacing."""
    blank = _blank_rows(body)
    keep = np.ones(len(body), np.bool_)
    keep[blank] = False
    filled = np.flatnonzero(keep)
    if (footer := saved.footer) is None:
        rest = body.filter(keep) if len(blank) else body
        footer = count_footer_rows(rest, lambda row: f"{source}:{lines[filled[row]]}", saved, notes)
    filled = filled[: max(len(filled) - footer, 0)]
    keep[filled[-1] + 1 if len(filled) else 0 :] = False
    if not len(blank) or not len(filled):
        return keep

    between, alone = blank < filled[-1], body.num_columns == 1
    double_spaced = len(filled) > 1 and (np.diff(filled, prepend=-1) > 1).all()
    if saved.keep_empty and not double_spaced:
        written = ~bare(lines[blank]) if bare else between
        # In a single column a missing value is a bare line, or "" where it must show.
        keep[blank] = between | (written & (footer == 0)) if alone else between & written
    if (alone or saved.new) and len(lost := blank[between & ~keep[blank]]):
        notes.append(f"{source}:{lines[lost[0]]}: left out this and any other blank line.")
    return keep


def _repeats(body: pa.Table, header: Row) -> Lines:
    """The rows that repeat the header, as they do where files were joined end to end."""
    names = [tidy(name) for name in header]
    # One word alone, or a row of numbers, may well be a value too.
    words = [place for place, name in enumerate(names) if name[:1].isalpha()]
    rows = np.arange(0)
    if len(words) > 1 and words[-1] < body.num_columns:
        rows = np.flatnonzero(_is(body.column(words[-1]), names[words[-1]]))
    for column, name in zip(body.columns, names, strict=False):
        if len(rows):
            rows = rows[[tidy(cell or "") == name for cell in column.take(rows).to_pylist()]]
    return rows


def title_notes(opening: Sequence[Row], layout: Layout, source: str) -> list[str]:
    """Say what was left out above the table."""
    above = opening[: layout.body if layout.header is None else layout.header]
    titles = [" ".join(filter(None, row)) for row in above if any(map(str.strip, row))]
    if not titles or titles[0].lower().startswith("sep="):
        return []
    return [
        f"{source}: left out {counted(len(titles), 'line')} above the table, from "
        f'"{titles[0][:40]}". Set `skip` if that is wrong.'
    ]


def is_empty(column: pa.ChunkedArray) -> bool:
    return all(pc.all(_is(part, ""), min_count=0).as_py() for part in (column[:1], column))


def _is(text: pa.ChunkedArray, value: str) -> pa.ChunkedArray:
    return pc.equal(pc.utf8_trim_whitespace(text), value).fill_null(not value)


def _blank_rows(body: pa.Table) -> Lines:
    if not len(body):
        return np.empty(0, dtype=np.int64)
    first, *others = body.columns
    rows: Lines = np.flatnonzero(_is(first, ""))
    for column in others:
        if not len(rows):
            break
        rows = rows[_is(column.take(rows), "").to_numpy()]
    return rows
