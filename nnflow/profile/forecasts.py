"""The spec that forecasts the next period."""

from contextlib import suppress
from typing import Any

import numpy as np

from nnflow.contract import (
    TRAIN,
    Context,
    DataError,
    SpecError,
    Table,
    Timeline,
    counted,
    period_of,
    quoted,
    with_period,
)
from nnflow.profile import inputs, networks
from nnflow.profile.columns import Facts
from nnflow.profile.draft import Draft, one_or_all, shortened, some
from nnflow.profile.sorting import Sorting, drop_old_predictions
from nnflow.profile.source import Source, split_as_run
from nnflow.profile.tables import FEWEST

_SEASONS = {"day": "1d", "week": "1w", "year": "1y"}


def forecast_spec(source: Source) -> Draft:
    sorting, draft, options = Sorting.of(source, forecast=True), Draft(), {}
    if not sorting.table.schema.names(role="target"):
        options["target"] = _only_number(sorting.table)
        sorting.table = sorting.table.with_role([options["target"]], "target")
    dates = sorting.table.schema.names(role="input", kind="time")
    sorting.set_aside(dates, "Further dates, which only ever grow")
    table, every = _with_every(sorting.table)
    if every is not None:
        options["every"] = every
        effect = "rows are counted" if every == "row" else "an absent period is a missing value"
        sorting.why.append(f"The times are not all evenly spaced, so {effect}.")
    sorting.write(draft, **options)
    targets = table.schema.names(role="target")
    table = drop_old_predictions(draft, table, [f"{name}_next" for name in targets])
    why = "The latest rows are the test and those before them validation: the future is unseen."
    table = split_as_run(table, draft, why, "split.time", validation=0.15, test=0.15)
    past = _Past(table)

    numbers = table.schema.names(role="target", kind="number")
    moving = [name for name in numbers if past.wanders(name)]
    measure = "log" if moving and all(map(past.grows_by_ratio, moving)) else "difference"
    if steady := [name for name in targets if name not in moving]:
        why = "The target is the value one period ahead; `steps` looks further."
        draft.add(why, "time.lead", columns=one_or_all(steady))
    if moving:
        why = (
            "The level wanders out of any range that training has seen, so the network learns its "
            "next change. Forecasts come back as levels; `steps` looks further ahead."
        )
        draft.add(why, "time.lead", columns=one_or_all(moving), as_=measure)
        draft.add("A gap takes the last known value, never a later one.", "impute.forward")
        _add_changes(draft, past, moving, measure, "The past is given as changes too.")
    elif numbers:
        draft.add("A gap takes the last known value, never a later one.", "impute.forward")
    if others := [c.name for c in inputs.inputs_of(table, "number") if past.wanders(c.name)]:
        _add_changes(draft, past, others, "difference", "Other inputs that wander become changes.")
    _add_calendar(draft, past)
    # Before the windows, so that there is less to scale and classes are vectors by then.
    train = past.train.with_role(targets, "input")
    if numbers or inputs.inputs_of(train, "number"):
        inputs.standardise(draft)
    if inputs.inputs_of(train, "category") or draft.uses("encode.calendar"):
        inputs.encode_categories(draft, train)
    _add_series(draft, table)
    _add_window(draft, past, targets)
    draft.add("What is still unknown takes the mean of training.", "impute.mean")
    networks.add_forecaster(draft, len(past.train))
    networks.add_evaluators(draft, table, baseline="the last value")
    return draft


class _Past:
    """The training rows in time."""

    def __init__(self, table: Table) -> None:
        self.table, self.timeline = table, Timeline(table, Context())
        self.learned = table.rows_in(TRAIN)
        self.train = table.take(self.learned)
        bounds = self.timeline.bounds
        lengths = np.add.reduceat(self.learned[self.timeline.order] * 1, bounds[:-1])
        self.length = int(np.median(lengths[lengths > 0]))
        self.series = np.empty(len(table), np.int64)
        self.series[self.timeline.order] = np.repeat(np.arange(len(lengths)), np.diff(bounds))
        self.shortest = int(np.diff(bounds).min())
        self.previous = self.timeline.rows_at(-1)
        if self.length < 4 or (self.previous[self.learned] >= 0).sum() < FEWEST:
            raise DataError(
                f"A series has {counted(self.length, 'training row')}, too few to learn from its "
                "past.\nCheck --time and --series, or leave them out to treat the rows as a table."
            )

    def wanders(self, name: str) -> bool:
        """Whether a column is better described by its steps than by its level."""
        x = np.where(self.learned, self.table.numbers(name, copy=False), np.nan)
        steps = x - np.append(x, np.nan)[self.previous]
        if not (known := ~np.isnan(steps)).any() or len(np.unique(x[known][:5000])) <= 2:
            return False
        x, series, age = x[known], self.series[known], self.timeline.age[known]
        x = x - (np.bincount(series, x) / np.bincount(series).clip(1))[series]
        if not x.std() or not age.std():
            return False
        return bool(steps[known].std() < 0.25 * x.std() or abs(np.corrcoef(x, age)[0, 1]) > 0.6)

    def grows_by_ratio(self, name: str) -> bool:
        known = Facts(self.train, name).known
        return bool(known.max() > 2 * known.min() and known.min() > known.max() / 1000)

    def seasons(self) -> dict[str, int]:
        """The periods in each natural cycle that training has seen at least three times."""
        times = self.table.schema.names(role="time", kind="time")
        every = self.table.schema[times[0]].info.get("every") if times else None
        if not every or not (period := period_of(every)):
            return {}
        found = {name: round((period_of(own) or 0) / period) for name, own in _SEASONS.items()}
        return {name: n for name, n in found.items() if 1 < n <= min(self.length / 3, 10_000)}


def _only_number(table: Table) -> str:
    numbers = table.schema.names(role="input", kind="number")
    if len(numbers) != 1:
        choice = f", such as {quoted(numbers)}" if numbers else ""
        raise SpecError(f"A forecast needs a target.\nName it with --target{choice}.")
    return numbers[0]


def _with_every(table: Table) -> tuple[Table, Any]:
    """The table with a period that the time stages accept, and that if it has to be stated."""
    table = with_period(table)
    try:
        usual = Timeline(table, Context()).usual_gap()[0]
    except DataError as error:
        cause = str(error).partition("\n")[0]
        raise DataError(
            f"{cause}\nTell the series apart with --series, or give a further part of the time, "
            "as in --time date --time hour."
        ) from error
    for name in table.schema.names(role="time"):
        for every in (
            None,
            int(usual) if isinstance(usual, float) and usual.is_integer() else usual,
            "row",
        ):
            info = {"every": every} if every else None
            stated = table.with_column(name, table.values(name), info=info)
            with suppress(DataError):
                Timeline(stated, Context()).rows_at(1)
                return stated, every
    return table, None


def _add_changes(draft: Draft, past: _Past, names: list[str], measure: str, why: str) -> None:
    short = shortened(names, past.table.schema.columns)
    skip = "skip" if past.shortest < 3 else None
    draft.add(why, "time.change", columns=one_or_all(short), as_=measure, short_series=skip)


def _add_calendar(draft: Draft, past: _Past) -> None:
    times = [Facts(past.train, n) for n in past.table.schema.names(role="time", kind="time")]
    if parts := inputs.calendar_parts(times, past.table.schema, years=1.9):
        why = f"Patterns follow the calendar, so the time gives its {' and '.join(parts)}."
        draft.add(why, "encode.calendar", parts=parts)


def _add_series(draft: Draft, table: Table) -> None:
    names = table.schema.names(role="series")
    if few := [n for n in names if 1 < len(Facts(table, n).counts) <= 200]:
        why = "One network serves all series, and is told which it is looking at."
        draft.add(why, "encode.onehot", columns=one_or_all(few))


def _add_window(draft: Draft, past: _Past, targets: list[str]) -> None:
    recent, seasons = min(max(past.length // 15, 2), 12), past.seasons()
    # The target lies one ahead, so a season before it lies `season - 1` back.
    lags = sorted({*range(recent), *(n - back for n in seasons.values() for back in (0, 1))})
    why = f"The network sees the last {recent} periods of {some(targets)}"
    if far := [name for name, periods in seasons.items() if periods >= recent]:
        why += f", and the same moment a {' and a '.join(far)} before"
    draft.add(
        f"{why}.",
        "time.window",
        columns=one_or_all(targets),
        **({"lags": lags} if lags[-1] >= len(lags) else {"size": len(lags)}),
        short_series="skip" if past.shortest < lags[-1] + 3 else None,
    )
