"""Whole forecasts, on the examples and on real series."""

import csv
import random
from datetime import datetime, timedelta

import numpy as np
import pytest

import nnflow


def test_sunspots_beat_the_baseline(example):
    result = example("sunspots")
    assert result.metric("rmse") <= 0.8 * result.metric("baseline_rmse")


def test_nothing_has_an_edge_on_a_random_walk(example):
    result = example("stocks")
    # Three standard errors of a coin over the 745 test rows.
    chance = 0.5 + 3 * 0.5 / 745**0.5
    for stage in ("price", "percent"):
        baseline = result.metric("baseline_rmse", stage=stage)
        assert result.metric("rmse", stage=stage) > 0.99 * baseline
        assert result.metric("direction_accuracy", stage=stage) < chance
    assert result.metric("accuracy", stage="direction") < chance


def test_the_order_of_a_file_and_its_older_rows_change_no_forecast(run, shared_data, tmp_path):
    stages = [
        {"use": "split.time"},
        {"use": "time.lead", "columns": "Close", "as": "percent"},
        {"use": "time.change", "columns": "Close", "as": "percent"},
        {"use": "scale.clip", "columns": ["Close", "Close_next"], "low": -5, "high": 5},
        {"use": "scale.standard"},
        {"use": "time.window", "size": 7},
        {"use": "train.bpn", "hidden": [8], "epochs": 5},
    ]
    with (shared_data / "timeseries" / "stocks_daily_long.csv").open() as file:
        rows = [(row["Stock"], row["Date"], float(row["Close"])) for row in csv.DictReader(file)]

    def columns(rows):
        return dict(
            zip(["Stock", "Date", "Close"], map(list, zip(*rows, strict=True)), strict=True)
        )

    def by_row(table):
        return {(r["Stock"], r["Date"]): r["Close_next_predicted"] for r in table.to_pylist()}

    runs = [
        run(stages, columns(order), time="Date", series="Stock")
        for order in (rows, sorted(rows), random.Random(0).sample(rows, len(rows)))
    ]
    whole = by_row(runs[0].table("train"))
    assert len(whole) == len(rows) - 5 * 7
    assert by_row(runs[1].table("train")) == by_row(runs[2].table("train")) == whole

    runs[0].model().save(tmp_path / "model.nnflow")
    stocks = {row[0] for row in rows}
    recent = [row for stock in stocks for row in sorted(r for r in rows if r[0] == stock)[-8:]]
    latest = by_row(nnflow.load(tmp_path / "model.nnflow").predict(columns(recent), last=True))
    assert len(latest) == 5
    assert latest == pytest.approx({key: whole[key] for key in latest}, rel=1e-6)


def test_absent_hours_never_shift_a_target(run, shared_data):
    path = shared_data / "timeseries" / "bike_sharing_hour.csv"
    reader = {"use": "read.csv", "path": str(path), "time": ["dteday", "hr"], "inputs": "cnt"}
    lead = {"use": "time.lead", "columns": "cnt", "steps": 24}
    with pytest.raises(nnflow.DataError, match="every: 1h"):
        run([reader, lead])
    with path.open() as file:
        counts = {
            datetime.fromisoformat(row["dteday"]) + timedelta(hours=int(row["hr"])): int(row["cnt"])
            for row in csv.DictReader(file)
        }
    targets = run([reader | {"every": "1h"}, lead]).table("time")["cnt_next"].to_numpy()
    expected = [counts.get(hour + timedelta(hours=24), np.nan) for hour in counts]
    np.testing.assert_array_equal(targets, expected)
