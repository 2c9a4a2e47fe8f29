from typing import NamedTuple

import pytest

from nnflow.contract import Context, Schema, Table
from nnflow.stages.read.base import TableReader
from nnflow.stages.read.tables import Csv


class Read(NamedTuple):
    """What a reader gave, and a way to read new data as its model would."""

    reader: TableReader
    table: Table
    notes: list[str]
    save: object

    @property
    def values(self):
        return self.table.arrow.to_pydict()

    @property
    def kinds(self):
        return {column.name: column.kind for column in self.table.schema}

    @property
    def roles(self):
        return {column.name: column.role for column in self.table.schema}

    def again(self, data, name="new.csv"):
        columns = [column for column in self.table.schema if column.role != "target"]
        meta = frozenset(column.name for column in columns if column.role == "meta")
        data = self.save(data, name) if isinstance(data, str | bytes) else data
        table = self.reader.read_new(data, Schema(columns, optional=meta), Context())
        return table.arrow.to_pydict()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Read text, bytes or a path with a table reader."""
    folder = tmp_path_factory.mktemp("tables")

    def save(content, name):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    def read(data, stage=Csv, name="data.csv", **options):
        reader = stage(path=save(data, name) if isinstance(data, str | bytes) else data, **options)
        ctx = Context()
        return Read(reader, reader.read(ctx), ctx.warnings, save)

    return read
