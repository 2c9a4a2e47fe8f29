"""Examples that a network cannot fit, or that are too few to fit it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nnflow.contract import ROW, Block, Examples, Ints, Learner, Selector, Table, baseline, counted
from nnflow.engine.advice import fixes
from nnflow.engine.advice.lesson import Finding, Lesson, others
from nnflow.engine.advice.sample import width
from nnflow.numerics.conflicts import conflicting, identical, shared

_EDGE = 0.02  # a logistic unit is flat this near to 0 or 1
_WRONG = 0.05  # the share of rows, and
_NOISE = 0.1  # of a number's variance, that conflicts may cost before they matter
_NO_INPUTS = ("target", "prediction", "engine")


def saturated_target(lesson: Lesson) -> Iterator[Finding]:
    if not isinstance(trainer := lesson.trainer, Learner):
        return
    blocks = [Block.of(lesson.train, name) for name in lesson.targets]
    few = lesson.given.take(np.flatnonzero(lesson.training)[: 4_000_000 // _units(blocks) + 1])
    train = Examples.of(few, [], blocks).labelled(partly=True)
    saturating = set(trainer.saturating(train))
    counts = {
        block.name: (np.abs(train.targets[:, units] - 0.5) > 0.5 - _EDGE).any(axis=1).sum()
        for block, units in zip(blocks, train.spans, strict=True)
        if block.name in saturating
    }
    if not (names := [name for name, count in counts.items() if count]):
        return
    evidence = (
        f'"{names[0]}" asks a logistic output for 0 or 1 in {counts[names[0]]:,} of '
        f"{lesson.rows(len(train))}. It never gets there, so squared error drives the weights up "
        f"until learning stalls.{others(names)}"
    )
    fix = fixes.remedy("For a loss that keeps its slope", lesson, "saturated-target")
    use = "encode.onehot" if few.schema[names[0]].kind == "category" else "scale.range"
    aim = "For targets that it can reach"
    fix = fix or fixes.adding(aim, lesson, lesson.step, use, columns=names, low=0.1, high=0.9)
    yield Finding(names, evidence, fix)


def _units(blocks: list[Block]) -> int:
    return sum(len(block.labels) for block in blocks)


def conflicts(lesson: Lesson) -> Iterator[Finding]:
    if not isinstance(lesson.trainer, Learner) or lesson.trainer.row_use != "each":
        return  # with a memory, the same inputs may well have different answers
    if any(baseline(name) in lesson.given for name in lesson.targets):
        return  # and nobody expects the past to settle the future
    if len(lesson.inputs) < len(lesson.trainer.columns):
        return
    unlabelled = np.any([lesson.given.missing(name) for name in lesson.targets], axis=0)
    train = lesson.given.take(lesson.training & ~unlabelled)
    leaders: Ints = np.zeros(len(train), np.intp)
    for name in sorted(lesson.inputs, key=lambda name: width(train.schema[name])):
        leaders = _refined(leaders, train, name)
        if shared(leaders).mean() < _WRONG:
            return
    name = max(lesson.targets, key=lambda name: _cost(leaders, train, name))
    if (cost := _cost(leaders, train, name)) < 1:
        return
    disputed = conflicting(leaders, [_comparable(train, name)])
    first = train.numbers(ROW)[leaders == leaders[disputed.argmax()]]
    damage = f"{cost * _WRONG:.0%} of the rows must come out wrong"
    if _is_measured(train, name):
        damage = f"{cost * _NOISE:.0%} of its variance cannot be explained"
    evidence = (
        f"{disputed.sum():,} of {lesson.rows(len(train))} have the inputs of another row and a "
        f'different "{name}", in {counted(len(np.unique(leaders[disputed])), "group")} (the '
        f"first has rows {', '.join(str(int(row) + 1) for row in np.sort(first)[:5])}). "
        f"Whatever the network, {damage}."
    )
    yield Finding([name], evidence, _resolving(lesson, train, leaders, name))


def _resolving(lesson: Lesson, train: Table, leaders: Ints, target: str) -> str:
    aim, cost = "An input may be missing.", _cost(leaders, train, target)
    chosen = fixes.chosen_inputs(lesson)
    unused = [c for c in train.schema if c.kind == "category" and c.role not in _NO_INPUTS]
    for column in unused[:20]:
        alone = _refined(np.zeros_like(leaders), train, column.name)
        # Neither an identifier nor a copy of the target is the input that was missing.
        fair = len(np.unique(alone)) <= len(train) / 3 and _cost(alone, train, target) >= 1
        if fair and _cost(_refined(leaders, train, column.name), train, target) < cost / 4:
            aim = f'"{column.name}" tells them apart.'
            if chosen == Selector():
                aim += " To make it an input"
                return fixes.adding(aim, lesson, lesson.step, "resolve.expand", by=column.name)
            aim += " Encode it, and name it in `columns`."
            break
    compared = {} if chosen == Selector() else {"columns": chosen.plain()}
    aim += " Or, to give each group one answer"
    return fixes.adding(aim, lesson, lesson.step, "resolve.merge", **compared)


def _comparable(table: Table, name: str) -> NDArray[Any]:
    if table.schema[name].kind == "category":
        return table.categories(name).codes
    coded = table.onehot(name)
    return table.numbers(name, copy=False) if coded is None else coded.codes


def _refined(leaders: Ints, table: Table, name: str) -> Ints:
    """The groups that are left when the rows must agree in one more column."""
    rows = np.flatnonzero(shared(leaders))
    values = _comparable(table.select([name]).take(rows), name)
    refined = np.arange(len(leaders))
    refined[rows] = rows[identical(len(rows), [leaders[rows], values])]
    return refined


def _is_measured(table: Table, name: str) -> bool:
    values = _comparable(table, name)
    return values.dtype.kind == "f" and len(np.unique(values)) > 2


def _cost(leaders: Ints, table: Table, name: str) -> float:
    """What the best possible answer for each group gets wrong, in units of what matters."""
    values = _comparable(table, name)
    if _is_measured(table, name):
        y = values.reshape(len(values), -1).astype(np.float64)
        sums = np.zeros_like(y)
        np.add.at(sums, leaders, y)
        means = sums[leaders] / np.bincount(leaders)[leaders, None]
        return float(((y - means) ** 2).mean() / y.var(axis=0).mean() / _NOISE)
    votes = np.bincount(identical(len(values), [leaders, values]), minlength=len(values))
    right = np.zeros(len(values), np.intp)
    np.maximum.at(right, leaders, votes)
    return float((1 - right.sum() / len(values)) / _WRONG)


def too_few_samples(lesson: Lesson) -> Iterator[Finding]:
    trainer, train = lesson.trainer, lesson.train
    if not lesson.targets:
        return
    labelled = ~np.all([train.missing(name) for name in lesson.targets], axis=0)
    rows = round(labelled.sum() / lesson.sample.share)
    # Stopped in time, a network does well on far fewer rows than weights, but not on a handful.
    most = max(300, 5 * rows, rows**2 // 3)
    columns = [train.schema[name] for name in trainer.columns if name in train]
    inputs = sum(len(column.labels) or width(column) for column in columns)
    inputs += len(lesson.sample.unseen)
    outputs = _units([Block.of(train, name) for name in lesson.targets])
    if (weights := trainer.capacity(inputs, outputs) or 0) <= most:
        return
    evidence = (
        f"The network has {weights:,} weights and {counted(rows, 'training row')} to set them. "
        "By rule of thumb each weight wants 5 to 10 rows."
    )
    fix = fixes.silencing("Find more rows or fewer inputs; or else", lesson, "too-few-samples")
    for options in trainer.remedies("too-few-samples"):
        if (trainer.model_copy(update=options).capacity(inputs, outputs) or 0) <= most:
            fix = fixes.setting("Unless more rows can be found", lesson.step, options)
            break
    yield Finding([], evidence, fix)
