"""A stage in its place in a small pipeline, which the real engine runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from nnflow.contract import (
    ROW,
    SPLIT,
    Context,
    Fitted,
    Ints,
    Reader,
    Schema,
    Split,
    Stage,
    State,
    Table,
)
from nnflow.contract.split import places_in_time, shuffled_places
from nnflow.engine.compute import applied, compute, fitted
from nnflow.engine.node import Node
from nnflow.engine.step import Step, plan_step
from nnflow.engine.worker import Worker
from nnflow.registry.catalogue import Registry
from nnflow.store.cache import Store

Described: TypeAlias = Stage | Mapping[str, Any]
"""A stage, or the mapping that a spec would have for it."""


def given(table: Table) -> Reader:
    """Reads a table in memory. As new data it gives just the columns that a model insists on."""

    class Given(Reader):
        def read(self, ctx: Context) -> Table:
            return table

        def read_new(self, data: Path | pa.Table, columns: Schema, ctx: Context) -> Table:
            return table.select(name for name in columns.names() if name not in columns.optional)

    return Given()


class Fifths(Split):
    """Holds out a fifth for validation and a fifth for test, unless the table is split already."""

    in_time: bool

    def assign(self, table: Table, ctx: Context) -> Ints:
        if table.split.any():
            return table.split
        if self.in_time or table.schema.names(role="time"):
            return np.digitize(places_in_time(table), [0.6, 0.8])
        return np.digitize(shuffled_places(table, None, ctx.rng), [0.6, 0.8])


class Pipeline:
    """Runs stages one by one, in a cache of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.store = Store(folder / "cache")
        self.registry = Registry()
        self._worker = Worker(self.store, force=True)
        self._classes: dict[str, type[Stage]] = {}
        self._count = 0

    def node(self, described: Described, parents: Sequence[Step]) -> Node:
        self._count += 1
        if isinstance(described, Stage):
            stage, use = described, type(described).__name__
            while self._classes.setdefault(use, type(stage)) is not type(stage):
                use += "'"
            entry = self.registry.lend(use, type(stage))
        else:
            entry = self.registry[described["use"]]
            stage = entry.stage.model_validate({k: v for k, v in described.items() if k != "use"})
        inputs = tuple(parent.node.id for parent in parents)
        return Node(f"stage-{self._count}", entry, stage, inputs, entry.use, seed=0)

    def run(self, node: Node, parents: Sequence[Step]) -> Step:
        return self._worker.do(node, parents)

    def chain(self, stages: Sequence[Described], *start: Step) -> Step:
        parents = start
        for stage in stages:
            parents = (self.run(self.node(stage, parents), parents),)
        return parents[0]

    def table(self, step: Step) -> Table:
        return self.store.table(step.done.result)


@dataclass
class Case:
    pipeline: Pipeline
    node: Node
    parents: Sequence[Step]

    @cached_property
    def planned(self) -> Step:
        return plan_step(self.node, self.parents, strict=True)

    @cached_property
    def step(self) -> Step:
        return self.pipeline.run(self.node, self.parents)

    @property
    def stage(self) -> Stage:
        return self.planned.stage

    @cached_property
    def table(self) -> Table:
        """The stage's first input."""
        return self.pipeline.table(self.parents[0]) if self.parents else Table.of({})

    @cached_property
    def output(self) -> Table:
        """As the stage left it, so with predictions in the units that it learned."""
        return self.pipeline.store.table(self.step.done.own)

    @property
    def state(self) -> State:
        return self.pipeline.store.state(self.step.done.own)

    @cached_property
    def fresh_state(self) -> State:
        """As `fit` returned it."""
        return fitted(self.stage, self.table, self.context()) if self.stage.overrides("fit") else {}

    @property
    def replayed(self) -> bool:
        """Whether prediction may call on it."""
        stays_behind = self.stage.row_use in ("training", "summary")
        return not (stays_behind or isinstance(self.stage, Reader | Split))

    @property
    def written(self) -> list[str]:
        return [name for name in self.step.written if name in self.output]

    def context(self, seed: int = 0, *, predicting: bool = False) -> Context:
        ctx = Context(self.node.entry.use, seed, self.planned.planned, predicting)
        if (model := self.planned.model()) and not predicting:
            ctx.model = Fitted(model.stage, self.pipeline.store.state(model.done.own))
        return ctx

    def inputs(self, first: Table, rows: Ints | None = None) -> list[Table]:
        """Every input, with `rows` taken from those that have the rows of the first."""
        tables = [first if rows is None else first.take(rows)]
        for parent in self.parents[1:]:
            table = self.pipeline.table(parent)
            aligned = parent.makers[ROW] == self.parents[0].makers[ROW]
            tables.append(table.take(rows) if aligned and rows is not None else table)
        return tables

    def trained(
        self, table: Table, rows: Ints | None = None, ctx: Context | None = None
    ) -> tuple[Table, bytes | None]:
        """The output and stored state of a run on another table."""
        return compute(self.stage, self.inputs(table, rows), ctx or self.context())

    def predicted(self, table: Table, rows: Ints | None = None) -> Table:
        """What the fitted stage makes of a table that comes as new data."""
        tables = [one.without([ROW, SPLIT]) for one in self.inputs(table, rows)]
        return applied(self.stage, tables, self.state, self.context(predicting=True))
