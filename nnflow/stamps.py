"""Telling cheaply, as git does, that a file has not changed. It imports next to nothing."""

import os
import time

Stamp = list[int] | None


def stamp(path: str | os.PathLike[str]) -> Stamp:
    """What changes whenever a file or a folder's listing does; None if there is no such thing."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


class Stamps:
    """The files that a run depends on, each stamped before it was read."""

    def __init__(self) -> None:
        self.seen: dict[str, Stamp] = {}
        self.doubtful = False

    def add(self, path: str | os.PathLike[str]) -> Stamp:
        now = stamp(path)
        if self.seen.setdefault(os.path.abspath(path), now) != now or _too_fresh(now):
            self.doubtful = True
        return now

    def update(self, other: "Stamps") -> None:
        for path, then in other.seen.items():
            self.doubtful |= self.seen.setdefault(path, then) != then
        self.doubtful |= other.doubtful


def _too_fresh(now: Stamp) -> bool:
    """A second edit within the same tick of the file system's clock would leave the same stamp."""
    if now is None:
        return False
    changed = now[2]
    tick = 2_000_000_000 if changed % 10_000_000 == 0 else 20_000_000
    return time.time_ns() - changed < tick
