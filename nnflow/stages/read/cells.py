"""A file's cells before any type is decided, and what is known about how it was saved."""

import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

import pyarrow as pa

from nnflow.contract import DataError


@dataclass(frozen=True)
class Saved:
    """How a file was saved, as far as the spec says. None leaves it to be found."""

    delimiter: str | None = None
    usual_delimiter: str | None = None  # one more to consider
    decimal: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    skip: int | None = None
    header: bool | None = None
    names: Sequence[str] | None = None
    footer: int | None = None
    expected: frozenset[str] = frozenset()  # folded column names, which give the header away
    by_position: bool = False  # the training file had no names of its own
    new: bool = False  # a file to predict from, which need not be saved like the training file
    keep_empty: bool = False  # an empty row between others is data, with every value missing


@dataclass(frozen=True)
class Cells:
    """Named columns, as text or in the types that their format stores."""

    columns: dict[str, pa.ChunkedArray]
    source: str
    place: Callable[[int], str]  # where a row is, for messages
    typed: bool = False  # the format tells text from numbers, so its text stays text
    delimiter: str | None = None
    headerless: bool = False
    unnamed: frozenset[str] = frozenset()
    by_position: bool = False  # the names are not the file's own
    replaced_header: Sequence[str] = ()
    spare: Sequence[pa.ChunkedArray] = ()  # empty columns left off the right
    notes: list[str] = field(default_factory=list)
    _folded: dict[str, list[str]] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def find(self, name: str) -> str | None:
        """The column with this name, or the only one that differs in case or spaces alone."""
        if name in self.columns:
            return name
        if not self._folded:
            for own in self.columns:
                self._folded.setdefault(fold(own), []).append(own)
        alike = self._folded.get(fold(name), [])
        if len(alike) > 1:
            raise DataError(
                f'{self.source}: "{name}" could be column "{alike[0]}" or "{alike[1]}".\n'
                "Write the name exactly as the header has it.",
            )
        return alike[0] if alike else None


def tidy(text: str) -> str:
    """Text without differences that cannot be seen."""
    if text.isascii():
        return text.strip(" \t\r\n\0")
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip(" \t\r\n\0\ufeff\u200b")


def fold(text: str) -> str:
    return tidy(text).casefold()


def check_unique(names: Sequence[str], place: str) -> None:
    seen: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        if seen.setdefault(name, position) != position:
            raise DataError(
                f'{place}: columns {seen[name]} and {position} are both named "{name}".\n'
                "Rename one of them. If this row is data, set `header: false`.",
            )


def stack(parts: Sequence[Cells]) -> Cells:
    """The rows of several files, one after another, with columns matched by name."""
    first = parts[0]
    if len(parts) == 1:
        return first
    for part in parts[1:]:
        for has, lacks in ((first, part), (part, first)):
            for name in has.columns:
                if lacks.find(name) is None:
                    raise DataError(
                        f'{lacks.source} has no column "{name}", which {has.source} has.\n'
                        "Files that are read together need the same columns.",
                    )
    starts = [0, *accumulate(map(len, parts))]

    def place(row: int) -> str:
        index = bisect_right(starts, row) - 1
        return parts[index].place(row - starts[index])

    columns = {
        name: join([part.columns[part.find(name) or name] for part in parts])
        for name in first.columns
    }
    return replace(
        first,
        columns=columns,
        place=place,
        delimiter=";" if any(part.delimiter == ";" for part in parts) else first.delimiter,
        notes=[note for part in parts for note in part.notes],
    )


def join(pieces: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    tables = [pa.table({"values": piece}) for piece in pieces]
    try:
        return pa.concat_tables(tables, promote_options="permissive")["values"]
    except pa.ArrowException:  # numbers in one file and text in another
        return pa.chunked_array([c for piece in pieces for c in piece.cast(pa.string()).chunks])


def flattened(table: pa.Table) -> Iterator[tuple[str, pa.ChunkedArray]]:
    """The columns, with the fields of a struct as `outer.inner`."""
    for name, column in zip(table.column_names, table.columns, strict=True):
        if isinstance(column.type, pa.StructType):
            yield from flattened(pa.table({name: column}).flatten())
        else:
            yield name, column
