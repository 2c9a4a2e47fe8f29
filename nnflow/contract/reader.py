"""Stages with no input."""

from abc import abstractmethod
from pathlib import Path

import pyarrow as pa

from nnflow.contract.context import Context
from nnflow.contract.schema import Schema
from nnflow.contract.stage import Stage
from nnflow.contract.table import Table


class Reader(Stage):
    """Reads or generates a table, with roles. It runs before the other stages are planned.

    The engine numbers the rows, marks them all `train` unless the reader has called `with_split`,
    and sorts them by series and time.
    """

    @abstractmethod
    def read(self, ctx: Context) -> Table: ...

    def read_new(self, data: Path | pa.Table, columns: Schema, ctx: Context) -> Table:
        """Read data to predict from: those of `columns` that it has, with their names and kinds.

        `columns` are as `read` gave them in training, and those in `columns.optional` may be
        absent. The engine reports any other that is, and sets the roles.
        """
        if isinstance(data, pa.Table):
            return Table.of({name: data[name] for name in data.column_names if name in columns})
        return self.model_copy(update={"path": data}).read(ctx)

    def stand_in(self) -> dict[str, str] | None:
        """The stage that reads new data for a reader that cannot, such as one that generates it."""
        if "path" in type(self).model_fields or self.overrides("read_new", Reader):
            return None
        return {"use": "read.csv", "path": "data"}
