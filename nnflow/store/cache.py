"""The content-addressed store: Arrow files named by their hash, and a manifest for each result."""

import logging
import os
from collections.abc import Sequence
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path

import pyarrow as pa

from nnflow.contract import DataError, State, Table, cells
from nnflow.contract.table import field_of
from nnflow.stamps import Stamp, stamp
from nnflow.store import states
from nnflow.store.canonical import canonical, opened
from nnflow.store.digests import digest, digest_file
from nnflow.store.files import aside
from nnflow.store.locks import Locks
from nnflow.store.result import Place, Result, table_digest

log = logging.getLogger("nnflow")


def cache_folder(given: str | os.PathLike[str] | None, beside: Path) -> Path:
    return Path(given or os.environ.get("NNFLOW_CACHE") or beside / ".nnflow").absolute()


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.objects, self.results = root / "objects", root / "results"
        try:
            # A folder that holds other things may be under version control on purpose.
            if not root.exists() or not any(root.iterdir()):
                root.mkdir(parents=True, exist_ok=True)
                (root / ".gitignore").write_text("*\n")
            for folder in (self.objects, self.results, root / "locks"):
                folder.mkdir(exist_ok=True)
        except OSError as error:
            raise DataError(
                f"Could not use {root} as the cache: {error.strerror}.\n"
                "Choose another folder with --cache or NNFLOW_CACHE."
            ) from error
        self.locks = Locks(root / "locks")
        self._whole: dict[str, Stamp] = {}  # the files found whole, as they were then
        self._reported: set[str] = set()
        self._columns = lru_cache(maxsize=64)(self._read_columns)

    def object_path(self, name: str) -> Path:
        return self.objects / f"{name}.arrow"

    def manifest_path(self, key: str) -> Path:
        return self.results / f"{key}.json"

    def lookup(self, key: str) -> Result | None:
        """The result of a key, if all of it is there and whole. A damaged one is a miss."""
        path = self.manifest_path(key)
        if not path.exists():
            return None
        try:
            with self.locks.gate():
                manifest = path.read_bytes()
                os.utime(path)  # marks it as in use, for pruning
        except FileNotFoundError:
            return None
        result = Result.parse(manifest, key)
        damaged = [path]
        if result:
            damaged = [self.object_path(name) for name in result.files if not self.is_whole(name)]
        for name in {file.name for file in damaged} - self._reported:
            self._reported.add(name)
            log.warning(f"The cache file {name} is damaged or gone, so it is computed again.")
        return None if damaged else result

    def is_whole(self, name: str) -> bool:
        path = self.object_path(name)
        if name not in self._whole and (now := stamp(path)) and digest_file(path) == name:
            self._whole[name] = now
        return name in self._whole

    def stamp_when_whole(self, name: str) -> Stamp:
        return self._whole.get(name, [])  # no file has this stamp

    def table(self, result: Result) -> Table:
        data = {name: self._columns(p.file)[p.field] for name, p in result.places.items()}
        return Table(result.schema, data, result.rows)

    def state(self, result: Result) -> State:
        return states.decode(self._mapped(result.state)) if result.state else {}

    def _read_columns(self, name: str) -> list[cells.Cells]:
        return list(map(opened, pa.ipc.open_file(self._mapped(name)).get_batch(0).columns))

    def _mapped(self, name: str) -> pa.Buffer:
        path = self.object_path(name)
        try:
            with pa.memory_map(str(path)) as file:
                content = file.read_buffer()
        except OSError:
            content = b""
        as_checked = len(content) and stamp(path) == self._whole.get(name)
        if not as_checked and digest(content) != name:
            self._whole.pop(name, None)
            raise DataError(f"The cache file {name}.arrow was damaged or removed.\nRun again.")
        return content

    def save(
        self,
        key: str,
        table: Table,
        state: bytes | None = None,
        warnings: Sequence[str] = (),
        earlier: Sequence[tuple[Result, Table]] = (),
    ) -> Result:
        """Store a result. Columns that one of the `earlier` tables holds are not written again."""
        untouched = {id(t.cells(n)): place for r, t in earlier for n, place in r.places.items()}
        places = {place.digest: place for place in untouched.values()}
        digests: dict[str, str] = {}
        new: dict[str, tuple[pa.Field, pa.Array]] = {}
        for column in table.schema:
            values = table.cells(column.name)
            if id(values) in untouched:
                digests[column.name] = untouched[id(values)].digest
                continue
            array, digests[column.name] = canonical(column, values)
            if digests[column.name] not in places:
                new.setdefault(digests[column.name], (field_of(column, array.type), array))

        with ExitStack() as stack:

            def partial() -> Path:
                return stack.enter_context(aside(self.objects, f"to the cache in {self.root}"))

            moves: dict[Path, Path] = {}
            if new:
                name = _write_columns(path := partial(), list(new.values()))
                moves[path] = self.object_path(name)
                places |= {own: Place(own, name, field) for field, own in enumerate(new)}
            if state is not None:
                (path := partial()).write_bytes(state)
                moves[path] = self.object_path(digest(state))
            result = Result(
                key,
                len(table),
                table.schema,
                {name: places[own] for name, own in digests.items()},
                table_digest(table.schema, digests),
                None if state is None else digest(state),
                tuple(warnings),
            )
            (path := partial()).write_bytes(result.manifest())
            moves[path] = self.manifest_path(key)  # last, so that it never points at nothing
            with self.locks.gate():
                for path, final in moves.items():
                    path.replace(final)
                    self._whole[final.stem] = stamp(final)
        return result


def _write_columns(path: Path, columns: list[tuple[pa.Field, pa.Array]]) -> str:
    schema = pa.schema([field for field, _ in columns])
    batch = pa.RecordBatch.from_arrays([array for _, array in columns], schema=schema)
    with (
        pa.output_stream(str(path), compression=None, buffer_size=1 << 16) as sink,
        pa.ipc.new_file(sink, schema) as writer,
    ):
        writer.write_batch(batch)
    return digest_file(path)
