"""Files of every released format still open. Never regenerate them: add a folder."""

import json
import shutil
from pathlib import Path

import pytest

import nnflow
from nnflow.store.history import History

RELEASED = Path(__file__).with_name("released")
PIPELINES = Path(__file__).resolve().parents[2] / "pipelines"


def about(value):
    return pytest.approx(value, rel=1e-4, abs=1e-5) if isinstance(value, float) else value


@pytest.mark.parametrize("file", sorted(RELEASED.glob("*/*.nnflow")), ids=lambda file: file.stem)
def test_a_model_file_predicts_what_it_did(file):
    then = json.loads(file.with_name("predictions.json").read_text())[file.stem]
    now = nnflow.load(file).predict(PIPELINES / "data" / then["data"]).take([9, 60, 140])
    assert now.to_pylist() == [{name: about(v) for name, v in row.items()} for row in then["rows"]]


@pytest.mark.parametrize("record", sorted(RELEASED.glob("*/record.json")))
def test_a_run_record_is_listed_compared_and_explains_a_rerun(record, cli, tmp_path):
    spec = PIPELINES / "penguins.yaml"
    (folder := Path(History.of(tmp_path, spec).folder)).mkdir(parents=True)
    shutil.copy(record, folder / "0.json")
    change = "option hidden: [16] -> [3]"
    assert change in cli("run", spec, "--cache", tmp_path, "--set", "net.hidden=[3]")[1]
    assert change in cli("diff", spec, "--cache", tmp_path)[1]
    assert cli("runs", spec, "--cache", tmp_path)[1].count("test accuracy") == 2
