import json
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from samples import NET, PREPARE, SPLIT, houses, plugin, ran, shell

import nnflow
from nnflow.engine import advice
from nnflow.spec.model import AdviceCode

ROOT = Path(__file__).resolve().parents[3]
PLAIN = [SPLIT, *PREPARE, NET]
EXPECTED = {
    "stocks": {("no-better-than-baseline", "price-net")},
    "wages": {("conflicts", "train")},
    "widget_sales": {("month-as-number", "number")},
}


def faulty(rows=240):
    data = houses(rows)
    return data | {"month": np.arange(rows) % 12 + 1, "fee": data["price"] / 50}


def silenced(path, codes):
    path.write_text(json.dumps(json.loads(path.read_text()) | {"silence": codes}))
    return path


@pytest.mark.parametrize("name", sorted(p.stem for p in (ROOT / "pipelines").glob("*.yaml")))
def test_only_the_bad_branches_of_examples_get_advice(example, name):
    assert {(a["code"], a["stage"]) for a in example(name).advice} == EXPECTED.get(name, set())


def test_every_code_has_a_rule_and_is_documented():
    assert set(advice.RULES) == set(get_args(AdviceCode))
    assert all(f"`{code}`" in (ROOT / "docs" / "advice.md").read_text() for code in advice.RULES)


def test_silence_drops_a_code_and_reruns_nothing(write_spec):
    path = write_spec(PLAIN, faulty(), target="price")
    assert [a["code"] for a in nnflow.run(path).advice] == ["target-leak", "month-as-number"]
    again = nnflow.run(silenced(path, "target-leak"))
    assert ([a["code"] for a in again.advice], ran(again)) == (["month-as-number"], [])


def test_a_mistyped_code_gets_the_nearest(write_spec):
    path = silenced(write_spec(PLAIN, houses(), target="price"), ["conflicts", "target-leek"])
    with pytest.raises(nnflow.SpecError, match='Did you mean "target-leak"'):
        nnflow.check(path)


def test_two_trainers_share_one_item(codes):
    stages = [*PLAIN, NET | {"id": "other", "from": "encode"}]
    assert codes(stages, faulty(), target="price") == ["target-leak", "month-as-number"]


@pytest.mark.parametrize("command", [nnflow.check, nnflow.run])
def test_test_rows_change_no_advice(write_spec, command):
    data = faulty()
    before = command(write_spec(PLAIN, data, target="price")).advice
    test = data["part"] == "test"
    data["price"][test], data["month"][test], data["size"][test] = 7, 99, 1e6
    data["tree"][test] = "yew"
    assert command(write_spec(PLAIN, data, target="price")).advice == before != []


def test_a_long_table_is_sampled_alike_before_and_after_a_run(write_spec):
    stages = [{"use": "split.random"}, *PREPARE, NET | {"epochs": 3}]
    path = write_spec(stages, faulty(30_000), target="price", ignore="part")
    found = nnflow.check(path).advice
    assert "4,000 sampled training rows" in found[0]["message"]
    assert nnflow.run(path).advice == found == nnflow.check(path).advice


def test_a_wide_table_is_looked_at_from_both_ends(codes):
    x = np.random.default_rng(0).normal(size=(700, 100)).round(3)
    data = {"id": np.arange(100)} | {f"x{i}": own for i, own in enumerate(x)} | {"y": x[-1] * 2}
    found = codes([{"use": "scale.standard"}, NET], data, target="y")
    assert found == ["target-leak", "id-as-input"]


def test_check_stores_only_the_reader_and_loads_nothing_heavy(write_spec, tmp_path):
    path = write_spec(PLAIN, faulty(), target="price")
    done = shell("check", path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "advice [target-leak]" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported and not {"numba", "scipy"} & imported
    assert len(list((tmp_path / ".nnflow" / "results").iterdir())) == 1


LEARNER = """
class It(Learner):
    size: int = 9000
    settles = ("month-as-number",)
    def learn(self, train, validation, ctx):
        return {}
    def outputs(self, inputs, model):
        return np.zeros((len(inputs), 1))
    def capacity(self, inputs, outputs):
        return %s
    def remedies(self, code):
        return [{"size": 5000}, {"size": 10}] if code == "too-few-samples" else []
"""


def test_a_plugin_supplies_what_only_it_knows(advised, codes, tmp_path):
    (tmp_path / "mine.py").write_text(plugin(LEARNER % "self.size * inputs"))
    spec = [*PLAIN[:-1], {"use": "acme.it"}], faulty()
    options = {"target": "price", "plugins": ["mine.py"]}
    assert codes(*spec, **options) == ["target-leak", "too-few-samples"]
    assert advised("too-few-samples", *spec, **options)["message"].endswith("size: 10")


def test_a_failure_in_one_rule_costs_only_its_advice(codes, tmp_path):
    (tmp_path / "mine.py").write_text(plugin(LEARNER % "1 / 0"))
    stages = [*PLAIN[:-1], {"use": "acme.it"}]
    found = codes(stages, faulty(), target="price", plugins=["mine.py"], trained=True)
    assert found == ["target-leak", "no-better-than-baseline"]
