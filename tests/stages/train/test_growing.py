"""Tiling and NEAT, and what all the small learners must do."""

from itertools import product

import numpy as np
import pytest

import nnflow
from nnflow.contract import Categories, Context, Table
from nnflow.stages.train.neat import Neat

XOR = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": ["no", "yes", "yes", "no"]}


def blobs(rows=90):
    rng = np.random.default_rng(0)
    kind = np.arange(rows) % 3
    return {
        "x": (kind - 1 + rng.normal(size=rows) / 4).tolist(),
        "colour": rng.choice(["red", "green", "blue"], rows).tolist(),
        "y": [f"class{k}" for k in kind],
    }


@pytest.mark.parametrize("bits", range(2, 9))
def test_tiling_makes_no_training_error_on_parity(run, bits):
    x = np.array(list(product([0, 1], repeat=bits)))
    data = {f"x{i}": x[:, i].tolist() for i in range(bits)} | {"y": (x.sum(1) % 2).tolist()}
    result = run([{"id": "net", "use": "train.tiling"}], data, target="y")
    assert result.table("net")["y_predicted"].to_pylist() == data["y"]


def test_tiling_fits_several_classes(run):
    data = blobs()
    result = run([{"use": "encode.onehot"}, {"use": "train.tiling"}], data, target="y")
    assert result.table("train")["y_predicted"].to_pylist() == data["y"]


def test_tiling_refuses_contradictions_and_the_stage_it_names_fixes_them(run):
    data = {name: [*values, values[0]] for name, values in XOR.items()}
    data["y"][-1] = "yes"
    with pytest.raises(nnflow.DataError, match=r"2 training rows(.|\n)*resolve\.drop"):
        run([{"use": "train.tiling"}], data, target="y")
    result = run([{"use": "resolve.drop"}, {"use": "train.tiling"}], data, target="y")
    assert result.table("train")["y_predicted"].to_pylist() == ["yes", "yes", "no"]


def test_tiling_warns_when_it_may_grow_no_further(run):
    result = run([{"use": "train.tiling", "max_units": 2}], XOR, target="y")
    assert any("1 training row still wrong" in warning for warning in result.warnings)


def test_neat_solves_xor_for_twenty_seeds_of_twenty():
    columns = {name: np.array(XOR[name], float) for name in "ab"}
    table = Table.of(columns | {"y": Categories.of(XOR["y"])}, target="y")
    neat = Neat().bound(table.schema)
    for seed in range(20):
        ctx = Context("train.neat", seed)
        state = neat.fit(table, ctx)
        answers = neat.apply(table, state, ctx).categories("y_predicted").texts()
        assert answers.tolist() == XOR["y"]
        assert state["model"]["solved"]
        assert state["model"]["hidden"] >= 1


def test_neat_predicts_numbers_in_their_own_units(run):
    x = np.linspace(-1, 1, 30)
    stages = [{"use": "train.neat", "generations": 40}, {"use": "evaluate.regression"}]
    result = run(stages, {"x": x.tolist(), "y": (700 + 200 * x).tolist()}, target="y")
    assert result.metric("r2", "train") > 0.95


def test_neat_refuses_a_population_that_would_not_fit(run):
    data = {f"x{i}": [0, 1] for i in range(600)} | {"y": ["a", "b"]}
    with pytest.raises(nnflow.DataError, match="population"):
        run([{"use": "train.neat", "population": 100_000}], data, target="y")


@pytest.mark.parametrize(
    "stage",
    [
        {"use": "train.perceptron"},
        {"use": "train.perceptron", "activation": "logistic", "epochs": 200},
        {"use": "train.tiling"},
        {"use": "train.neat", "generations": 150},
        {"use": "train.recurrent", "epochs": 200},
    ],
    ids=lambda stage: "-".join(map(str, stage.values())),
)
def test_a_model_file_predicts_as_the_run_did(run, tmp_path, stage):
    stages = [{"use": "encode.onehot"}, stage, {"use": "evaluate.classification"}]
    result = run(stages, blobs(), target="y")
    assert result.metric("accuracy", "train") > 0.85
    result.model().save(tmp_path / "model.nnflow")
    again = nnflow.load(tmp_path / "model.nnflow").predict(tmp_path / "data.csv")
    assert again["y_predicted"].to_pylist() == result.table("train")["y_predicted"].to_pylist()
