import numpy as np
import pytest
from samples import NET, PREPARE, SPLIT, houses

TIME = {"use": "split.time"}
LEAD = {"use": "time.lead", "columns": "level"}
SCALE = {"use": "scale.standard"}
FORECAST = [TIME, LEAD, SCALE, {"use": "time.window", "size": 3}, NET]


def series(trend, rows=200):
    day, noise = np.arange(rows), np.random.default_rng(0).normal(0, 1, (2, rows))
    return {"day": day, "rain": noise[0], "level": trend(day) + 5 * np.sin(day) + noise[1]}


def classes(rows=120):
    data = houses(rows)
    return data | {"price": np.where(data["price"] > 320, "high", "low")}


def test_a_trending_forecast_is_told_to_learn_changes(advised):
    item = advised("unbounded-target", FORECAST, series(lambda day: 2.0 * day), time="day")
    assert item["column"] == "level_next"
    assert item["message"].endswith("as: difference")


def test_a_growing_forecast_is_told_to_learn_ratios(advised):
    data = series(lambda day: 500 * 1.03**day)
    assert advised("unbounded-target", FORECAST, data, time="day")["message"].endswith("as: log")


@pytest.mark.parametrize("validation", [0, 0.15])
def test_a_trending_target_is_told_to_be_a_forecast(advised, validation):
    stages, data = [TIME | {"validation": validation}, SCALE, NET], series(lambda day: 2.0 * day)
    item = advised("unbounded-target", stages, data, time="day", target="level")
    assert "use: time.lead" in item["message"]


def test_a_trend_is_one_point_and_then_its_past_is_the_next(advised, codes):
    data = series(lambda day: 2.0 * day)
    assert codes(FORECAST, data, time="day") == ["unbounded-target"]
    stages = [TIME, LEAD | {"as": "difference"}, *FORECAST[2:]]
    assert "time.change" in advised("uncovered", stages, data, time="day")["message"]


def test_a_level_series_is_bounded(codes):
    assert codes(FORECAST, series(lambda day: 50), time="day") == []


def test_a_last_value_is_no_leak_but_the_next_one_is(advised, codes):
    day = np.arange(3000)
    data = {"day": day, "level": np.sin(day / 100)}
    assert codes(FORECAST, data, time="day") == []
    data["tomorrow"] = np.sin((day + 1) / 100)
    assert advised("target-leak", FORECAST, data, time="day")["column"] == "tomorrow"


@pytest.mark.parametrize(
    "trainer",
    [
        NET | {"output": "logistic", "loss": "squared"},
        {"use": "train.perceptron", "activation": "logistic", "epochs": 5},
    ],
    ids=lambda stage: stage["use"],
)
def test_classes_saturate_under_squared_error(advised, trainer):
    item = advised("saturated-target", [SPLIT, *PREPARE, trainer], classes(), target="price")
    assert "in 72 of 72 training rows" in item["message"]


def test_a_number_saturates_unless_it_keeps_off_the_ends(advised, codes):
    def stages(**ends):
        scale = {"use": "scale.range", "columns": "price", **ends}
        return [SPLIT, *PREPARE, scale, NET | {"output": "logistic"}]

    assert codes(stages(low=0.1, high=0.9), houses(), target="price") == []
    assert advised("saturated-target", stages(), houses(), target="price")["column"] == "price"


def test_cross_entropy_does_not_saturate(codes):
    stages = [SPLIT, *PREPARE, NET | {"output": "logistic"}]
    assert codes(stages, classes(), target="price") == []


def switches():
    a, b, line = np.random.default_rng(0).integers(0, 2, (3, 80))
    valve = np.where(a ^ (b & line), "open", "shut")
    return {"a": a, "b": b, "line": np.where(line, "east", "west"), "valve": valve}


def test_conflicts_name_the_column_that_tells_them_apart(advised):
    data = switches()
    item = advised("conflicts", [NET], data, target="valve", ignore="line")
    assert item["message"].startswith(f"{data['b'].sum()} of 80 training rows")
    assert item["message"].endswith("- {use: resolve.expand, by: line}")


def test_conflicts_with_no_cause_in_sight_are_merged(advised):
    data = switches()
    data["valve"] = (data["valve"] == "open") + data["a"] / 10
    del data["line"]
    assert "resolve.merge" in advised("conflicts", [NET], data, target="valve")["message"]


def test_repeats_and_a_stray_label_are_no_conflict(codes):
    data = switches()
    data["valve"][0] = "open" if data["valve"][0] == "shut" else "shut"
    assert codes([{"use": "encode.onehot"}, NET], data, target="valve") == []


def test_a_large_network_on_a_handful_of_rows(advised, codes):
    large = [SPLIT, *PREPARE, NET | {"hidden": [100]}]
    item = advised("too-few-samples", large, houses(50), target="price")
    assert "701 weights and 30 training rows" in item["message"]  # 5 inputs: 6 x 100 + 101
    assert codes(large, houses(500), target="price") == []
    large[-1] |= {"ensemble": 2, "dropout": 0.15}
    assert codes(large, houses(50), target="price") == []


def noise(rows=200):
    x = np.random.default_rng(0).normal(size=(13, rows))
    return {f"x{i}": x[i] for i in range(12)} | {"y": x[12]}


def test_a_network_that_is_never_stopped_overfits(advised):
    data = noise()
    data["y"] += data["x0"]
    stages = [{"use": "split.random", "validation": 0.3}, NET | {"hidden": [64], "epochs": 300}]
    stages[1] |= {"patience": None}
    item = advised("overfitting", stages, data, target="y", trained=True)
    assert item["message"].endswith("patience: auto")


def test_noise_is_no_better_than_the_baseline_and_no_overfitting(advised, run):
    stages = [{"use": "split.random"}, NET | {"epochs": "auto"}, {"use": "evaluate.regression"}]
    item = advised("no-better-than-baseline", stages, noise(), target="y", trained=True)
    result = run(stages, noise(), target="y")
    assert result.advice == [item]
    for metric in ("rmse", "baseline_rmse"):
        assert f"RMSE of {result.metric(metric, 'validation'):.3g}" in item["message"]


def test_an_untrained_network_is_given_its_chance(advised):
    stages = [SPLIT, *PREPARE, NET | {"epochs": 1, "rate": 1e-6}]
    item = advised("no-better-than-baseline", stages, classes(300), target="price", trained=True)
    assert item["message"].endswith("epochs: auto\n  rate: 0.005")
