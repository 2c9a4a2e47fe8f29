"""How processes share a cache. Every lock dies with its process, so none is ever left stuck.

- One lock for each key lets a second run wait for a result instead of computing it again.
- A lease says that a run is alive. Pruning spares whatever was used since the oldest one began.
- The gate is held briefly to use or publish a result, and by pruning from start to end.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

# A FileLock spends ten times as long on its path as these do on the lock.
from filelock import lock_descriptor, unlock_descriptor

from nnflow.contract import DataError


class Locks:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._turn = threading.Lock()  # spares this process's threads from polling the file

    @contextmanager
    def gate(self) -> Iterator[None]:
        with self._turn, _held(self.folder / "gate.lock"):
            yield

    def key(self, key: str, waiting: Callable[[], None]) -> AbstractContextManager[None]:
        """`waiting` is called now and then while someone else holds it, and may raise."""
        return _held(self.folder / f"{key}.lock", waiting)

    @contextmanager
    def lease(self) -> Iterator[None]:
        path = self.folder / f"{os.urandom(16).hex()}.lease"
        with ExitStack() as stack:
            stack.callback(path.unlink, missing_ok=True)
            with self.gate():
                stack.enter_context(_held(path))
            yield

    def oldest_run(self) -> float | None:
        """When the oldest live run began. Call it inside the gate."""
        starts = []
        for path in self.folder.glob("*.lease"):
            with suppress(FileNotFoundError), path.open("r+b") as file:  # it may just have ended
                if not lock_descriptor(file.fileno(), blocking=False):
                    starts.append(path.stat().st_mtime)
        return min(starts, default=None)


@contextmanager
def _held(path: Path, waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("ab", buffering=0))
            while not lock_descriptor(file.fileno(), blocking=False):
                waiting()
                time.sleep(0.005)
        except OSError as error:
            raise DataError(
                f"Could not lock the cache in {path.parents[1]}: {error.strerror}."
            ) from error
        stack.callback(unlock_descriptor, file.fileno())  # a forked child may keep the file open
        yield
