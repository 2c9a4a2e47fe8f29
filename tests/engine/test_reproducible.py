"""Promise 5: the same spec, data and seed give the same bytes."""

import json
import os
from pathlib import Path

import pytest
from samples import NET, PREPARE, REGRESSION, SPLIT, by_id, houses, plugin, shell

import nnflow

BRANCHES = [
    {"use": "split.random"},
    *PREPARE,
    NET | {"hidden": [64, 64], "ensemble": 2, "epochs": 2, "dropout": 0.1},
    {"use": "train.som", "from": "encode", "rows": 5, "cols": 5},
]


def objects(cache):
    return {file.name: file.read_bytes() for file in Path(cache, "objects").iterdir()}


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="cannot choose the cores here")
def test_one_core_and_all_give_the_same_files(write_spec, tmp_path):
    spec = write_spec(BRANCHES, houses(20_000), target="price", ignore="part")
    everywhere = nnflow.run(spec, cache=tmp_path / "all", jobs=2)
    one = {min(os.sched_getaffinity(0))}
    done = shell(
        "run",
        spec,
        "--json",
        "--cache",
        tmp_path / "one",
        preexec_fn=lambda: os.sched_setaffinity(0, one),
    )
    assert [s["digest"] for s in json.loads(done.stdout)["stages"]] == [
        s["digest"] for s in everywhere.stages
    ]
    assert objects(tmp_path / "one") == objects(tmp_path / "all")


def test_a_partly_filled_cache_gives_what_an_empty_one_does(write_spec, tmp_path):
    spec = write_spec(REGRESSION, houses(), target="price")
    nnflow.run(spec, set={"net.hidden": [2]})
    assert by_id(nnflow.run(spec), "digest") == by_id(
        nnflow.run(spec, cache=tmp_path / "new"), "digest"
    )


def test_other_stages_do_not_move_a_stages_random_stream(write_spec, tmp_path):
    alone = nnflow.run(write_spec([SPLIT, *PREPARE, NET], houses(), target="price"))
    stages = [
        SPLIT,
        *PREPARE,
        NET | {"id": "first", "hidden": [2]},
        NET | {"id": "last", "from": "encode"},
    ]
    among = nnflow.run(write_spec(stages, houses(), target="price"), cache=tmp_path / "new")
    assert by_id(among, "digest")["last"] == by_id(alone, "digest")["net"]


def test_blas_has_one_thread_while_a_stage_runs_even_if_it_loads_late(write_spec, tmp_path):
    (tmp_path / "p.py").write_text(
        plugin("""
class It(Stage):
    def fit(self, train, ctx):
        import scipy.linalg, threadpoolctl
        pools = threadpoolctl.threadpool_info()
        return {"threads": [pool["num_threads"] for pool in pools if pool["user_api"] == "blas"]}
""")
    )
    state = nnflow.run(write_spec([{"use": "acme.it"}], {"x": [1]}, plugins=["p.py"])).state("acme")
    assert set(state["threads"]) == {1}


def test_verify_names_the_stage_that_differs(write_spec, tmp_path):
    (tmp_path / "p.py").write_text(
        plugin("class It(ColumnStage):\n    def forward(self, x): return x + np.random.rand()")
    )
    stages = [{"use": "scale.range"}, {"id": "noisy", "use": "acme.it"}, {"use": "scale.standard"}]
    spec = write_spec(stages, {"x": [1, 2, 4]}, plugins=["p.py"])
    before = by_id(nnflow.run(spec), "digest")
    with pytest.raises(nnflow.DataError, match='result of "noisy" differs'):
        nnflow.run(spec, verify=True)
    assert by_id(nnflow.run(spec), "digest") == before


def test_verify_passes_a_sound_pipeline(write_spec):
    result = nnflow.run(write_spec(REGRESSION, houses(), target="price"), verify=True)
    assert set(by_id(result, "reason").values()) == {"verified"}


def test_jobs_runs_branches_at_once(write_spec, tmp_path):
    (tmp_path / "p.py").write_text(
        plugin("""
import threading
both = threading.Barrier(2)
class It(ColumnStage):
    add: int
    def forward(self, x):
        both.wait(timeout=30)
        return x + self.add
""")
    )
    stages = [{"use": "acme.it", "add": add, "from": "read"} for add in (1, 2)]
    result = nnflow.run(write_spec(stages, {"x": [1]}, plugins=["p.py"]), jobs=2)
    assert [result.table(name)["x"][0].as_py() for name in ("acme", "acme-2")] == [2, 3]
