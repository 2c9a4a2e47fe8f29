"""One network's weights on their way down the loss, an epoch at a time."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from nnflow.numerics.network.batches import shuffle
from nnflow.numerics.network.layout import Floats, Layout, Rows, aligned
from nnflow.numerics.network.optimizers import OPTIMIZERS, Rule
from nnflow.numerics.network.passes import ADJUST, MASKS, PROPAGATE, Scratch, descend
from nnflow.numerics.threads import parallel

_PIECE = 256  # a larger batch goes through the workspace in parts
_CALL = 2**30  # multiplications forward in one compiled call: about a tenth of a second
_SHARED = 2**23  # and in a piece that repays waking other threads twice


@dataclass(frozen=True)
class Settings:
    """How to learn. The rate runs in a straight line to `final_rate` over `epochs`."""

    optimizer: str
    rate: float
    final_rate: float
    momentum: float
    batch: int
    epochs: int
    patience: int | None = None
    decay: float = 0.0
    dropout: float = 0.0
    average: bool = False  # judge and keep a running mean of the epochs' weights

    def rule(self, steps: int) -> Rule:
        """The optimizer's part, for epochs of so many steps."""
        fall = (self.rate - self.final_rate) / max(steps * self.epochs - 1, 1)
        numbers = map(float, (self.rate, fall, self.momentum, self.decay))
        return Rule(OPTIMIZERS[self.optimizer], *numbers)


class Descent:
    """Changes `weights` in place, from the `chosen` rows. Where `alive` is 0 they stay zero."""

    def __init__(
        self,
        layout: Layout,
        weights: Floats,
        rows: Rows,
        chosen: NDArray[np.int64],
        settings: Settings,
        rng: np.random.Generator,
        alive: Floats | None = None,
    ) -> None:
        self.layout, self.weights, self.rows, self.rng = layout, weights, rows, rng
        self.order = chosen.copy()
        self.batch = min(settings.batch, len(chosen))
        self.steps_per_epoch = -(-len(chosen) // self.batch)
        self.rule = settings.rule(self.steps_per_epoch)
        self.stay = 1.0 - settings.dropout
        self.steps = 0
        self.loss = np.nan  # the mean over the last epoch, while the weights were changing

        piece = min(self.batch, _PIECE)
        first_rows = layout.shapes[0][0]
        masks = MASKS + int(layout.tables.layers["width"].max()) if settings.dropout else 0
        self.scratch = Scratch(
            units=layout.workspace(piece),
            deltas=aligned(piece * layout.columns).reshape(piece, -1),
            codes=np.empty((piece, rows.codes.shape[1]), np.int32),
            losses=np.zeros(piece),
            memory=aligned(3 * layout.size).reshape(3, -1),
            mirror=layout.mirror(weights),
            masks=np.empty(masks, np.float32),
            met=np.zeros(first_rows, np.bool_),
            queue=np.zeros(first_rows + 2, np.int64),
            alive=np.empty(0, np.float32) if alive is None else alive,
        )

    def epoch(self, threads: int = 1) -> Iterator[float]:
        """Meet every row once. Pauses often, giving the share that is done."""
        scratch, count, piece = self.scratch, len(self.order), len(self.scratch.units)
        seed = int(self.rng.bit_generator.random_raw()) >> 2
        if self.batch < count:
            shuffle(self.order, seed - 1)
        if len(scratch.masks):
            stays = self.rng.random(len(scratch.masks), np.float32) < self.stay
            np.divide(stays, self.stay, out=scratch.masks)
        scratch.losses.fill(0)
        given = self.layout.tables, self.weights, self.rows, self.order, scratch, self.rule
        run = partial(descend, *given, self.batch, self.steps, seed, self.stay)
        work = (self.layout.work + 1000) * (piece + 8)  # rows and steps have their fixed costs
        threads = min(threads, work // _SHARED + 1)
        start = 0
        while start < count:
            stop = self._after(start, max(1, _CALL // work))
            if threads == 1:
                run(start, stop, PROPAGATE | ADJUST, 0, 1)
            else:
                share = partial(self._share, run, start, stop, threading.Barrier(threads))
                parallel(share, range(threads))
            start = stop
            yield start / count
        self.steps += self.steps_per_epoch
        self.loss = scratch.losses.sum() / count

    def _after(self, start: int, pieces: int) -> int:
        """Where so many pieces end. None reaches across the end of a batch."""
        piece = len(self.scratch.units)
        batches, into = divmod(start, self.batch)
        more, rest = divmod(into // piece + pieces, -(-self.batch // piece))
        return min((batches + more) * self.batch + rest * piece, len(self.order))

    def _share(
        self, run: partial[None], start: int, stop: int, barrier: threading.Barrier, worker: int
    ) -> None:
        """One thread's part of each piece. No sum is split, so their number changes no bit."""
        try:
            while start < stop:
                end = self._after(start, 1)
                for phase in PROPAGATE, ADJUST:
                    run(start, end, phase, worker, barrier.parties)
                    barrier.wait()
                start = end
        except BaseException:
            barrier.abort()
            raise
