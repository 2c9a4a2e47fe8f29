"""Values that are too large or small to learn from, or that leave the range of training."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nnflow.contract import Floats, Learner, Mask, OneHot, Table, actual, baseline
from nnflow.engine.advice import fixes
from nnflow.engine.advice.lesson import Finding, Lesson, figure, others, span

_LARGE = 15  # by Chebyshev, under 1% of standardised values can be past 10
_NARROW = 0.01
_LISTED = 8  # more columns than this are not named in a fix


def unscaled_input(lesson: Lesson) -> Iterator[Finding]:
    few = lesson.given.take(np.flatnonzero(lesson.training)[:: len(lesson.train) // 500 + 1])
    found, spreads = [], {}
    for name in _uncoded(lesson):
        values = few.numbers(name, copy=False).ravel()
        values = np.sort(values[:: len(values) // 20_000 + 1])
        if not len(values := values[np.isfinite(values)]) or values[0] == values[-1]:
            continue
        # Not the very ends, which an outlier may hold.
        low, high = values[len(values) // 100], values[-1 - len(values) // 100]
        if varied := np.count_nonzero(np.diff(values)) >= 10:
            spreads[name] = values.std()
        if max(-low, high) > _LARGE or (varied and values[-1] - values[0] < _NARROW):
            found.append((max(-low, high), name))
    why = "A network learns best from inputs of about -1 to 1."
    if not isinstance(lesson.trainer, Learner):  # only distances matter
        if not spreads or max(spreads.values()) < 20 * min(spreads.values()):
            return
        least = min(spreads, key=spreads.__getitem__)
        why = f'Beside it "{least}", {span(few, least)}, hardly counts in a distance.'
    if names := [name for _, name in sorted(found, key=lambda pair: -pair[0])]:
        evidence = f'"{names[0]}" runs {span(lesson.train, names[0])}. {why}{others(names)}'
        listed = isinstance(lesson.trainer, Learner) and len(names) <= _LISTED
        named = {"columns": names} if listed and not lesson.sample.unseen else {}
        fix = fixes.adding("To standardise", lesson, lesson.step, "scale.standard", **named)
        yield Finding(names, evidence, fix)


def _uncoded(lesson: Lesson) -> list[str]:
    return [
        form.name
        for name, forms in lesson.forms.items()
        for form in forms
        if name not in lesson.blamed and form.code is None
    ]


def _beyond(values: Floats, earlier: Mask, later: Mask, most: float) -> int:
    """The later values outside the range of the earlier, if over `most` and no mere outliers."""
    known = np.isfinite(values)
    old, new = values[earlier & known], values[later & known]
    if len(old) < 20 or len(new) < 5 or abs(new.mean() - old.mean()) <= 0.75 * old.std():
        return 0
    count = int(((new < old.min()) | (new > old.max())).sum())
    return count if count > max(most * len(new), 2 + 6 * len(new) / len(old)) else 0


def _drift(lesson: Lesson, name: str, earlier: Mask, later: Mask, count: int) -> str:
    origin = lesson.origins[name]
    table, shown = lesson.sample.at(origin.step), origin.name
    if any(hop.stage.row_use != "each" for hop in origin.hops) or not _is_number(table, shown):
        table, shown = lesson.given, name
    held_out = lesson.validating.any()
    then = lesson.rows(int(later.sum()), "validation" if held_out else "last training")
    return (
        f'"{shown}" runs {span(table.take(earlier), shown)} in '
        f"{'training' if held_out else 'most of training'}, and {span(table.take(later), shown)} "
        f"in the {then}: {count:,} of them lie outside that range."
    )


def _is_number(table: Table, name: str) -> bool:
    return table.schema[name].kind == "number"


def unbounded_target(lesson: Lesson) -> Iterator[Finding]:
    if not lesson.ordered:
        return
    earlier, later = lesson.training, lesson.validating
    if not later.any():
        times = lesson.given.schema.names(role="time")
        moments = lesson.given.times(times[0]) if times else np.arange(len(earlier))
        later = earlier & (moments > np.sort(moments[earlier])[earlier.sum() * 4 // 5])
        earlier = earlier & ~later
    counts = {}
    for name in lesson.targets[:50]:
        origin = lesson.origins[name]
        if _is_number(table := lesson.sample.at(origin.step), origin.name):
            counts[name] = _beyond(table.numbers(origin.name), earlier, later, 0.1)
    if names := [name for name, count in counts.items() if count]:
        drift = _drift(lesson, names[0], earlier, later, counts[names[0]])
        evidence = f"{drift} A network cannot follow a trend past what it has seen.{others(names)}"
        yield Finding(names, evidence, _as_change(lesson, names, earlier, later))


def _as_change(lesson: Lesson, names: list[str], earlier: Mask, later: Mask) -> str:
    origin = lesson.origins[names[0]]
    table = lesson.sample.at(origin.step)
    if forecast := baseline(origin.name) in table:
        now, then = (table.numbers(of(origin.name)) for of in (baseline, actual))
    else:
        then = table.numbers(origin.name)
        now = np.roll(then, 1)
    changes = {"difference": then - now}
    if not ((now <= 0) | (then <= 0)).any():
        changes["log"] = np.log(then / now)
    steady = [how for how, moves in changes.items() if not _beyond(moves, earlier, later, 0.1)]
    aim = "To learn its change, and still get levels back"
    if steady and forecast and hasattr(origin.step.stage, "as_"):
        return fixes.setting(aim, origin.step, {"as": steady[0]})
    if steady and not forecast and not _times_repeat(table):
        columns = [lesson.origins[name].name for name in names]
        options: dict[str, Any] = {"columns": columns, "as": steady[0]}
        aim = "To forecast its next change instead"
        return fixes.adding(aim, lesson, fixes.after_split(lesson)[0], "time.lead", **options)
    aim = "Predict it relative to something that grows with it; or, to accept this"
    return fixes.silencing(aim, lesson, "unbounded-target")


def _times_repeat(table: Table) -> bool:
    times = [table.times(name) for name in table.schema.names(role="time")]
    return any((own[1:] == own[:-1]).any() for own in times)


def uncovered(lesson: Lesson) -> Iterator[Finding]:
    if lesson.validating.any():
        yield from _out_of_range(lesson)
        yield from _unseen(lesson)


def _out_of_range(lesson: Lesson) -> Iterator[Finding]:
    train, validation = lesson.training, lesson.validating
    # The past of a target that trends does too, and that has been said.
    pasts = {
        source
        for origin in (lesson.origins[name] for name in lesson.targets if name in lesson.blamed)
        if origin.name in origin.step.written
        for source in origin.step.written[origin.name].columns
    }
    counts = {}
    for name in _uncoded(lesson):
        if (original := lesson.origins[name].name) in lesson.facts and original not in pasts:
            values = lesson.given.numbers(name, copy=False).reshape(len(train), -1)[:, -1]
            counts[name] = _beyond(values, train, validation, 0.2)
    if not (names := [name for name, count in counts.items() if count]):
        return
    drift = _drift(lesson, names[0], train, validation, counts[names[0]])
    evidence = f"{drift} There the network can only guess.{others(names)}"
    origins = [lesson.origins[name] for name in names]
    hops = [hop for origin in origins for hop in origin.hops]
    before = fixes.earliest(lesson, hops)
    if lesson.sample.in_time and lesson.ordered and all(o.name in before.before for o in origins):
        columns = list(dict.fromkeys(origin.name for origin in origins))
        fix = fixes.adding("To give changes", lesson, before, "time.change", columns=columns)
    else:
        aim = "To hold values at the edge of what was learned"
        fix = fixes.adding(aim, lesson, lesson.step, "scale.clip", columns=names, quantiles=[0, 1])
    yield Finding(names, evidence, fix)


def _unseen(lesson: Lesson) -> Iterator[Finding]:
    shares = {}
    for name in lesson.inputs:
        original = lesson.origins[name].name
        if original in lesson.blamed or original not in lesson.facts:
            continue
        if (coded := lesson.given.onehot(name)) is None:
            continue
        blank = (coded.codes[lesson.validating] == OneHot.NONE).mean()
        # By Good and Turing, a sample misses about as much as it sees just once.
        once = (lesson.facts[original].counts == 1).sum() / len(lesson.train)
        if blank > 0.2 + once and blank * lesson.validating.sum() >= 5:
            shares[original] = blank
    if names := list(shares):
        evidence = (
            f"In {figure(100 * shares[names[0]])}% of the "
            f'{lesson.rows(int(lesson.validating.sum()), "validation")}, "{names[0]}" has a '
            f"category that training did not have, so none of its units is on.{others(names)}"
        )
        yield Finding(names, evidence, fixes.leaving_out(lesson, names, "uncovered"))
