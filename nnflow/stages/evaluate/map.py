"""How well a map, or any set of units, fits the rows."""

from collections.abc import Iterator, Mapping
from typing import ClassVar, Literal

import numpy as np

from nnflow.contract import (
    Context,
    Evaluator,
    Ints,
    Schema,
    Score,
    SpecError,
    State,
    Table,
    actual,
    predicted_targets,
)
from nnflow.stages.train.units.base import Clusterer

MISPLACED = (
    "There is no map here to evaluate.\n"
    "Put this stage right after train.som, train.art or train.mirmax, or name one in `from`."
)


class Map(Evaluator):
    """Score the units of train.som, train.art or train.mirmax on each split.

    `quantization_error` is the mean distance from a row to its unit; `topographic_error` the share
    of rows whose two best units are not neighbours; `purity` the share of rows that are of their
    unit's commonest class; and `dead_units` the number of units that win no row.

        {use: evaluate.map}
    """

    needs: ClassVar[tuple[Literal["validation", "model"], ...]] = ("model",)
    metrics: ClassVar[Mapping[str, Literal["high", "low"]]] = {
        "quantization_error": "low",
        "topographic_error": "low",
        "purity": "high",
        "dead_units": "low",
        "novel": "low",
        "information": "high",
        "map_correlation": "high",
    }

    def plan(self, schema: Schema) -> Schema:
        if not {"unit", "unit_distance"} <= set(schema.names(role="prediction")):
            raise SpecError(MISPLACED)
        return super().plan(schema)

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        if ctx.model is None or not isinstance(ctx.model.stage, Clusterer):
            raise SpecError(MISPLACED)
        return self.table(self._scores(table, ctx.model.stage, ctx.model.state, ctx))

    def _scores(
        self, table: Table, stage: Clusterer, model: State, ctx: Context
    ) -> Iterator[Score]:
        found = stage.find(table, model, ctx)
        placed = found.unit >= 0
        if not np.allclose(found.distance[placed], table.numbers("unit_distance")[placed]):
            raise SpecError(MISPLACED)  # some stage in between has changed the inputs
        classes = {
            target: table.categories(actual(target)).codes
            for target in predicted_targets(table.schema)
            if table.schema[actual(target)].kind == "category"
        }
        for split, rows in self.splits(table):
            if not (rows := rows & placed).any():
                continue
            units, second = found.unit[rows], found.second[rows]
            yield Score(None, split, "quantization_error", float(found.distance[rows].mean()))
            if (grid := stage.lattice) and (second >= 0).all():
                beside = grid.adjacent(model["cells"][units], model["cells"][second])
                yield Score(None, split, "topographic_error", (~beside).mean())
            for target, codes in classes.items():
                if (known := rows & (codes >= 0)).any():
                    yield Score(target, split, "purity", purity(found.unit[known], codes[known]))
            yield Score(None, split, "dead_units", len(model["prototypes"]) - len(np.unique(units)))
            if stage.marks_novel:
                yield Score(None, split, "novel", found.novel[rows].mean())
        for metric, value in stage.summary(model).items():
            yield Score(None, "train", metric, value)


def purity(units: Ints, classes: Ints) -> float:
    """The share of rows that are of the commonest class among these rows in their unit."""
    width = int(classes.max()) + 1
    pairs, counts = np.unique(units * width + classes, return_counts=True)
    commonest = np.zeros(units.max() + 1, np.int64)
    np.maximum.at(commonest, pairs // width, counts)
    return float(commonest.sum() / len(units))
