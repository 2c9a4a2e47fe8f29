"""Sweeps on real child processes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import NET, PREPARE, SPLIT, command, houses, plugin, until

import nnflow
from nnflow.engine.processes import waves
from nnflow.engine.schedule import Task
from nnflow.engine.worker import Watcher

# The first process to get here is the parent. It waits for a child, which then does `%s`.
MEETING = """
import logging, os, pathlib, signal, time
here = pathlib.Path(__file__).parent
class It(Stage):
    trial: int = 0
    def plan(self, schema):
        if not (here / "parent").exists():
            (here / "parent").write_text(str(os.getpid()))
        return schema
    def apply(self, table, state, ctx):
        if (here / "parent").read_text() != str(os.getpid()):
            (here / f"child-{os.getpid()}").touch()
            %s
        deadline = time.monotonic() + 100
        while not any(here.glob("child-*")):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return table
"""


@pytest.fixture
def meeting(write_spec, tmp_path):
    def write(in_child="pass", source=None, first=()):
        (tmp_path / "p.py").write_text(source or plugin(MEETING % in_child))
        stages = [*first, SPLIT, *PREPARE, {"use": "acme.it"}, NET, {"use": "evaluate.regression"}]
        plan = {"grid": {"acme.trial": [1, 2], "net.hidden": [[2], [3]]}, "folds": 2}
        return write_spec(stages, houses(), plugins=["p.py"], sweep=plan, target="price")

    return write


def alive(pid):
    """A process that has ended may stay listed, with no command, until it is waited for."""
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("force", [False, True])
def test_two_processes_give_what_one_gives(meeting, tmp_path, caplog, force):
    spec = meeting()
    both = nnflow.sweep(spec, jobs=2, cache=tmp_path / "both", force=force)
    alone = nnflow.sweep(spec, jobs=1, cache=tmp_path / "alone", force=force)
    assert (both.trials, both.ran, both.cached) == (alone.trials, alone.ran, alone.cached)
    stored = [{f.name for f in tmp_path.glob(f"{name}/objects/*")} for name in ("both", "alone")]
    assert stored[0] == stored[1]
    assert not caplog.records
    assert not alive(next(tmp_path.glob("child-*")).name.removeprefix("child-"))


def test_a_child_takes_the_end_of_a_long_spec(meeting, caplog):
    nnflow.sweep(meeting(first=[{"use": "scale.divide", "by": 1}] * 400), jobs=2)
    assert not caplog.records


def test_a_cached_sweep_starts_no_process(meeting, monkeypatch):
    spec = meeting()
    first = nnflow.sweep(spec, jobs=2)
    monkeypatch.delattr(subprocess, "Popen")
    again = nnflow.sweep(spec, jobs=2)
    assert (again.trials, again.ran) == (first.trials, 0)


def test_a_childs_progress_warnings_and_failures_reach_the_parent(meeting, caplog):
    class Listener(Watcher):
        def progress(self, node, done, total):
            heard.add((node.id, done, total))

    heard = set()
    spec = meeting(
        'time.sleep(0.3); ctx.progress(3, 7); logging.getLogger("nnflow").warning("Mind!"); '
        "assert self.trial == 0"
    )
    with pytest.raises(nnflow.DataError, match="trial == 0"):
        nnflow.sweep(spec, jobs=2, watcher=Listener(), set={"sweep.grid": {"acme.trial": [1]}})
    assert ("acme", 3, 7) in heard
    assert "Mind!" in caplog.messages


def test_the_work_of_a_killed_child_is_done_by_the_parent(meeting, tmp_path, caplog):
    spec = meeting("os.kill(os.getpid(), signal.SIGKILL)")
    trials = nnflow.sweep(spec, jobs=2).trials
    assert "without one of its processes: it ended with status -9" in caplog.text
    assert trials == nnflow.sweep(spec, jobs=1, cache=tmp_path / "alone").trials


def test_a_stage_that_cannot_be_pickled_runs_in_the_parent(meeting, caplog):
    body = """
import logging, threading
warned = threading.Event()
logging.getLogger("nnflow").addFilter(lambda record: warned.set() or True)
def made():
    class It(Stage):
        trial: int = 0
        def apply(self, table, state, ctx):
            assert warned.wait(100)
            return table
    return It
It = made()
"""
    trials = nnflow.sweep(meeting(source=plugin(body)), jobs=2).trials
    assert [len(trial["scores"]) for trial in trials] == [2] * 4
    assert "made.<locals>.It" in caplog.text


def test_a_script_needs_no_main_guard_and_a_childs_prints_stay_off_its_output(meeting, tmp_path):
    script = tmp_path / "script.py"
    script.write_text("import nnflow\nprint(len(nnflow.sweep('spec.yaml', jobs=2).trials))")
    meeting("print('noise')")
    done = subprocess.run(
        [sys.executable, script], cwd=tmp_path, capture_output=True, text=True, timeout=200
    )
    assert (done.stdout, set(done.stderr.split())) == ("4\n", {"noise"})


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_even_a_stuck_child_ends_with_its_parent(meeting, tmp_path, how):
    with subprocess.Popen(
        command("sweep", meeting("time.sleep(1000)"), "--jobs", "2"),
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as parent:
        child = until(lambda: next(tmp_path.glob("child-*"), None)).name.removeprefix("child-")
        assert alive(child)
        os.killpg(parent.pid, how)
        until(lambda: not alive(child))
        assert b"Traceback" not in parent.stderr.read()


@given(st.lists(st.lists(st.integers(0, 50), max_size=3), max_size=20))
def test_a_chain_needs_only_itself_and_earlier_waves(picks):
    tasks = {
        str(place): Task(None, tuple(str(pick % (place + 1) - 1) for pick in own))
        for place, own in enumerate(picks)
    }
    earlier = ["-1"]
    for wave in waves(tasks):
        for chain in wave:
            for place, task in enumerate(chain.values()):
                assert set(task.after) <= {*earlier, *list(chain)[:place]}
        earlier += [name for chain in wave for name in chain]
    assert sorted(earlier[1:]) == sorted(tasks)


def test_each_trial_is_one_chain_after_what_they_share():
    after = {"a": "", "b": "a", "c": "b", "d": "c", "e": "b", "f": "e"}
    cut = waves({name: Task(None, tuple(parents)) for name, parents in after.items()})
    assert [["".join(chain) for chain in wave] for wave in cut] == [["ab"], ["cd", "ef"]]
