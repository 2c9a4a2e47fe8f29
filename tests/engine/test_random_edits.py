"""After any series of edits, a cached run equals a run from an empty cache."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from samples import plugin

import nnflow

PLUGIN = plugin("""
import helper
class It(ColumnStage):
    def learn(self, x):
        return {"shift": np.nanmean(x) * 1}
    def forward(self, x, shift):
        return (x - shift) * helper.FACTOR
    def backward(self, y, shift):
        return y / helper.FACTOR + shift
""")
DIGITS = st.integers(1, 9)


class Project(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.rows = [[1 + row * 7 % 9, 1 + row * 5 % 8, 1 + row * 4 % 9] for row in range(24)]
        self.seed = 0
        self.middle = [
            {"id": "a", "use": "acme.it", "columns": ["x", "y"]},
            {"id": "b", "use": "scale.range", "columns": "y", "high": 1},
            {"id": "c", "use": "scale.clip", "columns": "z", "low": 0, "high": 9},
        ]
        self.net = {"use": "train.bpn", "hidden": [2], "epochs": 2}
        self.write_data()
        self.write("p.py", PLUGIN)
        self.write("helper.py", "FACTOR = 1")

    def write(self, name, text):
        """Every edit keeps the modification time, and most keep the size."""
        (self.folder / name).write_text(text)
        os.utime(self.folder / name, (1e9, 1e9))

    def write_data(self):
        self.write("data.csv", "x,z,y\n" + "".join(f"{x},{z},{y}\n" for x, z, y in self.rows))

    @rule(row=st.integers(0, 23), column=st.integers(0, 2), value=DIGITS)
    def edit_a_cell(self, row, column, value):
        self.rows[row][column] = value
        self.write_data()

    @rule()
    def double_the_target(self):
        self.rows = [[x, z, 2 * y] for x, z, y in self.rows]
        self.write_data()

    @rule(value=DIGITS)
    def edit_the_helper(self, value):
        self.write("helper.py", f"FACTOR = {value}")

    @rule(value=DIGITS, comment=st.booleans())
    def edit_the_plugin(self, value, comment):
        self.write("p.py", PLUGIN.replace("* 1", f"* {value}") + "# note" * comment)

    @rule(stage=st.integers(0, 2), value=DIGITS)
    def edit_an_option(self, stage, value):
        if "high" in self.middle[stage]:
            self.middle[stage]["high"] = value
        else:
            self.net["hidden"] = [value]

    @rule(seed=st.integers(0, 2))
    def change_the_seed(self, seed):
        self.seed = seed

    @rule(ids=st.permutations("abc"))
    def swap_ids(self, ids):
        self.middle = [stage | {"id": name} for stage, name in zip(self.middle, ids, strict=True)]

    @rule(order=st.permutations(range(3)))
    def reorder(self, order):
        self.middle = [self.middle[place] for place in order]

    @invariant()
    def cached_equals_fresh(self):
        read = {"use": "read.csv", "path": "data.csv", "target": "y"}
        stages = [
            read,
            {"use": "split.random"},
            *self.middle,
            self.net,
            {"use": "evaluate.regression"},
        ]
        self.write(
            "spec.json", json.dumps({"seed": self.seed, "plugins": ["p.py"], "stages": stages})
        )
        empty = tempfile.mkdtemp(dir=self.folder)
        cached, fresh = (
            nnflow.run(self.folder / "spec.json", cache=cache) for cache in (None, empty)
        )
        assert cached.metrics == fresh.metrics
        for one, other in zip(cached.stages, fresh.stages, strict=True):
            assert (one["digest"], one["state"]) == (other["digest"], other["state"])
        # Both runs share this process, so also check by hand that it is not running old code.
        name = next(stage["id"] for stage in self.middle if stage["use"] == "acme.it")
        factor = int((self.folder / "helper.py").read_text()[-1])
        shift = cached.state(name)["x"]["shift"]
        assert cached.table(name)["x"].to_pylist() == [
            (x - shift) * factor for x, _, _ in self.rows
        ]

    def teardown(self):
        shutil.rmtree(self.folder)


TestProject = Project.TestCase
TestProject.settings = settings(max_examples=6, stateful_step_count=12)
