import numpy as np
import pytest

import nnflow
from nnflow import DataError, SpecError

LEAD = {"use": "time.lead", "id": "lead", "columns": "x"}
NET = {"use": "train.bpn", "id": "net", "hidden": [], "epochs": 3}
WAVE = {"t": range(40), "x": (50 + 10 * np.sin(np.arange(40))).round(3)}


def test_a_target_never_comes_from_another_series(run):
    data = {"shop": list("AAABB"), "x": [1, 2, 3, 70, 80]}
    table = run([LEAD], data, series="shop").table("lead")
    assert table["x_next"].to_pylist() == [2, 3, None, 80, None]


def test_test_rows_look_back_into_training_and_teach_nothing(run):
    def forecast(final):
        stages = [
            {"use": "split.time", "validation": 0, "test": 5},
            LEAD,
            {"use": "time.window", "id": "window", "size": 2},
            NET,
        ]
        result = run(stages, {"t": range(1, 7), "x": [1, 2, 3, 4, *final]}, time="t")
        guess = result.model().predict({"t": [1, 2], "x": [3, 9]})["x_next_predicted"][1]
        return result.table("window").to_pydict(), guess

    table, guess = forecast([5, 6])
    assert list(zip(table["x[t]"], table["x[t-1]"], table["x_next"], strict=True)) == [
        (2, 1, 3),
        (3, 2, 4),
        (4, 3, None),
        (5, 4, 6),
        (6, 5, None),
    ]
    assert forecast([5, 600])[1] == forecast([500, 6])[1] == guess


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"steps": 2}, [15, 15, None, None]),
        ({"as": "difference"}, [10, -5, 0, None]),
        ({"as": "percent"}, [100, -25, 0, None]),
        ({"as": "direction"}, ["up", "down", "down", None]),
    ],
)
def test_forms_of_the_target(run, options, expected):
    table = run([LEAD | options], {"x": [10, 20, 15, 15]}).table("lead")
    assert table["x_next"].to_pylist() == expected


@pytest.mark.parametrize(
    ("form", "x"),
    [
        ("value", 5.0 + np.arange(30)),
        ("difference", 5.0 + np.arange(30) ** 2),
        ("percent", 100 * np.cumprod(1 + np.arange(30) / 100)),
        ("log", np.exp(np.arange(30) ** 2 / 300)),
    ],
)
def test_predictions_come_back_as_values(run, form, x):
    # In each case the target is a straight line in `i`, which a linear network learns exactly.
    net = NET | {"columns": "i", "optimizer": "rprop", "epochs": 300}
    stages = [{"use": "scale.standard", "columns": "i"}, LEAD | {"as": form}, net]
    result = run([*stages, {"use": "evaluate.regression"}], {"i": range(30), "x": x})
    predicted = result.table("net")["x_next_predicted"].to_numpy()
    np.testing.assert_allclose(predicted[:-1], x[1:], rtol=2e-3)
    baseline = np.sqrt(np.mean(np.diff(x) ** 2))
    assert result.metric("baseline_rmse", "train") == pytest.approx(baseline)


def test_the_readers_target_is_forecast_by_default(run):
    result = run([{"use": "time.lead"}], {"x": [1, 2], "y": ["a", "b"]}, target="y")
    schema = result.raw("time").schema
    assert (schema.names(role="input"), schema.names(role="target")) == (["x", "y"], ["y_next"])


def test_several_horizons(run):
    stages = [LEAD, LEAD | {"id": "far", "steps": 2, "suffix": "far"}, NET]
    predictions = run(stages, WAVE, time="t").model().predict({"t": [0], "x": [1.0]})
    assert set(predictions.column_names) == {"t", "x_next_predicted", "x_far_predicted"}


def test_known_inputs_are_read_at_the_forecast_time_but_not_across_a_split(run):
    data = {"t": range(1, 7), "x": [1, 2, 3, 4, 5, 6], "sale": [0, 1, 0, 1, 9, 8]}
    split = {"use": "split.time", "validation": 0, "test": 5}
    result = run([split, LEAD | {"known": "sale"}, NET], data, time="t")
    table = result.table("net").to_pydict()
    assert (table["t"], table["sale_next"]) == ([1, 2, 3, 5], [1, 0, 1, 8])
    tomorrow = {"t": [5, 6], "x": [5, None], "sale": [9, 8]}
    forecast = result.model().predict(tomorrow, last=True).to_pydict()
    assert forecast["x_next_predicted"] == pytest.approx(table["x_next_predicted"][-1:])


def test_a_model_of_regular_times_knows_a_hole_in_a_few_rows(run, tmp_path):
    stages = [LEAD, {"use": "time.window", "size": 2}, NET]
    run(stages, WAVE, time="t").model().save(tmp_path / "model.nnflow")
    new = {"t": [50, 52, 54, 55], "x": [1.0, 2, 3, 4]}
    predicted = nnflow.load(tmp_path / "model.nnflow").predict(new)["x_next_predicted"]
    assert predicted.is_valid().to_pylist() == [False, False, False, True]


def test_a_short_series_gets_empty_predictions(run):
    model = run([LEAD, {"use": "time.window"}, NET], WAVE, time="t").model()
    assert model.predict({"t": [1, 2], "x": [1.0, 2]})["x_next_predicted"].null_count == 2


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ([LEAD | {"known": "x"}], "not known in advance"),
        ([LEAD, {"use": "time.lead", "columns": "x_next"}], "lies in the future"),
        ([LEAD, {"use": "time.lead", "columns": "x"}], "another `suffix`"),
        ([LEAD, {"use": "select.columns", "roles": {"x_next": "input"}}], "give the future"),
        ([{"use": "encode.thermometer"}, LEAD], "before encode.thermometer"),
        ([LEAD, {"use": "split.time"}], "Move it after the split"),
        ([{"use": "split.random"}, LEAD], "Use split.time"),
    ],
)
def test_leaks_and_wrong_orders_are_plan_errors(run, stages, message):
    with pytest.raises(SpecError, match=message):
        run(stages, WAVE, time="t")


def test_a_horizon_past_the_data_is_an_error(run):
    with pytest.raises(DataError, match="40 periods later"):
        run([LEAD | {"steps": 40}], WAVE, time="t")


WALK = {"t": range(600), "x": 100 + np.random.default_rng(0).normal(size=600).cumsum().round(3)}
SPLIT = {"use": "split.time", "validation": 0, "test": 0.5}


def test_forecasting_changes_has_no_edge_on_a_random_walk(run):
    changes = [SPLIT, {"use": "time.change"}, {"use": "scale.standard"}]
    net = NET | {"epochs": 100}
    result = run([*changes, LEAD, net, {"use": "evaluate.regression"}], WALK, time="t")
    moves = np.diff(WALK["x"])[300:]
    assert result.metric("baseline_rmse") == pytest.approx(np.sqrt((moves**2).mean()))
    assert result.metric("direction_accuracy") < 0.6

    stages = [*changes, LEAD | {"as": "direction"}, net, {"use": "evaluate.classification"}]
    result = run(stages, WALK, time="t")
    assert result.metric("accuracy") < result.metric("baseline_accuracy") + 0.05


def test_a_formula_of_changes_is_a_series_like_any_other(run):
    size = {"use": "derive.formula", "name": "x", "formula": "abs(x)"}
    stages = [SPLIT, {"use": "time.change"}, size, LEAD, NET, {"use": "evaluate.regression"}]
    misses = np.diff(np.abs(np.diff(WALK["x"])))[299:]
    assert run(stages, WALK, time="t").metric("baseline_mae") == pytest.approx(abs(misses).mean())


def test_a_window_is_forecast_only_if_all_of_it_lies_ahead(run):
    window = [{"use": "time.window", "size": 3}, {"use": "scale.divide", "by": 1}]
    with pytest.raises(SpecError, match=r"before time\.window"):
        run([*window, LEAD | {"steps": 2}], WAVE, time="t")
    table = run([*window, LEAD | {"steps": 3}], WAVE, time="t").table("lead")
    assert table["x_next[t-2]"][0].as_py() == pytest.approx(WAVE["x"][3])


@pytest.mark.parametrize(
    "stage",
    [
        {"use": "derive.formula", "name": "z", "formula": "2 * NAME"},
        {"use": "resolve.expand", "by": "NAME"},
        {"use": "encode.fuzzy", "by": "NAME"},
        LEAD | {"id": "again", "suffix": "later", "known": "NAME"},
    ],
)
@pytest.mark.parametrize("name", ["x_next", "copy"])
def test_the_future_cannot_come_back_as_an_input_by_way_of_meta(run, stage, name):
    hidden = [
        LEAD,
        {"use": "derive.formula", "name": "copy", "formula": "x_next", "role": "meta"},
        {"use": "select.columns", "roles": {"x_next": "meta", "y": "target"}},
    ]
    stage = {key: value.replace("NAME", name) for key, value in stage.items()}
    with pytest.raises(SpecError, match=f'"{name}".*(away|reveal|not known in advance)'):
        run([*hidden, stage], WAVE | {"y": range(40)}, time="t")
