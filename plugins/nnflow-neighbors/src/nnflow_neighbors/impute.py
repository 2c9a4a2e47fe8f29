"""Filling gaps from the nearest training rows."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from nnflow import (
    Context,
    DataError,
    Floats,
    Kind,
    Schema,
    Selector,
    SpecError,
    Stage,
    State,
    Table,
)
from nnflow_neighbors.search import Count, Weights, distances


class Impute(Stage):
    """Fill each missing number with its mean over the k nearest training rows that have it.

    Rows are compared on the columns that both have. The model holds the training rows.

        {use: neighbors.impute, k: 3}
    """

    kinds: ClassVar[tuple[Kind, ...]] = ("number",)

    columns: Selector = Field(
        default=Selector(),
        description="The columns to compare and to fill; by default every numeric input.",
    )
    k: Count = 5
    weights: Weights = "uniform"
    standardize: bool = Field(
        default=True, description="Measure each column in its standard deviations in training."
    )

    def plan(self, schema: Schema) -> Schema:
        for name in self.columns:
            if schema[name].role == "target":
                raise SpecError(
                    f'The target "{name}" would leak into the inputs that it helps to fill.\n'
                    "Leave it out of `columns`."
                )
            schema = schema.with_column(name, source=self.columns)
        return schema

    def fit(self, train: Table, ctx: Context) -> State:
        known = self._matrix(train)
        for name, values in zip(sorted(self.columns), known.T, strict=True):
            if np.isnan(values).all():
                ctx.warn(f'Column "{name}" has no value in the training rows, so 0 fills it.')
        there = np.ma.masked_invalid(known)
        deviations = there.std(axis=0).filled(0)
        varies = (np.fmax.reduce(known) > np.fmin.reduce(known)) & self.standardize
        scales = np.where(varies, deviations, 1)
        return {"known": known, "means": there.mean(axis=0).filled(0), "scales": scales}

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        matrix, known, scales = self._matrix(table), state["known"], state["scales"]
        gaps = np.isnan(matrix)
        incomplete = np.flatnonzero(gaps.any(axis=1))
        for block, found in distances(matrix[incomplete] / scales, known / scales):
            ctx.progress(block.start, len(incomplete))
            rows = incomplete[block]
            for column in np.flatnonzero(gaps[rows].any(axis=0)):
                lacking, donors = gaps[rows, column], ~np.isnan(known[:, column])
                if donors.any():
                    matrix[rows[lacking], column] = found.among(lacking, donors).average(
                        known[donors, column], self.k, self.weights
                    )
        # What is left has nothing in common with any training row that could fill it.
        matrix = np.where(np.isnan(matrix), state["means"], matrix)
        return table.with_columns(dict(zip(sorted(self.columns), matrix.T, strict=True)))

    def _matrix(self, table: Table) -> Floats:
        """By name, so that the order of a file's columns changes nothing."""
        matrix = np.empty((len(table), len(self.columns)))
        for place, name in enumerate(sorted(self.columns)):
            matrix[:, place] = table.numbers(name, copy=False)
            if np.isinf(matrix[:, place]).any():
                raise DataError(
                    f'Column "{name}" has an infinite value, which is near to nothing.\n'
                    "Add {use: scale.clip} before this stage."
                )
        return matrix
