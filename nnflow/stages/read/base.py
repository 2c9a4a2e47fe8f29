"""The options that all table readers share, and the way from their files to a table."""

from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self, get_args

import numpy as np
import pyarrow as pa
from pydantic import BeforeValidator, Field, PositiveFloat, field_validator, model_validator

from nnflow.contract import (
    Context,
    DataError,
    Reader,
    Schema,
    Selector,
    SpecError,
    Table,
    period_of,
    quoted,
    suggest,
)
from nnflow.stages.read import positions, timeline
from nnflow.stages.read.cells import Cells, Saved, fold, stack
from nnflow.stages.read.columnar import load_frame
from nnflow.stages.read.columns import read_columns, read_columns_again
from nnflow.stages.read.dates import check_format
from nnflow.stages.read.kinds import File, Type
from nnflow.stages.read.roles import assign_roles, named_as
from nnflow.stages.read.sources import Split, files_by_split, load

Paths = Path | Annotated[list[Path], Field(min_length=1)]
Texts = Annotated[
    list[str], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
]


class TableReader(Reader):
    """Reads files of rows and columns. A file's suffix says its format; failing that, `format`."""

    model_config = Reader.model_config | {"coerce_numbers_to_str": True}

    format: ClassVar[str] = "csv"

    path: Paths | Annotated[dict[Split, Paths], Field(min_length=1)] = Field(
        description="A file, a glob or a list of them; or `{train: ..., validation: ..., "
        "test: ...}`, which also sets the split."
    )
    target: Selector = Field(default=Selector(()), description="The columns to predict.")
    inputs: Selector = Field(
        default=Selector(), description="The columns to learn from; by default all the rest."
    )
    ignore: Selector = Field(
        default=Selector(()), description="Columns that are not inputs. They stay as meta columns."
    )
    types: dict[str, Type] = Field(
        default={},
        description="Types by name or glob, such as `{month: category}`. `text` is a category "
        "taken exactly as written; `bits` reads 0011, and `vector` [0.5, 2], as a vector.",
    )
    time: Texts = Field(
        default=[],
        description="The column that orders the rows, or its parts: `[date, hour]`, "
        "`[year, month, day]`. The first gives its name.",
    )
    every: PositiveFloat | str | None = Field(
        default=None,
        description="The period between rows: `15min`, `1h`, `1d`, `1w`, `1mo`, `1y`; a number "
        "if the times are numbers; or `row` to count rows.",
    )
    series: Selector = Field(
        default=Selector(()), description="The columns that tell one series from another."
    )
    missing: Texts | None = Field(
        default=None,
        description="The values that mean missing, in place of the usual ones (NA, ?, n/a and so "
        "on). An empty cell always does.",
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark of numbers written as text; found by default."
    )
    thousands: Literal[".", ",", " ", "'"] | None = Field(
        default=None, description="The mark that groups thousands; found by default."
    )
    date_format: str | None = Field(
        default=None, description='How dates are written, such as "%d/%m/%Y"; found by default.'
    )

    @field_validator("every")
    @classmethod
    def _check_every(cls, every: str | float | None) -> str | float | None:
        if isinstance(every, str) and every.replace(".", "", 1).isdecimal():
            every = float(every)
        if every is not None:
            period_of(every)
        return every

    @field_validator("date_format")
    @classmethod
    def _check_date_format(cls, stated: str | None) -> str | None:
        return stated and check_format(stated)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.every not in (None, "row") and not self.time:
            raise ValueError("`every` needs a `time` column")
        if self.decimal and self.decimal == self.thousands:
            raise ValueError("`decimal` and `thousands` must be different marks")
        return self

    def saved(self) -> Saved:
        """What the options of one format say about how its files were saved."""
        return Saved()

    def read(self, ctx: Context) -> Table:
        return self.tabulate_cells(*self.load(), ctx)

    def entries(self) -> dict[Split, list[Path]]:
        """What `path` names for each split; all is `train` unless it sets them."""
        return files_by_split(self.path if isinstance(self.path, dict) else {"train": self.path})

    def load(self) -> tuple[Cells, list[int]]:
        """The cells of all the files, and how many rows each split has if `path` sets them."""
        saved = replace(self.saved(), decimal=self._mark, expected=self._folded(self._names))
        files = self.entries()
        parts = {split: [load(f, self.format, saved) for f in files[split]] for split in files}
        cells = stack([part for split in parts.values() for part in split])
        sizes = [sum(map(len, parts.get(split, ()))) for split in get_args(Split)]
        return named_as(cells, self._names), sizes if isinstance(self.path, dict) else []

    def tabulate_cells(self, cells: Cells, sizes: list[int], ctx: Context) -> Table:
        file = File(cells, self._mark, self.date_format, self.missing)
        types = self._types(cells)
        roles = assign_roles(
            file, types, self.time, self.series, self.target, self.inputs, self.ignore
        )
        for note in cells.notes:
            ctx.warn(note)
        for name in sorted(cells.unnamed):
            if roles.get(name) == "meta":
                ctx.warn(f'{cells.source}: "{name}" has no usable name of its own, so it is meta.')
        stated = types.get(cells.find(self.time[0]) or "") if self.time else None
        if stated not in (None, "time", "number"):
            raise SpecError(f'The time column "{self.time[0]}" must be a time or a number.')
        table = self._in_time(read_columns(file, roles, types, ctx), file)
        if self.time and self.every is not None:
            name = table.schema.names(role="time")[0]
            every = timeline.period(self.every, table, name)
            table = table.with_column(name, table.values(name), info={"every": every})
        return table.with_split(np.repeat(np.arange(len(sizes)), sizes)) if sizes else table

    def read_new(self, data: Path | pa.Table, columns: Schema, ctx: Context) -> Table:
        return self.tabulate_new(self.load_new(data, columns), columns, ctx)

    def tabulate_new(self, cells: Cells, columns: Schema, ctx: Context) -> Table:
        file = File(cells, self._mark, self.date_format, self.missing, new=True)
        for note in cells.notes:
            ctx.warn(note)
        table = read_columns_again(file, columns, len(self.time) > 1, ctx)
        return self._in_time(table, file) if self.time or self.series else table

    def load_new(self, data: Path | pa.Table, columns: Schema) -> Cells:
        """The cells of data to predict from, under the names that they had in training."""
        names = [*columns.names(), *self.time]
        if not isinstance(data, Path):
            cells = load_frame(data)
            if all(name in cells.columns for name in names):
                return cells
            return named_as(positions.by_old_header(cells, columns), names)
        # The options tell how the training file was saved, and this one may have been saved anew.
        stated = self.saved()
        saved = Saved(
            encoding=stated.encoding,
            sheet=stated.sheet,
            footer=0 if stated.footer == 0 else None,
            usual_delimiter=stated.delimiter,
            decimal=self._mark,
            expected=self._folded(column.info.get("header", column.name) for column in columns),
            by_position=positions.known(columns),
            new=True,
            keep_empty=not (self.time or self.series),
        )
        cells = load(data, self.format, saved)
        if cells.headerless:
            return positions.restore(cells, columns)
        return named_as(positions.by_old_header(cells, columns), names)

    def _in_time(self, table: Table, file: File) -> Table:
        for name in table.schema.names(role="time") + table.schema.names(role="series"):
            timeline.require_complete(table, file, name)
        if len(self.time) < 2 or not table.schema.names(role="time"):
            return table
        found = [file.cells.find(name) for name in self.time]
        if None in found:
            raise DataError(f"{file.cells.source} needs the time columns {quoted(self.time)}.")
        return timeline.combine(table, file, list(filter(None, found)))

    def _types(self, cells: Cells) -> dict[str, Type]:
        """A type for each column that `types` names. A name wins over a glob."""
        by_name: dict[str, Type] = {}
        by_glob: dict[str, Type] = {}
        for pattern, wanted in self.types.items():
            if name := cells.find(pattern):
                by_name[name] = wanted
            elif names := [name for name in cells.columns if fnmatchcase(name, pattern)]:
                by_glob |= dict.fromkeys(names, wanted)
            else:
                raise SpecError(
                    f'`types` names "{pattern}", which {cells.source} does not have. '
                    + suggest(pattern, cells.columns)
                )
        return by_glob | by_name

    @property
    def _mark(self) -> str | None:
        return self.decimal or {".": ",", ",": "."}.get(self.thousands or "")

    @property
    def _names(self) -> list[str]:
        """The column names and globs in the options."""
        return [*self.target, *self.time, *self.series, *self.inputs, *self.ignore, *self.types]

    @staticmethod
    def _folded(names: Iterable[str]) -> frozenset[str]:
        return frozenset(fold(name) for name in names if "*" not in name)
