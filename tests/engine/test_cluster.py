"""A real Dask scheduler and worker processes, on the loopback address."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from samples import NET, PREPARE, SPLIT, by_id, houses, plugin

import nnflow
from nnflow.engine import cluster

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.xdist_group("dask")

# Kills the first worker that gets this far, if asked to.
PLUGIN = plugin("""
import os, pathlib, signal
from helper import FACTOR
class It(ColumnStage):
    trap: str
    def forward(self, x):
        try:
            pathlib.Path(self.trap).unlink()
        except FileNotFoundError:
            return x * FACTOR
        os.kill(os.getpid(), signal.SIGKILL)
""")


@contextmanager
def started(*arguments, env=None):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    process = subprocess.Popen([sys.executable, "-m", "dask", *arguments, *local], env=env, **quiet)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def worker(address, env=None):
    return started("worker", address, "--nthreads", "1", "--no-nanny", env=env)


def wait_for(address, workers):
    with distributed.Client(address, set_as_default=False) as client:
        deadline = time.monotonic() + 120
        while len(client.nthreads()) != workers and time.monotonic() < deadline:
            time.sleep(0.1)
        assert len(client.nthreads()) == workers


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    file = tmp_path_factory.mktemp("dask") / "scheduler.json"
    with started("scheduler", "--port", "0", "--scheduler-file", str(file)) as scheduler:
        while not (file.exists() and file.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.1)
        yield json.loads(file.read_text())["address"]


@pytest.fixture
def spec(write_spec, tmp_path):
    (tmp_path / "p.py").write_text(PLUGIN)
    (tmp_path / "helper.py").write_text("FACTOR = 2")
    trap = {"use": "acme.it", "trap": str(tmp_path / "trap")}
    stages = [SPLIT, *PREPARE, trap, NET, {"use": "evaluate.regression"}]
    plan = {"grid": {"net.hidden": [[2], [3]]}, "folds": 2}
    return write_spec(stages, houses(), plugins=["p.py"], sweep=plan, target="price")


def test_a_cluster_gives_the_local_results_even_if_a_worker_is_killed(address, spec, tmp_path):
    local = nnflow.sweep(spec, cache=tmp_path / "local")
    with worker(address) as one, worker(address) as other:
        wait_for(address, 2)
        run = nnflow.run(
            spec,
            scheduler=address,
            cache=tmp_path / "run",
            set={"net.hidden": local.best["set"]["net.hidden"]},
        )
        assert by_id(run, "digest") == by_id(local.run, "digest")
        (tmp_path / "trap").touch()
        remote = nnflow.sweep(spec, scheduler=address, cache=tmp_path / "remote")
        assert [one.poll(), other.poll()].count(None) == 1
    assert remote.trials == local.trials
    stored = [
        {file.name for file in (tmp_path / name / "objects").glob("*.arrow")}
        for name in ("local", "remote")
    ]
    assert stored[0] == stored[1]


def test_a_worker_with_other_versions_or_no_cache_is_named(address, spec, tmp_path, monkeypatch):
    (other := tmp_path / "site" / "scipy-0.1.dist-info").mkdir(parents=True)
    (other / "METADATA").write_text("Metadata-Version: 2.1\nName: scipy\nVersion: 0.1\n")
    with worker(address, os.environ | {"PYTHONPATH": str(other.parent)}):
        time.sleep(0.5)
        wait_for(address, 1)
        with pytest.raises(nnflow.DataError, match=r"has other versions: scipy 0\.1 instead of"):
            nnflow.run(spec, scheduler=address)
        # This path leads each process to its own working folder, as on a machine with no mount.
        if os.path.exists("/proc/self/cwd"):  # noqa: PTH110
            monkeypatch.chdir(tmp_path)
            with pytest.raises(nnflow.DataError, match="has no access to the cache"):
                nnflow.run(spec, scheduler=address, cache="/proc/self/cwd/own")


def test_a_scheduler_with_no_workers_is_an_error(address, spec, monkeypatch):
    wait_for(address, 0)
    monkeypatch.setattr(cluster, "_PATIENCE", 2)
    with pytest.raises(nnflow.DataError, match="has no workers"):
        nnflow.run(spec, scheduler=address)


def test_an_unreachable_scheduler_is_an_error(spec, monkeypatch):
    monkeypatch.setattr(cluster, "_PATIENCE", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(nnflow.DataError, match="Could not reach a Dask scheduler"):
            nnflow.run(spec, scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
