"""The record that every run leaves. Pruning never touches it.

A record is one JSON file. The quick path of `nnflow run` adds one too, so this imports little.
"""

import json
import os
import time
import zlib
from collections.abc import Iterator

FORMAT = 1

Record = dict[str, object]


class History:
    def __init__(self, folder: str) -> None:
        self.folder = folder

    @staticmethod
    def of(cache: os.PathLike[str], spec: os.PathLike[str]) -> "History":
        # By the way from the cache to the spec, which a move of the whole project keeps.
        way = os.path.relpath(os.path.realpath(spec), os.path.realpath(cache)).replace(os.sep, "/")
        name = f"{os.path.basename(way)[:80]}-{zlib.crc32(os.fsencode(way)):08x}"
        return History(os.path.join(cache, "runs", name))

    def add(self, record: Record) -> None:
        os.makedirs(self.folder, exist_ok=True)
        path = os.path.join(self.folder, f"{time.time_ns():020}-{os.urandom(4).hex()}")
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        record = {"format": FORMAT, "time": now, **record}
        with open(f"{path}.partial", "w", encoding="utf-8") as file:
            file.write(json.dumps(record | {"checksum": _checksum(record)}))
        os.replace(f"{path}.partial", f"{path}.json")

    def newest_first(self) -> Iterator[Record]:
        """Each with its number, `run`. One that cannot be read has only that and `unreadable`."""
        listed = os.listdir(self.folder) if os.path.isdir(self.folder) else []
        names = sorted(name for name in listed if name.endswith(".json"))
        for number in range(len(names), 0, -1):
            yield {"run": number, **self._read(names[number - 1])}

    def _read(self, name: str) -> Record:
        try:
            with open(os.path.join(self.folder, name), encoding="utf-8") as file:
                record: Record = json.load(file)
            if record["format"] != FORMAT:
                return {"unreadable": "written by a newer nnflow"}
            if record.pop("checksum") == _checksum(record):
                return record
        except (OSError, ValueError, LookupError, TypeError):
            pass
        return {"unreadable": "damaged"}


def _checksum(record: Record) -> int:
    return zlib.crc32(json.dumps(record).encode())
