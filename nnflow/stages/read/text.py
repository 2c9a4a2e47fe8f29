"""A column of text, in a form that lets each distinct value be looked at once."""

from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nnflow.contract import DataError, Ints
from nnflow.stages.read.cells import Cells

PROBE = 1000
_NO_TEXT = pa.nulls(1, pa.string())[0]
_TRIM = pc.TrimOptions(" \t\r\n\0\xa0\u200b\ufeff")


class Text:
    """`values` are trimmed, and `rows` takes a result for each of them back to every row."""

    def __init__(self, cells: Cells, name: str, column: pa.ChunkedArray) -> None:
        self.cells, self.name = cells, name
        self._indices = None
        if len(column) > PROBE and len(column[:PROBE].unique()) < 0.9 * PROBE:
            encoded = column.dictionary_encode(null_encoding="encode").combine_chunks()
            values, self._indices = encoded.dictionary, encoded.indices
        else:
            values = column.combine_chunks()
        self.values: pa.Array = pc.call_function("utf8_trim", [values], _TRIM)

    def rows(self, results: pa.Array) -> pa.Array:
        return results if self._indices is None else results.take(self._indices)

    def row_codes(self, codes: Ints) -> Ints:
        return codes if self._indices is None else codes[self._indices.to_numpy()]

    def without(self, markers: Collection[str]) -> pa.Array:
        """The values, with these markers as nulls."""
        marked = pc.call_function("is_in", [self.values], _among(frozenset(markers)))
        return pc.if_else(marked, _NO_TEXT, self.values) if marked.true_count else self.values

    def count(self, mask: pa.Array) -> int:
        """How many rows have a value that the mask picks."""
        return int(self.rows(mask).true_count)

    def refuse(self, mask: pa.Array, problem: str, hint: str) -> None:
        """Raise an error for the first row whose value the mask picks, if there is one."""
        if mask.true_count:
            row = pc.index(self.rows(mask), True).as_py()
            value = self.rows(self.values)[row].as_py()
            shown = value if len(value) <= 60 else value[:57] + "..."
            raise DataError(
                f'{self.cells.place(row)}: "{shown}" in column "{self.name}" {problem}.\n{hint}'
            )


@lru_cache
def _among(markers: frozenset[str]) -> pc.SetLookupOptions:
    return pc.SetLookupOptions(pa.array(list(markers), pa.string()))


def matches(values: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(values, pattern)


def lost(values: pa.Array, results: pa.Array) -> pa.Array:
    """A mask of the values that are there, but gave no result."""
    return pc.and_(values.is_valid(), results.is_null())


def map_distinct(values: pa.Array, function: Callable[[str], Any], type: pa.DataType) -> pa.Array:
    encoded = values.dictionary_encode()
    results = [function(value) for value in encoded.dictionary.to_pylist()]
    return pa.array(results, type).take(encoded.indices)


def try_cast(values: pa.Array, type: pa.DataType) -> pa.Array | None:
    try:
        values[:16].cast(type)  # a cast that fails still goes through every value
        return values.cast(type)
    except pa.ArrowInvalid:
        return None
