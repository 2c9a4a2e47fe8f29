"""Elman and Jordan networks, trained by truncated back-propagation through time.

Both are a network with one hidden layer whose last inputs are a context. Elman's is the hidden
layer of the row before. Jordan's is that row's outputs plus μ times that row's context.

Every row's context is kept. A window of a series can then start from the context it had in the last
pass, so windows are shuffled and batched even if there is only one series.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nnflow.numerics.arrays import Flags, Floats, Indices, aligned
from nnflow.numerics.network.descent import Settings
from nnflow.numerics.network.lanes import padded
from nnflow.numerics.network.layout import Layout
from nnflow.numerics.network.optimizers import SGD, Rule
from nnflow.numerics.network.through_time import (
    SIDE_BY_SIDE,
    Scratch,
    Steps,
    traverse,
)
from nnflow.numerics.network.training import Curve, Diverged

_CALL = 2**28  # multiplications forward in one compiled call


class Unrolled:
    """A network laid along rows in order of time. `firsts` marks the first row of each series.

    `mu` is None for an Elman network. `steps` is the longest window that it can learn from.
    """

    def __init__(
        self,
        layout: Layout,
        mu: float | None,
        inputs: NDArray[Any],
        firsts: Flags,
        targets: NDArray[Any] | None = None,
        steps: int = 1,
    ) -> None:
        count, hidden = len(inputs), layout.shapes[0][1]
        context = hidden if mu is None else layout.outputs
        if len(layout.shapes) != 2 or len(layout.tables.heights):
            raise ValueError("a recurrent network has dense inputs and one hidden layer")
        if inputs.shape != (count, layout.dense - context) or firsts.shape != (count,):
            raise ValueError("the inputs do not fit the network")
        if targets is not None and targets.shape != (count, layout.outputs):
            raise ValueError("the targets do not fit the network")
        self.layout, self.steps = layout, steps
        self.mu = -1.0 if mu is None else abs(float(mu))
        self.firsts = firsts | (np.arange(count) == 0)
        self.rows = Steps(
            np.require(inputs, np.float32, ["C", "A", "W"]),
            np.require(
                np.empty((0, 0)) if targets is None else targets, np.float32, ["C", "A", "W"]
            ),
            np.roll(self.firsts, -1),
            np.zeros((count, context), np.float32),
            np.zeros((count, layout.outputs), np.float32),
            np.zeros(count, np.float32),
        )
        units = layout.workspace(steps * SIDE_BY_SIDE)
        self.scratch = Scratch(
            units,
            aligned(*units.shape),
            layout.sheets(1)[0],
            aligned(SIDE_BY_SIDE, padded(context)),
            aligned(layout.mirror_size),
            aligned(hidden, padded(context)),
            aligned(3, 0 if targets is None else layout.size),
        )

    def run(self, weights: Floats, alive: Callable[[], None] = lambda: None) -> Floats:
        """The outputs for every row. Each series starts from a context of zeros."""
        series = _windows(np.arange(len(self.firsts)), self.firsts)
        stint = max(1, _CALL // (self.layout.work + 1000) // SIDE_BY_SIDE)
        while len(series):
            parts = np.column_stack([series[:, 0], np.minimum(series[:, 1], stint)])
            self._call(weights, parts, Rule(SGD, 0.0, 0.0, 0.0, 0.0), 0, 0, 1.0, 0.0, alive)
            series = series[series[:, 1] > stint] + np.array([stint, -stint], np.int64)
        return self.rows.outputs

    def train(
        self,
        weights: Floats,
        held_out: Flags,
        settings: Settings,
        clip: float,
        rng: np.random.Generator,
        progress: Callable[[float, float], None] = lambda *_: None,
    ) -> Curve:
        """Change `weights` in place. The rows `held_out` only say when to stop."""
        known = ~np.isnan(self.rows.targets).all(axis=1)
        taught, judged = np.flatnonzero(known & ~held_out), np.flatnonzero(known & held_out)
        chosen = np.flatnonzero(~held_out)
        begins = (self.firsts | np.roll(held_out, 1))[chosen]
        place = np.arange(len(chosen))
        place -= np.maximum.accumulate(place * begins)
        windows = _windows(chosen, place % self.steps == 0)
        batch = max(1, round(len(windows) * settings.batch / len(chosen)))
        updates = -(-len(windows) // batch)
        rule, scale = settings.rule(updates), updates / len(taught)

        curve, best = Curve(settings.patience), weights.copy()

        def alive() -> None:
            progress(len(curve.train), settings.epochs)

        def loss(rows: Indices) -> float:
            return float(self.rows.losses[rows].mean(dtype=np.float64))

        self.run(weights, alive)
        untrained = loss(taught)
        for epoch in range(settings.epochs):
            shuffled = windows[rng.permutation(len(windows))]
            self._call(weights, shuffled, rule, batch, epoch * updates, scale, clip, alive)
            self.run(weights, alive)
            if curve.record(loss(taught), loss(judged) if len(judged) else None):
                best[:] = weights
            if curve.stalled:
                break
        if (kept := curve.train[curve.best - 1]) > 10 * max(untrained, 1):
            raise Diverged(f"the loss rose from {untrained:.3g} to {kept:.3g}")
        weights[:] = best
        return curve

    def _call(
        self,
        weights: Floats,
        windows: Indices,
        rule: Rule,
        batch: int,
        updates: int,
        scale: float,
        clip: float,
        alive: Callable[[], None],
    ) -> None:
        if weights.shape != (self.layout.size,):
            raise ValueError("the weights do not fit the network")
        given = self.layout.tables, self.mu, weights, self.rows, self.scratch, windows, rule
        stint = max(1, _CALL // (self.layout.work + 1000) // int(windows[:, 1].max()))
        for start in range(0, len(windows), stint):
            alive()
            stop = min(start + stint, len(windows))
            traverse(*given, batch, updates, np.float32(scale), float(clip), start, stop)


def _windows(rows: Indices, begins: Flags) -> Indices:
    """The first row and the length of each run of `rows`."""
    places = np.flatnonzero(begins)
    return np.column_stack([rows[places], np.diff(places, append=len(rows))])
