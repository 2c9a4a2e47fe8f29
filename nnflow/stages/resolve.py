"""Three answers to training rows that have the same inputs and different targets."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from nnflow.contract import (
    TRAIN,
    Column,
    Context,
    DataError,
    Floats,
    Mask,
    RowUse,
    Schema,
    Selector,
    Source,
    SpecError,
    State,
    Table,
    Values,
    Vector,
    counted,
)
from nnflow.numerics.conflicts import commonest, medians
from nnflow.stages.conflicts import Conflicts, ConflictStage, comparable
from nnflow.stages.encode.onehot import OneHotCode
from nnflow.stages.guards import gives_away, refuse_clashes


class Resolver(ConflictStage):
    settles: ClassVar[tuple[str, ...]] = ("conflicts",)

    @property
    def learns(self) -> bool:
        return True

    def plan(self, schema: Schema) -> Schema:
        if not schema.names(role="target"):
            raise SpecError(
                "There is no target, so no rows can conflict.\n"
                "Name one in the reader: `target: NAME`."
            )
        return schema


class Drop(Resolver):
    """Leave out the training rows that have the same inputs and different targets.

    Example:
        {use: resolve.drop, tolerance: 0.01}
    """

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        found = self.conflicts(table, self.columns)
        if not len(found.rows):
            return table
        resolved = table.skipping(_marked(table, found))
        if not resolved.rows_in(TRAIN).any():
            raise DataError(
                "Every training row is in a conflict, so dropping them leaves none.\n"
                "Use resolve.merge or resolve.expand, or give the network more inputs."
            )
        ctx.warn(f"Dropped {found.describe(table)}.")
        return resolved


class Merge(Resolver):
    """Replace each group of conflicting training rows by one row.

        {use: resolve.merge, how: or}

    The new row is the first of its group, with merged targets: `or` makes 0101 and 0010 into 0111.
    """

    how: Literal["auto", "or", "mean", "median", "vote"] = Field(
        default="auto",
        description="`or` turns on each output that is on in any row; `vote` takes the commonest "
        "target, the earliest in a tie; `auto` is `vote` for classes and `mean` for numbers.",
    )

    def plan(self, schema: Schema) -> Schema:
        for name in schema.names(role="target"):
            kind = schema[name].kind
            if kind not in ("number", "vector") and self.how not in ("auto", "vote"):
                raise SpecError(
                    f'The target "{name}" is of kind {kind}, and `how: {self.how}` needs numbers.\n'
                    f"Use `how: vote`, or read patterns like 0101 with `types: {{{name}: bits}}`."
                )
        return super().plan(schema)

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        found = self.conflicts(table, self.columns)
        if not len(found.rows):
            return table
        ctx.warn(f"Merged {found.describe(table)} into {counted(len(found.starts), 'row')}.")
        merged = table.take(found.rows[found.starts])
        for name in table.schema.names(role="target"):
            column, group = table.schema[name], table.select([name]).take(found.rows)
            classes = column.kind not in ("number", "vector") or "onehot" in column.info
            if self.how == "vote" or (self.how == "auto" and classes):
                merged = merged.beside(group.take(commonest(comparable(group, name), found.starts)))
                continue
            if classes:  # several units will be on at once, which a code cannot say
                table = table.with_column(name, Vector(table.numbers(name), column.labels))
            merged = merged.with_column(name, self._combined(group, name, found))
        return table.skipping(_marked(table, found)).inventing(merged)

    def _combined(self, group: Table, name: str, found: Conflicts) -> Floats:
        values = group.numbers(name)
        matrix = values.reshape(len(values), -1).astype(np.float64)
        if self.how == "or":
            if values.ndim == 1 and (values.max() > 1 or values.min() < -1):
                raise DataError(
                    f'The target "{name}" holds {values[np.abs(values).argmax()]:g}, and `how: or` '
                    "needs outputs that are off or on.\nRead a pattern such as 0101 with "
                    f"`types: {{{name}: bits}}`, or choose another `how`."
                )
            combined = np.maximum.reduceat(matrix, found.starts)
        elif self.how == "median":
            combined = medians(matrix, found.starts)
        else:
            combined = np.add.reduceat(matrix, found.starts) / found.sizes[:, None]
        return np.asarray(combined.reshape(-1, *values.shape[1:]))


class Expand(Resolver):
    """Tell conflicting rows apart by making more columns inputs, in every split.

        {use: resolve.expand, by: [site, shift]}

    A category becomes one-hot, and a time runs from 0 to 1 over the training rows. The time or
    series column C keeps its role, and its input is `C_input`.
    """

    row_use: ClassVar[RowUse] = "each"

    by: Selector = Field(description="The meta, time or series columns to make inputs.")

    def plan(self, schema: Schema) -> Schema:
        if not self.by:
            raise SpecError("`by` matches no column.")
        written = []
        for column in map(schema.__getitem__, self.by):
            if column.role not in ("meta", "time", "series"):
                raise SpecError(
                    f'"{column.name}" has the role {column.role}, and `by` takes meta, time or '
                    "series columns.\nA column is meta when the reader's `inputs` leaves it out."
                )
            if gives_away(schema, column.name):
                raise SpecError(f'As an input, "{column.name}" would give a target away.')
            name = _input_name(column)
            if name != column.name:
                refuse_clashes(schema, [name])
            if column.kind == "category":
                made = Column(name, "vector", "input", "onehot")
            else:
                made = Column(name, "number" if column.kind == "time" else column.kind, "input")
            written.append((made, Source((column.name,))))
        return super().plan(schema).with_columns(written)

    def fit(self, train: Table, ctx: Context) -> State:
        state: dict[str, State] = {}
        for name in self.by:
            state[name] = {}
            if train.schema[name].kind == "category":
                state[name] = OneHotCode().fit_column(train, name, ctx)
            elif train.schema[name].kind == "time":
                moments = _seconds(train, name)
                start = float(np.nanmin(moments))
                state[name] = {"start": start, "span": float(np.nanmax(moments)) - start or 1.0}
        return state

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        # Prediction brings only the columns that the model went on to use.
        names = [name for name in self.by if name in table]
        inputs = {_input_name(table.schema[n]): self._input(table, n, state[n], ctx) for n in names}
        table = table.with_columns(inputs)
        if not ctx.predicting:
            left = self.conflicts(table, {*self.columns, *inputs})
            if len(left.rows):
                ctx.warn(f"Expanding leaves {left.describe(table)}.")
        return table

    def _input(self, table: Table, name: str, learned: State, ctx: Context) -> Values:
        kind = table.schema[name].kind
        if kind == "category":
            return OneHotCode().encode(table, name, learned, ctx)
        if kind == "time":
            return np.asarray((_seconds(table, name) - learned["start"]) / learned["span"])
        return table.values(name)


def _input_name(column: Column) -> str:
    return f"{column.name}_input" if column.role in ("time", "series") else column.name


def _seconds(table: Table, name: str) -> Floats:
    return np.asarray((table.times(name) - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def _marked(table: Table, found: Conflicts) -> Mask:
    rows = np.zeros(len(table), np.bool_)
    rows[found.rows] = True
    return rows
