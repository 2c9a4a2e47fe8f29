"""The self-organising map."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nnflow.contract import Context, Floats, Ints, Mask, Schema, State, limits, quoted
from nnflow.numerics.grid import Grid
from nnflow.numerics.som.start import first_weights
from nnflow.numerics.threads import blocks
from nnflow.stages.train.units.base import Clusterer, Found
from nnflow.stages.train.units.inputs import Part

SIDE = 2000  # a grid keeps tables of its sides squared
ONLINE_WORK = 1 << 28  # weight updates between two reports of progress


class Som(Clusterer):
    """Fit a self-organising map: a grid of prototypes on which neighbours are alike.

    Adds `unit`, `unit_row`, `unit_col` and `unit_distance`. Inputs may be missing. With a target,
    each unit is labelled by the training rows that it wins, and predicts that label.

        {use: train.som, rows: 12, cols: 8, grid: hexagonal}
    """

    takes_gaps: ClassVar[bool] = True

    rows: int = Field(default=10, ge=1, le=SIDE, description="Rows of units.")
    cols: int = Field(default=10, ge=1, le=SIDE, description="Columns of units.")
    mode: Literal["batch", "online"] = Field(
        default="batch", description="Move the units once an epoch, or after every row."
    )
    grid: Literal["rectangular", "hexagonal"] = Field(
        default="rectangular", description="How the units are laid out."
    )
    toroidal: bool = Field(default=False, description="Join opposite edges of the grid.")
    init: Literal["pca", "sample", "random"] = Field(
        default="pca",
        description="Start on the plane of the first two principal components, from training "
        "rows, or at random within the range of each input.",
    )
    neighbourhood: Literal["gaussian", "bubble"] = Field(
        default="gaussian",
        description="A pull that fades with the distance from the winner, the radius being its "
        "deviation, or an equal pull on every unit within the radius.",
    )
    radius: float | None = Field(
        default=None,
        ge=0.001,
        le=1e6,
        description="The first radius, in units; by default half the longer side.",
    )
    final_radius: float | None = Field(
        default=None,
        ge=0.001,
        le=1e6,
        description="The last radius; by default 0.6, or 1 for a bubble. A smaller one fits the "
        "rows more closely, and a larger one gives a smoother map.",
    )
    rate: float = Field(default=0.5, gt=0, le=1, description="The first rate of online training.")
    final_rate: float | None = Field(
        default=None, gt=0, le=1, description="Its last rate; by default a fiftieth of the first."
    )
    epochs: int = Field(default=20, ge=1, le=1_000_000, description="Passes over the rows.")
    shuffle: bool = Field(
        default=True, description="Take the rows in a new order in each online epoch."
    )
    threshold: float | None = Field(
        default=None, ge=0, description="Add `unit_novel`: true for rows farther from their unit."
    )
    threshold_quantile: float | None = Field(
        default=None,
        gt=0,
        le=1,
        description="Take the threshold from the training rows' distances instead, as in 0.99.",
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.toroidal and self.grid == "hexagonal" and self.rows % 2 and self.rows > 1:
            raise ValueError("a hexagonal torus needs an even number of `rows` to close")
        if self.radius and self.final_radius and self.final_radius > self.radius:
            raise ValueError("the radius shrinks, so `final_radius` cannot be above `radius`")
        if self.final_rate and self.final_rate > self.rate:
            raise ValueError("the rate shrinks, so `final_rate` cannot be above `rate`")
        if self.threshold is not None and self.threshold_quantile is not None:
            raise ValueError("give either `threshold` or `threshold_quantile`")
        return self

    @property
    def lattice(self) -> Grid:
        return Grid(self.rows, self.cols, self.grid == "hexagonal", self.toroidal)

    @property
    def marks_novel(self) -> bool:
        return self.threshold is not None or self.threshold_quantile is not None

    def plan(self, schema: Schema) -> Schema:
        limits.MAP_UNITS.check(self.rows * self.cols, "This map", "Lower `rows` or `cols`.")
        return super().plan(schema)

    def organise(self, x: Floats, parts: Sequence[Part], ctx: Context) -> State:
        from nnflow.numerics.som.batch import train_batch
        from nnflow.numerics.som.online import train_online

        grid, bubble = self.lattice, self.neighbourhood == "bubble"
        advice = "Lower `rows` or `cols`, or use fewer inputs."
        limits.WEIGHTS.check(grid.units * x.shape[1], "This map", advice)
        x, known = _usable(x, parts, ctx)
        weights = first_weights(x, grid, self.init, ctx.rng)
        if self.mode == "online":
            lessons = self._lessons(len(x), max(ONLINE_WORK // max(weights.size, 1024), 1), ctx)
            weights = train_online(x, weights, grid, lessons, bubble=bubble)
        else:
            radii = self._radii(np.linspace(0, 1, self.epochs))
            weights = train_batch(
                x, weights, grid, radii, bubble=bubble, progress=lambda done: ctx.progress(done, 1)
            )
        prototypes = np.full((grid.units, len(known)), np.nan)
        prototypes[:, known] = weights
        return {"prototypes": prototypes, "cells": np.arange(grid.units), "reach": self.threshold}

    def calibrate(self, state: State, train: Found) -> State:
        if self.threshold_quantile is None:
            return state
        return {**state, "reach": float(np.nanquantile(train.distance, self.threshold_quantile))}

    def locate(self, x: Floats, state: State) -> Found:
        from nnflow.numerics.som.winners import winners

        prototypes, reach = state["prototypes"], state["reach"]
        if not (known := ~np.isnan(prototypes[0])).all():
            x, prototypes = x[:, known], prototypes[:, known]
        first, second, distance = winners(x, prototypes)
        return Found(first, second, distance, distance > (np.inf if reach is None else reach))

    def _radii(self, done: Floats) -> Floats:
        """The radius at each share of the training: it falls by a constant factor."""
        last = self.final_radius or (1.0 if self.neighbourhood == "bubble" else 0.6)
        first = self.radius or max(self.rows / 2, self.cols / 2, last)
        return np.asarray(first ** (1 - done) * min(first, last) ** done)

    def _lessons(self, rows: int, size: int, ctx: Context) -> Iterator[tuple[Ints, Floats, Floats]]:
        steps, fall = rows * self.epochs, (self.final_rate or self.rate / 50) / self.rate
        for before in range(0, steps, rows):
            order = ctx.rng.permutation(rows) if self.shuffle else np.arange(rows)
            for block in blocks(rows, size):
                done = (before + np.arange(block.start, block.stop)) / max(steps - 1, 1)
                yield order[block], self._radii(done), self.rate * fall**done
                ctx.progress(before + block.stop, steps)


def _usable(x: Floats, parts: Sequence[Part], ctx: Context) -> tuple[Floats, Mask]:
    """Without the rows and inputs that have no value at all, and which inputs are left."""
    known = np.ones(x.shape[1], np.bool_)
    if np.isnan(x.min()):
        present = ~np.isnan(x)
        known = np.asarray(present.any(axis=0))
        if blank := [part.name for part in parts if not known[part.start : part.stop].all()]:
            ctx.warn(f"The map ignores what is missing in every training row: {quoted(blank)}.")
        x = x[np.ix_(present.any(axis=1), known)]
    return x, known
