"""The time column: put together from its parts, checked, and told its period."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nnflow.contract import DataError, Ints, Mask, SpecError, Table
from nnflow.stages.read.dates import TIME, parse_clocks
from nnflow.stages.read.kinds import File, Reading
from nnflow.stages.read.text import lost

# What may follow a year or a date in `time`: NumPy's unit, and the first and last value.
PARTS = {"month": ("M", 1, 12), "day": ("D", 1, 31), "hour": ("h", 0, 24), "minute": ("m", 0, 59)}


def combine(table: Table, file: File, names: Sequence[str]) -> Table:
    """Make one time of `[date, hour]` or `[year, month, day, hour]`, named as its first part."""
    first, *rest = names
    parts = list(PARTS)
    if table.schema[first].kind == "time":
        times, parts = table.times(first).astype("datetime64[D]"), parts[2:]
    else:
        times = (_part(file, first, "year", 1, 9999) - 1970).astype("datetime64[Y]")
    if len(rest) > len(parts):
        raise SpecError(f'`time` has too many columns; "{first}" may be followed by {parts}.')
    for name, part in zip(rest, parts, strict=False):
        unit, low, high = PARTS[part]
        if part == "hour":
            times = times + _time_of_day(file, name)
            continue
        later = times + (_part(file, name, part, low, high) - low).astype(f"timedelta64[{unit}]")
        if part == "day":
            _refuse(file, name, later.astype(times.dtype) != times, "a day of its month")
        times = later
    return table.with_column(first, pa.array(times.astype("datetime64[us]"), TIME))


def _part(file: File, name: str, part: str, low: int, high: int) -> Ints:
    numbers = Table.of({name: Reading(file, name, "input").read("number")}).numbers(name)
    valid = (low <= numbers) & (numbers <= high) & (numbers % 1 == 0)
    _refuse(file, name, ~valid, f"a {part}, from {low} to {high}")
    return numbers.astype(np.int64)


def _time_of_day(file: File, name: str) -> Ints:
    text = Reading(file, name, "input").text(file.cells.columns[name])
    # An hour may be written 5.0, and a time 05:30, 5.30.00 or 5 PM.
    values = pc.replace_substring_regex(text.without([""]), r"^(\d+)\.0+$", r"\1")
    spans = pc.if_else(pc.match_substring_regex(values, r"^\d+\.\d+$"), None, parse_clocks(values))
    text.refuse(lost(values, spans), "is not an hour or a time of day", "Write it like 5 or 05:30.")
    found: Ints = text.rows(spans).to_numpy(zero_copy_only=False)
    _refuse(file, name, np.isnat(found), "an hour")
    return found


def _refuse(file: File, name: str, bad: Mask, what: str) -> None:
    if bad.any():
        raise DataError(f'{file.cells.place(int(bad.argmax()))}: column "{name}" is not {what}.')


def require_complete(table: Table, file: File, name: str) -> None:
    if (missing := table.missing(name)).any():
        raise DataError(
            f"{file.cells.place(int(missing.argmax()))}: the {table.schema[name].role} column "
            f'"{name}" is empty.\nEvery row needs it to find its place.'
        )


def period(every: str | float, table: Table, name: str) -> str | float:
    """`every` as the time stages take it: a period for dates, a step for numbers, or `row`."""
    if every == "row":
        return every
    if table.schema[name].kind == "time":
        if isinstance(every, str):
            return every
        raise SpecError(f'"{name}" holds dates, so `every` needs a unit, as in 1h, 1d or 1mo.')
    if not isinstance(every, str):
        return int(every) if every % 1 == 0 else every
    if every.endswith("y"):
        return period(float(every[:-1] or 1), table, name)
    raise SpecError(
        f'"{name}" holds plain numbers, so `every` must be a number too.\n'
        'If they are dates, set `date_format`, such as "%Y%m".'
    )
