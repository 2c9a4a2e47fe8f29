"""How processes share a cache. Every lock dies with its process, so none is ever left stuck.

- One lock for each key lets a second run wait for a result instead of computing it again.
- A lease says that a run is alive. Pruning spares whatever was used since the oldest one began.
- The gate is held briefly to use or publish a result, and by pruning from start to end.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


class Locks:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._turn = threading.Lock()  # spares this process's threads from polling the file
        self._gate = FileLock(folder / "gate.lock", thread_local=False)

    @contextmanager
    def gate(self) -> Iterator[None]:
        with self._turn, self._gate.acquire(poll_interval=0.002):
            yield

    @contextmanager
    def key(self, key: str, waiting: Callable[[], None]) -> Iterator[None]:
        """`waiting` is called now and then while someone else holds it, and may raise."""
        lock = FileLock(self.folder / f"{key}.lock")
        while not _acquired(lock, 0.1):
            waiting()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def lease(self) -> Iterator[None]:
        path = self.folder / f"{os.urandom(16).hex()}.lease"
        lock = FileLock(path.with_suffix(".lock"))
        with self.gate():
            path.touch()
            lock.acquire()
        try:
            yield
        finally:
            path.unlink(missing_ok=True)
            lock.release()
            path.with_suffix(".lock").unlink(missing_ok=True)

    def oldest_run(self) -> float | None:
        """When the oldest live run began. Call it inside the gate."""
        starts = []
        for path in self.folder.glob("*.lease"):
            lock = FileLock(path.with_suffix(".lock"))
            if _acquired(lock, 0):
                lock.release()
                continue
            try:
                starts.append(path.stat().st_mtime)
            except FileNotFoundError:  # it has just ended
                continue
        return min(starts, default=None)


def _acquired(lock: FileLock, patience: float) -> bool:
    try:
        lock.acquire(timeout=patience, poll_interval=0.01)
    except Timeout:
        return False
    return True
