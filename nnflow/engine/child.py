"""A process that does parts of a sweep's graph, and how it is spoken to: by pickles on pipes.

It is not started by `multiprocessing`, which would either fork a program that has threads, or run
the user's script again.
"""

import gc
import logging
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from threading import Lock
from typing import IO, Any, NamedTuple

from nnflow.contract import DataError
from nnflow.engine import schedule
from nnflow.engine.node import Node
from nnflow.engine.schedule import Done, Task, packed, unpacked
from nnflow.engine.setting import Setting
from nnflow.engine.step import Step
from nnflow.engine.worker import Watcher, Worker
from nnflow.numerics.threads import beside

log = logging.getLogger("nnflow")

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_QUIET = 0.2  # seconds between reports of progress


class Job(NamedTuple):
    tasks: dict[str, Task]
    given: dict[str, Done]  # their other inputs
    others: int  # processes that work at the same time

    @staticmethod
    def of(tasks: dict[str, Task], done: Mapping[str, Done], others: int) -> "Job":
        names = (name for task in tasks.values() for name in task.after if name not in tasks)
        return Job(tasks, {name: done[name] for name in names}, others)

    def do(self, worker: Worker) -> dict[str, Done]:
        with beside(self.others):
            done = schedule.execute(self.tasks, self.given, worker, 1)
        return {name: done[name] for name in self.tasks}


class Child:
    """The parent's end. Any method may raise, after which the child is of no more use."""

    def __init__(self) -> None:
        self.process: Any = subprocess.Popen(
            [sys.executable, "-c", _START, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the parent
        )
        self.told: set[str] = set()

    def prepare(self, setting: Setting) -> None:
        """Returns once it is ready."""
        _send(self.process.stdin, setting)
        self._answer({}, Watcher())

    def do(self, job: Job, watcher: Watcher) -> dict[str, Done]:
        news = {name: packed(done) for name, done in job.given.items() if name not in self.told}
        self.told.update(news)
        _send(self.process.stdin, (job.tasks, news, job.others))
        made: dict[str, Done] = self._answer(job.tasks, watcher)
        for name, (node, after) in job.tasks.items():
            if isinstance(step := made[name], Step):
                parents: Any = tuple(made.get(parent) or job.given[parent] for parent in after)
                made[name] = replace(step, node=node, parents=parents)
            watcher.finished(node)
        return made

    def _answer(self, tasks: dict[str, Task], watcher: Watcher) -> Any:
        while True:
            try:
                kind, *content = pickle.load(self.process.stdout)
            except EOFError:
                raise DataError(f"it ended with status {self.process.wait()}.") from None
            if kind == "answer":
                return content[0]
            if kind == "error":
                raise DataError(content[0])
            if kind == "warning":
                log.warning(content[0])
            else:
                watcher.progress(tasks[content[0]].node, *content[1:])

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def close(self) -> None:
        """From the thread that spoke to it."""
        self.process.stdout.close()
        with suppress(BrokenPipeError):
            self.process.stdin.close()


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


# What follows runs in the child.


class _Parent(Watcher, logging.Handler):
    """Passes on progress and warnings."""

    def __init__(self, pipe: IO[bytes]) -> None:
        super().__init__(logging.WARNING)
        self.pipe, self.turn = pipe, Lock()
        self.names: dict[Node, str] = {}
        self.spoke = time.monotonic()

    def tell(self, *message: object) -> None:
        with self.turn, suppress(BrokenPipeError):
            _send(self.pipe, message)
            self.spoke = time.monotonic()

    def progress(self, node: Node, done: float, total: float) -> None:
        if time.monotonic() - self.spoke > _QUIET:
            self.tell("progress", self.names[node], done, total)

    def emit(self, record: logging.LogRecord) -> None:
        self.tell("warning", record.getMessage())


def serve() -> None:
    """Do jobs until the parent is gone, which ends even a stage that is stuck."""
    gc.set_threshold(1_000_000)
    parent = _Parent(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # for what plugins print
    log.addHandler(parent)
    given: dict[str, Done] = {}

    def work(tasks: dict[str, Task], news: dict[str, bytes], others: int) -> None:
        try:
            parent.names = {task.node: name for name, task in tasks.items()}
            given.update((name, unpacked(content)) for name, content in news.items())
            made = Job.of(tasks, given, others).do(worker)
            sys.stdout.flush()
            # The parent has their ancestors, which would be most of the message.
            bare = {n: replace(s, parents=()) for n, s in made.items() if isinstance(s, Step)}
            parent.tell("answer", made | bare)
        except BaseException as error:
            parent.tell("error", repr(error))

    try:
        worker = replace(pickle.load(sys.stdin.buffer).worker(), watcher=parent)
        parent.tell("answer", None)
        thread = ThreadPoolExecutor(1)
        while True:
            thread.submit(work, *pickle.load(sys.stdin.buffer))
    except Exception as error:
        parent.tell("error", f"it {error}" if isinstance(error, DataError) else repr(error))
    finally:
        os._exit(1)
