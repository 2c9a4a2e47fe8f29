"""Damaged files, full disks, kills, rivals and pruning never give a wrong result."""

import errno
import json
import os
import random
import subprocess
import threading
from pathlib import Path

import pytest
from samples import REGRESSION, by_id, command, houses, plugin, ran, until
from stress import crowd, kills

import nnflow
from nnflow.store import upkeep
from nnflow.store.cache import Store

# Says when it has begun, and waits to be let go.
GATE = plugin("""
import pathlib, time
class It(ColumnStage):
    def forward(self, x):
        here = pathlib.Path(__file__).parent
        with (here / "begun").open("a") as file:
            file.write("x")
        deadline = time.monotonic() + 60
        while not (here / "go").exists():
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return x
""")


@pytest.fixture
def spec(write_spec):
    return write_spec(REGRESSION, houses(), target="price")


@pytest.fixture
def gated(write_spec, tmp_path):
    (tmp_path / "p.py").write_text(GATE)
    stages = [*REGRESSION[:3], {"use": "acme.it", "columns": "size"}, *REGRESSION[3:]]
    return write_spec(stages, houses(), plugins=["p.py"], target="price")


def stored_files(spec):
    cache = spec.parent / ".nnflow"
    return sorted([*cache.glob("objects/*"), *cache.glob("results/*")])


def flipped(content, draws):
    place = draws.randrange(len(content))
    return (
        content[:place] + bytes([content[place] ^ 1 << draws.randrange(8)]) + content[place + 1 :]
    )


@pytest.mark.parametrize(
    "harm", [flipped, lambda content, draws: content[: draws.randrange(len(content))]]
)
def test_every_damaged_file_is_a_warning_and_a_miss(spec, harm, caplog):
    right, draws = nnflow.run(spec), random.Random(0)
    expected = right.metrics, right.table("net").to_pydict()
    for file in stored_files(spec):
        caplog.clear()
        content = file.read_bytes()
        file.unlink()  # earlier runs still map it
        file.write_bytes(harm(content, draws))
        assert upkeep.damaged(Store(spec.parent / ".nnflow")) == [file]
        again = nnflow.run(spec)
        assert (again.metrics, again.table("net").to_pydict()) == expected
        assert f"{file.name} is damaged" in caplog.text
        assert file.read_bytes() == content


def test_a_full_disk_is_a_clear_error_and_leaves_no_hit(spec, monkeypatch):
    def half(path, content):
        with path.open("wb") as file:
            file.write(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "full")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", half)
        with pytest.raises(nnflow.DataError, match="No space left"):
            nnflow.run(spec)
    assert stored_files(spec) == []
    assert len(ran(nnflow.run(spec))) == 7


def test_a_file_system_without_locks_is_a_clear_error(spec, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    with pytest.raises(nnflow.DataError, match=r"Could not lock the cache in .*No locks available"):
        nnflow.run(spec)
    assert stored_files(spec) == []


def test_after_a_kill_the_same_command_resumes(gated, tmp_path):
    with subprocess.Popen(command("run", gated)) as process:
        until((tmp_path / "begun").exists)
        process.kill()
    (tmp_path / "go").touch()
    assert ran(nnflow.run(gated)) == ["acme", "encode", "net", "evaluate"]


def test_a_second_run_waits_and_reuses_the_firsts_result(gated, tmp_path):
    with subprocess.Popen(command("run", gated, "--json"), stdout=subprocess.PIPE) as first:
        until((tmp_path / "begun").exists)
        threading.Timer(0.5, (tmp_path / "go").touch).start()
        second = nnflow.run(gated)
        assert json.load(first.stdout)["metrics"] == second.metrics
    assert (tmp_path / "begun").read_text() == "x"


def test_kills_at_random_moments_and_a_crowd_end_with_the_right_digests(spec, tmp_path):
    right = by_id(nnflow.run(spec, cache=tmp_path / "quiet"), "digest")
    assert kills(spec, tmp_path / "killed", count=3) == [right] * 3
    assert crowd(spec, tmp_path / "crowded", count=3) == [right] * 3


def test_pruning_spares_what_a_live_run_uses(gated, tmp_path):
    (tmp_path / "go").touch()
    right = nnflow.run(gated, set={"net.hidden": [3]})
    store = Store(tmp_path / ".nnflow")
    for name in ("go", "begun"):
        (tmp_path / name).unlink()
    store.manifest_path(right.steps["acme"].done.own.key).unlink()
    for file in stored_files(gated):
        os.utime(file, (1e9, 1e9))
    arguments = command("run", gated, "--json", "--set", "net.hidden=[3]")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as live:
        until((tmp_path / "begun").exists)
        assert upkeep.prune(store, size=0).entries == 4  # those below the gate
        (tmp_path / "go").touch()
        assert json.load(live.stdout)["metrics"] == right.metrics


def test_pruning_by_age_and_size_takes_the_least_recently_used(spec, tmp_path):
    nnflow.run(spec, set={"net.hidden": [9]})
    for file in stored_files(spec):
        os.utime(file, (1e9, 1e9))
    nnflow.run(spec)
    store = Store(tmp_path / ".nnflow")
    before = upkeep.usage(store)
    by_age = upkeep.prune(store, age=3600, dry_run=True)
    assert upkeep.usage(store) == before
    assert upkeep.prune(store, size=before.bytes - by_age.bytes) == by_age
    assert ran(nnflow.run(spec)) == []
    assert ran(nnflow.run(spec, set={"net.hidden": [9]})) == ["net", "evaluate"]


def test_pruning_deletes_nothing_that_nnflow_did_not_write(spec, tmp_path, cli):
    nnflow.run(spec)
    cache = tmp_path / ".nnflow"
    mine = [
        cache / name
        for name in ("notes.txt", "objects/mine.arrow", "results/a.json", "locks/b.lock")
    ]
    for file in mine:
        file.write_text("mine")
    assert cli("cache", "prune", spec, "--max-size", "0")[0] == 0
    assert json.loads(cli("cache", "info", spec, "--json")[1])["bytes"] == 0
    assert all(file.exists() for file in mine)
    assert len(json.loads(cli("runs", spec, "--json")[1])) == 1
