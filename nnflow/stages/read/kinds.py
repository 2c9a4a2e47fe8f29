"""The one step that decides what a column holds, whatever format it came from."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nnflow.contract import Categories, DataError, Role, Values
from nnflow.stages.read import dates, labels, numbers, vectors
from nnflow.stages.read.cells import Cells
from nnflow.stages.read.missing import AMONG_NUMBERS, AMONG_TEXT, SPREADSHEET_ERRORS
from nnflow.stages.read.text import Text, lost, matches, try_cast

Type = Literal["number", "category", "text", "time", "bits", "vector"]

CODE = r"^[-+]?0\d+$|^\d{16,}$"  # as a number it would lose its zeros or its last digits
META_CODE = CODE + r"|^\+\d+$|^\d+( \d+)+$|^\d+[eE]\d+$"
UNIT = r"^(?P<number>[-+]?[\d.,]*\d) ?(?P<unit>[^\d\s.,][^\d]{0,11}\d?)$"
NEARLY_ALL = 0.9
MANY = 20  # more distinct numbers than a set of labels is likely to have


@dataclass
class File:
    """Cells, and the options that say how their values are spelled."""

    cells: Cells
    decimal: str | None = None
    date_format: str | None = None
    missing: Collection[str] | None = None
    new: bool = False  # to predict from, so the options decide only what its values leave open

    @cached_property
    def mark(self) -> str | None:
        return numbers.file_mark(self.cells)


@dataclass
class Reading:
    """One column on its way from cells to values."""

    file: File
    name: str
    role: Role
    learned: Mapping[str, Any] = field(default_factory=dict)  # `info`, as training left it
    width: int | None = None  # of a vector in training
    info: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def read(self, wanted: Type | None) -> Values:
        """The values as the type that is wanted, or else as the type they turn out to have."""
        column = self.file.cells.columns[self.name]
        stored = column.type
        if pa.types.is_dictionary(stored):
            column, stored = column.cast(stored.value_type), stored.value_type
            wanted = wanted or (None if self.role in ("meta", "time") else "category")
        if pa.types.is_integer(stored) or pa.types.is_floating(stored):
            if (values := self._stored_numbers(column.combine_chunks(), wanted)) is not None:
                return values
        elif pa.types.is_timestamp(stored) or pa.types.is_date(stored):
            if wanted in (None, "time"):
                return column.combine_chunks().cast(dates.TIME, safe=False)
        elif pa.types.is_boolean(stored) and wanted == "number":
            return column.combine_chunks().cast(pa.float64())
        elif _is_list_of_numbers(stored) and wanted in (None, "vector") and self.role != "meta":
            return self._matrix(column.combine_chunks())
        text = self.text(column)
        may_be_numbers = not (self.file.cells.typed and _is_text(stored)) or self.role == "time"
        return self._convert(text, wanted) if wanted else self._infer(text, may_be_numbers)

    def text(self, column: pa.ChunkedArray) -> Text:
        try:
            if _is_list_of_numbers(column.type):
                listed = [None if row is None else str(row) for row in column.to_pylist()]
                column = pa.chunked_array([listed], pa.string())
            text = column if column.type == pa.string() else column.cast(pa.string())
        except pa.ArrowException as error:
            if self.role != "meta":
                raise DataError(
                    f'{self.file.cells.source}: column "{self.name}" holds {column.type}, which '
                    "cannot be read.\nList it in `ignore`."
                ) from error
            self.notes.append(f"it holds {column.type}, which cannot be read, so it is empty.")
            text = pa.chunked_array([pa.nulls(len(column), pa.string())])
        return Text(self.file.cells, self.name, text)

    def _convert(self, text: Text, wanted: Type) -> Values:
        if wanted in ("category", "text"):
            return self._labels(text) if wanted == "category" else self._as_written(text)
        values = text.without(self._markers(AMONG_NUMBERS))
        if wanted == "number":
            return self._numbers(text, values)
        if wanted == "time":
            return self._times(text, values)
        parse = vectors.parse_bits if wanted == "bits" else vectors.parse_lists
        return self._matrix(text.rows(parse(text, values)))

    def _infer(self, text: Text, may_be_numbers: bool) -> Values:
        values = text.without(self._markers(AMONG_NUMBERS))
        is_plain = try_cast(values, pa.float64()) is not None
        try:
            if (self.role == "time" or not is_plain) and self._are_times(text, values):
                return self._times(text, values)
            if self.role == "time" or (
                may_be_numbers and self._are_numbers(text, values, is_plain)
            ):
                return self._numbers(text, values)
        except DataError:
            if self.role != "meta":  # what only rides along need not stop a run
                raise
        if self.role == "meta":
            return self._as_written(text)
        if matches(values.drop_null()[:1], vectors.LIST).true_count:
            return self._convert(text, "vector")
        return self._labels(text)

    def _markers(self, usual: Collection[str]) -> Collection[str]:
        return usual if self.file.missing is None else {"", *self.file.missing}

    # Numbers

    def _are_numbers(self, text: Text, values: pa.Array, is_plain: bool) -> bool:
        """Whether the column is meant as numbers, even if a few of its values are not."""
        if values.null_count == len(values):
            return True
        if not is_plain and not self._mostly_numbers(text, values):
            return False
        codes = self._codes(values)
        if codes and self.role != "meta":
            self.notes.append(
                f'it is read as a category, because "{codes[0]}" looks like a code. '
                "Set its `types` to number if it is a quantity."
            )
        return not codes

    def _mostly_numbers(self, text: Text, values: pa.Array) -> bool:
        numeric = numbers.are_numbers(values)
        count, total = text.count(numeric), text.count(values.is_valid())
        if 2 * count <= total:
            self._refuse_units(text, values, total)
            return False
        words = values.filter(pc.invert(numeric)).unique()
        few_words = count >= NEARLY_ALL * total or total - count == 1
        return few_words or (len(words) <= 3 and _are_quantities(values.filter(numeric)))

    def _refuse_units(self, text: Text, values: pa.Array, total: int) -> None:
        if not matches(values.drop_null()[:1], UNIT).true_count:
            return
        number, unit = pc.extract_regex(values, UNIT).flatten()
        measured = text.count(unit.is_valid()) >= NEARLY_ALL * total
        if measured and len(unit.drop_null().unique()) == 1 and _are_quantities(number):
            hint = "Take the unit out of the cells, or set the column's `types` to category."
            text.refuse(unit.is_valid(), "is a number with a unit", hint)

    def _codes(self, values: pa.Array) -> list[str]:
        """A value that shows whole numbers to be codes, if there is one."""
        if any("." in value or "," in value for value in values[:16].drop_null().to_pylist()):
            return []
        codes = values.filter(matches(values, META_CODE if self.role == "meta" else CODE))
        found: list[str] = codes[:1].to_pylist()
        return [] if found and matches(values, r"\d[.,]\d").true_count else found

    def _numbers(self, text: Text, values: pa.Array) -> pa.Array:
        stated = None if self.file.new else self.file.decimal
        parsed, mark = numbers.parse_numbers(text, values, stated, self._settle_mark)
        if parsed.null_count > values.null_count:
            text.refuse(
                lost(values, parsed),
                "is not a number" + (" or a date" if self.role == "time" else ""),
                "Correct it, or list it in `missing`."
                if self.file.new
                else 'Correct it, list it in `missing`, or set the column\'s `types` to "category"'
                ". `decimal` and `date_format` say how values are spelled.",
            )
        if self.file.cells.delimiter == ";" and not mark and matches(values, r"\.").true_count:
            mark = "."
        if mark and mark != stated:
            self.info["decimal"] = mark
        if self.role != "meta" and not self.file.missing:
            errors = pc.is_in(text.values, pa.array(sorted(SPREADSHEET_ERRORS - {"#N/A"})))
            if values.null_count and errors.true_count:
                self.notes.append("spreadsheet errors such as #DIV/0! count as missing.")
        return self._finish(text.rows(parsed))

    def _settle_mark(self, seen: str) -> str | None:
        """The decimal mark, for a column in which every `seen` could also group thousands."""
        file, delimiter = self.file, self.file.cells.delimiter
        known = self.learned.get("decimal") or file.decimal
        if seen == "." and delimiter != ";":  # elsewhere a point is a point, short of evidence
            return file.mark or (known if delimiter not in (",", None) else None) or "."
        return file.mark or known

    def _stored_numbers(self, values: pa.Array, wanted: Type | None) -> Values | None:
        """The values of a column stored as numbers, or None if they must be read as text."""
        if wanted == "text" or (wanted == "category" and not self.file.missing):
            return labels.number_labels(values)
        if wanted is None and pa.types.is_integer(values.type):
            if self.role == "time" or (pc.max(values).as_py() or 0) >= 10**15:
                return None  # 20240131 is a date, and a long ID a code
        elif wanted is None and self.role == "time":
            return None
        return self._finish(values) if wanted in (None, "number") else None

    def _finish(self, values: pa.Array) -> Values:
        floats = values.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)
        if self.file.missing:
            marked = [float(m) for m in self.file.missing if try_cast(pa.array([m]), pa.float64())]
            floats = np.where(np.isin(floats, marked), np.nan, floats)
        if self.role != "meta" and (infinite := np.isinf(floats)).any():
            raise DataError(
                f'{self.file.cells.place(int(infinite.argmax()))}: column "{self.name}" is '
                'infinite.\nCorrect the value, or list it in `missing`, such as ["inf", "-inf"].'
            )
        if self.role in ("meta", "time"):  # whole numbers are written back without an exponent
            whole = try_cast(pa.array(floats, from_pandas=True), pa.int64())
            return floats if whole is None else whole
        return floats

    # Times

    def _are_times(self, text: Text, values: pa.Array) -> bool:
        if not dates.look_like_times(values, self.file.date_format):
            return False
        if self.role == "time":
            return True
        times, _ = dates.parse_times(text, values, self.file.date_format, day_first=True)
        return text.count(lost(values, times)) <= max(
            1, (1 - NEARLY_ALL) * text.count(values.is_valid())
        )

    def _times(self, text: Text, values: pa.Array) -> pa.Array:
        stated, known = self.file.date_format, self.learned.get("day_first")
        times, day_first = dates.parse_times(text, values, stated, known)
        if times.null_count > values.null_count:
            hint = 'Correct it, or set `date_format`, such as "%d/%m/%Y %H:%M".'
            text.refuse(lost(values, times), "is not a date", hint)
        if day_first is not None:
            self.info["day_first"] = day_first
        return text.rows(times)

    # Categories and vectors

    def _labels(self, text: Text) -> Categories:
        written, markers = labels.written_labels(text), self._markers(AMONG_TEXT)
        if self.file.missing is None:
            kept = self.learned.get("labels", [])
            if not self.file.new and (kept := labels.markers_like_labels(written.labels, markers)):
                self.info["labels"] = kept
            markers = AMONG_TEXT.difference(kept) if kept else markers
        commas = any(numbers.DECIMAL_COMMA.fullmatch(label) for label in written.labels)
        categories, notes = labels.clean_labels(written, markers, commas and self.file.mark == ",")
        self.notes += notes
        return categories

    def _as_written(self, text: Text) -> pa.Array:
        self.info["as_written"] = True
        return text.rows(text.without([""]).dictionary_encode())

    def _matrix(self, lists: pa.Array) -> Values:
        return vectors.to_matrix(lists, self.file.cells, self.name, self.width)


def _are_quantities(values: pa.Array) -> bool:
    return len(values.unique()) > MANY or bool(matches(values, r"\d[.,]\d").true_count)


def _is_text(stored: pa.DataType) -> bool:
    return stored in (pa.string(), pa.large_string(), pa.string_view())


def _is_list_of_numbers(stored: pa.DataType) -> bool:
    if not isinstance(stored, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return False
    return bool(pa.types.is_integer(stored.value_type) or pa.types.is_floating(stored.value_type))
