"""Choosing columns and rows."""

from collections import Counter
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from nnflow.contract import (
    SKIP,
    TRAIN,
    Column,
    ColumnName,
    Context,
    DataError,
    RowUse,
    Schema,
    Selector,
    Source,
    SpecError,
    Stage,
    State,
    Table,
    actual,
    baseline,
    onnx,
    quoted,
)
from nnflow.stages.derive.expression import Expression, FormulaText, converted
from nnflow.stages.derive.operations import NUMBER, TRUTH
from nnflow.stages.numerals import checked_numbers

_SCORED = (actual, baseline)


class Columns(Stage):
    """Keep, drop or rename columns, or change their role or type.

    Every option names columns as they are called before this stage.

        {use: select.columns, drop: [casual, registered], types: {month: category}}
        {use: select.columns, keep: [bill_*], rename: {bill_length_mm: length}}
    """

    columnwise: ClassVar[bool] = True
    derives: ClassVar[bool] = True

    keep: Selector | None = Field(
        default=None,
        description="Drop every input but these. Targets and the other roles stay as they are.",
    )
    drop: Selector = Field(default=Selector(()), description="Columns to drop, of any role.")
    rename: dict[ColumnName, Annotated[str, Field(min_length=1)]] = Field(
        default={}, description="The new name for each old one."
    )
    roles: dict[ColumnName, Literal["input", "target", "meta"]] = Field(
        default={}, description="The new role of each column named."
    )
    types: dict[ColumnName, Literal["number", "category"]] = Field(
        default={}, description="The new kind of each column named."
    )

    def plan(self, schema: Schema) -> Schema:
        dropped = set(self.drop)
        if self.keep is not None:
            dropped |= set(schema.names(role="input")) - {*self.keep, *self.roles}
        self._check(schema, dropped)
        scored = [of(name) for name in [*dropped, *self._retyped(schema)] for of in _SCORED]
        planned = schema.without([*dropped, *scored]).with_columns(
            (Column(name, self.types[name], schema[name].role), Source((name,)))
            for name in self._retyped(schema)
        )
        for name, role in self.roles.items():
            planned = planned.with_role([name], role)
        renames = self._renames(planned)
        names = Counter(renames.get(column.name, column.name) for column in planned)
        if twice := [name for name, count in names.items() if count > 1]:
            raise SpecError(f"After renaming, two columns would be called {quoted(twice)}.")
        return planned.renamed(renames)

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        for name in self._retyped(table.schema):
            labels = table.categories(name)
            numbers = self.types[name] == "number"
            table = table.with_column(
                name, checked_numbers(labels, name, ctx) if numbers else labels
            )
        return self._renamed(table)

    def onnx(self, builder: onnx.Builder, state: State) -> Table:
        retyped = {name: builder.labels(name) for name in self._retyped(builder.schema)}
        written = {n: x.numbers() if self.types[n] == "number" else x for n, x in retyped.items()}
        return self._renamed(builder.with_columns(written))

    def _renamed(self, table: Table) -> Table:
        # A dropped column must make way for one that takes its name.
        renames = self._renames(table.schema)
        return table.without(set(renames.values()) - set(renames)).renamed(renames)

    def _retyped(self, schema: Schema) -> list[str]:
        return [n for n, kind in self.types.items() if n in schema and schema[n].kind != kind]

    def _renames(self, schema: Schema) -> dict[str, str]:
        renames = {str(old): new for old, new in self.rename.items()}
        renames |= {of(old): of(new) for old, new in self.rename.items() for of in _SCORED}
        return {old: new for old, new in renames.items() if old in schema and old != new}

    def _check(self, schema: Schema, dropped: set[str]) -> None:
        for name in [*self.rename, *self.roles, *self.types]:
            if schema[name].role == "engine":
                raise SpecError(f'"{name}" belongs to nnflow, and cannot be changed.')
            if name in dropped:
                raise SpecError(f'"{name}" is both changed and dropped. Is it missing from `keep`?')
        for name in [*sorted(dropped), *self.roles, *self._retyped(schema)]:
            if (role := schema[name].role) in ("time", "series"):
                raise SpecError(
                    f'"{name}" is the {role} column, which orders the rows and is no input.\n'
                    "It can only be renamed; derive.formula makes a copy to work with."
                )
        for name in self._retyped(schema):
            if schema[name].kind not in ("number", "category"):
                raise SpecError(
                    f'Column "{name}" is of kind {schema[name].kind}, and only numbers and '
                    "categories can change type here.\nUse the reader's `types`."
                )
        for name, role in self.roles.items():
            if role == "input" and (baseline(name) in schema or "from_target" in schema[name].info):
                raise SpecError(f'As an input, "{name}" would give the future or a target away.')


class Rows(Stage):
    """Learn from and score only the rows where a formula is true. Prediction takes every row.

    The formula is written as for derive.formula. The rows left out are still history for the
    time stages.

        {use: select.rows, where: 'origin == "JFK" and distance < 3000'}
    """

    row_use: ClassVar[RowUse] = "training"

    where: FormulaText = Field(
        description="The condition. A row is left out where it is false or cannot be told."
    )

    def plan(self, schema: Schema) -> Schema:
        result, sources = Expression(self.where).plan(schema)
        if result not in (TRUTH, NUMBER):
            raise SpecError("`where` must be true or false for each row, as in: age >= 18")
        return schema.with_column(SKIP, role="engine", source=sources)

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        holds = converted(Expression(self.where).run(table), TRUTH, "where")
        # An invented row may lack the columns asked about.
        unknown = np.asarray(holds.is_null()) & table.invented
        table = table.skipping(~(np.asarray(holds.fill_null(False)) | unknown))
        if not table.rows_in(TRAIN).any():
            raise DataError(f"No training row is left where {self.where}")
        return table
