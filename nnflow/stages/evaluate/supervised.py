"""What the evaluators of a predicted target share."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from typing import ClassVar

import numpy as np

from nnflow.contract import (
    Context,
    Evaluator,
    Ints,
    Kind,
    Schema,
    Score,
    SpecError,
    State,
    Table,
    actual,
    predicted_targets,
)

Rows = dict[str, Ints]
"""For each split that has any, the rows to score."""


class Supervised(Evaluator):
    """Scores each predicted target of a kind that it knows, and passes over the others."""

    scores_apart: ClassVar[bool] = True
    scored: ClassVar[tuple[Kind, ...]]

    @abstractmethod
    def score(
        self, table: Table, target: str, rows: Rows, train: Ints, ctx: Context
    ) -> Iterable[Score]:
        """Baselines come from the `train` rows. Undefined figures may be NaN: they are left out."""

    @abstractmethod
    def refusal(self, target: str) -> str:
        """Why a target of another kind cannot be scored, and what to do."""

    def targets(self, schema: Schema) -> list[str]:
        made = sorted(predicted_targets(schema))
        return [target for target in made if schema[actual(target)].kind in self.scored]

    def rows(self, table: Table, target: str) -> Rows:
        known = ~table.missing(actual(target))
        found = {split: (rows & known).nonzero()[0] for split, rows in self.splits(table)}
        return {split: rows for split, rows in found.items() if len(rows)}

    def plan(self, schema: Schema) -> Schema:
        if not (made := predicted_targets(schema)):
            raise SpecError(
                "There are no predictions of a target to score.\n"
                "Put a trainer, such as {use: train.bpn}, before this stage."
            )
        if not self.targets(schema):
            raise SpecError(self.refusal(made[0]))
        return super().plan(schema)

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        found: list[Score] = []
        for target in self.targets(table.schema):
            rows = self.rows(table, target)
            train = rows.get("train", np.zeros(0, np.intp))
            if ctx.fold:  # nothing reads a fold's other figures
                rows = {split: own for split, own in rows.items() if split == "test"}
            found += self.score(table, target, rows, train, ctx)
        return self.table(score for score in found if math.isfinite(score.value))
