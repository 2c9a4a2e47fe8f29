"""Encoded targets through a whole run, and what the examples of representation show."""

import numpy as np
import pyarrow as pa
import pytest

import nnflow

X = np.random.default_rng(0).uniform(-1, 1, 300)
NET = {"use": "train.bpn", "hidden": [16], "optimizer": "rprop", "epochs": 300}


def predicts_as_it_ran(result, data, tmp_path):
    result.model().save(tmp_path / "model.nnflow")
    inputs = pa.table({name: values for name, values in data.items() if name != "y"})
    found = nnflow.load(tmp_path / "model.nnflow").predict(inputs)
    ran = result.table("train")["y_predicted"].to_pylist()
    expected = ran if isinstance(ran[0], str) else pytest.approx(ran, rel=1e-5)
    assert found["y_predicted"].to_pylist() == expected
    return found


@pytest.mark.parametrize(
    "code",
    [
        {"use": "encode.onehot", "low": 0.1, "high": 0.9},
        {"use": "encode.binary", "gray": True},
        {"use": "encode.ordinal", "order": ["cold", "mild", "hot"]},
    ],
    ids=lambda code: code["use"],
)
def test_a_coded_class_is_predicted_and_scored_as_a_class(run, tmp_path, code):
    data = {"x": X.tolist(), "y": np.array(["cold", "mild", "hot"])[(X * 1.5 + 1.5).astype(int)]}
    data["y"] = [None, *data["y"].tolist()[1:]]
    stages = [code | {"columns": "y"}, NET, {"use": "evaluate.classification"}]
    result = run(stages, data, target="y")
    assert result.metric("accuracy", "train") > 0.9
    assert result.metric("auc", "train") > 0.9
    assert "y_probability[mild]" in predicts_as_it_ran(result, data, tmp_path).column_names


@pytest.mark.parametrize(
    "code",
    [
        {"use": "encode.thermometer", "levels": 20},
        {"use": "encode.fuzzy", "by": "era"},
        {"use": "encode.cyclic", "period": 1000},
        {"use": "scale.quantile"},
    ],
    ids=lambda code: code["use"],
)
def test_a_coded_number_is_predicted_in_its_own_units(run, tmp_path, code):
    era = np.arange(len(X)) % 2
    data = {"x": X.tolist(), "era": era.tolist(), "y": (400 + 100 * X + 200 * era).tolist()}
    result = run([code | {"columns": "y"}, NET, {"use": "evaluate.regression"}], data, target="y")
    assert result.metric("r2", "train") > 0.95
    predicts_as_it_ran(result, data, tmp_path)


def test_a_binned_target_is_scored_as_classes(run):
    bins = {"use": "encode.bins", "columns": "y", "edges": [0], "labels": ["loss", "gain"]}
    data = {"x": X.tolist(), "y": (50 * X).tolist()}
    result = run([bins, NET, {"use": "evaluate.classification"}], data, target="y")
    assert result.metric("accuracy", "train") > 0.9
    assert result.model().predict(pa.table({"x": [0.9]}))["y_predicted"].to_pylist() == ["gain"]


def test_penguins_are_told_apart(example):
    assert example("penguins").metric("accuracy") >= 0.95


def test_twelve_units_beat_the_month_as_a_number(example):
    sales = example("widget_sales")
    assert sales.metric("rmse", stage="as-units") < sales.metric("rmse", stage="as-number") / 2


def test_a_meaningful_order_beats_an_arbitrary_one(example):
    game = example("tic_tac_toe")
    arbitrary = game.metric("accuracy", stage="empty-x-o")
    assert game.metric("accuracy", stage="x-empty-o") > arbitrary
    assert game.metric("accuracy", stage="one-hot") > arbitrary


def test_labels_that_move_with_the_decade_beat_fixed_ones(example):
    wages = example("wages")
    assert wages.metric("accuracy", stage="moving") > wages.metric("accuracy", stage="fixed") + 0.1
