"""MIR-max: classes by mutual information, arranged on a map."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nnflow.contract import Context, Floats, State, figures, limits
from nnflow.numerics.grid import Grid
from nnflow.stages.train.units.base import Clusterer, Found, distances
from nnflow.stages.train.units.inputs import Part, stored_parts

SIDE = 50  # arranging keeps the distance between every two cells


class MirMax(Clusterer):
    """Sort rows into the classes that tell the most about their inputs, and map the classes.

    Adds `unit` (the class), `unit_row`, `unit_col` and `unit_distance`. With a target, each class
    is labelled by its training rows, and predicts that label. After Walley and O'Connor.

        {use: train.mirmax, classes: 20, levels: 4}
    """

    classes: int = Field(default=16, ge=1, le=1000, description="How many classes to form.")
    levels: int = Field(
        default=5, ge=2, le=256, description="Each input is cut into this many, at quantiles."
    )
    rows: int | None = Field(
        default=None, ge=1, le=SIDE, description="Rows of the map; by default with room to spare."
    )
    cols: int | None = Field(default=None, ge=1, le=SIDE, description="Its columns, likewise.")
    grid: Literal["rectangular", "hexagonal"] = Field(
        default="rectangular", description="How the cells are laid out."
    )
    restarts: int = Field(
        default=8, ge=1, le=100, description="Climbs from random starts; the best is kept."
    )
    epochs: int = Field(
        default=100, ge=1, description="The most passes of a climb; it stops once no row moves."
    )

    @model_validator(mode="after")
    def _roomy(self) -> Self:
        if (grid := self.lattice).units < self.classes:
            raise ValueError(f"{self.classes} classes do not fit a map of {grid.rows}x{grid.cols}")
        return self

    @property
    def lattice(self) -> Grid:
        cells = 1.5 * self.classes
        rows = self.rows or min(math.ceil(cells / (self.cols or math.sqrt(cells))), SIDE)
        cols = self.cols or min(math.ceil(cells / rows), SIDE)
        return Grid(rows, cols, self.grid == "hexagonal")

    def organise(self, x: Floats, parts: Sequence[Part], ctx: Context) -> State:
        from nnflow.numerics.mirmax import classes
        from nnflow.numerics.mirmax.layout import arrange

        size = x.shape[1] * self.levels * self.classes * self.restarts
        limits.WEIGHTS.check(size, "This search", "Lower `classes`, `levels` or `restarts`.")
        edges = classes.level_edges(x, self.levels, lambda done: ctx.progress(done, 10))
        codes = classes.to_levels(x, edges)
        counts = classes.cluster(
            codes,
            self.levels,
            min(self.classes, len(x)),
            ctx.rng,
            restarts=self.restarts,
            epochs=self.epochs,
            progress=lambda done: ctx.progress(1 + 8 * done, 10),
        )
        # An empty class costs nothing to join, so it would draw every new row.
        counts = counts[:, :, counts[0].any(axis=0)]
        used, members = np.unique(classes.best_classes(codes, counts)[0], return_inverse=True)
        counts = counts[:, :, used]
        if len(used) < self.classes:
            ctx.warn(f"The training rows fill only {len(used)} of the {self.classes} classes.")
        sums = np.column_stack([np.bincount(members, column) for column in x.T])
        centres = sums / np.bincount(members)[:, None]
        cells, correlation = arrange(
            centres,
            self.lattice,
            ctx.rng,
            restarts=self.restarts,
            progress=lambda done: ctx.progress(9 + done, 10),
        )
        return {
            "prototypes": centres,
            "cells": cells,
            "edges": edges,
            "counts": counts,
            "bits": classes.information(classes.tally(codes, members, self.levels, len(used))),
            "correlation": correlation,
        }

    def locate(self, x: Floats, state: State) -> Found:
        from nnflow.numerics.mirmax.classes import best_classes, to_levels

        first, second = best_classes(to_levels(x, state["edges"]), state["counts"])
        distance = distances(x, state["prototypes"], first)
        return Found(first, second, distance, np.zeros(len(x), np.bool_))

    def summary(self, state: State) -> Mapping[str, float]:
        return {"information": state["bits"].sum(), "map_correlation": state["correlation"]}

    def figures(self, state: State) -> Sequence[figures.Figure]:
        parts = stored_parts(state)
        bits = {part.name: float(state["bits"][part.start : part.stop].sum()) for part in parts}
        names = sorted(bits, key=bits.__getitem__, reverse=True)[:30]
        title = "What the class tells about each input"
        bars = figures.Bars(title, names, [bits[name] for name in names], "bits")
        return [bars, *super().figures(state)]
