"""Sharing a sweep's graph between this process and children. Threads would fight for the GIL.

A child joins in once it has started, so a short sweep does not wait for one. Whatever a child
cannot do is done here.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from threading import Thread

from nnflow.engine.child import Child, Job
from nnflow.engine.schedule import Done, Task, cached_steps
from nnflow.engine.setting import Setting
from nnflow.engine.step import Step
from nnflow.engine.worker import Watcher, Worker

log = logging.getLogger("nnflow")


def execute(
    tasks: Mapping[str, Task],
    given: Mapping[str, Step],
    worker: Worker,
    setting: Setting,
    jobs: int,
) -> dict[str, Done]:
    """As `schedule.execute`, in up to `jobs` processes."""
    done: dict[str, Done] = dict(given if worker.force else cached_steps(tasks, given, worker))
    for name in tasks.keys() & done:
        worker.watcher.finished(tasks[name].node)
    cut = waves({name: task for name, task in tasks.items() if name not in done})
    crew = _Crew(setting, worker.watcher)
    with crew.of(min(jobs, max(map(len, cut), default=1)) - 1):
        for wave in cut:
            for chain in wave:
                crew.waiting.put(Job.of(chain, done, min(jobs, len(wave)) - 1))
            for _ in wave:
                job, made = crew.next()
                done |= made or job.do(worker)
    return {name: done[name] for name in (*given, *tasks)}


def waves(tasks: Mapping[str, Task]) -> list[list[dict[str, Task]]]:
    """Cut a graph into chains that need only those of earlier waves.

    A chain is one task, after all those that nothing else needs.
    """
    found = []
    while tasks:
        ends: dict[str, str | None] = {}  # None for a task that several chains need
        for name, task in reversed(list(tasks.items())):
            end = ends.setdefault(name, name)
            ends |= {parent: end if ends.get(parent, end) == end else None for parent in task.after}
        chains: dict[str | None, dict[str, Task]] = {}
        for name, task in tasks.items():
            chains.setdefault(ends[name], {})[name] = task
        tasks = chains.pop(None, {})
        found.append(list(chains.values()))
    return found[::-1]


class _Crew:
    """Children, each with a thread that hands it the jobs that are waiting."""

    def __init__(self, setting: Setting, watcher: Watcher) -> None:
        self.setting, self.watcher = setting, watcher
        self.waiting = SimpleQueue[Job | None]()
        self.returned = SimpleQueue[tuple[Job, dict[str, Done] | None]]()
        self.over = False

    def next(self) -> tuple[Job, dict[str, Done] | None]:
        """A job that no one has taken or else one that a child had, with what it made of it."""
        with suppress(Empty):
            if job := self.waiting.get_nowait():
                return job, None
        return self.returned.get()

    @contextmanager
    def of(self, count: int) -> Iterator[None]:
        children = []
        try:
            for _ in range(count):
                children.append(child := Child())
                Thread(target=self._feed, args=[child], daemon=True).start()
            yield
        finally:
            self.over = True
            for child in children:
                child.kill()
                self.waiting.put(None)

    def _feed(self, child: Child) -> None:
        job = None
        try:
            child.prepare(self.setting)
            while job := self.waiting.get():
                self.returned.put((job, child.do(job, self.watcher)))
        except Exception as error:
            if not self.over:
                log.warning(f"The sweep goes on without one of its processes: {error}")
        finally:
            if job:
                self.returned.put((job, None))
            child.close()
