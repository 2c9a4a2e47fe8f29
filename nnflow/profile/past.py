"""How a series behaves in its training rows."""

import numpy as np

from nnflow.contract import TRAIN, Context, DataError, Floats, Table, Timeline, counted, period_of
from nnflow.engine.facts import FEWEST

_SEASONS = {"day": "1d", "week": "1w", "year": "1y"}


class Past:
    def __init__(self, table: Table) -> None:
        timeline, learned = Timeline(table, Context()), table.rows_in(TRAIN)
        self.table, self.train = table, table.take(learned)
        sizes = np.diff(timeline.bounds)
        series = np.empty(len(table), np.int64)
        series[timeline.order] = np.repeat(np.arange(len(sizes)), sizes)
        lengths = np.bincount(series[learned])
        self.length = int(np.median(lengths[lengths > 0]))
        """The training rows of a typical series."""

        self.shortest = int(sizes.min())
        """All the rows of the shortest one."""

        previous = timeline.rows_at(-1)
        rows = np.flatnonzero(learned & (previous >= 0))
        self._rows, self._previous = rows, previous[rows]
        self._series, self._age = series[rows], timeline.age[rows]
        if self.length < 4 or len(rows) < FEWEST:
            raise DataError(
                f"A series has {counted(self.length, 'training row')}, too few to learn from its "
                "past.\nCheck --time and --series, or leave them out to treat the rows as a table."
            )

    def with_history(self, periods: int) -> Table:
        """The training rows whose series has run for so long."""
        return self.table.take(self._rows[self._age >= periods])

    def wanders(self, name: str, step: float) -> bool:
        """Whether a column trends, or its steps are under this share of its spread."""
        levels, steps = self._moves(name)
        known = ~np.isnan(steps)
        if len(np.unique(levels[known][:100_000])) <= 2:
            return False
        x, series = levels[known], self._series[known]
        x -= (np.bincount(series, x) / np.bincount(series).clip(1))[series]
        trend = np.corrcoef(x, self._age[known])[0, 1]
        return bool(steps[known].std() < step * x.std() or abs(trend) > 0.6)

    def measure(self, names: list[str]) -> str:
        """`log` for positive columns whose steps grow with their level, and else `difference`."""
        for name in names:
            levels, steps = self._moves(name)
            known = ~np.isnan(steps)
            growth = np.corrcoef(levels[known], np.abs(steps[known]))[0, 1]
            if not (np.nanmin(self.train.numbers(name, copy=False)) > 0 and growth > 0.2):
                return "difference"
        return "log"

    def seasons(self) -> dict[str, int]:
        """The periods in each natural cycle that training has seen at least three times."""
        times = self.table.schema.names(role="time", kind="time")
        every = self.table.schema[times[0]].info.get("every") if times else None
        if not every or not (period := period_of(every)):
            return {}
        found = {name: round((period_of(own) or 0) / period) for name, own in _SEASONS.items()}
        return {name: n for name, n in found.items() if 1 < n <= min(self.length / 3, 10_000)}

    def _moves(self, name: str) -> tuple[Floats, Floats]:
        x = self.table.numbers(name, copy=False)
        return x[self._rows], x[self._rows] - x[self._previous]
