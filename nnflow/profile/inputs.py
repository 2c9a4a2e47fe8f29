"""The stages that turn raw inputs into what a network learns best from."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from nnflow.contract import Schema, Table
from nnflow.engine.facts import Facts
from nnflow.profile.draft import LONG, Draft, one_or_all, shortened, some

LEVELS = 24  # of a thermometer
NUMBERS = {"kind": "number"}

_DAY = np.timedelta64(1, "D")
_UNITS = 1000  # the most that one category gets
_ROW = 600  # thermometer units in one row
_CELLS = 200_000_000  # and in the whole table


def inputs_of(table: Table, kind: str | None = None) -> list[Facts]:
    inputs = (Facts(table, name) for name in table.schema.names(role="input"))
    return [column for column in inputs if kind in (None, column.kind)]


def calendar_parts(dates: Iterable[Facts], schema: Schema, years: float = 0.2) -> list[str]:
    """The parts that vary and recur in any of these times; months once they span `years`."""
    dates, parts = [date for date in dates if len(date.known)], set()
    for date in dates:
        days, span = date.few.astype("M8[D]"), np.ptp(date.known) / _DAY
        distinct = np.unique(days)
        if span > 365 * years and len(np.unique(days.astype("M8[M]").view(np.int64) % 12)) > 1:
            parts.add("month")
        if len(distinct) > 7 and np.diff(distinct).min() < 7 * _DAY:
            parts.add("weekday")
        if span > 2 and len(np.unique((date.few - days).astype("m8[h]"))) > 2:
            parts.add("hour")
    return [
        part
        for part in ("month", "weekday", "hour")
        if part in parts and not any(f"{date.name}_{part}" in schema for date in dates)
    ]


def expand_dates(draft: Draft, train: Table) -> Table:
    """Each date becomes a count of days, and its parts. The table gains only the count."""
    dates = inputs_of(train, "time")
    if parts := calendar_parts(dates, train.schema):
        why = f"Patterns follow the calendar, so dates give their {' and '.join(parts)}."
        draft.add(why, "encode.calendar", parts=parts, keep=True)
    for date in dates[:LONG]:
        start = date.known.min().astype("M8[Y]") if len(date.known) else np.datetime64(0, "Y")
        name = date.name.replace("`", "``")
        formula = f"days(`{name}`, '{start}-01-01')"
        why = f"As a count of days, {some([date.name])} can carry a trend."
        draft.add(why, "derive.formula", name=date.name, formula=formula)
        train = train.with_column(date.name, (train.times(date.name) - start) / _DAY)
    if dates[LONG:]:
        draft.add(
            "The other dates have given their parts.", "select.columns", drop={"kind": "time"}
        )
    return train.without(date.name for date in dates[LONG:])


def fill_gaps(draft: Draft, train: Table) -> None:
    gappy = [
        column.name
        for column in inputs_of(train, "number")
        if column.has_gaps and f"{column.name}_missing" not in train
    ]
    names = shortened(gappy, train.schema.columns)
    if flagged := 0 < len(names) <= LONG and len(gappy) <= 200:
        why = "A gap may mean something, so it is flagged as well as filled."
        draft.add(why, "impute.median", columns=one_or_all(names), flag=True)
    if len(gappy) * flagged < len(inputs_of(train)) - len(inputs_of(train, "category")):
        why = "Any other gap" if flagged else "A gap"
        draft.add(f"{why}, here or in new data, takes the median of training.", "impute.median")


def tame_tails(draft: Draft, train: Table) -> None:
    numbers = inputs_of(train, "number")
    long = [column.name for column in numbers if column.has_long_tail()]
    names = shortened(long, train.schema.columns)
    why = "A logarithm keeps a few huge values from squeezing all the rest together."
    if 0 < len(names) <= LONG:
        draft.add(why, "scale.log", columns=one_or_all(names))
    elif len(long) > len(numbers) / 4:
        draft.add(why, "scale.log", columns=NUMBERS)


def add_thermometers(draft: Draft, train: Table, rows: int, telling: list[str] | None) -> None:
    """For all numbers, or for the `telling` ones if these are few or there is no room for all."""
    names = train.schema.names(role="input", kind="number")
    taken = [name for name in names if f"{name}_thermometer" in train]
    columns: Any = {"except": taken} if taken else None
    why = (
        "Beside each number, units that fill one after another let the network bend wherever the "
        "data does, as a tree would. Their small range favours smooth curves."
    )
    if telling is not None and (len(telling) <= len(names) / 2 or _levels(rows, len(names)) < 8):
        best = set(telling[:LONG]) - set(taken)
        names = columns = [name for name in names if name in best]
        why += " Only the numbers that tell most in the training rows get them."
    if names and (levels := _levels(rows, len(names))) >= 4:
        shape = {"levels": levels, "spacing": "mixed", "soft": True, "low": -0.2, "high": 0.2}
        draft.add(why, "encode.thermometer", columns=columns, **shape, keep=True)


def single_out_values(draft: Draft, train: Table, names: list[str]) -> None:
    if names := [name for name in names if f"{name}_onehot" not in train][: LONG // 2]:
        why = "In the training rows, single values of these matter, so each also gets its own unit."
        draft.add(why, "encode.onehot", columns=one_or_all(names), min_count=5, keep=True)


def _levels(rows: int, numbers: int) -> int:
    return min(LEVELS, _ROW // numbers, _CELLS // (rows * numbers))


def standardise(draft: Draft, columns: Any = None) -> None:
    why = "On one scale, no input outweighs another because of its unit."
    draft.add(why, "scale.standard", columns=columns)
    why = "An outlier counts as 4 deviations at most."
    draft.add(why, "scale.clip", columns=columns, low=-4, high=4)


def encode_categories(draft: Draft, train: Table, units: int = _UNITS) -> None:
    least = 1
    for column in inputs_of(train, "category"):
        counts = np.sort(column.counts)[::-1]
        if len(counts) > units:
            least = max(least, int(counts[units]) + 1)
        elif len(counts) > 12 and counts[-1] < 3:
            least = max(least, 3)
    why = "Categories have no order, so each gets a unit of its own."
    if least > 1:
        why += " The rare ones share one."
    draft.add(why, "encode.onehot", min_count=least if least > 1 else None)
