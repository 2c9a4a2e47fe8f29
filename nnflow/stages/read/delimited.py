"""Split delimited text into cells."""

import csv
import io
import re
from array import array
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from nnflow.contract import DataError
from nnflow.stages.read.cells import Cells, Saved
from nnflow.stages.read.dialect import WHITESPACE, Dialect, Rows, find_dialect
from nnflow.stages.read.files import count_lines, read_text
from nnflow.stages.read.grid import Lines, name_columns, title_notes
from nnflow.stages.read.layout import Row, find_layout

LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
SAMPLE_LINES = 200
SAMPLE_CHARACTERS = 100_000  # passed only to get a few lines of a very wide file


def load_delimited(path: Path, saved: Saved) -> Cells:
    source, skipped = path.name, saved.skip or 0
    text = read_text(path, saved.encoding)
    if "\0" in text[:4]:
        raise DataError(f"{source} is not {saved.encoding} text.\nSet `encoding`.")
    text = text[_offset(text, skipped) :]
    sample = _sample(text)
    csv.field_size_limit(2**31 - 1)  # the default refuses a cell of 128 kB
    dialect = find_dialect(sample, saved)
    records = list(dialect.records(io.StringIO(sample, newline="")))
    ends = [0, *(end for end, _ in records)]
    opening = [row for _, row in records]
    layout = find_layout(opening, saved)

    rows = [row for row in opening[layout.body :] if any(map(str.strip, row))]
    header = None if layout.header is None else opening[layout.header]
    if header is not None and _has_row_names(header, rows):
        header = ["", *header]
    width = len(header) if header is not None else _usual_width(rows)
    above = ends[layout.body]
    text = text[_offset(text, above) :]
    first_line = skipped + above + 1
    body, lines = _parse_regular(text, dialect, width, first_line) or _parse_irregular(
        text, dialect, width, first_line, source
    )
    notes = title_notes(opening, layout, source)
    header_line = skipped + ends[layout.header or 0] + 1
    cells = name_columns(body, lines, header, header_line, source, saved, notes)
    return replace(cells, delimiter=dialect.delimiter)


def _offset(text: str, lines: int) -> int:
    return sum(len(line[0]) for line in islice(LINE.finditer(text), lines))


def _sample(text: str) -> str:
    end = 0
    for count, line in enumerate(islice(LINE.finditer(text), SAMPLE_LINES)):
        end = line.end()
        if end > SAMPLE_CHARACTERS and count >= 10:
            break
    return text[:end]


def _has_row_names(header: Row, rows: Rows) -> bool:
    """Whether the header lacks a name for a first column of row names, as R writes it."""
    return (
        all(len(row) == len(header) + 1 for row in rows)
        and any(row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )


def _usual_width(rows: Rows) -> int:
    """The longest row that is not a rare exception, as rows may leave off empty cells."""
    widths = sorted(map(len, rows)) or [1]
    return max(widths[(len(widths) - 1) * 9 // 10], len(rows[0]) if rows else 1)


def _parse_regular(
    text: str, dialect: Dialect, width: int, first_line: int
) -> tuple[pa.Table, Lines] | None:
    """Parse at Arrow's speed, if each line is one row with all its fields."""
    quoted = dialect.quote in text
    if dialect.delimiter == WHITESPACE and (quoted or "  " in text or "\t" in text):
        return None
    if quoted and f"{dialect.delimiter} {dialect.quote}" in text:
        return None
    if quoted and f"  {dialect.quote}" in text:
        return None
    try:
        body = _parse(text, dialect, width, multiline=quoted)
    except pa.ArrowInvalid:
        return None
    if quoted and len(body) != count_lines(text):
        return None
    return body, np.arange(first_line, first_line + len(body))


def _parse_irregular(
    text: str, dialect: Dialect, width: int, first_line: int, source: str
) -> tuple[pa.Table, Lines]:
    """Go through the rows one by one, and write them again as regular text for Arrow."""
    written = LINE.findall(text)
    regular = io.StringIO(newline="")
    writer = csv.writer(regular)
    lines, start = array("q"), 0
    for end, row in dialect.records(written):
        if end - start > 1:
            _check_quotes(written[start:end], dialect, f"{source}:{first_line + start}")
        if len(row) != width:
            if any(map(str.strip, row[width:])):
                raise DataError(
                    f"{source}:{first_line + start}: this row has {len(row)} fields, "
                    f"but the table has {width} columns.\n"
                    "Put quotes round a value that holds the delimiter. If the columns "
                    "were split wrongly, set `delimiter`, `skip` or `header`.",
                )
            row = row[:width] + [""] * (width - len(row))
        writer.writerow(row)
        lines.append(first_line + start)
        start = end
    del written
    body = _parse(regular.getvalue() or "\n", Dialect(","), width, multiline=True)
    return body.slice(0, len(lines)), np.array(lines, dtype=np.int64)


def _check_quotes(lines: list[str], dialect: Dialect, place: str) -> None:
    """A stray quote would swallow the rows after it without a sound."""
    try:
        list(dialect.records(lines, strict=True))
    except csv.Error as error:
        raise DataError(
            f"{place}: a quote opens here and is not closed at the end of a field.\n"
            "Close it, or double it if it belongs to the value.",
        ) from error


def _parse(text: str, dialect: Dialect, width: int, multiline: bool) -> pa.Table:
    names = [str(position) for position in range(width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(text.encode()),
        # Blocks hold a fair number of rows however wide the file is, and the longest of them.
        pyarrow.csv.ReadOptions(column_names=names, block_size=max(2**22, width * 2**13)),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.delimiter,
            quote_char=dialect.quote,
            escape_char=dialect.escape or False,
            newlines_in_values=multiline,
            ignore_empty_lines=False,  # so that rows keep their line numbers
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
    )
