"""One network's weights on their way down the loss, an epoch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from nnflow.numerics.arrays import Floats, aligned
from nnflow.numerics.network.batches import shuffle
from nnflow.numerics.network.layout import Layout, Rows
from nnflow.numerics.network.optimizers import OPTIMIZERS, Rule
from nnflow.numerics.network.passes import MASKS, Scratch, descend
from nnflow.numerics.network.team import Team

_PIECE = 256  # a larger batch goes through the workspace in parts
_SMALL, _SMALL_PIECE = 2**15, 112  # with fewer weights, it pays more to keep the workspace near
_CALL = 2**30  # multiplications forward in one compiled call: about a tenth of a second
_SHARED = 2**20  # and in each thread's part of a piece, for the waiting to pay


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
    sparsity: float = 0.0

    def rule(self, steps: int) -> Rule:
        """The optimizer's part, for epochs of so many steps."""
        fall = (self.rate - self.final_rate) / max(steps * self.epochs - 1, 1)
        numbers = map(float, (self.rate, fall, self.momentum, self.decay))
        return Rule(OPTIMIZERS[self.optimizer], *numbers)


def shrink_rows(weights: Floats, share: float) -> None:
    """Shorten every row by one length, a share of the typical one: the group lasso's step."""
    with np.errstate(all="ignore"):  # weights that have run away are reported by the caller
        lengths = np.sqrt(np.einsum("ij,ij->i", weights, weights))
        cut = share * np.sqrt(np.mean(lengths * lengths))
        weights *= np.fmax(1 - cut / lengths, 0)[:, None]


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
        threads: int = 1,
    ) -> None:
        self.layout, self.weights, self.rows, self.rng = layout, weights, rows, rng
        self.order = chosen.copy()
        self.batch = min(settings.batch, len(chosen))
        self.steps_per_epoch = -(-len(chosen) // self.batch)
        self.rule = settings.rule(self.steps_per_epoch)
        self.stay = 1.0 - settings.dropout
        self.sparsity = settings.sparsity
        self.steps = 0
        self.loss = np.nan  # the mean over the last epoch, while the weights were changing

        piece = min(self.batch, _SMALL_PIECE if layout.size < _SMALL else _PIECE, layout.room)
        work = (layout.work + 1000) * (piece + 8)  # rows and steps have their fixed costs too
        self.pieces = _CALL // work + 1  # in one call
        threads = max(1, min(threads, work // _SHARED, 8))
        self.team = Team(threads)
        masks = MASKS + int(layout.tables.layers["width"].max()) if settings.dropout else 0
        self.scratch = Scratch(
            units=layout.workspace(piece),
            deltas=aligned(piece, layout.columns),
            sheets=layout.sheets(threads),
            losses=np.zeros(piece),
            memory=aligned(3, layout.size),
            mirror=layout.mirror(weights),
            masks=np.empty(masks, np.float32),
            alive=np.empty(0, np.float32) if alive is None else alive,
        )

    def epoch(self) -> Iterator[float]:
        """Meet every row once. Pauses often, giving the share that is done."""
        scratch, count = self.scratch, len(self.order)
        seed = int(self.rng.bit_generator.random_raw()) >> 2
        if self.batch < count:
            shuffle(self.order, seed - 1)
        if len(scratch.masks):
            stays = self.rng.random(len(scratch.masks), np.float32) < self.stay
            np.divide(stays, self.stay, out=scratch.masks)
        scratch.losses.fill(0)
        given = self.layout.tables, self.weights, self.rows, self.order, scratch, self.rule
        run = partial(descend, *given, self.batch, self.steps, seed, self.stay)
        start = 0
        while start < count:
            threads, trial = self.team.next()
            # On a busy machine, threads may lose milliseconds at each piece.
            most = 6 if trial else 48 if threads > 1 else self.pieces
            stop = self._after(start, min(most, self.pieces))
            self.team.run(partial(run, start, stop), threads, stop - start)
            start = stop
            yield start / count
        self.steps += self.steps_per_epoch
        self.loss = scratch.losses.sum() / count
        if self.sparsity:
            shrink_rows(self.layout.unpack(self.weights)[0][1:], self.sparsity)

    def _after(self, start: int, pieces: int) -> int:
        """Where so many pieces end. None reaches across the end of a batch."""
        piece = len(self.scratch.units)
        batches, into = divmod(start, self.batch)
        more, rest = divmod(into // piece + pieces, -(-self.batch // piece))
        return min((batches + more) * self.batch + rest * piece, len(self.order))
