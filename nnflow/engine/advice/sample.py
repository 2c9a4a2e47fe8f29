"""A bounded sample of training and validation rows, as they are at any stage before a trainer.

Rows keep their places from stage to stage, so one choice of places serves every stage.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from nnflow.contract import TRAIN, VALIDATION, Column, Context, Ints, Split, Table
from nnflow.engine.compute import compute
from nnflow.engine.facts import sample
from nnflow.engine.step import Step, plan_step
from nnflow.store.cache import Store

ROWS = 4_000  # of training, and half as many of validation
CELLS = 400_000  # wide tables get fewer rows, down to
FEWEST = 40
COLUMNS = 300
_PICTURE = 250_000  # the pixels to expect in an image file


class Unavailable(Exception):
    """A table that could only be had by training, or at great cost."""


@dataclass
class Tables:
    """Whole tables: from the cache or, up to a split that has not run yet, made in memory."""

    store: Store
    steps: Mapping[str, Step]
    made: dict[str, Table] = field(default_factory=dict)

    def current(self, step: Step) -> Step:
        """A planned step's parent may have been found in the cache since."""
        return self.steps[step.node.id]

    def whole(self, step: Step) -> Table:
        step = self.current(step)
        if (name := step.node.id) not in self.made:
            if step.outcome:
                self.made[name] = self.store.table(step.done.result)
            else:
                inputs = [self.whole(parent) for parent in step.parents]
                if len(inputs[0]) * sum(map(width, inputs[0].schema)) > 250 * CELLS:
                    raise Unavailable(name)
                self.made[name] = _previewed(step, inputs)
        return self.made[name]


class Sample:
    """The same rows at each stage. Stages that have not run are tried on these rows alone."""

    def __init__(self, trainer: Step, tables: Tables) -> None:
        self.tables = tables
        self.chain = [tables.current(step) for step in first_parents(trainer)]
        self.reader = self.chain[0]
        self.split = next(
            (step for step in reversed(self.chain) if isinstance(step.stage, Split)), self.reader
        )
        self.in_time = any(s.stage.looks_along_time for s in trainer.lineage())
        self.rows = self.reader.done.result.rows
        self._early = {step.node.id for step in self.split.lineage()}
        self._made: dict[str, Table] = {}

        inputs = self.reader.schema.names(role="input")
        self.unseen = set(inputs[COLUMNS // 2 : -COLUMNS // 2])
        """The inputs of a wide table that are passed over; IDs and leaks lie at the ends."""
        self._needed = {
            name
            for step in self.chain[1:-1]
            if self.unseen and not step.stage.columnwise
            for source in step.written.values()
            for name in source.columns
        }
        cells = sum(width(self.reader.schema[name]) for name in inputs if name not in self.unseen)
        self.places, self.share = self._places(min(max(CELLS // max(cells, 1), FEWEST), ROWS))

    def _places(self, most: int) -> tuple[Ints, float]:
        """The rows to look at, and the share of the training rows that they are."""
        # Only a stage that is yet to look along time needs unbroken runs of rows.
        unbroken = self.in_time and not self.chain[-2].outcome
        places = np.arange(self.rows) if unbroken else _scattered(self.rows, 5 * most)
        split = self.tables.whole(self.split).take(places).split
        train, validation = places[split == TRAIN], places[split == VALIDATION]
        total = len(train) * self.rows / len(places)
        if unbroken:
            train, validation = _runs(train, 3 * most), _runs(validation, 2 * most)
        else:
            train = train[sample(len(train), most)]
            validation = validation[sample(len(validation), most // 2)]
        return np.sort(np.r_[train, validation]), len(train) / total

    def at(self, step: Step) -> Table:
        """The sample as `step` leaves it."""
        step = self.tables.current(step)
        if (name := step.node.id) not in self._made:
            if not self.shares_rows(step):  # a table to look values up in
                return self.tables.whole(step)
            if step.outcome or name in self._early:
                table = self.tables.whole(step).without(self.unseen - self._needed)
                self._made[name] = table.take(self.places)
            else:
                self._made[name] = _previewed(step, [self.at(p) for p in step.parents])
        return self._made[name]

    def shares_rows(self, step: Step) -> bool:
        return first_parents(step)[0].node.id == self.reader.node.id


def first_parents(step: Step) -> list[Step]:
    """The way that a step's rows came, from the reader to itself."""
    chain = [step]
    while chain[-1].parents:
        chain.append(chain[-1].parents[0])
    return chain[::-1]


def width(column: Column) -> int:
    if column.kind == "image":
        return math.prod(column.info.get("shape", [_PICTURE]))
    return 1 if "onehot" in column.info else max(len(column.labels), 1)


def _scattered(rows: int, most: int) -> Ints:
    """One row from each of `most` equal stretches, in time that does not grow with `rows`."""
    if rows <= most:
        return np.arange(rows)
    edges = np.arange(most + 1) * rows // most
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])


def _runs(places: Ints, most: int) -> Ints:
    """The first, middle and last few."""
    if len(places) <= most:
        return places
    starts = np.linspace(0, len(places) - most // 3, 3).astype(int)
    return places[(starts[:, None] + np.arange(most // 3)).ravel()]


def _previewed(step: Step, inputs: list[Table]) -> Table:
    node = step.node
    if step.predicts or "model" in step.stage.needs:
        raise Unavailable(node.id)
    if step.stage.row_use == "training" and step.stage.learns:
        return inputs[0]  # it can be slow, and changes no real row
    parents = [replace(p, schema=t.schema) for p, t in zip(step.parents, inputs, strict=True)]
    bound = plan_step(node, parents, strict=False)
    return compute(bound.stage, inputs, Context(node.entry.use, node.seed, bound.planned))[0]
