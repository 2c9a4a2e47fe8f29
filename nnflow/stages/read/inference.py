"""Whether a column of text is meant as numbers, dates or codes, even if a few values are not."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from nnflow.contract import DataError, Table
from nnflow.stages.read import dates, numbers
from nnflow.stages.read.cells import Cells
from nnflow.stages.read.text import Text, lost, matches

CODE = r"^[-+]?0\d+$|^\d{16,}$"  # as a number it would lose its zeros or its last digits
IDENTIFIER = r"^-?0\d|^\+|^\d{16,}$|^\d+( \d+)+$|^\d+[eE]\d+$"  # no number is written back so
FRACTION = r"\d[.,]\d"
WITH_UNIT = r"^(?P<number>[-+]?[\d.,]*\d) ?(?P<unit>[^\d\s.,][^\d]{0,11}\d?)$"
DATE_NAME = re.compile(r"(?<![a-z])(?i:date|datum|fecha)|Date|^(?i:day)$")
NEARLY_ALL = 0.9
FEW_WORDS = 3  # so few among measurements are somebody's ways of writing "missing"
MANY = 20  # more distinct numbers than a set of labels is likely to have


def mostly_numbers(text: Text, values: pa.Array) -> bool:
    numeric = numbers.are_numbers(values)
    count, total = text.count(numeric), text.count(values.is_valid())
    if not count:
        return False
    if count >= NEARLY_ALL * total or (total - count == 1 < count):
        return True
    if len(values.filter(pc.invert(numeric)).unique()) > FEW_WORDS:
        return False
    found = values.filter(numeric)
    return _are_quantities(found) if 2 * count > total else len(found.unique()) > MANY


def are_times(text: Text, values: pa.Array, date_format: str | None) -> bool:
    if not dates.look_like_times(values, date_format):
        return False
    times, _ = dates.parse_times(text, values, date_format, day_first=True)
    unread = lost(values, times)
    rare = text.count(unread) <= (1 - NEARLY_ALL) * text.count(values.is_valid())
    return rare or len(values.filter(unread).unique()) <= FEW_WORDS


def find_code(values: pa.Array) -> str | None:
    """A value that shows a column of whole numbers to hold codes, if there is one."""
    if any("." in value or "," in value for value in values[:16].to_pylist() if value):
        return None
    codes = values.filter(matches(values, CODE))
    return None if not codes or matches(values, FRACTION).true_count else str(codes[0])


def refuse_units(text: Text, values: pa.Array) -> None:
    """Measurements such as 12.5 kg must not pass for labels."""
    if not matches(values.drop_null()[:1], WITH_UNIT).true_count:
        return
    number, unit = pc.extract_regex(values, WITH_UNIT).flatten()
    measured = text.count(unit.is_valid()) >= NEARLY_ALL * text.count(values.is_valid())
    if measured and len(unit.drop_null().unique()) == 1 and _are_quantities(number):
        hint = "Take the unit out of the cells, or set the column's `types` to category."
        text.refuse(unit.is_valid(), "is a number with a unit", hint)


def refuse_day_numbers(table: Table, name: str, cells: Cells) -> None:
    """Dates that lost their format in a spreadsheet must not pass for quantities."""
    if DATE_NAME.search(name) and table.schema[name].kind == "number":
        days = table.numbers(name, copy=False)
        if days[0] >= 20_000 and not ((days < 20_000) | (days >= 60_000)).any():
            raise DataError(
                f'{cells.place(0)}: {days[0]:g} in column "{name}" may be a date as spreadsheets '
                "count them.\nSet the column's `types` to time if it is, or else to number."
            )


def _are_quantities(values: pa.Array) -> bool:
    return len(values.unique()) > MANY or bool(matches(values, FRACTION).true_count)
