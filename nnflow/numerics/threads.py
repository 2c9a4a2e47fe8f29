"""Use every core without letting their number change a result.

Multi-threaded BLAS rounds differently for each thread count, so BLAS is held to one thread, and
work is cut into blocks that do not depend on the machine.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import partial
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any, TypeVar

from threadpoolctl import OpenBLASController, ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_others = ContextVar("others", default=0)
_idle: dict[int, list[SimpleQueue[Any]]] = {}  # by process, since a fork has none of the threads


def cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def spare_cores() -> int:
    """How many a stage can have to itself. Each stage that runs holds `one_blas_thread`."""
    return max(1, cores() // (max(1, one_blas_thread.holders) + _others.get()))


@contextmanager
def beside(processes: int) -> Iterator[None]:
    """Leave their share of the cores to so many other processes."""
    token = _others.set(processes)
    try:
        yield
    finally:
        _others.reset(token)


def blocks(rows: int, size: int) -> list[slice]:
    """Cut `rows` into runs of `size`."""
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`work` on each item, in this thread and others.

    The results come in order, and of several errors an interruption is raised, or else the first.
    """
    waiting = deque(enumerate(items))
    if len(waiting) < 2 or (threads := min(spare_cores(), len(waiting))) == 1:
        return [work(item) for _, item in waiting]
    results: list[Any] = [None] * len(waiting)
    errors: dict[int, BaseException] = {}

    def take_turns() -> None:
        with suppress(IndexError):  # nothing is waiting any more
            while not errors:
                place, item = waiting.popleft()
                try:
                    results[place] = work(item)
                except BaseException as error:
                    errors[place] = error

    others = []
    try:
        for _ in range(1, threads):
            others.append(started(take_turns))
        take_turns()
    finally:
        waiting.clear()
        for other in others:
            other.result()
    if errors:
        raise errors[min(errors, key=lambda place: (isinstance(errors[place], Exception), place))]
    return results


def started(work: Callable[[], None]) -> Future[None]:
    """`work`, on a thread that is kept for more: starting one can cost a millisecond.

    A `ThreadPoolExecutor` would refuse work once the program's main thread has ended.
    """
    idle, end = _idle.setdefault(os.getpid(), []), Future[None]()
    try:
        inbox = idle.pop()
    except IndexError:
        Thread(target=_serve, args=(inbox := SimpleQueue(), idle), daemon=True).start()
    inbox.put((partial(copy_context().run, work), end))  # the context has NumPy's error settings
    return end


def _serve(inbox: SimpleQueue[Any], idle: list[SimpleQueue[Any]]) -> None:
    def do(work: Callable[[], None], end: Future[None]) -> None:
        error = None
        try:
            work()
        except BaseException as raised:
            error = raised
        idle.append(inbox)  # first, so that the next call finds it
        if error:
            end.set_exception(error)
        else:
            end.set_result(None)

    while True:
        do(*inbox.get())


class _OneBlasThread:
    """A context that any number of threads may be in at once."""

    # A BLAS that loads late, as SciPy's does under Numba, reads this as it loads.
    VARIABLE = "OPENBLAS_NUM_THREADS"

    def __init__(self) -> None:
        self.lock = Lock()
        self.holders = 0
        self.modules = 0
        self.libraries: list[Any] = []
        self.counts: list[int] = []
        self.setting: str | None = None

    def __enter__(self) -> None:
        with self.lock:
            self.holders += 1
            if self.holders == 1:
                self.counts = [library.get_num_threads() for library in self._loaded()]
                self.setting = os.environ.get(self.VARIABLE)
                os.environ[self.VARIABLE] = "1"
            self._set(1)  # by every holder, as some builds keep a count for each thread

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.holders -= 1
            if self.holders == 0:
                self._set(max(self.counts, default=1))
                if self.setting is None:
                    os.environ.pop(self.VARIABLE, None)
                else:
                    os.environ[self.VARIABLE] = self.setting

    def _set(self, count: int) -> None:
        # threadpoolctl silently ignores every thread but the first that set a limit.
        OpenBLASController.clear_controlling_thread(force=True)
        for library in self._loaded():
            library.set_num_threads(count)
        OpenBLASController.clear_controlling_thread()

    def _loaded(self) -> list[Any]:
        # Searching takes milliseconds, and only an import can bring a new library.
        if self.modules != len(sys.modules):
            self.libraries = ThreadpoolController().select(user_api="blas").lib_controllers
            self.modules = len(sys.modules)
        return self.libraries


one_blas_thread = _OneBlasThread()
