"""Measuring, checking and shrinking a cache. It touches only files that nnflow names."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from os import stat_result
from pathlib import Path
from typing import NamedTuple

from nnflow.store.cache import Store
from nnflow.store.files import PARTIAL
from nnflow.store.result import Result

_HASH = "[0-9a-f]{32}"
_CLOCK_SLACK = 2.0  # seconds; some file systems keep times no finer


class Usage(NamedTuple):
    entries: int
    files: int
    bytes: int


def usage(store: Store) -> Usage:
    manifests, objects = dict(_manifests(store)), dict(_objects(store))
    size = sum(status.st_size for status in (manifests | objects).values())
    return Usage(len(manifests), len(objects), size)


def damaged(store: Store) -> list[Path]:
    """Hash everything again, and list the files that are not whole or are missing."""
    with store.locks.lease():
        names, bad = {path.stem for path, _ in _objects(store)}, []
        for path, _ in _manifests(store):
            if (result := _parsed(path)) is None:
                bad.append(path)
            else:
                names.update(result.files)
        return bad + [store.object_path(name) for name in sorted(names) if not store.is_whole(name)]


def prune(
    store: Store, *, size: int | None = None, age: float | None = None, dry_run: bool = False
) -> Usage:
    """Evict the entries unused for `age` seconds, then the least recently used down to `size`.

    Files that no entry needs always go. Whatever a live run has used stays. Returns what went.
    """
    with store.locks.gate():
        live = store.locks.oldest_run()
        in_use_since = float("inf") if live is None else live - _CLOCK_SLACK
        manifests, objects = dict(_manifests(store)), dict(_objects(store))
        results = {path: _parsed(path) for path in manifests}
        needs = {
            path: [store.object_path(name) for name in (result.files if result else ())]
            for path, result in results.items()
        }
        users = Counter(file for files in needs.values() for file in files)
        sizes = {path: status.st_size for path, status in (manifests | objects).items()}
        going = [path for path in objects if not users[path]]
        total = sum(sizes.values()) - sum(sizes[path] for path in going)
        entries = 0
        for path in sorted(manifests, key=lambda path: manifests[path].st_mtime_ns):
            used = manifests[path].st_mtime
            too_old = age is not None and used < time.time() - age
            too_big = size is not None and total > size
            if used < in_use_since and (too_old or too_big or results[path] is None):
                users.subtract(needs[path])
                freed = [path, *(f for f in needs[path] if not users[f] and f in objects)]
                total -= sum(sizes[file] for file in freed)
                going += freed
                entries += 1
        if not dry_run:
            for path in going + (_leftovers(store) if live is None else []):
                path.unlink(missing_ok=True)
    return Usage(entries, len(going) - entries, sum(sizes[path] for path in going))


def _leftovers(store: Store) -> list[Path]:
    """What killed runs and finished ones leave behind."""
    partial = _named(store.objects, rf"\.[0-9a-f]{{16}}{re.escape(PARTIAL)}")
    locks = _named(store.locks.folder, rf"{_HASH}\.(lock|lease)")
    return [path for path, _ in (*partial, *locks)]


def _parsed(path: Path) -> Result | None:
    return Result.parse(path.read_bytes(), path.stem)


def _manifests(store: Store) -> Iterator[tuple[Path, stat_result]]:
    return _named(store.results, rf"{_HASH}\.json")


def _objects(store: Store) -> Iterator[tuple[Path, stat_result]]:
    return _named(store.objects, rf"{_HASH}\.arrow")


def _named(folder: Path, pattern: str) -> Iterator[tuple[Path, stat_result]]:
    for path in folder.iterdir():
        if re.fullmatch(pattern, path.name) and path.is_file():
            yield path, path.stat()
