"""Answering `nnflow run` at once when nothing has changed, without importing any heavy library.

A receipt lists all that the last such command depended on and wrote, and what it would print now.
On any doubt, the full path runs.
"""

import json
import os
import sys
import zlib

from nnflow.stamps import Stamp, stamp
from nnflow.store.history import History, Record

_WITH_VALUE = ("--set", "--jobs", "-j", "--cache")
_IMPORT_PATH = list(sys.path)  # as it was before any plugin could change it


def write(
    arguments: list[str],
    stamps: dict[str, Stamp],
    manifests: list[str],
    printed: tuple[str, str],
    history: History,
    record: Record,
) -> None:
    if (path := _path(arguments)) is None:
        return
    try:
        receipt = {
            "command": _command(arguments),
            "stamps": stamps,
            # By content, since using a manifest moves its time.
            "manifests": {manifest: _checksum(manifest) for manifest in manifests},
            "printed": printed,
            "history": history.folder,
            "record": record,
        }
        body = json.dumps(receipt).encode()
        os.makedirs(os.path.dirname(path), exist_ok=True)
        # Written in place: a torn receipt fails its checksum, and costs one full run.
        with open(path, "wb") as file:
            file.write(b"%08x%s" % (zlib.crc32(body), body))
    except OSError:
        return


def replay(arguments: list[str]) -> bool:
    """Print what the command would print, if that is certain."""
    if (path := _path(arguments)) is None:
        return False
    try:
        with open(path, "rb") as file:
            checksum, body = file.read(8), file.read()
        if checksum != b"%08x" % zlib.crc32(body):
            return False
        receipt = json.loads(body)
        if receipt["command"] != _command(arguments):
            return False
        if any(stamp(path) != then for path, then in receipt["stamps"].items()):
            return False
        for manifest, then in receipt["manifests"].items():
            if _checksum(manifest) != then:
                return False
            os.utime(manifest)
        out, err = receipt["printed"]
        (out + err).encode(sys.stdout.encoding)
        History(receipt["history"]).add(receipt["record"])
        sys.stderr.write(err)
        sys.stdout.write(out)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (OSError, ValueError, LookupError):
        return False
    return True


def _path(arguments: list[str]) -> str | None:
    """Where the receipt of a plain `run` lies; None for any other command."""
    if arguments[:1] != ["run"]:
        return None
    values, specs = {}, []
    words = iter(arguments[1:])
    for word in words:
        flag, equals, value = word.partition("=")
        if flag in _WITH_VALUE:
            values[flag] = value if equals else next(words, "")
        elif not word.startswith("-"):
            specs.append(word)
        elif word != "--json":
            return None
    if len(specs) != 1:
        return None
    beside = os.path.join(os.path.dirname(specs[0]), ".nnflow")
    cache = values.get("--cache") or os.environ.get("NNFLOW_CACHE") or beside
    name = zlib.crc32(json.dumps(_command(arguments)).encode())
    return os.path.join(cache, "receipts", f"{name:08x}.receipt")


def _command(arguments: list[str]) -> list[object]:
    environment = [os.environ.get(name) for name in ("NNFLOW_CACHE", "HOME")]
    python = [sys.executable, sys.version, _IMPORT_PATH, __file__]
    return [arguments, os.getcwd(), environment, python]


def _checksum(path: str) -> int:
    with open(path, "rb") as file:
        return zlib.crc32(file.read())
