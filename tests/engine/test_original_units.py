"""Promise 2: predictions and metrics are in the units that were read."""

import numpy as np
import pytest
from samples import NET, PREPARE, SPLIT, by_id, houses, plugin

import nnflow

SCALED = {"id": "target", "use": "scale.range", "columns": "price", "low": 0.1, "high": 0.9}
SCORE = {"use": "evaluate.regression"}
HALF = plugin("""
class It(Stage):
    def plan(self, schema):
        return schema.with_column("price_predicted", role="prediction", source=["size"])
    def apply(self, table, state, ctx):
        return table.with_column("price_predicted", np.full(len(table), 0.5))
""")


def predictions(result, stage="net"):
    return result.table(stage)["price_predicted"].to_numpy()


def test_an_output_of_a_half_is_the_middle_of_the_targets(run, tmp_path):
    (tmp_path / "half.py").write_text(HALF)
    data = {"size": [1, 2, 3], "price": [500, 700, 900]}
    result = run([SCALED, {"use": "acme.it"}, SCORE], data, plugins=["half.py"], target="price")
    assert predictions(result, "acme") == pytest.approx([700] * 3)
    assert result.metric("mae", "train") == pytest.approx(400 / 3)
    assert result.model().predict({"size": [9]})["price_predicted"].to_pylist() == pytest.approx(
        [700]
    )


def test_doubling_a_scaled_target_doubles_the_predictions(run):
    data, stages = houses(), [SPLIT, *PREPARE, SCALED, NET, SCORE]
    first = run(stages, data, target="price")
    second = run(stages, data | {"price": data["price"] * 2}, target="price")
    assert by_id(second, "status")["net"] == "cached"
    assert predictions(second) == pytest.approx(2 * predictions(first))
    assert second.metric("rmse") == pytest.approx(2 * first.metric("rmse"))


def test_metrics_use_the_target_as_read_and_not_a_clipped_copy(run):
    data = houses()
    clip = {"use": "scale.clip", "columns": "price", "low": 250, "high": 300}
    log = {"use": "scale.log", "columns": "price"}
    result = run([SPLIT, *PREPARE, clip, log, SCALED, NET, SCORE], data, target="price")
    errors = (predictions(result) - data["price"])[data["part"] == "test"]
    assert result.metric("rmse") == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert 200 < predictions(result).min() < predictions(result).max() < 350


def test_a_renamed_and_joined_target_is_still_taken_back(run):
    stages = [
        SPLIT,
        *PREPARE,
        SCALED,
        {"id": "left", "use": "select.columns", "keep": "size"},
        {"id": "right", "use": "select.columns", "keep": "tree", "from": "target"},
        {"use": "join.columns", "from": ["left", "right"]},
        {"use": "select.columns", "rename": {"price": "cost"}},
        NET | {"epochs": 200},
        SCORE,
    ]
    result = run(stages, houses(), target="price")
    assert result.metric("rmse") < 0.3 * result.metric("baseline_rmse")
    predicted = result.model().predict({"size": [100], "tree": ["elm"]})["cost_predicted"]
    assert predicted[0].as_py() == pytest.approx(300, abs=25)


def test_a_second_trainer_is_taken_back_once(run):
    again = NET | {"id": "again", "epochs": 200}
    result = run([SPLIT, *PREPARE, SCALED, NET, again, SCORE], houses(), target="price")
    assert result.metric("r2") > 0.9


def test_an_encoded_class_is_decoded_in_the_run_and_in_prediction(run):
    code = {"use": "encode.onehot", "columns": "tree", "low": 0.1, "high": 0.9}
    data = houses()
    result = run([SPLIT, *PREPARE, code, NET], data, target="tree")
    new = result.model().predict({name: data[name] for name in ("size", "age", "price")})
    assert new["tree_predicted"].equals(result.table("net")["tree_predicted"])
    assert set(new["tree_predicted"].to_pylist()) <= {"ash", "elm", "oak"}


@pytest.mark.parametrize(
    "body",
    [
        "class It(ColumnStage):\n    def forward(self, x): return x / 7",
        "class It(Stage):\n    columns: Selector\n    def apply(self, table, state, ctx):\n"
        "        return table.with_column('price', table.numbers('price') / 7)",
    ],
)
def test_changing_a_target_with_no_way_back_is_an_error(run, tmp_path, body):
    (tmp_path / "p.py").write_text(plugin(body))
    stages = [SPLIT, *PREPARE, {"use": "acme.it", "columns": "price"}, NET]
    with pytest.raises(nnflow.SpecError, match="wrong units"):
        run(stages, houses(), plugins=["p.py"], target="price")


def test_the_next_value_of_a_scaled_series_is_in_the_units_read(run):
    data = {"day": np.arange(200), "price": 500 + 100 * np.sin(np.arange(200) / 3)}
    stages = [
        {"use": "split.time"},
        {"use": "scale.standard"},
        {"use": "time.lead", "columns": "price"},
        {"use": "time.window", "size": 3},
        NET | {"hidden": [], "epochs": 300},
        SCORE,
    ]
    result = run(stages, data, time="day")
    steps = np.diff(data["price"])[170:]
    assert result.metric("baseline_rmse") == pytest.approx(np.sqrt(np.mean(steps**2)))
    forecast = result.model().predict(data, last=True)["price_next_predicted"][0].as_py()
    assert forecast == pytest.approx(500 + 100 * np.sin(200 / 3), abs=15)


@pytest.mark.parametrize(
    "first",
    [
        {"use": "scale.clip", "low": 480, "high": 520},
        {"use": "impute.mean"},
        {"use": "impute.forward"},
    ],
)
def test_a_forecast_is_scored_on_true_values_and_not_on_clipped_or_filled_ones(run, first):
    price = 500 + 100 * np.sin(np.arange(200) / 3)
    price[5::10] = np.nan
    lead = {"use": "time.lead", "columns": "price"}
    stages = [{"use": "split.time"}, first, lead, {"use": "impute.mean"}, NET, SCORE]
    result = run(stages, {"day": np.arange(200), "price": price}, time="day")
    errors = result.table("net")["price_next_predicted"].to_numpy()[170:-1] - price[171:]
    assert result.metric("rmse") == pytest.approx(np.sqrt(np.nanmean(errors**2)))


def test_a_join_does_not_take_predictions_back_again(run):
    join = {"use": "join.columns", "from": ["target", "net"]}
    result = run([SPLIT, *PREPARE, SCALED, NET, join, SCORE], houses(), target="price")
    assert (predictions(result, "join") == predictions(result)).all()
    new = result.model().predict(houses())["price_predicted"].to_numpy()
    assert new == pytest.approx(predictions(result))


@pytest.mark.parametrize("first", [SCALED, {"use": "impute.mean", "columns": "price"}])
def test_classes_cannot_be_made_from_an_altered_target(run, first):
    bins = {"use": "encode.bins", "columns": "price"}
    with pytest.raises(nnflow.SpecError, match="Put it before"):
        run([SPLIT, *PREPARE, first, bins, NET], houses(), target="price")


def test_a_target_derived_from_a_lead_loses_the_leads_baseline(run):
    lead = {"use": "time.lead", "columns": "x"}
    thousandths = {"use": "derive.formula", "name": "x_next", "formula": "x_next / 1000"}
    stages = [{"use": "split.time"}, lead, thousandths, {"use": "scale.standard"}, NET, SCORE]
    assert run(stages, {"t": range(100), "x": range(100)}, time="t").metric("baseline_rmse") < 0.1
