"""Units that light one after another as a number grows."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from nnflow.contract import Context, Floats, State, Table, Values, Vector, limits
from nnflow.stages.encode import steps
from nnflow.stages.encode.base import Interval, UnitEncoder, dense


class Thermometer(UnitEncoder):
    """Code a number as a row of units, each on once the value is past the start of its step.

    Over `range: [0, 100]`, 0 lights none of ten units, 30 three, 35 four and 100 all. Steps that
    would coincide are merged, so a column with few distinct values may get fewer units.

        {use: encode.thermometer, levels: 24, spacing: mixed, soft: true, low: -1, keep: true}
    """

    code: ClassVar[str] = "thermometer"

    levels: int = Field(default=10, ge=1, le=limits.WIDTH.most, description="The number of units.")
    range: Interval | None = Field(
        default=None, description="The values that the steps cover; by default those of training."
    )
    spacing: steps.Spacing = Field(
        default="uniform",
        description="Steps of equal width; with equal shares of the training rows; or `mixed`, "
        "half by rows and half by distinct values, which also resolves sparse tails.",
    )
    soft: bool = Field(
        default=False, description="Fill the current step in proportion, so that nothing is lost."
    )

    @property
    def learns(self) -> bool:
        return self.range is None or self.spacing != "uniform"

    def fit_column(self, train: Table, name: str, ctx: Context) -> State:
        x = steps.training_values(train, name, ctx) if self.learns else np.zeros(0)
        if self.range:
            x = np.concatenate((x.clip(self.range[0], self.range[1]), self.range))
        edges = steps.edges_of(x, self.levels, self.spacing)
        if len(edges) == 1:
            edges = np.append(edges, edges + max(abs(edges[0]), 1))
        learned = {"edges": edges, "labels": [f">{edge}" for edge in steps.spelled(edges[:-1])]}
        # An input is decoded only to be shown, and for that the middles of its steps will do.
        decoded = x if train.schema[name].role == "target" else x[:0]
        return learned | {"values": edges if self.soft else self._typical(decoded, edges)}

    def _typical(self, x: Floats, edges: Floats) -> Floats:
        """What each count of lit units stands for: its training mean, or its step's middle."""
        middles = np.append(edges[0], (edges[:-1] + edges[1:]) / 2)
        if self.learns:
            lit = edges[:-1].searchsorted(x)
            counts = np.bincount(lit, minlength=len(edges))
            np.divide(np.bincount(lit, x, len(edges)), counts, out=middles, where=counts > 0)
        return middles

    def encode(self, table: Table, name: str, learned: State, ctx: Context) -> Values:
        x, edges = table.numbers(name, copy=False), learned["edges"][:, None]
        if self.soft:
            code = dense(x, len(edges) - 1, lambda rows: steps.filled(x[rows], edges))
        else:
            code = dense(x, len(edges) - 1, lambda rows: x[rows] > edges[:-1])
            code[np.isnan(x)] = np.nan
        return Vector(self.stretched(code), learned["labels"])

    def invert_column(
        self, predictions: Table, before: Table, name: str, learned: State
    ) -> Mapping[str, Values]:
        # Each unit is the chance of passing its step, so this is the expected value.
        shares, values = self.shares(predictions.numbers(name, copy=False)), learned["values"]
        return {name: values[0] + np.einsum("ij,j->i", shares, np.diff(values))}
