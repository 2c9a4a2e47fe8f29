"""Read JSON Lines: one object a line."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nnflow.contract import DataError
from nnflow.stages.read.cells import Cells, Saved, flattened, fold, join, tidy
from nnflow.stages.read.files import count_lines, read_utf8

BATCH = 20_000  # records held as Python objects at one time
BETWEEN = re.compile(r"[\s,]*")

Columns = dict[str, pa.ChunkedArray]


def load_records(path: Path, saved: Saved) -> Cells:
    source = path.name
    text = read_utf8(path, saved.encoding).rstrip()
    columns, lines = _parse_regular(text) or _parse_irregular(text.decode(), source)
    if not columns:
        raise DataError(f"{source} is empty.")
    return Cells(_merge_spellings(columns), source, lambda row: f"{source}:{lines[row]}")


def _parse_regular(text: bytes) -> tuple[Columns, Sequence[int]] | None:
    """Parse at Arrow's speed, if each line is one flat record and each key keeps to one type."""
    import pyarrow.json

    lines = count_lines(text)
    if not text.count(b"{") == text.count(b"\n{") + 1 == lines or b"[" in text:
        return None  # Arrow has no limit on nesting
    try:
        table = pyarrow.json.read_json(pa.BufferReader(text))
        table.validate(full=True)
    except pa.ArrowException:
        return None
    floats = (column for column in table.columns if column.type == pa.float64())
    if len(table) != lines or any((pc.max(c).as_py() or 0) > 2**53 for c in floats):
        return None  # a long ID has lost digits
    return dict(flattened(table)), range(1, len(table) + 1)


def _parse_irregular(text: str, source: str) -> tuple[Columns, Sequence[int]]:
    pieces: dict[str, list[pa.Array]] = {}
    lines: list[int] = []
    records = _records(text, source)
    while batch := list(islice(records, BATCH)):
        found = dict(_by_key([record for _, record in batch]))
        for key in [*pieces, *(key for key in found if key not in pieces)]:
            piece = _as_array(found[key], source) if key in found else pa.nulls(len(batch))
            pieces.setdefault(key, [pa.nulls(len(lines))]).append(piece)
        lines += [line for line, _ in batch]
    return {key: join(arrays) for key, arrays in pieces.items()}, lines


def _records(text: str, source: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record and its line. Records may also stand in one array, or run over several lines."""
    decoder = json.JSONDecoder()
    in_array = text.lstrip().startswith("[") and text.endswith("]")
    start, end = (text.index("[") + 1, len(text) - 1) if in_array else (0, len(text))
    line, counted = 1, 0
    while (gap := BETWEEN.match(text, start)) and (start := gap.end()) < end:
        line += text.count("\n", counted, start)
        counted = start
        try:
            record, start = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise DataError(f"{source}:{line}: this record is not valid JSON: {cause}.") from error
        if not isinstance(record, dict):
            raise DataError(f'{source}:{line}: each record must be an object, like {{"x": 1}}.')
        yield line, record


def _by_key(records: list[dict[str, Any]], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key in dict.fromkeys(chain.from_iterable(records)):
        values = [record.get(key) for record in records]
        if set(map(type, values)) - {type(None)} == {dict} and prefix.count(".") < 30:
            yield from _by_key([value or {} for value in values], f"{prefix}{key}.")
        else:
            yield prefix + key, values


def _as_array(values: list[Any], source: str) -> pa.Array:
    types = set(map(type, values)) - {type(None)}
    if types <= {int, float}:
        with suppress(OverflowError, pa.ArrowInvalid):  # a long ID keeps its digits as text
            return pa.array(values)
    texts = [
        value if value is None or type(value) is str else json.dumps(value) for value in values
    ]
    try:
        return pa.array(texts, pa.string())
    except UnicodeEncodeError as error:
        raise DataError(f"{source}: {error.object!a} holds half of a character.") from error


def _merge_spellings(columns: Columns) -> Columns:
    """Keys that differ only in case or spaces are one column, unless a record has both."""
    merged: Columns = {}
    names: dict[str, str] = {}
    for key, column in columns.items():
        name = names.setdefault(fold(key), tidy(key))
        if name not in merged:
            merged[name] = column
        elif pc.any(pc.and_(column.is_valid(), merged[name].is_valid())).as_py():
            merged[key] = column
        else:
            both = join([merged[name], column])
            merged[name] = pc.coalesce(both[: len(column)], both[len(column) :])
    return merged
