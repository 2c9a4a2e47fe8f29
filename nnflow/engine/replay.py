"""One fitted stage of a model, and what it is given at prediction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from nnflow.contract import (
    Categories,
    Column,
    Context,
    OneHot,
    Schema,
    Selector,
    Stage,
    State,
    Table,
    Values,
    Vector,
    options,
)
from nnflow.registry.catalogue import Entry


@dataclass(frozen=True)
class Replay:
    """One fitted stage of a model."""

    id: str
    entry: Entry
    stage: Stage
    state: State
    inputs: tuple[str, ...]
    gives: Schema  # the columns that are needed of it, as they were in training
    takes: tuple[str, ...] | None  # those that it works on; None if it only passes columns on
    blanks: tuple[Column, ...] = ()  # targets that it expects, given to it as missing
    undo: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)
    """For each target that it predicts: the ids that changed it, and its name at each."""

    @cached_property
    def where(self) -> str:
        return f'stage "{self.id}" ({self.entry.use})'

    def context(self, seed: int) -> Context:
        return Context(self.entry.use, seed, self.gives, predicting=True)

    def before(self, tables: Mapping[str, Table]) -> Table:
        table = tables[self.inputs[0]]
        if not self.blanks:
            return table
        blanks = Table.of({column.name: _blank(column, len(table)) for column in self.blanks})
        return table.beside(blanks.described_by(self.blanks))

    @cached_property
    def narrowed(self) -> Stage:
        """The stage, on just the columns that it takes."""
        if not self.stage.columnwise:
            return self.stage
        taken = set(self.takes or ())
        stage: Stage = options.replaced(
            self.stage, Selector, lambda own: Selector(tuple(n for n in own if n in taken))
        )
        return stage


def _blank(column: Column, rows: int) -> Values:
    if column.kind == "category":
        return Categories(np.full(rows, -1, np.int32), [])
    if "onehot" in column.info:
        return OneHot(np.full(rows, OneHot.MISSING), column.labels)
    if column.kind == "vector":
        return Vector(np.full((rows, len(column.labels)), np.nan), column.labels)
    return np.full(rows, np.nan)
