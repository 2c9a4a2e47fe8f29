"""Rows in the order of series and time, and the row so many periods from each."""

import re
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nnflow.contract.context import Context
from nnflow.contract.errors import DataError, counted
from nnflow.contract.table import Table
from nnflow.contract.values import Ints, Mask, label_of

_DAY = 86_400e6
# In microseconds. Gaps are rounded to whole periods, so an average month and year will do.
_UNITS = {
    "y": 365.2425 * _DAY,
    "mo": 365.2425 * _DAY / 12,
    "w": 7 * _DAY,
    "d": _DAY,
    "h": 3600e6,
    "min": 60e6,
    "s": 1e6,
    "ms": 1e3,
    "us": 1.0,
}
_EVERY = re.compile(rf"(\d+(?:\.\d+)?)? ?({'|'.join(_UNITS)})")
_SLACK = 0.2  # of a period: room for short months, summer time and a late clock


def period_of(every: str | float) -> float | None:
    """The length of `1h` or `3mo` in microseconds; a number as it is; None for `row`."""
    if every == "row":
        return None
    if not isinstance(every, str):
        period = float(every)
    elif match := _EVERY.fullmatch(every):
        period = float(match[1] or 1) * _UNITS[match[2]]
    else:
        period = 0.0
    if not 0 < period < np.inf:
        raise ValueError(
            f"give `row`, a number above 0, or a period such as 1h (units: {', '.join(_UNITS)})"
        )
    return period


def with_period(table: Table) -> Table:
    """Record `every` for times that are perfectly regular.

    The engine does this to what a reader gives, so that a model still knows a hole when it is
    shown only a few rows.
    """
    for name in table.schema.names(role="time")[:1]:
        if not table.schema[name].info.get("every"):
            try:
                every, share = Timeline(table, Context()).usual_gap()
            except DataError:  # only a stage that looks along time minds
                return table
            if share == 1:
                return table.with_column(name, table.values(name), info={"every": every})
    return table


class Timeline:
    """Follows the `time` and `series` columns of a table, or its row order if it has none.

    No lookup crosses a series, or gives a row anything from a later split than its own.
    Skipped rows are history like any other; invented rows have no place in time.
    """

    def __init__(self, table: Table, ctx: Context) -> None:
        self._table, self._predicting = table, ctx.predicting
        self._time = next(iter(table.schema.names(role="time")), None)
        self._labels = table.schema.names(role="series")
        placed = self._placed()
        self.order: Ints = np.flatnonzero(placed)
        """The rows that have a place, series by series, earliest first."""

        series = table.series
        times = table.times(self._time) if self._time else np.arange(len(table))
        times = times.view(np.int64) if times.dtype.kind == "M" else times
        self._in_order = bool(placed.all()) and _is_sorted(series, times)
        if not self._in_order:
            self.order = self.order[np.lexsort((times[self.order], series[self.order]))]
        series, self._times = self._sorted(series), self._sorted(times)
        self._split = self._sorted(table.split)
        self._continues: Mask = series[1:] == series[:-1]
        self.bounds: Ints = np.flatnonzero(np.r_[True, ~self._continues, True][: len(series) + 1])
        """Series i is `order[bounds[i] : bounds[i + 1]]`."""

        self._gaps = np.diff(self._times)
        self._splits_follow = not (self._continues & (np.diff(self._split) < 0)).any()
        if (twice := self._continues & (self._gaps == 0)).any():
            advice = "If there are several series, name their column in the reader's `series`."
            raise DataError(f"{self._describe(twice.argmax())} has more than one row.\n{advice}")

    def rows_at(self, periods: int) -> Ints:
        """For each row, the row so many periods later (earlier, if negative); -1 if none."""
        ticks = self._ticks
        if not len(ticks):
            return self._as_rows(ticks)
        places = ticks + periods
        absent = self._age < -periods if periods < 0 else self._remaining < periods
        if ticks[-1] >= len(ticks):
            places = self._places_of(places)
            absent |= places < 0
        if periods > 0 or not self._splits_follow:
            absent |= self._split.take(places, mode="clip") > self._split
        places[absent] = -1
        return self._as_rows(places)

    def latest(self, known: Mask, within: int | None = None) -> Ints:
        """For each row, the last row up to it that is `known`, at most `within` periods back."""
        own, known = np.arange(len(self.order)), self._sorted(known)
        places = np.maximum.accumulate(np.where(known, own, -1))
        if not self._splits_follow:
            for split in np.unique(self._split):
                allowed = np.maximum.accumulate(np.where(known & (self._split <= split), own, -1))
                places = np.where(self._split == split, allowed, places)
        absent = places < self._each(self.bounds[:-1])
        if within is not None:
            absent |= self._ticks - self._ticks[places] > within
        places[absent] = -1
        return self._as_rows(places)

    @property
    def age(self) -> Ints:
        """For each row, the periods since its series began; -1 if it has no place."""
        return self._unsorted(self._age)

    def series_of(self, row: int) -> str:
        """The name of a row's series, for a message; empty if there is only the one."""
        one = self._table.take(np.array([row]))
        return ", ".join(str(one.categories(name).labels[0]) for name in self._labels)

    def usual_gap(self) -> tuple[str | float, float]:
        """The usual time between rows, as `every` would give it, and the share of such gaps."""
        gaps = self._gaps[self._continues]
        if not len(gaps):
            return "row", 0.0
        middle = np.quantile(gaps, 0.5, method="lower")
        gap = float(gaps[np.abs(gaps / middle - 1) <= _SLACK].mean())
        every: str | float = float(f"{gap:.6g}")
        if self._dated:
            counts = {unit: round(gap) / length for unit, length in _UNITS.items()}
            every = next(
                f"{round(count)}{unit}"
                for unit, count in counts.items()
                if count > 0.5 and abs(count - round(count)) < 0.03
            )
        return every, float(np.mean(np.abs(gaps / period_of(every) - 1) <= _SLACK))

    @property
    def _dated(self) -> bool:
        return self._time is not None and self._table.schema[self._time].kind == "time"

    def _placed(self) -> Mask:
        placed = ~self._table.invented
        for name in filter(None, [self._time, *self._labels]):
            lost = placed & self._table.missing(name)
            if not self._predicting and (count := int((lost & ~self._table.skipped).sum())):
                raise DataError(
                    f'Column "{name}" is missing in {counted(count, "row")}, and a row needs it '
                    "to have a place in time.\nFill it in, or add "
                    f'{{use: select.rows, where: "not missing(`{name}`)"}} before this stage.'
                )
            placed &= ~lost
        return placed

    @cached_property
    def _ticks(self) -> Ints:
        """A count of periods that rises through every series in turn."""
        every = self._table.schema[self._time].info.get("every") if self._time else "row"
        if not every and not self._predicting:
            self._refuse_holes()
        if not every or (period := period_of(every)) is None or not len(self.order):
            return np.arange(len(self.order))
        if isinstance(every, str) != self._dated:
            kind, example = ("dates", "1d") if self._dated else ("numbers", "1")
            raise DataError(
                f'Column "{self._time}" holds {kind}, so `every: {every}` does not fit it.\n'
                f"Give a period such as `every: {example}`."
            )
        exact = np.where(self._continues, self._gaps / period, 1)
        steps = np.rint(exact).clip(min=1)
        if (off := np.abs(exact - steps) > _SLACK).any():
            place = int(off.argmax())
            raise DataError(
                f"{self._describe(place + 1)} comes {exact[place]:.3g} periods of {every} after "
                "the row before it.\nRows must lie whole periods apart: check the reader's "
                "`every`, or use `every: row` to count rows."
            )
        # No lookup reaches this far, and the sum must not overflow.
        return np.r_[0, steps.clip(max=2**32).astype(np.int64).cumsum()]

    def _places_of(self, wanted: Ints) -> Ints:
        if self._ticks[-1] < 4 * len(self._ticks):  # few holes, so a slot for each period is cheap
            return self._slots.take(wanted, mode="clip")
        places = np.searchsorted(self._ticks, wanted)
        return np.where(self._ticks.take(places, mode="clip") == wanted, places, -1)

    @cached_property
    def _slots(self) -> Ints:
        slots = np.full(self._ticks[-1] + 1, -1)
        slots[self._ticks] = np.arange(len(self._ticks))
        return slots

    def _refuse_holes(self) -> None:
        every, share = self.usual_gap()
        if not 0.5 <= share < 1 or (every == "1d" and self._keeps_working_days()):
            return
        odd = self._continues & (np.abs(self._gaps / period_of(every) - 1) > _SLACK)
        shown = every if isinstance(every, str) else label_of(every)
        raise DataError(
            f'The times in "{self._time}" are {shown} apart, but for '
            f"{counted(int(odd.sum()), 'gap')}. {self._describe(odd.argmax())} is the last row "
            f"before the first of them.\nAdd `every: {shown}` to the reader, so that an absent "
            "period is a missing value, or `every: row` to count rows."
        )

    def _keeps_working_days(self) -> bool:
        """Whether the gaps come from a weekend, or another day off in every week."""
        days = self._times // int(_DAY)
        counts = np.bincount((days + 3) % 7, minlength=7)  # from Monday
        closed, span = counts < 0.05 * counts.max(), np.ptp(days)
        return bool((span >= 7 and closed[5:].all()) or (span >= 28 and closed.any()))

    @cached_property
    def _age(self) -> Ints:
        return self._ticks - self._each(self._ticks[self.bounds[:-1]])

    @cached_property
    def _remaining(self) -> Ints:
        return self._each(self._ticks[self.bounds[1:] - 1]) - self._ticks

    def _each(self, by_series: Ints) -> Ints:
        return np.repeat(by_series, np.diff(self.bounds))

    def _sorted(self, by_row: NDArray[Any]) -> NDArray[Any]:
        return by_row if self._in_order else by_row[self.order]

    def _unsorted(self, by_place: Ints) -> Ints:
        if self._in_order:
            return by_place
        by_row = np.full(len(self._table), -1)
        by_row[self.order] = by_place
        return by_row

    def _as_rows(self, places: Ints) -> Ints:
        return places if self._in_order else self._unsorted(np.append(self.order, -1)[places])

    def _describe(self, place: int | np.integer[Any]) -> str:
        time = self._times[place]
        if self._dated:
            shown = str(np.datetime_as_string(np.datetime64(int(time), "us"), unit="auto"))
        else:
            shown = label_of(time)
        series = self.series_of(int(self.order[place]))
        return f"{self._time} {shown}" + (f' of series "{series}"' if series else "")


def _is_sorted(series: Ints, times: NDArray[Any]) -> bool:
    same = series[1:] == series[:-1]
    return bool(((series[1:] > series[:-1]) | (same & (times[1:] >= times[:-1]))).all())
