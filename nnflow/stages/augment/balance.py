"""Evening out the classes among the training rows."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from nnflow.contract import (
    TRAIN,
    ColumnName,
    Context,
    DataError,
    Ints,
    RowUse,
    Schema,
    SpecError,
    Stage,
    State,
    Table,
    limits,
    quoted,
)


class Balance(Stage):
    """Repeat the training rows of rare classes, or leave out some of the common ones.

        {use: augment.balance, how: over}

    Validation and test rows stay as they are. Predicted probabilities then assume balanced classes.
    """

    row_use: ClassVar[RowUse] = "training"

    how: Literal["over", "under"] = Field(
        default="over",
        description="`over` repeats the rows of rare classes, all equally often or nearly; `under` "
        "keeps a random part of the common classes.",
    )
    ratio: float = Field(
        default=1,
        gt=0,
        le=1,
        description="The size of the rarest class over that of the commonest.",
    )
    by: ColumnName | None = Field(
        default=None, description="The column that holds the classes; by default the target."
    )

    @property
    def learns(self) -> bool:
        return True

    def plan(self, schema: Schema) -> Schema:
        column = schema[self._by(schema)]
        if column.kind != "category" and column.code != "onehot":
            raise SpecError(
                f'"{column.name}" is of kind {column.kind}, so it has no classes to balance.\n'
                f"Read it with `types: {{{column.name}: category}}`, or name a category in `by`."
            )
        return schema

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        classes = self._classes(table)
        sizes = np.array([len(rows) for rows in classes])
        if self.how == "under":
            most = round(sizes.min() / self.ratio)
            surplus = np.zeros(len(table), np.bool_)
            for rows in classes:
                surplus[ctx.rng.permutation(rows)[most:]] = True
            return table.skipping(surplus)
        lacking = (round(sizes.max() * self.ratio) - sizes).clip(0)
        advice = "Lower `ratio`, or use `how: under`."
        limits.CELLS.check(int(lacking.sum()) * len(table.schema), "Oversampling", advice)
        copies = [
            np.resize(ctx.rng.permutation(rows), count)
            for rows, count in zip(classes, lacking, strict=True)
        ]
        return table.inventing(table.take(np.concatenate(copies))) if lacking.any() else table

    def _by(self, schema: Schema) -> str:
        targets = schema.names(role="target")
        if self.by is None and len(targets) != 1:
            found = f"The targets are {quoted(targets)}" if targets else "There is no target"
            raise SpecError(f"{found}.\nName the column that holds the classes in `by`.")
        return self.by or targets[0]

    def _classes(self, table: Table) -> list[Ints]:
        """The training rows of each class."""
        name = self._by(table.schema)
        if table.schema[name].kind == "vector" and table.onehot(name) is None:
            raise DataError(f'"{name}" no longer has one class a row.\nBalance it earlier.')
        codes = (table.onehot(name) or table.categories(name)).codes
        rows = np.flatnonzero(table.rows_in(TRAIN) & (codes >= 0))
        if not len(rows):
            raise DataError(f'No training row has a value for "{name}".')
        rows = rows[np.argsort(codes[rows], kind="stable")]
        return list(np.split(rows, np.flatnonzero(np.diff(codes[rows])) + 1))
