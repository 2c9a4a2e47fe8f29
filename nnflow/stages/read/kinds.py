"""The one step that decides what a column holds, whatever format it came from."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nnflow.contract import Categories, DataError, Role, Values
from nnflow.stages.read import dates, inference, labels, numbers, vectors
from nnflow.stages.read.cells import Cells
from nnflow.stages.read.missing import AMONG_NUMBERS, AMONG_TEXT, SPREADSHEET_ERRORS
from nnflow.stages.read.text import Text, lost, matches, try_cast

Type = Literal["number", "category", "text", "time", "bits", "vector"]
TEXT_TYPES = {pa.string().id, pa.large_string().id, pa.string_view().id}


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
            # Arrow cannot decode the string views that Polars keeps its categories in.
            stored = pa.string() if _is_text(stored.value_type) else stored.value_type
            wanted = wanted or (None if self.role in ("meta", "time") else "category")
            if wanted == "category" and len(column) <= labels.FEW and _is_text(stored):
                return self._labels(labels.few_labels(column))
            column = column.cast(pa.dictionary(column.type.index_type, stored)).cast(stored)
        if pa.types.is_integer(stored) or pa.types.is_floating(stored):
            if (values := self._stored_numbers(column, wanted)) is not None:
                return values
        elif wanted == "category" and len(column) <= labels.FEW and _is_text(stored):
            return self._labels(labels.few_labels(column))
        elif pa.types.is_timestamp(stored) or pa.types.is_date(stored):
            if wanted in (None, "time"):
                return column.combine_chunks().cast(dates.TIME, safe=False)
        elif pa.types.is_boolean(stored) and wanted == "number":
            return column.combine_chunks().cast(pa.float64())
        elif _is_list_of_numbers(stored) and wanted in (None, "vector") and self.role != "meta":
            return self._matrix(column.combine_chunks())
        text = self.text(column)
        may_be_numbers = not (self.file.cells.typed and _is_text(stored))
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
            is_text = wanted == "text"
            return self._as_written(text) if is_text else self._labels(labels.written_labels(text))
        values = text.without(self._markers(AMONG_NUMBERS))
        if wanted == "number":
            return self._numbers(text, values, try_cast(values, pa.float64()))
        if wanted == "time":
            return self._times(text, values)
        parse = vectors.parse_bits if wanted == "bits" else vectors.parse_lists
        return self._matrix(text.rows(parse(text, values)))

    def _infer(self, text: Text, may_be_numbers: bool) -> Values:
        values = text.without(self._markers(AMONG_NUMBERS))
        plain = try_cast(values, pa.float64())
        try:
            if self.role == "time":
                is_date = dates.look_like_times(values, self.file.date_format)
                return self._times(text, values) if is_date else self._numbers(text, values, plain)
            if plain is None and inference.are_times(text, values, self.file.date_format):
                return self._times(text, values)
            numeric = may_be_numbers and (
                plain is not None or inference.mostly_numbers(text, values)
            )
            if numeric and not self._are_codes(values):
                return self._numbers(text, values, plain)
        except DataError:
            if self.role != "meta":  # what only rides along need not stop a run
                raise
        if self.role == "meta":
            return self._as_written(text)
        if matches(values.drop_null()[:1], vectors.LIST).true_count:
            return self._convert(text, "vector")
        if may_be_numbers:
            inference.refuse_units(text, values)
        return self._labels(labels.written_labels(text))

    def _markers(self, usual: Collection[str]) -> Collection[str]:
        return usual if self.file.missing is None else {"", *self.file.missing}

    # Numbers

    def _are_codes(self, values: pa.Array) -> bool:
        if self.role == "meta":
            return bool(matches(values, inference.IDENTIFIER).true_count)
        if code := inference.find_code(values):
            self.notes.append(
                f'read as a category, because "{code}" looks like a code. '
                "Set its `types` to number if it is a quantity."
            )
        return code is not None

    def _numbers(self, text: Text, values: pa.Array, plain: pa.Array | None) -> Values:
        stated = None if self.file.new else self.file.decimal
        parsed, mark = numbers.parse_numbers(text, values, plain, stated, self._settle_mark)
        if parsed.null_count > values.null_count:
            self._refuse_words(text, lost(values, parsed))
        if self.file.cells.delimiter == ";" and not mark and matches(values, r"\.").true_count:
            mark = "."
        if mark and mark != stated:
            self.info["decimal"] = mark
        if values.null_count and self.role != "meta" and not self.file.missing:
            errors = pc.is_in(text.values, pa.array(sorted(SPREADSHEET_ERRORS - {"#N/A"})))
            if errors.true_count:
                self.notes.append("spreadsheet errors such as #DIV/0! count as missing.")
        return self._finish(text.rows(parsed))

    def _refuse_words(self, text: Text, words: pa.Array) -> None:
        hint = "Correct it, or list it in `missing`."
        if not self.file.new:
            hint = "Correct it, list it in `missing`, or set the column's `types` to category."
            if not self.file.cells.typed and text.rows(words)[0].as_py():
                hint += " If the line holds names or units, see `header`, `skip` and `names`."
        problem = "is not a number or a date" if self.role == "time" else "is not a number"
        text.refuse(words, problem, hint)

    def _settle_mark(self, seen: str) -> str | None:
        """The decimal mark, for a column in which every `seen` could also group thousands."""
        file, delimiter = self.file, self.file.cells.delimiter
        known = self.learned.get("decimal") or file.decimal
        if seen == "." and delimiter != ";":  # elsewhere a point is a point, short of evidence
            return file.mark or (known if delimiter not in (",", None) else None) or "."
        return file.mark or known

    def _stored_numbers(self, values: pa.ChunkedArray, wanted: Type | None) -> Values | None:
        """The values of a column stored as numbers, or None if they must be read as text."""
        if wanted == "text" or (wanted == "category" and not self.file.missing):
            found = labels.number_labels(values.combine_chunks())
            return labels.padded(found, self.learned.get("digits"))
        if wanted is None and pa.types.is_integer(values.type):
            if self.role == "time" or (pc.max(values).as_py() or 0) >= 10**15:
                return None  # 20240131 is a date, and a long ID a code
        elif wanted is None and self.role == "time":
            return None
        return self._finish(values) if wanted in (None, "number") else None

    def _finish(self, values: pa.Array | pa.ChunkedArray) -> Values:
        floats = values.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)
        if self.file.missing:
            marked = [float(m) for m in self.file.missing if try_cast(pa.array([m]), pa.float64())]
            floats = np.where(np.isin(floats, marked), np.nan, floats)
        if self.role != "meta" and np.count_nonzero(infinite := np.isinf(floats)):
            raise DataError(
                f'{self.file.cells.place(int(infinite.argmax()))}: column "{self.name}" is '
                'infinite.\nCorrect the value, or list it in `missing`, such as ["inf", "-inf"].'
            )
        if self.role in ("meta", "time"):  # whole numbers are written back without an exponent
            whole = try_cast(pa.array(floats, from_pandas=True), pa.int64())
            return floats if whole is None else whole
        return floats

    # Times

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

    def _labels(self, written: Categories) -> Categories:
        """What a whole column shows about its spelling goes in `info`, for files of one row."""
        markers = self._markers(AMONG_TEXT)
        commas = any(map(numbers.DECIMAL_COMMA.fullmatch, written.labels))
        decimal_comma = commas and self.file.mark == ","
        habits = self.learned
        if not self.file.new:
            habits = labels.habits(written.labels, markers, commas and not decimal_comma)
            self.info |= habits
        if self.file.missing is None and "labels" in habits:
            markers = AMONG_TEXT.difference(habits["labels"])
        decimal_comma = decimal_comma and "commas" not in habits
        categories, notes = labels.clean_labels(written, markers, decimal_comma)
        self.notes += notes
        return labels.padded(categories, self.learned.get("digits"))

    def _as_written(self, text: Text) -> pa.Array:
        self.info["as_written"] = True
        return text.rows(text.without([""]).dictionary_encode())

    def _matrix(self, lists: pa.Array) -> Values:
        return vectors.to_matrix(lists, self.file.cells, self.name, self.width)


def _is_text(stored: pa.DataType) -> bool:
    return stored.id in TEXT_TYPES


def _is_list_of_numbers(stored: pa.DataType) -> bool:
    if not isinstance(stored, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return False
    return bool(pa.types.is_integer(stored.value_type) or pa.types.is_floating(stored.value_type))
