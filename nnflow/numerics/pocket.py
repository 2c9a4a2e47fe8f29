"""Threshold units trained by the perceptron rule, with a pocket (after Gallant 1990).

Weights have the shape (units, inputs + 1), with the bias last. One unit tells two classes apart
by its sign. More classes get a unit each, and the largest net input wins.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nnflow.numerics.jit import inner, kernel
from nnflow.numerics.network.batches import draw
from nnflow.numerics.threads import blocks, parallel

Matrix = NDArray[np.float32]
Weights = NDArray[np.float64]
Labels = NDArray[np.int64]

# Multiplications between two returns to Python, where progress moves and Ctrl-C is heard.
_STINT = 30_000_000


@dataclass(frozen=True)
class Pocket:
    """The best weights seen, and how many rows they got wrong at the start and after each epoch."""

    weights: Weights
    curve: Labels

    @property
    def errors(self) -> int:
        return int(self.curve[-1])


def blank(inputs: int, classes: int) -> Weights:
    """Zero weights of the right shape."""
    return np.zeros((classes if classes > 2 else 1, inputs + 1))


def net_inputs(weights: Weights, x: Matrix) -> Weights:
    """Each unit's weighted sum for each row, rounded exactly as in training."""
    if weights.shape[1:] != (x.shape[1] + 1,) or not len(weights):
        raise ValueError(f"Weights of shape {weights.shape} do not fit inputs of shape {x.shape}.")
    nets = np.empty((len(x), len(weights)))
    weights = np.array(weights, np.float64, order="C")
    parts = blocks(len(x), max(1, _STINT // weights.size))
    parallel(lambda rows: _net_inputs(weights, _plain(x[rows]), nets[rows]), parts)
    return nets


def winners(nets: Weights) -> Labels:
    """The class that each row of net inputs stands for."""
    return (nets[:, 0] > 0).astype(np.int64) if nets.shape[1] == 1 else nets.argmax(axis=1)


def train(
    x: Matrix,
    labels: Labels,
    start: Weights,
    epochs: int,
    rng: np.random.Generator,
    progress: Callable[[float], None] = lambda share: None,
) -> Pocket:
    """Learn until no row is wrong or `epochs` have passed. The result is never worse than `start`.

    The weights that survived the longest run of rows in an epoch are tried on all rows, and go
    into the pocket only if they beat what it holds.
    """
    x, labels = _plain(x), np.array(labels, np.int64)
    if labels.shape != (len(x),) or labels.min() < 0 or labels.max() >= max(len(start), 2):
        raise ValueError("Each row needs the number of a class that has a unit.")
    curve = [np.array([np.count_nonzero(winners(net_inputs(start, x)) != labels)])]
    weights = np.array(start, np.float64, order="C")
    pocket, survivor = weights.copy(), weights.copy()
    order = np.arange(len(x))
    stint, done = max(1, _STINT // (len(x) * (weights.size + 20))), 0
    while done < epochs and curve[-1][-1] > 0:
        errors = np.full(min(stint, epochs - done), curve[-1][-1])
        seed = int(rng.integers(2**62))
        ran = _epochs(x, labels, order, weights, survivor, pocket, errors, seed)
        curve.append(errors[:ran])
        done += ran
        progress(done / epochs)
    return Pocket(pocket, np.concatenate(curve))


def _plain(x: Matrix) -> Matrix:
    # Numba compiles again for each layout, and for read-only arrays.
    return np.require(x, np.float32, ["C", "W"])


@inner(fastmath={"reassoc", "contract"})
def _net(weights: Weights, unit: int, x: Matrix, row: int) -> float:
    total = 0.0
    for i in range(x.shape[1]):
        total += weights[unit, i] * x[row, i]
    return total  # the bias is added by callers, so that reordering cannot move it


@kernel(_nrt=False)
def _net_inputs(weights: Weights, x: Matrix, nets: Weights) -> None:
    for row in range(len(x)):
        for unit in range(len(weights)):
            nets[row, unit] = _net(weights, unit, x, row) + weights[unit, -1]


@inner()
def _answer(weights: Weights, x: Matrix, row: int) -> int:
    best, most = 0, -np.inf
    for unit in range(len(weights)):
        net = _net(weights, unit, x, row) + weights[unit, -1]
        if net > most:
            best, most = unit, net
    return int(most > 0) if len(weights) == 1 else best


@inner()
def _move(weights: Weights, unit: int, x: Matrix, row: int, sign: float) -> None:
    for i in range(x.shape[1]):
        weights[unit, i] += sign * x[row, i]
    weights[unit, -1] += sign


@inner()
def _copy(source: Weights, into: Weights) -> None:
    # Slice assignment would add seconds of compilation.
    for unit in range(source.shape[0]):
        for i in range(source.shape[1]):
            into[unit, i] = source[unit, i]


@kernel(_nrt=False)
def _epochs(
    x: Matrix,
    labels: Labels,
    order: Labels,
    weights: Weights,
    survivor: Weights,
    pocket: Weights,
    errors: Labels,
    seed: int,
) -> int:
    """Fill `errors`, which comes holding the pocket's count. Returns the number of epochs run."""
    fewest = errors[0]
    for epoch in range(len(errors)):
        run, longest = 0, -1
        for step in range(len(order)):
            other = step + draw(seed, epoch * len(order) + step, len(order) - step)
            row = order[other]
            order[other], order[step] = order[step], row
            answer = _answer(weights, x, row)
            if answer == labels[row]:
                run += 1
                continue
            if run > longest:
                longest = run
                _copy(weights, survivor)
            run = 0
            if len(weights) == 1:
                _move(weights, len(weights) - 1, x, row, 1.0 - 2.0 * answer)
            else:
                _move(weights, labels[row], x, row, 1.0)
                _move(weights, answer, x, row, -1.0)
        if run > longest:
            _copy(weights, survivor)
        wrong = 0
        for row in range(len(x)):
            wrong += _answer(survivor, x, row) != labels[row]
            if wrong >= fewest:
                break
        if wrong < fewest:
            fewest = wrong
            _copy(survivor, pocket)
        errors[epoch] = fewest
        if fewest == 0:
            return epoch + 1
    return len(errors)
