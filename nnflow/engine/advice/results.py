"""What a trained model's errors on training and validation rows say about it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nnflow.contract import (
    TRAIN,
    VALIDATION,
    Floats,
    Learner,
    OneHot,
    Table,
    actual,
    baseline,
    predicted,
    probability,
)
from nnflow.engine.advice import fixes
from nnflow.engine.advice.lesson import Finding, Lesson, figure, others

_FEWEST = 15  # rows to judge by


class Errors(NamedTuple):
    """For each row of one split: the squared error or, for classes, whether it is wrong."""

    model: Floats
    trivial: Floats
    classes: bool
    informed: bool = False  # the odds beat the classes' shares, even if no answer is better

    def said(self, errors: Floats) -> str:
        if self.classes:
            return f"an accuracy of {1 - errors.mean():.1%}"
        return f"an RMSE of {figure(np.sqrt(errors.mean()))}"

    @property
    def useless(self) -> bool:
        gains, scale = self.trivial - self.model, float(self.trivial.mean())
        by_luck = gains.mean() < min(2 * _standard_error(gains), 0.25 * scale)
        return bool(scale and not self.informed and (by_luck or gains.mean() < 0.02 * scale))


def overfitting(lesson: Lesson) -> Iterator[Finding]:
    found = {}
    for name, (train, held_out) in _errors(lesson).items():
        if held_out is None:
            continue
        # Later rows may simply be harder, and the baseline shows by how much.
        harder = float(held_out.trivial.mean() / train.trivial.mean())
        expected = float(train.model.mean()) * max(harder, 1)
        gap = held_out.model.mean() - expected
        if gap > max(
            4 * expected, float(held_out.trivial.mean()) / 4, 2 * _standard_error(held_out.model)
        ):
            found[name] = (
                f'"{name}" has {train.said(train.model)} on {lesson.rows(len(train.model))}, and '
                f"{train.said(held_out.model)} on {lesson.rows(len(held_out.model), 'validation')}."
            )
    # A target that leaves its range explains the gap.
    if names := [name for name in found if not (lesson.ordered and name in lesson.blamed)]:
        evidence = f"{found[names[0]]} The network has learned its rows by heart.{others(names)}"
        fix = fixes.remedy("To restrain it", lesson, "overfitting")
        fix = fix or fixes.silencing(
            "Find more rows or fewer inputs; or else", lesson, "overfitting"
        )
        yield Finding(names, evidence, fix)


def no_better_than_baseline(lesson: Lesson) -> Iterator[Finding]:
    code, errors = "no-better-than-baseline", _errors(lesson)
    # If there are no validation rows, a model that fails on its own rows still shows.
    if not (names := [name for name, (a, b) in errors.items() if (b or a).useless]):
        return
    train, held_out = errors[names[0]]
    judged = held_out or train
    trivial = "the commonest class" if judged.classes else "the training mean"
    luck = " So small a gain may be luck." * bool(judged.model.mean() < judged.trivial.mean())
    evidence = (
        f'"{names[0]}" has {judged.said(judged.model)} on '
        f"{lesson.rows(len(judged.model), 'validation' if held_out else 'training')}, and always "
        f"answering {'the last value' if baseline(names[0]) in lesson.given else trivial} has "
        f"{judged.said(judged.trivial)}.{luck}{others(names)}"
    )
    aim = "It has not even learned its training rows. To give it the chance"
    fix = fixes.remedy(aim, lesson, code) if train.useless else None
    aim = "If no other advice helps, the inputs may not tell the target. To accept that"
    yield Finding(names, evidence, fix or fixes.silencing(aim, lesson, code))


def _errors(lesson: Lesson) -> dict[str, tuple[Errors, Errors | None]]:
    """For each target, on the training rows and on the validation rows."""
    if not lesson.step.outcome or not isinstance(lesson.trainer, Learner):
        return {}
    table, found = lesson.sample.at(lesson.step), {}
    table = table.select(c.name for c in table.schema if c.role in ("prediction", "engine"))
    for name in lesson.targets[:20]:
        known = ~(table.missing(actual(name)) | table.missing(predicted(name)))
        train, held_out = (table.take(table.rows_in(s) & known) for s in (TRAIN, VALIDATION))
        measure = _mistakes if table.schema[actual(name)].kind == "category" else _squares
        if len(train) >= _FEWEST:
            later = measure(held_out, train, name) if len(held_out) >= _FEWEST else None
            found[name] = measure(train, train, name), later
    return found


def _squares(table: Table, train: Table, name: str) -> Errors:
    def elements(table: Table, name: str) -> Floats:
        return table.numbers(name, copy=False).reshape(len(table), -1)

    truth, guess = elements(table, actual(name)), elements(train, actual(name)).mean(axis=0)
    if baseline(name) in table:
        last = elements(table, baseline(name))
        guess = np.where(np.isnan(last), guess, last)
    answers = (elements(table, predicted(name)), guess)
    model, trivial = (((answer - truth) ** 2).mean(axis=1) for answer in answers)
    return Errors(model, trivial, classes=False)


def _mistakes(table: Table, train: Table, name: str) -> Errors:
    taught = train.categories(actual(name))
    truth = table.categories(actual(name)).codes_in(taught.labels)
    guess = np.full(len(table), taught.counts().argmax())
    if baseline(name) in table:
        last = table.categories(baseline(name)).codes_in(taught.labels)
        guess = np.where(last < 0, guess, last)
    wrong = (table.categories(predicted(name)).codes_in(taught.labels) != truth) | (truth < 0)
    informed = False
    if probability(name) in table and baseline(name) not in table:
        # With a rare class, good odds can go with always naming the common one.
        labels = table.schema[probability(name)].labels
        right = OneHot(table.categories(actual(name)).codes_in(labels), labels).dense()
        odds = (table.numbers(probability(name), copy=False), right.mean(axis=0))
        model, trivial = (((own - right) ** 2).sum(axis=1) for own in odds)
        informed = not Errors(model, trivial, classes=False).useless
    return Errors(wrong * 1.0, (guess != truth) * 1.0, True, informed)


def _standard_error(values: Floats) -> float:
    return float(values.std() / np.sqrt(len(values)))
