"""Scores for targets that are classes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from nnflow.contract import (
    Categories,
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
    probability,
    rejected,
)
from nnflow.numerics import scores
from nnflow.stages.evaluate.supervised import Rows, Supervised

_REJECTED, _UNANSWERED = "(rejected)", "(none)"
_MOST_DRAWN = 30  # classes in a figure


class _Answers(NamedTuple):
    """Places in `labels`: the model's classes, then unseen ones, then the two non-answers."""

    labels: list[str]
    truth: Ints
    given: Ints
    odds: Floats | None  # (rows, the model's classes)

    @staticmethod
    def of(table: Table, target: str) -> "_Answers":
        odds, known = None, []
        if (onehot := table.onehot(actual(target))) is None:
            truth, given = table.categories(actual(target)), table.categories(predicted(target))
            if probability(target) in table:
                odds = table.numbers(probability(target), copy=False)
                known = list(table.schema[probability(target)].labels)
        else:
            outputs, known = table.numbers(predicted(target), copy=False), list(onehot.labels)
            truth = Categories(np.where(onehot.codes < 0, len(known), onehot.codes), [*known, ""])
            given = Categories(np.where(np.isnan(outputs[:, 0]), -1, outputs.argmax(1)), known)
            odds = ((outputs - onehot.low) / (onehot.high - onehot.low)).clip(0, 1)
        labels = list(dict.fromkeys([*known, *truth.labels, *given.labels]))
        answers = given.codes_in(labels)
        answers[answers < 0] = len(labels) + 1
        answers[_rejected(table, target)] = len(labels)
        return _Answers([*labels, _REJECTED, _UNANSWERED], truth.codes_in(labels), answers, odds)


def _rejected(table: Table, target: str) -> Any:
    if rejected(target) not in table:
        return np.zeros(len(table), np.bool_)
    return table.numbers(rejected(target), copy=False) > 0


class Classification(Supervised):
    """Score predicted classes beside a baseline: the commonest class, or a forecast's last move.

    A rejected row counts as wrong. `f1` and `auc` are means over the classes, and the stage's
    table also has each class's figures and the confusion matrix. For a vector of 0s and 1s each
    element is a label: `accuracy` needs all of a row's to be right, and `label_accuracy` does not.

        {use: evaluate.classification}
    """

    scored: ClassVar[tuple[Kind, ...]] = ("category", "vector")
    metrics: ClassVar[Mapping[str, Literal["high", "low"]]] = {
        "accuracy": "high",
        "balanced_accuracy": "high",
        "f1": "high",
        "log_loss": "low",
        "auc": "high",
        "rejected": "low",
        "label_accuracy": "high",
    }

    threshold: float = Field(
        default=0.5, gt=0, lt=1, description="For a vector target: where an output counts as on."
    )

    def refusal(self, target: str) -> str:
        return (
            f'The target "{target}" was read as a number, and this stage scores classes.\n'
            f"Add `types: {{{target}: category}}` to the reader, or use evaluate.regression."
        )

    def score(
        self, table: Table, target: str, rows: Rows, train: Ints, ctx: Context
    ) -> Iterable[Score]:
        name = actual(target)
        multilabel = table.schema[name].kind == "vector" and table.onehot(name) is None
        silent = table.missing(predicted(target)) & ~_rejected(table, target)
        if silent.any() and (count := sum(int(silent[own].sum()) for own in rows.values())):
            ctx.warn(f'No prediction of "{target}" in {counted(count, "row")}, counted as wrong.')
        return (self._labels if multilabel else self._classes)(table, target, rows, train)

    def _classes(self, table: Table, target: str, rows: Rows, train: Ints) -> Iterator[Score]:
        labels, truths, answers, odds = _Answers.of(table, target)
        size = len(labels)
        commonest = np.bincount(truths[train]).argmax() if len(train) else -1
        trivial = np.full(len(table), commonest, np.int32)
        if baseline(target) in table:
            last = table.categories(baseline(target))
            trivial = np.where(last.codes < 0, trivial, last.codes_in(labels))
        for split, own in rows.items():
            truth = truths.take(own)
            right, given, counts = scores.confusion(truth, answers.take(own), size)
            hits = np.bincount(right, counts * (right == given), size)
            claimed = np.bincount(given, counts, size)
            each = scores.per_class(hits[:-2], np.bincount(right, counts, size)[:-2], claimed[:-2])
            guess = trivial.take(own)
            found = {
                "accuracy": hits.sum() / len(own),
                "baseline_accuracy": (guess == truth).mean() if guess.max() >= 0 else np.nan,
                "balanced_accuracy": scores.average(each["recall"]),
                "f1": scores.average(each["f1"]),
                **({} if odds is None else _ranking(odds.take(own, axis=0), truth)),
                "rejected": claimed[-2] / len(own),
            }
            yield from _listed(target, split, found, each, labels)
            for row, column, count in zip(right, given, counts.tolist(), strict=True):
                yield Score(target, split, "count", count, labels[row], labels[column])

    def _labels(self, table: Table, target: str, rows: Rows, train: Ints) -> Iterator[Score]:
        truths = table.numbers(actual(target), copy=False) > 0.5
        outputs = table.numbers(predicted(target), copy=False).clip(0, 1)
        declined = _rejected(table, target)
        answered = ~declined & ~table.missing(predicted(target))
        usual = truths[train].mean(axis=0) > 0.5 if len(train) else None
        for split, own in rows.items():
            truth, odds = _across(truths.take(own, axis=0)), _across(outputs.take(own, axis=0))
            given = (odds > self.threshold) & answered[own]
            right = (given == truth) & answered[own]
            support = truth.sum(axis=1)
            each = scores.per_class((right & truth).sum(axis=1), support, given.sum(axis=1))
            with np.errstate(invalid="ignore"):
                specificity = (right & ~truth).sum(axis=1) / (len(own) - support)
            found = {"accuracy": right.all(axis=0).mean()}
            if usual is not None:
                found["baseline_accuracy"] = (truth == usual[:, None]).all(axis=0).mean()
            found |= {
                "label_accuracy": right.mean(),
                "balanced_accuracy": scores.average((each["recall"] + specificity) / 2),
                "f1": scores.average(each["f1"]),
            }
            if (known := ~np.isnan(odds).any(axis=0)).any():
                odds, truth = odds.compress(known, axis=1), truth.compress(known, axis=1)
                found["log_loss"] = scores.log_loss(np.where(truth, odds, 1 - odds))
                found["auc"] = scores.average(list(map(scores.auc, odds, truth)))
            found["rejected"] = declined[own].mean()
            yield from _listed(target, split, found, each, table.schema[actual(target)].labels)

    def illustrate(self, before: Table, after: Table, state: State) -> Sequence[figures.Figure]:
        listed = [Score(**row) for row in after.select(Score._fields).arrow.to_pylist()]
        # Scores come in the order of the splits, so this is each target's latest.
        latest = {score.target: score.split for score in listed}
        return [
            _figure([score for score in listed if score[:2] == shown]) for shown in latest.items()
        ]


def _across(matrix: Any) -> Any:
    """As (classes, rows), along which NumPy is quick."""
    return np.ascontiguousarray(matrix.T)


def _ranking(odds: Floats, truth: Ints) -> dict[str, float]:
    """`log_loss` and `auc`. A class that training did not have has odds of zero."""
    if not (known := ~np.isnan(odds[:, 0])).all():
        odds, truth = odds[known], truth[known]
    if not len(truth):
        return {}
    odds = scores.normalised(_across(odds).clip(0, 1))
    seen = truth < len(odds)
    own = odds.take(np.where(seen, truth, 0) * np.int64(len(truth)) + np.arange(len(truth)))
    present = np.bincount(truth)[: len(odds)].nonzero()[0]
    if len(odds) == 2 and seen.all():  # both classes have the same curve
        present = present[-1:]
    return {
        "log_loss": scores.log_loss(own * seen),
        "auc": scores.average([scores.auc(odds[i], truth == i) for i in present.tolist()]),
    }


def _listed(
    target: str,
    split: str,
    found: Mapping[str, Any],
    each: Mapping[str, Floats],
    labels: Sequence[str],
) -> Iterator[Score]:
    for metric, value in found.items():
        yield Score(target, split, metric, float(value))
    for i in (~np.isnan(each["f1"])).nonzero()[0].tolist():
        for metric, values in each.items():
            yield Score(target, split, metric, float(values[i]), labels[i])


def _figure(listed: list[Score]) -> figures.Figure:
    """The confusion matrix of one target and split, or each label's F1 where there is none."""
    where = f"{listed[0].target}, {listed[0].split} rows"
    support = {str(s.label): s.value for s in listed if s.metric == "support"}
    largest = set(sorted(support, key=lambda label: -support[label])[:_MOST_DRAWN])
    shown = [label for label in support if label in largest]
    if len(shown) < len(support):
        where += f", the {len(shown)} largest classes"
    cells = {(s.label, s.predicted): s.value for s in listed if s.metric == "count"}
    if not cells:
        f1 = {s.label: s.value for s in listed if s.metric == "f1"}
        return figures.Bars(f"F1 of each label: {where}", shown, [f1[own] for own in shown], "F1")
    given = {answer for _, answer in cells}
    answers = shown + [label for label in (_REJECTED, _UNANSWERED) if label in given]
    counts = [[cells.get((label, answer), 0.0) for answer in answers] for label in shown]
    if len(shown) < len(support):  # so that each row still adds up to its class
        answers.append("(other)")
        counts = [[*row, support[own] - sum(row)] for own, row in zip(shown, counts, strict=True)]
    text = [[f"{count:,.0f}" for count in row] for row in counts]
    title = f"Confusion matrix: {where}"
    return figures.Heatmap(title, np.array(counts), text, shown, answers, "predicted", "actual")
