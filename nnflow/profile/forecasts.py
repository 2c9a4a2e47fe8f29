"""The spec that forecasts the next period."""

from contextlib import suppress
from typing import Any

from nnflow.contract import (
    Context,
    DataError,
    SpecError,
    Table,
    Timeline,
    quoted,
    with_period,
)
from nnflow.engine.facts import Facts
from nnflow.profile import inputs, networks
from nnflow.profile.draft import Draft, one_or_all, shortened, some
from nnflow.profile.past import Past
from nnflow.profile.sorting import Sorting, make_way, require_lessons
from nnflow.profile.source import Source, split_as_run


def forecast_spec(source: Source) -> Draft:
    draft = Draft()
    table = _read(draft, source)
    targets = table.schema.names(role="target")
    table = make_way(draft, table, [f"{name}_next" for name in targets])
    why = "The latest rows are the test and those before them validation: the future is unseen."
    past = Past(split_as_run(table, draft, why, "split.time", validation=0.15, test=0.15))
    recent = min(max(past.length // 15, 2), 12)
    lags = _lags(recent, past.seasons())
    require_lessons(past.with_history(lags[-1] + 2))
    _add_leads(draft, past, targets)
    _add_calendar(draft, past)
    # Before the windows, so that there is less to scale and classes are vectors by then.
    train = past.train.with_role(targets, "input")
    if inputs.inputs_of(train, "number") or inputs.inputs_of(train, "vector"):
        inputs.standardise(draft)
    if inputs.inputs_of(train, "category") or draft.uses("encode.calendar"):
        inputs.encode_categories(draft, train)
    _add_series(draft, table)
    _add_window(draft, past, targets, recent, lags)
    draft.add("What is still unknown takes the mean of training.", "impute.mean")
    networks.add_forecaster(draft, len(past.train))
    networks.add_evaluators(draft, table, baseline="the last value")
    return draft


def _read(draft: Draft, source: Source) -> Table:
    sorting, options = Sorting.of(source, forecast=True), {}
    if not sorting.table.schema.names(role="target"):
        options["target"] = _only_number(sorting.table)
        sorting.table = sorting.table.with_role([options["target"]], "target")
    table, every = _with_every(sorting.table)
    if every is not None:
        options["every"] = every
        effect = "rows are counted" if every == "row" else "an absent period is a missing value"
        sorting.why.append(f"The times are not all evenly spaced, so {effect}.")
    sorting.write(draft, **options)
    return table


def _add_leads(draft: Draft, past: Past, targets: list[str]) -> None:
    schema = past.table.schema
    moving = [n for n in schema.names(role="target", kind="number") if past.wanders(n, 0.25)]
    others = [n for n in schema.names(role="input", kind="number") if past.wanders(n, 0.1)]
    if steady := [name for name in targets if name not in moving]:
        why = "The target is the value one period ahead; `steps` looks further."
        draft.add(why, "time.lead", columns=one_or_all(steady))
    if moving:
        why = (
            "The level wanders out of any range that training has seen, so the network learns its "
            "next change. Forecasts come back as levels; `steps` looks further ahead."
        )
        draft.add(why, "time.lead", columns=one_or_all(moving), as_=past.measure(moving))
    if any(Facts(past.table, name).has_gaps for name in schema.names(kind="number")):
        draft.add("A gap takes the last known value, never a later one.", "impute.forward")
    for names, why in (
        (moving, "Its past is given as changes too."),
        (others, "Inputs that wander are given as changes."),
    ):
        if names:
            draft.add(
                why,
                "time.change",
                columns=one_or_all(shortened(names, schema.columns)),
                as_=past.measure(names),
                short_series="skip" if past.shortest < 3 else None,
            )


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
        for every in (None, usual, "row"):
            info = {"every": every} if every else None
            stated = table.with_column(name, table.values(name), info=info)
            with suppress(DataError):
                Timeline(stated, Context()).rows_at(1)
                return stated, every
    return table, None


def _add_calendar(draft: Draft, past: Past) -> None:
    times = [Facts(past.train, n) for n in past.table.schema.names(role="time", kind="time")]
    if parts := inputs.calendar_parts(times, past.table.schema, years=1.9):
        why = f"Patterns follow the calendar, so the time gives its {' and '.join(parts)}."
        draft.add(why, "encode.calendar", parts=parts)


def _add_series(draft: Draft, table: Table) -> None:
    names = table.schema.names(role="series")
    if few := [n for n in names if 1 < len(Facts(table, n).counts) <= 200]:
        why = "One network serves all series, and is told which it is looking at."
        draft.add(why, "encode.onehot", columns=one_or_all(few))


def _lags(recent: int, seasons: dict[str, int]) -> list[int]:
    # The target lies one ahead, so a season before it lies `season - 1` back.
    return sorted({*range(recent), *(n - back for n in seasons.values() for back in (0, 1))})


def _add_window(draft: Draft, past: Past, targets: list[str], recent: int, lags: list[int]) -> None:
    why = f"The network sees the last {recent} periods of {some(targets)}"
    if far := [name for name, periods in past.seasons().items() if periods >= recent]:
        why += f", and the same moment a {' and a '.join(far)} before"
    draft.add(
        f"{why}.",
        "time.window",
        columns=one_or_all(targets),
        **({"lags": lags} if lags[-1] >= len(lags) else {"size": len(lags)}),
        short_series="skip" if past.shortest < lags[-1] + 3 else None,
    )
