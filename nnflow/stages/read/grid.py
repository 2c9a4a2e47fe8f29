"""Turn a grid of text, from a file or a sheet, into named columns of data rows."""

import re
from collections.abc import Callable, Sequence
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nnflow.contract import DataError
from nnflow.stages.read.cells import Cells, Saved, check_unique, tidy
from nnflow.stages.read.layout import Layout, Row

FOOTNOTE = re.compile(r"```|# |\(\d+ rows?\b|(source|notes?)\s*:|\x1a", re.IGNORECASE)
TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totale|totaal|suma):?", re.IGNORECASE)

Lines = NDArray[np.int64]


def name_columns(
    body: pa.Table,
    lines: Lines,
    header: Row | None,
    header_line: int,
    source: str,
    saved: Saved,
    notes: list[str],
) -> Cells:
    """Cells from the text below the header, whose rows are on these lines of the source."""
    blank = _blank_rows(body)
    if len(blank):
        if body.num_columns == 1 and blank[0] < len(body) - len(blank):
            notes.append(f"{source}:{lines[blank[0]]}: left out this and any other empty line.")
        keep = np.ones(len(body), dtype=bool)
        keep[blank] = False
        body, lines = body.filter(keep), lines[keep]

    def place(row: int) -> str:
        return f"{source}:{lines[row]}"

    footer = _footer_rows(body, place, notes) if saved.footer is None else saved.footer
    body = body.slice(0, max(len(body) - footer, 0))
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


def title_notes(opening: Sequence[Row], layout: Layout, source: str) -> list[str]:
    """Say what was left out above the table."""
    above = opening[: layout.body if layout.header is None else layout.header]
    titles = [" ".join(filter(None, row)) for row in above if any(map(str.strip, row))]
    if not titles or titles[0].lower().startswith("sep="):
        return []
    return [
        f"{source}: left out {len(titles)} line(s) above the table, from "
        f'"{titles[0][:40]}". Set `skip` if that is wrong.'
    ]


def is_empty(column: pa.ChunkedArray) -> bool:
    return all(pc.all(_is_blank(part), min_count=0).as_py() for part in (column[:1], column))


def _is_blank(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.equal(pc.utf8_trim_whitespace(text), "").fill_null(True)


def _blank_rows(body: pa.Table) -> Lines:
    if not len(body):
        return np.empty(0, dtype=np.int64)
    first, *others = body.columns
    rows: Lines = np.flatnonzero(_is_blank(first))
    for column in others:
        if not len(rows):
            break
        rows = rows[_is_blank(column.take(rows)).to_numpy()]
    return rows


def _footer_rows(body: pa.Table, place: Callable[[int], str], notes: list[str]) -> int:
    """How many of the last rows are footnotes or totals."""
    row = len(body) - 1
    while row > 0:
        cells = [(column[row].as_py() or "").strip() for column in body.columns]
        filled = [cell for cell in cells if cell]
        is_note = filled == cells[:1] and FOOTNOTE.match(cells[0])
        if not (is_note and (len(cells) > 1 or cells[0] == "```")):
            label = body.column(cells.index(filled[0]))[:row]
            if not TOTAL.fullmatch(filled[0]) or row < 2 or pc.index(label, filled[0]).as_py() >= 0:
                break
            if not any(_adds_up(column[: row + 1]) for column in body.columns):
                raise DataError(
                    f'{place(row)}: the last row, "{filled[0]}", may be a summary of the others.\n'
                    "Set `footer: 1` to leave it out, or `footer: 0` to keep it.",
                )
        notes.append(f'{place(row)}: left out the footer "{filled[0][:40]}"; `footer: 0` keeps it.')
        row -= 1
    return len(body) - 1 - row


def _adds_up(column: pa.ChunkedArray) -> bool:
    text = pc.utf8_trim_whitespace(column)
    plain = pc.match_substring_regex(text, r"^-?\d+(\.\d+)?$")
    numbers = pc.if_else(plain, text, None).cast(pa.float64()).to_numpy()
    return bool(numbers[-1] and np.isclose(np.nansum(numbers[:-1]), numbers[-1], rtol=1e-4))
