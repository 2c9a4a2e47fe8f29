from pathlib import Path

import numpy as np
import pytest

import nnflow
from nnflow.stages.train.perceptron import Perceptron

PUZZLES = str(Path(__file__).parents[3] / "pipelines" / "puzzles.py")
GATE = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}
BOTH = pytest.mark.parametrize("activation", ["step", "logistic"])


def perceptron(activation="step", **options):
    return {"id": "net", "use": "train.perceptron", "activation": activation, **options}


def puzzle(tmp_path, *stages):
    return nnflow.run({"plugins": [PUZZLES], "stages": list(stages)}, cache=tmp_path)


@BOTH
@pytest.mark.parametrize(
    "data",
    [GATE | {"y": [0, 0, 0, 1]}, GATE | {"y": [0, 1, 1, 1]}, {"a": [0, 1], "y": [1, 0]}],
    ids=["and", "or", "not"],
)
def test_it_learns_the_separable_gates(run, data, activation):
    result = run([perceptron(activation)], data, target="y")
    assert np.round(result.table("net")["y_predicted"]).tolist() == data["y"]
    assert result.state("net")["model"]["converged"]
    assert not result.warnings


@BOTH
def test_it_says_that_it_did_not_converge_on_xor(run, activation):
    result = run([perceptron(activation)], GATE | {"y": ["f", "t", "t", "f"]}, target="y")
    assert not result.state("net")["model"]["converged"]
    assert any("did not converge" in warning for warning in result.warnings)


@BOTH
def test_it_learns_the_majority_of_eleven(tmp_path, activation):
    stages = {"use": "puzzles.majority"}, perceptron(activation), {"use": "evaluate.classification"}
    result = puzzle(tmp_path, *stages)
    assert len(result.table("net")) == 2048
    assert result.metric("accuracy", "train") == 1


def test_a_line_gets_most_of_the_restaurant_problem_but_not_all(tmp_path):
    stages = {"use": "encode.onehot"}, perceptron(), {"use": "evaluate.classification"}
    result = puzzle(tmp_path, {"use": "puzzles.restaurant"}, *stages)
    waits = result.table("net")["wait"].to_pylist()
    assert (len(waits), waits.count("yes")) == (9216, 4992)
    assert 0.96 <= result.metric("accuracy", "train") < 1


def test_four_hidden_units_fit_a_hundred_restaurant_examples(tmp_path):
    result = puzzle(
        tmp_path,
        {"use": "puzzles.restaurant", "rows": 100},
        {"use": "encode.onehot"},
        {"use": "train.bpn", "hidden": [4]},
        {"use": "evaluate.classification"},
    )
    assert result.metric("accuracy", "train") == 1


def test_several_targets_keep_their_own_values(run):
    data = GATE | {"both": [-1, -1, -1, 1], "which": ["none", "b", "a", "two"]}
    table = run([perceptron()], data, target=["both", "which"]).table("net")
    assert table["both_predicted"].to_pylist() == data["both"]
    assert table["which_predicted"].to_pylist() == data["which"]


@BOTH
def test_the_weights_it_shows_give_its_answers(run, activation):
    data = {"a": [0, 0, 1, 1], "b": list("pqpq"), "y": list("ffft")}
    stages = [{"use": "encode.onehot", "low": -1}, perceptron(activation)]
    result = run(stages, data, target="y")
    shown = Perceptron(activation=activation).tabulate(result.state("net")).arrow.to_pylist()
    weights = {row["input"]: row["weight"] for row in shown if row["unit"] == "y[t]"}
    for row in result.table("net").to_pylist():
        net = sum(weight * row.get(name, 1) for name, weight in weights.items())
        expected = net > 0 if activation == "step" else 1 / (1 + np.exp(-net))
        assert row["y_probability[t]"] == pytest.approx(float(expected), abs=1e-5)


def test_an_analog_target_names_the_stage_that_makes_classes(run):
    with pytest.raises(nnflow.DataError, match=r"encode\.bins"):
        run([perceptron()], GATE | {"y": [0, 1, 2, 3]}, target="y")


def test_null_patterns_of_no_class_need_a_label(run):
    with pytest.raises(nnflow.DataError, match=r"augment\.null a `label`"):
        run([{"use": "augment.null"}, perceptron()], GATE | {"y": list("ffft")}, target="y")
