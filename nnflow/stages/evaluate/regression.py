"""Scores for targets that are numbers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import ClassVar, Literal

import numpy as np

from nnflow.contract import (
    Context,
    Floats,
    Ints,
    Kind,
    Score,
    State,
    Table,
    actual,
    baseline,
    counted,
    figures,
    predicted,
)
from nnflow.numerics import scores
from nnflow.stages.evaluate.supervised import Rows, Supervised

_MOST_POINTS = 1000  # of one split in a scatter plot
_MOST_TIMES = 300  # of one series
_MOST_SERIES = 3


class Regression(Supervised):
    """Score predicted numbers beside a baseline: the training mean, or a forecast's last value.

    `mape` is a share, not a percentage, and is left out where an actual value is 0. A forecast's
    `direction_accuracy` counts the rows that moved, beside always guessing training's commoner
    move. A vector is scored over all its elements, and `r2` is their mean.

        {use: evaluate.regression}
    """

    scored: ClassVar[tuple[Kind, ...]] = ("number", "vector")
    metrics: ClassVar[Mapping[str, Literal["high", "low"]]] = {
        "rmse": "low",
        "mae": "low",
        "r2": "high",
        "mape": "low",
        "direction_accuracy": "high",
    }

    def refusal(self, target: str) -> str:
        return (
            f'The target "{target}" is a category, and this stage scores numbers.\n'
            "Use evaluate.classification."
        )

    def score(
        self, table: Table, target: str, rows: Rows, train: Ints, ctx: Context
    ) -> Iterable[Score]:
        if (silent := table.missing(predicted(target))).any():
            if count := sum(int(silent[own].sum()) for own in rows.values()):
                ctx.warn(f'No prediction of "{target}" in {counted(count, "row")}, not scored.')
            rows = {split: own[~silent[own]] for split, own in rows.items()}
        # What is undefined comes out as NaN or infinite.
        with np.errstate(all="ignore"):
            found = list(self._scores(table, target, rows, train))
        for score in found:
            if score.metric == "rmse" and not np.isfinite(score.value):
                ctx.warn(f'"{target}" or its prediction is infinite in some {score.split} rows.')
        return found

    def _scores(self, table: Table, target: str, rows: Rows, train: Ints) -> Iterator[Score]:
        truths, answers = _elements(table, actual(target)), _elements(table, predicted(target))
        mean = truths.take(train, axis=1).sum(axis=1, keepdims=True) / len(train)
        lasts = _elements(table, baseline(target)) if baseline(target) in table else None
        if lasts is not None:
            drift = np.nansum(np.sign((truths - lasts).take(train, axis=1)))
        for split, own in rows.items():
            if not len(own):
                continue
            truth, given = truths.take(own, axis=1), answers.take(own, axis=1)
            last = None if lasts is None else lasts.take(own, axis=1)
            trivial = np.abs(truth - (mean if last is None else np.where(last == last, last, mean)))
            errors = np.abs(given - truth)
            squares = _mean_squares(errors)
            variances = _mean_squares(truth - truth.mean(axis=1, keepdims=True))
            varies = truth.min(axis=1) < truth.max(axis=1)
            found = {
                "rmse": np.sqrt(squares.mean()),
                "baseline_rmse": np.sqrt(_mean_squares(trivial).mean()),
                "mae": errors.mean(),
                "baseline_mae": trivial.mean(),
                "r2": scores.average((1 - squares / variances)[varies]),
                "mape": (errors / np.abs(truth)).mean(),
            }
            if last is not None:
                rose, fell = truth > last, truth < last
                moved = rose.sum() + fell.sum()
                right = rose & (given > last) | fell & (given < last)
                found["direction_accuracy"] = right.sum() / moved
                found["baseline_direction_accuracy"] = (rose if drift >= 0 else fell).sum() / moved
            for metric, value in found.items():
                yield Score(target, split, metric, float(value))
            for label, square in zip(table.schema[actual(target)].labels, squares, strict=False):
                yield Score(target, split, "rmse", float(np.sqrt(square)), label)

    def illustrate(self, before: Table, after: Table, state: State) -> Sequence[figures.Figure]:
        drawn: list[figures.Figure] = []
        for target in self.targets(before.schema):
            if rows := self.rows(before, target):
                drawn.append(_scatter(before, target, rows))
                if before.schema[actual(target)].kind == "number":
                    drawn += _over_time(before, target, *list(rows.items())[-1])
        return drawn


def _elements(table: Table, name: str) -> Floats:
    """A number or vector as (elements, rows) float64."""
    return np.ascontiguousarray(np.atleast_2d(table.numbers(name, copy=False).T), np.float64)


def _mean_squares(values: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", values, values) / values.shape[1])


def _scatter(table: Table, target: str, rows: Rows) -> figures.Figure:
    truths = table.numbers(actual(target), copy=False)
    answers = table.numbers(predicted(target), copy=False)
    groups = {}
    for split, own in rows.items():
        truth, given = truths[own].ravel(), answers[own].ravel()
        # At random, as a regular step could meet only one element of a vector, or one weekday.
        some = np.random.default_rng(0).choice(len(truth), min(len(truth), _MOST_POINTS), False)
        groups[split] = (truth[some], given[some])
    title = f"Predicted against actual: {target}"
    return figures.Scatter(title, groups, "actual", "predicted", diagonal=True)


def _over_time(table: Table, target: str, split: str, rows: Ints) -> Iterator[figures.Figure]:
    """The latest forecasts of the first few series."""
    time = table.schema.names(role="time")
    if not time and baseline(target) not in table:
        return
    times = table.times(time[0]) if time else np.arange(1, len(table) + 1)
    axis = time[0] if time else "row"
    if baseline(target) in table:  # a row holds the value of a later time
        axis += ", when the forecast was made"
    series = table.series
    keys = [table.categories(name) for name in table.schema.names(role="series")]
    lines = {"actual": actual(target), "predicted": predicted(target)}
    for _ in range(_MOST_SERIES):
        if not len(rows):
            return
        same = series[rows] == series[rows[0]]
        own, rows = rows[same][-_MOST_TIMES:], rows[~same]
        which = f"{split} rows" if same.sum() == len(own) else f"the last {len(own)} {split} rows"
        names = [key.labels[code] for key in keys if (code := key.codes[own[0]]) >= 0]
        yield figures.Lines(
            ", ".join([f"Over time: {target}", *names, which]),
            times[own],
            {label: table.numbers(name, copy=False)[own] for label, name in lines.items()},
            axis,
            target,
        )
