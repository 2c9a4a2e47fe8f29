"""evaluate.classification and evaluate.regression."""

import numpy as np
import pytest
from one_column import table_of
from sklearn import metrics

from nnflow.contract import (
    Categories,
    Context,
    OneHot,
    SpecError,
    Vector,
    actual,
    baseline,
    figures,
)
from nnflow.numerics.scores import auc
from nnflow.stages.evaluate.classification import Classification
from nnflow.stages.evaluate.regression import Regression


class Scored:
    def __init__(self, stage, truth, given, split=None, last=None, **others):
        others |= {actual("y"): truth, "y_predicted": given}
        if last is not None:
            others[baseline("y")] = last
        table = table_of(np.zeros(len(truth)), **others).with_role(["y_predicted"], "prediction")
        self.table = table if split is None else table.with_split(np.array(split))
        self.stage, self.ctx = stage, Context()
        stage.plan(self.table.schema)
        self.after = stage.apply(self.table, {}, self.ctx)
        self.rows = self.after.arrow.to_pylist()

    def metrics(self, split="train", label=None):
        own = [row for row in self.rows if (row["split"], row["label"]) == (split, label)]
        return {row["predicted"] or row["metric"]: row["value"] for row in own}

    def figures(self):
        return self.stage.illustrate(self.table, self.after, {})


@pytest.mark.parametrize("classes", [2, 4, 30])
def test_class_scores_agree_with_scikit_learn(classes):
    rng, labels = np.random.default_rng(0), [f"c{i}" for i in range(classes)]
    truth, split = rng.integers(classes, size=1500), rng.choice([0, 2], 1500)
    odds = rng.dirichlet(np.ones(classes), 1500) + 0.2 * np.eye(classes)[truth]
    given = odds.argmax(axis=1)
    columns = Categories(truth, labels), Categories(given, labels)
    scored = Scored(Classification(), *columns, split, y_probability=Vector(odds / 2, labels))
    commonest = np.bincount(truth[split == 0]).argmax()
    truth, given, odds = truth[split == 2], given[split == 2], odds[split == 2] / 1.2
    assert scored.metrics("test") == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, given),
            "baseline_accuracy": (truth == commonest).mean(),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, given),
            "f1": metrics.f1_score(truth, given, average="macro"),
            "log_loss": metrics.log_loss(truth, odds),
            "auc": metrics.roc_auc_score(np.eye(classes)[truth], odds),
            "rejected": 0,
        },
        rel=1e-5,
    )
    each = np.array(metrics.precision_recall_fscore_support(truth, given))[:, 1]
    found = scored.metrics("test", "c1")
    assert [found[name] for name in ("precision", "recall", "f1", "support")] == pytest.approx(each)
    (matrix,) = scored.figures()
    assert (matrix.values == metrics.confusion_matrix(truth, given)).all()


@pytest.mark.parametrize("levels", [1, 2, 7, 1000])
def test_auc_counts_ties_as_scikit_learn_does(levels):
    rng = np.random.default_rng(levels)
    positive, odds = rng.random(500) < 0.3, rng.choice(np.linspace(0, 1, levels), 500)
    assert auc(odds, positive) == pytest.approx(metrics.roc_auc_score(positive, odds))


def test_rejected_and_unanswered_rows_are_wrong_and_unlabelled_ones_are_not_scored():
    truth, given = ["a", "a", "b", "b", None], ["a", "a", "b", None, "a"]
    scored = Scored(Classification(), truth, given, y_rejected=np.arange(5) == 0)
    assert (scored.metrics()["accuracy"], scored.metrics()["rejected"]) == (0.5, 0.25)
    assert scored.ctx.warnings == ['No prediction of "y" in 1 row, counted as wrong.']
    assert scored.figures()[0].column_labels == ["a", "b", "(rejected)", "(none)"]


def test_a_class_unseen_in_training_is_wrong_at_a_finite_loss():
    odds = Vector(np.array([[1, 0], [0, 1], [1, 0], [0, 0]]), ["a", "b"])
    scored = Scored(Classification(), list("abaz"), list("abaa"), [0, 0, 2, 2], y_probability=odds)
    found = scored.metrics("test")
    assert found["accuracy"] == 0.5
    assert found["log_loss"] == pytest.approx(-np.log(np.finfo(np.float32).eps) / 2)


def test_undefined_class_scores_are_left_out():
    odds = Vector(np.array([[0.6, 0.4]] * 2), ["a", "b"])
    found = Scored(Classification(), ["a", "a"], ["a", "a"], [2, 2], y_probability=odds)
    assert not {"auc", "baseline_accuracy"} & set(found.metrics("test"))
    assert not found.metrics("train")


def test_a_forecast_of_directions_stands_beside_the_last_move():
    moves = ["up", "down", "down", "up"]
    scored = Scored(Classification(), moves, moves, last=["down", "up", "down", "down"])
    assert scored.metrics()["baseline_accuracy"] == 0.25


def test_a_one_hot_vector_is_scored_as_classes():
    truth = OneHot(np.array([0, 1, OneHot.MISSING]), ["a", "b"], 0.1, 0.9)
    scored = Scored(Classification(), truth, np.array([[0.4, 0.2], [0.3, 0.2], [0, 1]]))
    assert scored.metrics()["accuracy"] == 0.5


def test_label_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.random((300, 3)) < [0.2, 0.4, 0.7]
    outputs = 0.3 * truth + 0.7 * rng.random((300, 3))
    given = outputs > 0.4
    scored = Scored(Classification(threshold=0.4), truth.astype(float), outputs)
    balanced = map(metrics.balanced_accuracy_score, truth.T, given.T)
    assert scored.metrics() == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, given),
            "baseline_accuracy": (truth == [0, 0, 1]).all(axis=1).mean(),
            "label_accuracy": 1 - metrics.hamming_loss(truth, given),
            "balanced_accuracy": np.mean(list(balanced)),
            "f1": metrics.f1_score(truth, given, average="macro"),
            "log_loss": metrics.log_loss(truth.ravel(), outputs.ravel()),
            "auc": metrics.roc_auc_score(truth, outputs),
            "rejected": 0,
        },
        rel=1e-5,
    )
    assert isinstance(scored.figures()[0], figures.Bars)


@pytest.mark.parametrize("shape", [(), (3,)], ids=["number", "vector"])
def test_errors_agree_with_scikit_learn(shape):
    rng = np.random.default_rng(0)
    truth, given = rng.normal(10, 2, (2, 200, *shape))
    scored = Scored(Regression(), truth, given, [0] * 120 + [2] * 80)
    mean, truth, given = [truth[:120].mean(axis=0)] * 80, truth[120:], given[120:]
    assert scored.metrics("test") == pytest.approx(
        {
            "rmse": metrics.mean_squared_error(truth, given) ** 0.5,
            "baseline_rmse": metrics.mean_squared_error(truth, mean) ** 0.5,
            "mae": metrics.mean_absolute_error(truth, given),
            "baseline_mae": metrics.mean_absolute_error(truth, mean),
            "r2": metrics.r2_score(truth, given),
            "mape": metrics.mean_absolute_percentage_error(truth, given),
        },
        rel=1e-5,
    )


def test_a_forecast_stands_beside_no_change():
    scored = Scored(Regression(), [12, 9, 9, 13], [11, 13, 5, 10], last=[10, 12, 9, 9])
    found = scored.metrics()
    assert found["baseline_rmse"] == pytest.approx(np.sqrt((4 + 9 + 0 + 16) / 4))
    assert found["direction_accuracy"] == found["baseline_direction_accuracy"] == 2 / 3
    scatter, lines = scored.figures()
    assert scatter.diagonal
    assert list(lines.series["predicted"]) == [11, 13, 5, 10]


def test_undefined_errors_are_left_out():
    assert not {"r2", "mape"} & set(Scored(Regression(), [0, 0], [1, 2]).metrics())
    assert "r2" not in Scored(Regression(), [0.1, 0.1, 0.1], [1, 2, 3]).metrics()


def test_rows_with_no_prediction_or_an_infinite_one_bring_a_warning():
    scored = Scored(Regression(), [1, 2, np.nan], [3, np.nan, np.nan])
    assert scored.metrics()["rmse"] == 2
    assert scored.ctx.warnings == ['No prediction of "y" in 1 row, not scored.']
    assert "infinite" in Scored(Regression(), [1, 2], [1, np.inf]).ctx.warnings[0]


def test_a_large_table_is_sampled_for_its_figure():
    x = np.arange(50_000.0)
    truth, given = Scored(Regression(), x, 2 * x).figures()[0].groups["train"]
    assert len(truth) == 1000
    assert (given == 2 * truth).all()


def test_the_wrong_evaluator_says_what_to_do():
    with pytest.raises(SpecError, match=r"types: \{y: category\}"):
        Scored(Classification(), [1, 0], [1, 0])
    with pytest.raises(SpecError, match=r"evaluate\.classification"):
        Scored(Regression(), ["a"], ["a"])
    with pytest.raises(SpecError, match="Put a trainer"):
        Regression().plan(table_of([1]).schema)


def test_each_evaluator_scores_the_targets_of_its_kind(run):
    data = {"x": [0, 1, 2, 3], "size": [1, 2, 4, 8], "age": [4, 3, 2, 1], "kind": list("aabb")}
    net = {"use": "train.bpn", "epochs": 1}
    stages = [net, {"use": "evaluate.regression"}, {"use": "evaluate.classification"}]
    found = run(stages, data, target=["size", "age", "kind"]).metrics
    scored = {(row["stage"], row["target"]) for row in found}
    assert scored == {("evaluate", "size"), ("evaluate", "age"), ("evaluate-2", "kind")}
