"""A trainer that gives each row to one unit, and predicts a target from that unit's label."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from nnflow.contract import (
    Column,
    Context,
    DataError,
    Floats,
    Inputs,
    Ints,
    Mask,
    Schema,
    State,
    Table,
    Trainer,
    Values,
    figures,
    predicted,
)
from nnflow.numerics.grid import Grid
from nnflow.stages.train.units.figures import map_figures, unit_figures
from nnflow.stages.train.units.inputs import Part, parts_of, refuse, stored_parts, strides
from nnflow.stages.train.units.labels import label_units, predictions

LARGEST = 1e15  # squares of inputs, and sums of them, must fit float32


class Found(NamedTuple):
    """For each row; -1 and NaN where there is nothing to say."""

    unit: Ints
    second: Ints  # the next best unit
    distance: Floats  # to the unit's prototype
    novel: Mask  # unlike anything learned

    @staticmethod
    def nothing(rows: int) -> "Found":
        return Found(
            np.full(rows, -1), np.full(rows, -1), np.full(rows, np.nan), np.zeros(rows, bool)
        )


class Clusterer(Trainer):
    """Write `organise` and `locate`. The state is what the former returns, and the labels."""

    takes_gaps: ClassVar[bool] = False

    @abstractmethod
    def organise(self, x: Floats, parts: Sequence[Part], ctx: Context) -> State:
        """Learn `prototypes`, as (units, inputs), and for a map each unit's place in `cells`."""

    @abstractmethod
    def locate(self, x: Floats, state: State) -> Found:
        """The units of rows that are fit for use."""

    @property
    def lattice(self) -> Grid | None:
        """The grid that the units lie on, if they form a map."""
        return None

    @property
    def marks_novel(self) -> bool:
        return False

    def summary(self, state: State) -> Mapping[str, float]:
        """The method's own measures of its training, for evaluate.map."""
        return {}

    def prediction_columns(self, schema: Schema) -> Iterable[Column]:
        place = ["unit_row", "unit_col"] if self.lattice else []
        novel = ["unit_novel"] if self.marks_novel else []
        for name in ("unit", *place, "unit_distance", *novel):
            yield Column(name, "number", "prediction")
        yield from super().prediction_columns(schema)

    def fit(self, train: Table, ctx: Context) -> State:
        inputs = Inputs.of(train, self.columns)
        parts = parts_of(train, inputs)
        if not self.takes_gaps:
            self.require_complete(train, inputs.incomplete())
        x = inputs.matrix()
        largest = max(
            np.fmax.reduce(x, None, initial=np.nan), -np.fmin.reduce(x, None, initial=np.nan)
        )
        if np.isnan(largest):
            raise DataError("No training row has a value for any input.")
        if largest > LARGEST:
            fix = "Add {use: scale.clip} or {use: scale.standard} before this stage."
            refuse(x, np.abs(x) > LARGEST, parts, f"which is too large to train on.\n{fix}")
        state: State = {**self.organise(x, parts, ctx), "parts": parts}
        found = self._find(inputs, np.ones(len(train), np.bool_), state, ctx)
        prototypes, targets = state["prototypes"], sorted(train.schema.names(role="target"))
        return {
            **self.calibrate(state, found),
            "hits": np.bincount(found.unit + 1, minlength=len(prototypes) + 1)[1:],
            "labels": [label_units(train, name, found.unit, prototypes, ctx) for name in targets],
        }

    def calibrate(self, state: State, train: Found) -> State:
        """The state, with whatever else is learned from where the training rows fell."""
        return state

    def find(self, table: Table, state: State, ctx: Context) -> Found:
        """The units of every row of a table."""
        inputs = Inputs.of(table, self.columns)
        if not self.takes_gaps:
            return self._find(inputs, ~self.unusable(table, inputs, ctx), state, ctx)
        infinite = np.isinf(inputs.dense) & ~table.skipped[:, None]
        if not ctx.predicting:
            why = "which has no distance to a unit.\nAdd {use: scale.clip} before this stage."
            refuse(inputs.dense, infinite, stored_parts(state), why)
        return self._find(inputs, ~(table.skipped | infinite.any(axis=1)), state, ctx)

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        found = self.find(table, state, ctx)
        columns = self._places(found.unit, state) | {"unit_distance": found.distance}
        if self.marks_novel:
            columns["unit_novel"] = pa.array(found.novel, mask=found.unit < 0)
        for labelling in state["labels"]:
            columns |= predictions(labelling, found.unit)
        return table.with_columns(columns)

    def tabulate(self, state: State) -> Table:
        units = np.arange(len(state["prototypes"]))
        about = self._places(units, state) | {"unit_hits": state["hits"]}
        for labelling in state["labels"]:
            name = predicted(labelling["block"][0])
            about[name] = predictions(labelling, units)[name]
        parts = stored_parts(state)
        inputs = {part.name: part.values(state["prototypes"]) for part in parts}
        return Table.of(about | inputs, meta=[name for name in about if name not in inputs])

    def figures(self, state: State) -> Sequence[figures.Figure]:
        grid = self.lattice
        return list(map_figures(grid, state) if grid else unit_figures(state))

    def _find(self, inputs: Inputs, usable: Mask, state: State, ctx: Context) -> Found:
        prototypes = state["prototypes"]
        if prototypes.ndim != 2 or prototypes.shape[1] != inputs.width or not prototypes.size:
            raise DataError(
                f"The model's prototypes have the shape {prototypes.shape}, and the data has "
                f"{inputs.width} inputs."
            )
        found, rows = Found.nothing(len(inputs)), np.flatnonzero(usable)
        for block in strides(len(rows), prototypes, ctx):
            picked = block if len(rows) == len(inputs) else rows[block]
            located = self.locate(inputs.take(picked).matrix(), state)
            for whole, part in zip(found, located, strict=True):
                whole[picked] = part
        return found

    def _places(self, units: Ints, state: State) -> dict[str, Values]:
        numbers = {"unit": units}
        if grid := self.lattice:
            numbers["unit_row"], numbers["unit_col"] = np.divmod(state["cells"][units], grid.cols)
        if (absent := units < 0).any():
            return {name: pa.array(values, mask=absent) for name, values in numbers.items()}
        return dict(numbers)


def distances(x: Floats, prototypes: Floats, units: Ints) -> Floats:
    """From complete rows to their units."""
    return np.asarray(np.linalg.norm(x - prototypes[units], axis=1))
