"""Train networks from start to stop: first weights, early stopping, and ensembles on all cores."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from nnflow.numerics.arrays import Floats, Indices, aligned
from nnflow.numerics.network.descent import Descent, Settings
from nnflow.numerics.network.layout import Layout, Rows
from nnflow.numerics.network.network import Network
from nnflow.numerics.threads import blocks, cores, parallel, spare_cores

_TURN = 0.2  # seconds between reports of progress, and chances to interrupt
_SCORED = 2**32  # multiplications on held-out rows between such chances


class Diverged(ArithmeticError):
    """The loss ran away."""


@dataclass
class Curve:
    """The loss at each epoch, and when to stop. With no rows held out, training loss decides."""

    patience: int | None
    train: list[float] = field(default_factory=list)
    held_out: list[float] = field(default_factory=list)
    best: int = 0  # the epoch to keep, from 1
    lowest: float = math.inf
    mark: float = math.inf  # the loss at the last clear gain
    waited: int = 0

    def record(self, train: float, held_out: float | None) -> bool:
        """Add an epoch, and say whether its weights are now the ones to keep."""
        self.train.append(train)
        if held_out is not None:
            self.held_out.append(held_out)
        loss = train if held_out is None else held_out
        if not math.isfinite(train + loss):
            raise Diverged(f"the loss was no longer a number in epoch {len(self.train)}")
        self.waited += 1
        if loss < self.mark * 0.999 - 1e-7:
            self.mark, self.waited = loss, 0
        if loss < self.lowest or self.patience is None:
            self.lowest, self.best = loss, len(self.train)
        return self.best == len(self.train)

    @property
    def stalled(self) -> bool:
        return self.patience is not None and self.waited >= self.patience


def untrained(
    layout: Layout, rngs: Sequence[np.random.Generator], scale: float | None = None
) -> Network:
    """Weights drawn evenly within ±`scale`; by default, a range that suits each layer's size."""
    members = aligned(len(rngs), layout.size)
    for weights, rng in zip(members, rngs, strict=True):
        for index, layer in enumerate(layout.unpack(weights)):
            # Of a one-hot column, only one unit is on at a time.
            inputs = layout.dense + len(layout.tables.heights) if index == 0 else len(layer) - 1
            limit = math.sqrt(6 / (inputs + layer.shape[1])) if scale is None else scale
            layer[:] = (rng.random(layer.shape, np.float32) * 2 - 1) * limit
            if index == 0 and scale is None:  # a rare category would keep its random start
                layer[1 + layout.dense :] *= 0.3
    return Network(layout, members)


def train(
    network: Network,
    rows: Rows,
    shares: Sequence[tuple[Indices, Indices]],
    settings: Settings,
    rngs: Sequence[np.random.Generator],
    progress: Callable[[float, float], None] = lambda *_: None,
    alive: Floats | None = None,
    validation: Rows | None = None,
) -> list[Curve]:
    """Train each member in place. Its share is the rows to learn from and the rows to stop on.

    The latter are rows of `validation`, if that is given. `alive` is like `network.members`, with
    0 for each weight to hold at zero. `progress` is told how much is done, out of how much.
    """
    count = len(network.members)
    threads = max(1, spare_cores() // count)
    curves, done = [Curve(settings.patience) for _ in range(count)], [0.0] * count

    def member(index: int) -> Iterator[None]:
        alone = network.member(index)
        (chosen, held_out), curve, weights = shares[index], curves[index], alone.members[0]
        first, best, moving = weights.copy(), weights.copy(), weights
        if settings.average:
            moving = aligned(len(weights))
            moving[:] = weights
        mask = None if alive is None else alive[index]
        descent = Descent(alone.layout, moving, rows, chosen, settings, rngs[index], mask, threads)
        for epoch in range(settings.epochs):
            for share in descent.epoch():
                done[index] = (epoch + share) / settings.epochs
                yield
            if settings.average:  # it forgets quickly at first, while the weights travel far
                with np.errstate(all="ignore"):
                    weights += (moving - weights) * max(0.2, 3 / (epoch + 3))
            loss = 0.0
            for part in blocks(len(held_out), _SCORED // alone.layout.work + 1):
                loss += alone.loss(validation or rows, held_out[part]) * (part.stop - part.start)
                yield
            if curve.record(descent.loss, loss / len(held_out) if len(held_out) else None):
                best[:] = weights
            if curve.stalled:
                break
        weights[:] = best
        _check(alone, first, rows, chosen[:: len(chosen) // 1000 + 1].copy())
        done[index] = 1.0

    waiting = deque(map(member, range(count)))
    while waiting:
        end = time.monotonic() + _TURN
        parallel(lambda end: _work(waiting, end), [end] * min(cores(), len(waiting)))
        progress(sum(done), count)
    return curves


def _work(waiting: deque[Iterator[None]], end: float) -> None:
    """Advance members until `end`. Which thread has which member changes no result."""
    while True:
        try:
            member = waiting.popleft()
        except IndexError:
            return
        for _ in member:
            if time.monotonic() > end:
                waiting.appendleft(member)
                return


def _check(trained: Network, first: Floats, rows: Rows, sample: Indices) -> None:
    """A loss can run away and yet stay finite."""
    loss = trained.loss(rows, sample)
    if not (np.isfinite(trained.members).all() and math.isfinite(loss)):
        raise Diverged("the weights were no longer numbers")
    if loss > 10:
        start = Network(trained.layout, first[None]).loss(rows, sample)
        if loss > 10 * start:
            raise Diverged(f"the loss rose from {start:.3g} to {loss:.3g}")
