import numpy as np
import pytest

import nnflow

MONTHS = (np.datetime64("2000-01") + np.arange(180)).astype("M8[D]")


@pytest.fixture
def noise():
    return np.random.default_rng(0).normal(size=1000)


def beats_the_last_value(spec):
    run = spec.run()
    return run.metric("rmse") < 0.7 * run.metric("baseline_rmse")


def test_growth_is_learned_as_a_ratio_with_its_season(start, noise):
    t = np.arange(180)
    sales = np.exp(t / 60 + 0.3 * np.sin(t * np.pi / 6) + noise[:180] / 100)
    spec = start({"month": MONTHS, "sales": sales}, time="month")
    assert spec.all("time.lead") == [{"use": "time.lead", "columns": "sales", "as": "log"}]
    assert spec.all("encode.calendar")[0]["parts"] == ["month"]
    assert beats_the_last_value(spec)


def test_hours_with_holes_get_their_period_and_the_day_before(start, noise):
    t = np.delete(np.arange(1000), [40, 41, 300])
    data = {"day": np.datetime64("2024-01-01") + t // 24, "hour": t % 24}
    spec = start(data | {"load": np.sin(t * np.pi / 4) + noise[t] / 10}, time=["day", "hour"])
    assert spec.reader["every"] == "1h"
    assert "as" not in spec.all("time.lead")[0]
    assert {23, 167} <= set(spec.all("time.window")[0]["lags"])
    assert beats_the_last_value(spec)


def test_a_short_series_among_long_ones_does_not_stop_the_run(start, noise):
    t = np.r_[np.arange(150), np.arange(150), 7]
    shops = ["a"] * 150 + ["b"] * 150 + ["c"]
    data = {"t": t, "shop": shops, "y": t / 3 + 2.0 * (t % 2) + noise[:301] / 10}
    assert beats_the_last_value(start(data, time="t", series="shop", target="y"))


def test_classes_are_forecast_too(start):
    data = {"month": MONTHS, "phase": ["red", "amber", "green"] * 60}
    assert start(data, time="month", target="phase").run().metric("accuracy") == 1


def test_what_is_missing_from_the_command_is_named(start, noise):
    with pytest.raises(nnflow.SpecError, match="--target"):
        start({"month": MONTHS, "a": noise[:180], "b": noise[180:360]}, time="month")
    with pytest.raises(nnflow.DataError, match="--series"):
        start({"month": MONTHS.repeat(2), "a": noise[:360]}, time="month")
    with pytest.raises(nnflow.DataError, match="too few"):
        start({"month": MONTHS[:6], "a": noise[:6]}, time="month")
