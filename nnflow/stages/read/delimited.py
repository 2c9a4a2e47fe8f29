"""Split delimited text into cells."""

import csv
import io
import re
from array import array
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from nnflow.contract import DataError, Mask, counted
from nnflow.stages.read.cells import Cells, Saved
from nnflow.stages.read.dialect import WHITESPACE, Dialect, Rows, find_dialect
from nnflow.stages.read.files import count_lines, occurrences, read_utf8
from nnflow.stages.read.grid import Lines, name_columns, title_notes
from nnflow.stages.read.layout import Row, find_layout

LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
SAMPLE_LINES = 200
SAMPLE_BYTES = 100_000  # passed only to get a few lines of a very wide file


def load_delimited(path: Path, saved: Saved) -> Cells:
    source, skipped = path.name, saved.skip or 0
    text = read_utf8(path, saved.encoding)
    if b"\0" in text[:4]:
        raise DataError(f"{source} is not {saved.encoding} text.\nSet `encoding`.")
    sample = _sample(text, _offset(text, skipped))
    csv.field_size_limit(2**31 - 1)  # the default refuses a cell of 128 kB
    dialect = find_dialect(sample, saved)
    records = list(dialect.records(io.StringIO(sample, newline="")))
    ends = [0, *(end for end, _ in records)]
    opening = [row for _, row in records]
    first, _, rest = sample.lstrip().partition("\n")
    spaced = f"{dialect.delimiter} "
    layout = find_layout(opening, saved, prose=spaced in first and spaced not in rest)

    rows = [row for row in opening[layout.body :] if any(map(str.strip, row))]
    header = None if layout.header is None else opening[layout.header]
    if (
        dialect.delimiter == WHITESPACE
        and header
        and header[0] == "#"
        and len(header) > _usual_width(rows)
    ):
        header = header[1:]  # as NumPy writes it
    elif header is not None and _has_row_names(header, rows):
        header = ["", *header]
    width = len(header) if header is not None else _usual_width(rows)
    above = skipped + ends[layout.body]
    start = _offset(text, above)
    body, lines = _parse_regular(text, start, dialect, width) or _parse_irregular(
        text[start:], dialect, width, lambda line: f"{source}:{above + line}"
    )
    notes = title_notes(opening, layout, source)
    header_line = skipped + ends[layout.header or 0] + 1
    bare = partial(_are_bare, text)
    cells = name_columns(body, lines + above, header, header_line, source, saved, notes, bare)
    return replace(cells, delimiter=dialect.delimiter)


def _are_bare(text: bytes, lines: Lines) -> Mask:
    """Whether each of these lines holds only spaces, or a comment."""
    written = text.splitlines()
    return np.array([written[line - 1].strip(b" ")[:1] in (b"", b"#") for line in lines], np.bool_)


def _offset(text: bytes, lines: int) -> int:
    return sum(len(line[0]) for line in islice(LINE.finditer(text), lines))


def _sample(text: bytes, start: int) -> str:
    end = start
    for count, line in enumerate(islice(LINE.finditer(text, start), SAMPLE_LINES)):
        end = line.end()
        if end - start > SAMPLE_BYTES and count >= 10:
            break
    return text[start:end].decode()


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
    text: bytes, start: int, dialect: Dialect, width: int
) -> tuple[pa.Table, Lines] | None:
    """Parse at Arrow's speed, if each line from `start` on is one row with all its fields."""
    quote = dialect.quote.encode()
    quoted = text.find(quote, start) >= 0
    if dialect.delimiter == WHITESPACE and (quoted or b"  " in text or b"\t" in text):
        return None
    spaced = quoted and occurrences(text, b" " + quote)
    if spaced and any(f"{c} ".encode() + quote in text for c in (dialect.delimiter, " ", "\n")):
        return None  # Arrow takes a quote after a space for part of the value
    try:
        body = _parse(pa.py_buffer(text)[start:], dialect, width, multiline=quoted)
    except pa.ArrowInvalid:
        return None
    if quoted and len(body) != count_lines(text, start):
        return None
    if dialect.delimiter == WHITESPACE and any(pc.index(c, "").as_py() >= 0 for c in body.columns):
        return None  # a space at the start of a line is no delimiter
    return body, np.arange(1, len(body) + 1)


def _parse_irregular(
    text: bytes, dialect: Dialect, width: int, place: Callable[[int], str]
) -> tuple[pa.Table, Lines]:
    """Go through the rows one by one, and write them again as regular text for Arrow."""
    written = text.splitlines(keepends=True)
    regular = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    writer = csv.writer(regular)
    lines, start = array("q"), 0
    for end, row in dialect.records(map(bytes.decode, written)):
        if end - start > 1:
            _check_quotes(map(bytes.decode, written[start:end]), dialect, place(start + 1))
        if len(row) == 1 < width and row[0].startswith("# "):
            row = []  # a comment
        if len(row) != width:
            if any(map(str.strip, row[width:])):
                raise DataError(
                    f"{place(start + 1)}: this row has {len(row)} fields, but the table has "
                    f"{counted(width, 'column')}.\nPut quotes round a value that holds the "
                    "delimiter. If columns were split wrongly, set `delimiter`, `skip` or `header`."
                )
            row = row[:width] + [""] * (width - len(row))
        writer.writerow(row)
        lines.append(start + 1)
        start = end
    writer.writerow([])  # Arrow refuses text with no line at all
    regular.seek(0)
    body = _parse(pa.py_buffer(regular.buffer.read()), Dialect(","), width, multiline=True)
    return body[: len(lines)], np.array(lines, dtype=np.int64)


def _check_quotes(lines: Iterable[str], dialect: Dialect, place: str) -> None:
    """A stray quote would swallow the rows after it without a sound."""
    try:
        list(dialect.records(lines, strict=True))
    except csv.Error as error:
        raise DataError(
            f"{place}: a quote opens here and is not closed at the end of a field.\n"
            "Close it, or double it if it belongs to the value.",
        ) from error


def _parse(text: pa.Buffer, dialect: Dialect, width: int, multiline: bool) -> pa.Table:
    names = [str(position) for position in range(width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(text),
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
