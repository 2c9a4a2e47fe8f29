"""What every command that touches the cache starts with."""

import gc
import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypedDict

from nnflow.contract import SpecError
from nnflow.engine import cluster, processes, schedule
from nnflow.engine.node import Node
from nnflow.engine.planner import Planner
from nnflow.engine.schedule import Done, Task
from nnflow.engine.setting import Setting
from nnflow.engine.step import Step
from nnflow.engine.worker import Watcher, Worker
from nnflow.spec.loader import Spec, SpecSource, load_spec
from nnflow.store.cache import Store, cache_folder
from nnflow.store.history import History

log = logging.getLogger("nnflow")

_SELDOM = 100_000  # new objects between collections


class Options(TypedDict, total=False):
    """The keywords that `run`, `check` and `sweep` share."""

    set: Mapping[str, Any] | None  # overrides, such as {"net.hidden": [32], "seed": 3}
    cache: str | os.PathLike[str] | None
    watcher: Watcher | None


@dataclass
class Session:
    spec: Spec
    worker: Worker
    planner: Planner
    history: History

    @property
    def store(self) -> Store:
        return self.worker.store

    def execute(
        self,
        tasks: Mapping[str, Task],
        given: Mapping[str, Step],
        jobs: int,
        scheduler: str | None,
        *,
        trials: bool = False,
    ) -> dict[str, Done]:
        """The branches of a run are few, and share threads. `trials` are worth processes."""
        if jobs < 1:
            raise SpecError(f"`jobs` must be at least 1, not {jobs}.")
        self.worker.watcher.expect(len(tasks))
        if not (tasks and (scheduler or trials)):
            return schedule.execute(tasks, given, self.worker, jobs)
        setting = Setting.of(self.worker, self.spec.registry, tasks, given)
        if scheduler:
            return cluster.execute(tasks, given, self.worker, setting, scheduler)
        return processes.execute(tasks, given, self.worker, setting, jobs)


@contextmanager
def session(
    source: SpecSource, options: Options, *, force: bool = False, verify: bool = False
) -> Iterator[Session]:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    spec = load_spec(source, options.get("set"))
    store = Store(cache_folder(options.get("cache"), spec.folder))
    worker = Worker(store, force, verify, options.get("watcher") or Watcher())

    def read(node: Node) -> Step:
        try:
            return worker.do(node, ())
        finally:
            worker.watcher.finished(node)

    with store.locks.lease(), _collecting_seldom():
        history = History.of(store.root, spec.path or store.root / "python")
        yield Session(spec, worker, Planner(read), history)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """A wide table is many objects and no garbage: looking for some took over half of a run."""
    usual = gc.get_threshold()
    if not 0 < usual[0] < _SELDOM:  # the program, or a run in another thread, has seen to it
        yield
        return
    gc.set_threshold(_SELDOM)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def announce(steps: Iterable[Step]) -> list[str]:
    """Log the stages' warnings, stored ones included, and return them."""
    texts = (f'stage "{s.node.id}": {text}' for s in steps for text in s.done.own.warnings)
    warnings = list(dict.fromkeys(texts))
    for warning in warnings:
        log.warning(warning)
    return warnings
