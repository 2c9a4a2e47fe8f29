"""Inputs that let a network score well without learning anything of use."""

from collections.abc import Iterator

import numpy as np

from nnflow.contract import Floats, Ints, baseline, quoted
from nnflow.engine.advice import fixes
from nnflow.engine.advice.lesson import Finding, Lesson, others
from nnflow.engine.facts import Facts

_FEWEST = 30  # rows, under which any fit may be luck
_ALONE = 1e-3  # the share of a target's variance that one leaking input may leave unexplained
_TOGETHER = 1e-4  # and that a sum of several may
_TERMS = 4


def id_as_input(lesson: Lesson) -> Iterator[Finding]:
    found = [c for c in lesson.facts.values() if _is_id(c, lesson) and c.name not in lesson.blamed]
    if found:
        first, names = found[0], [column.name for column in found]
        evidence = (
            f'"{first.name}" has {len(first.counts):,} different values in '
            f"{lesson.rows(len(first.known))}, as an identifier does. A network can only use it "
            f"to memorise rows, or their order in the file.{others(names)}"
        )
        yield Finding(names, evidence, fixes.leaving_out(lesson, names, "id-as-input"))


def _is_id(column: Facts, lesson: Lesson) -> bool:
    count = len(column.known)
    if count < 20 or len(column.counts) <= count / 2:
        return False
    if column.kind == "number" and not column.whole:
        return False
    # How many other rows of the whole table have a typical row's value.
    twins = (column.counts * (column.counts - 1.0)).sum() / count / lesson.sample.share
    if column.kind == "category":
        return bool(twins < 1)
    if column.is_named_as_id():
        return bool(twins < 0.2)
    if twins or (reach := np.ptp(column.known)) >= 1.3 * lesson.sample.rows:
        return False
    # A small sample of any wide range has no twins, so it must also keep the order of the rows.
    return bool(count**2 > 15 * reach or (np.diff(column.known) > 0).all())


def target_leak(lesson: Lesson) -> Iterator[Finding]:
    for name in lesson.targets[:8]:
        target = lesson.original(name)
        if target.kind not in ("number", "category") or len(target.known) < _FEWEST:
            continue
        suspects = _suspects(lesson, target)
        leaks = {} if target.kind == "category" else dict(_sums(target, suspects))
        if not leaks and (target.kind == "category" or len(target.counts) <= 20):
            leaks = dict(_tells(target, suspects))
        if leaks:
            names = [name for group in leaks for name in group]
            first, how = next(iter(leaks.items()))
            evidence = (
                f"{how} in {lesson.rows(len(target.known))}.{others(names[len(first) - 1 :])} "
                "What is only known once the target is makes the scores too good to be true."
            )
            yield Finding(names, evidence, fixes.leaving_out(lesson, names, "target-leak"))


def _suspects(lesson: Lesson, target: Facts) -> list[Facts]:
    forecast = baseline(target.name) in target.table
    return [
        column
        for name, column in lesson.facts.items()
        if name not in lesson.blamed
        # Only past values may be left of it, and those cannot hold the present.
        and (forecast or all(hop.stage.row_use == "each" for hop in lesson.origin_of(name).hops))
        and not _is_id(column, lesson)
    ]


def _sums(target: Facts, suspects: list[Facts]) -> Iterator[tuple[tuple[str, ...], str]]:
    """The inputs that give a number away, alone or as a weighted sum."""
    y = target.table.numbers(target.name)
    known = np.isfinite(y)
    columns = [column for column in suspects if column.kind == "number"]
    if not columns or not y[known].std():
        return
    # Beside a smooth series anything is close, so the mark to beat is the forecast of no change.
    ease = 1.0
    if (last := baseline(target.name)) in target.table:
        ease = min(np.nanvar((y - target.table.numbers(last))[known]) / y[known].var(), 1)
    x = np.array([column.table.numbers(column.name, copy=False)[known] for column in columns])
    y, names = y[known], [column.name for column in columns]
    z, wanted = _standardised(x), _standardised(y[None])[0]
    likeness = np.abs(z @ wanted) / len(y)
    left = np.argsort(-likeness, kind="stable")[: min(len(y) // 4, 60)].tolist()

    for i in [i for i in left[:20] if likeness[i] > 0.3]:
        if (rest := min(_unexplained(x[[i]], y), _disorder(x[i], y))) < _ALONE * ease:
            left.remove(i)
            yield (names[i],), f'"{names[i]}" explains {1 - rest:.2%} of "{target.name}"'
    while group := _terms(x, y, z[left], wanted, left, _TOGETHER * ease):
        left = [i for i in left if i not in group]
        own, rest = tuple(names[i] for i in group), _unexplained(x[group], y)
        yield own, f'A weighted sum of {quoted(own)} explains {1 - rest:.2%} of "{target.name}"'


def _terms(
    x: Floats, y: Floats, z: Floats, wanted: Floats, among: list[int], most: float
) -> list[int]:
    """Those terms of a linear fit that it takes to leave under `most` unexplained."""
    weights = np.linalg.solve(z @ z.T + 1e-6 * len(y) * np.eye(len(z)), z @ wanted)
    if (wanted - weights @ z).var() > 0.25:  # gaps are filled here, so an exact sum may look loose
        return []
    group = [among[i] for i in np.argsort(-np.abs(weights), kind="stable")[: 2 * _TERMS]]
    if _unexplained(x[group], y) >= most:
        return []
    for term in group[::-1]:
        if _unexplained(x[fewer := [i for i in group if i != term]], y) < most:
            group = fewer
    return sorted(group) if len(group) <= _TERMS else []


def _standardised(x: Floats) -> Floats:
    """Each row of `x`, with 0 for its gaps."""
    known = np.isfinite(x)
    x = np.where(known, x, 0)
    x = (x - x.sum(axis=1, keepdims=True) / known.sum(axis=1, keepdims=True).clip(1)) * known
    return np.nan_to_num(x / x.std(axis=1, keepdims=True), posinf=0, neginf=0)


def _unexplained(x: Floats, y: Floats) -> float:
    """The share of the variance of `y` that a linear fit to the rows of `x` leaves."""
    known = np.isfinite(x).all(axis=0)
    if known.sum() < max(_FEWEST, len(y) / 2) or not y[known].std():
        return 1.0
    z, wanted = _standardised(x[:, known]), _standardised(y[None, known])[0]
    return float((wanted - np.linalg.lstsq(z @ z.T, z @ wanted)[0] @ z).var())


def _disorder(x: Floats, y: Floats) -> float:
    """The same for ranks, which a logarithm or any other rising function leaves alone."""
    known = np.isfinite(x)
    x, y = x[known][:: len(y) // 500 + 1], y[known][:: len(y) // 500 + 1]
    if known.mean() < 0.5 or len(np.unique(y)) < len(y) / 4:
        return 1.0
    return _unexplained(np.sort(x).searchsorted(x)[None] * 1.0, np.sort(y).searchsorted(y) * 1.0)


def _tells(target: Facts, suspects: list[Facts]) -> Iterator[tuple[tuple[str, ...], str]]:
    """The inputs that give a class away."""
    classes = target.table.categories(target.name).codes
    # Shuffled, or a file that is sorted by class would make ties agree.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(classes >= 0))
    for column in suspects:
        if column.kind == "category":
            x = column.table.categories(column.name).codes * 1.0
        else:
            x = np.nan_to_num(column.table.numbers(column.name, copy=False), nan=-1e300)
        # A few rows clear nearly every input.
        if _slips(x[rows[:200]], classes[rows[:200]], column.kind, 0.1) is None:
            continue
        if (share := _slips(x[rows], classes[rows], column.kind, 0.02)) is not None:
            how = f'"{column.name}" alone gives the class of "{target.name}", {1 - share:.1%} right'
            yield (column.name,), how


def _slips(x: Floats, classes: Ints, kind: str, most: float) -> float | None:
    """How often a row's class is not its neighbour's along `x`, if under `most` of chance."""
    order = np.argsort(x, kind="stable")
    x, classes = x[order], classes[order]
    tied, differ, counts = x[1:] == x[:-1], classes[1:] != classes[:-1], np.bincount(classes)
    chance = len(x) - (counts**2.0).sum() / len(x)
    if tied.mean() > 0.9:
        # Leave-one-out: a value that occurs once proves nothing, unless its class is the usual.
        alone = np.r_[True, ~tied] & np.r_[~tied, True] & (classes != counts.argmax())
        slips = (differ & tied).sum() + alone.sum()
    else:
        slips = len(x)
    if kind == "number":
        slips = min(slips, max(differ.sum() - np.count_nonzero(counts) + 1, 0))
    # With rare classes, the first few rows may have too little to clear an input by.
    telling = chance >= _FEWEST / 2 + 2 * np.count_nonzero(counts) or most > 0.02
    return float(slips / len(x) / 2) if telling and slips <= most * chance else None
