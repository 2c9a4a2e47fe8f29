"""A stage's stored result, and its manifest."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from nnflow.contract import Schema
from nnflow.contract.schema import describe, restore
from nnflow.store.digests import digest, digest_json

FORMAT = 1


class Place(NamedTuple):
    """Where one column's values lie, which may be in an earlier stage's file."""

    digest: str
    file: str
    field: int


@dataclass(frozen=True)
class Result:
    key: str
    rows: int
    schema: Schema
    places: dict[str, Place]
    digest: str  # of the table
    state: str | None  # the file of what was learned, if anything; its name is its digest
    warnings: tuple[str, ...] = ()

    @cached_property
    def files(self) -> list[str]:
        names = [place.file for place in self.places.values()]
        return list(dict.fromkeys([*names, *([self.state] if self.state else [])]))

    def manifest(self) -> bytes:
        columns = [[describe(c), *self.places[c.name]] for c in self.schema]
        facts = {"format": FORMAT, "key": self.key, "rows": self.rows, "digest": self.digest}
        facts |= {"state": self.state, "warnings": self.warnings, "columns": columns}
        return _sealed(json.dumps(facts, separators=(",", ":")).encode())

    @staticmethod
    def parse(manifest: bytes, key: str) -> "Result | None":
        """None unless the manifest is whole, of this format, and for this key."""
        body = manifest[len(_sealed(b"")) - 1 : -1]
        if _sealed(body) != manifest:
            return None
        facts = json.loads(body)
        if (facts["format"], facts["key"]) != (FORMAT, key):
            return None
        schema = Schema(restore(column[0]) for column in facts["columns"])
        places = {column[0]["name"]: Place(*column[1:]) for column in facts["columns"]}
        warnings = tuple(facts["warnings"])
        return Result(key, facts["rows"], schema, places, facts["digest"], facts["state"], warnings)


def table_digest(schema: Schema, digests: dict[str, str]) -> str:
    return digest_json(
        [
            (c.name, c.kind, c.role, c.code, c.labels, sorted(c.info.items()), digests[c.name])
            for c in schema
        ]
    )


def _sealed(body: bytes) -> bytes:
    return b'{"checksum":"%s","result":%s}' % (digest(body).encode(), body)
