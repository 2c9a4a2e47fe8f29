from pathlib import Path

import pytest

import nnflow

PIPELINES = Path(__file__).resolve().parents[1] / "pipelines"
NAMES = sorted(path.stem for path in PIPELINES.glob("*.yaml"))


@pytest.mark.parametrize("name", NAMES)
def test_every_example_runs_and_is_then_cached(example, name):
    assert example(name).metrics
    assert {stage["status"] for stage in example(name).stages} == {"cached"}


def test_penguins_are_told_apart(example):
    assert example("penguins").metric("accuracy") >= 0.95


def test_cross_validation_picks_a_hidden_size(example_cache):
    result = nnflow.sweep(PIPELINES / "hidden_size.yaml", cache=example_cache)
    assert result.trials[-1]["set"] == {"net.hidden": [2]}
    assert result.run.metric("accuracy") > 0.9
