"""The tiling algorithm (after Mézard and Nadal 1989): layers of ±1 units, grown until they fit.

A layer is a matrix (units, inputs + 1) with the bias last. Its first unit is the master, which
tries to give the answer; the others make sure that rows of different classes get different codes.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from nnflow.numerics import pocket
from nnflow.numerics.arrays import Flags
from nnflow.numerics.conflicts import conflicting, identical
from nnflow.numerics.pocket import Labels, Matrix, Weights


def contradicted(x: Matrix, labels: Labels) -> int:
    """How many rows have the inputs of a row with another label."""
    return int(conflicting(identical(len(x), [x]), [labels]).sum())


def grow(
    x: Matrix,
    wanted: Flags,
    epochs: int,
    max_units: int,
    rng: np.random.Generator,
    progress: Callable[[float], None] = lambda share: None,
) -> tuple[list[Weights], list[int]]:
    """The layers, the last of which is one unit, and the errors of each layer's master.

    The errors fall strictly. They end at zero unless `max_units` would be passed, or rows are too
    close to be cut apart.
    """
    layers: list[Weights] = []
    errors: list[int] = []
    start, labels = pocket.blank(x.shape[1], 2), wanted.astype(np.int64)

    def alive(_: float) -> None:
        progress(1 - errors[-1] / errors[0] if errors else 0.0)

    while True:
        master = pocket.train(x, labels, start, epochs, rng, alive)
        units = [_centred(master.weights, x, slice(None))]
        fires = _fires(units[0], x)
        errors.append(int(np.count_nonzero(fires != wanted)))
        room = max_units - sum(map(len, layers)) - 2  # this master and the next
        if errors[-1] == 0 or room < 1:
            return [*layers, units[0]], errors
        groups = fires.astype(np.int64)
        while len(rows := _largest_mixed(groups, wanted)):
            unit = _splitter(x, labels, rows, epochs, rng, alive)
            if unit is None or len(units) > room:
                return [*layers, units[0]], errors
            units.append(unit)
            groups = _renumbered(2 * groups + _fires(unit, x))
        layers.append(np.vstack(units))
        x = _code(layers[-1], x)
        start = _better_master(x, wanted)


def strength(layers: Sequence[Weights], x: Matrix) -> Weights:
    """How far each row lies on the positive side of the last master."""
    for layer in layers[:-1]:
        x = _code(layer, x)
    return pocket.net_inputs(layers[-1], x)[:, 0] / (np.linalg.norm(layers[-1]) or 1.0)


def _code(layer: Weights, x: Matrix) -> Matrix:
    return np.where(pocket.net_inputs(layer, x) > 0, np.float32(1), np.float32(-1))


def _fires(unit: Weights, x: Matrix) -> Flags:
    return pocket.net_inputs(unit, x)[:, 0] > 0


def _renumbered(groups: Labels) -> Labels:
    return (np.cumsum(np.bincount(groups) > 0) - 1)[groups]


def _largest_mixed(groups: Labels, wanted: Flags) -> Labels:
    """The rows of the largest group that shares a code but not a target; it keeps nets small."""
    sizes, positives = np.bincount(groups), np.bincount(groups, wanted)
    mixed = np.flatnonzero((positives > 0) & (positives < sizes))
    return np.flatnonzero(groups == mixed[sizes[mixed].argmax()]) if len(mixed) else mixed


def _splitter(
    x: Matrix,
    labels: Labels,
    rows: Labels,
    epochs: int,
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> Weights | None:
    """A unit that fires for some of these rows and not for all."""
    for candidate in _candidates(x[rows], labels[rows], epochs, rng, progress):
        unit = _centred(candidate, x, rows)
        if 0 < np.count_nonzero(_fires(unit, x[rows])) < len(rows):
            return unit
    return None


def _candidates(
    x: Matrix,
    labels: Labels,
    epochs: int,
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> Iterator[Weights]:
    yield pocket.train(x, labels, pocket.blank(x.shape[1], 2), epochs, rng, progress).weights
    # The best unit may give every row the commoner answer. Then cut between the two classes.
    on, off = x[labels == 1].astype(np.float64), x[labels == 0].astype(np.float64)
    for a, b in (on.mean(axis=0), off.mean(axis=0)), (on[0], off[0]):
        yield np.append(a - b, -(a - b) @ (a + b) / 2)[None]


def _centred(unit: Weights, x: Matrix, rows: Labels | slice) -> Weights:
    """The same cut of `rows`, through the widest gap in `x`, where rounding matters least."""
    nets = pocket.net_inputs(unit, x)[:, 0]
    own = nets[rows]
    fires = own > 1e-12 * np.abs(own).max()
    low = own[~fires].max() if not fires.all() else own.min() - 2
    high = own[fires].min() if fires.any() else low + 2
    between = np.sort(np.r_[low, nets[(low < nets) & (nets < high)], high])
    widest = np.diff(between).argmax()
    moved = unit.copy()
    moved[0, -1] -= between[widest : widest + 2].mean()
    return moved


def _better_master(codes: Matrix, wanted: Flags) -> Weights:
    """Weights that copy the master, but for one pattern that it gets wrong.

    They are 1 and λ s τ, times 1 / λ so that they are whole numbers.
    """
    row = np.flatnonzero((codes[:, 0] > 0) != wanted)[0]
    start = np.append(codes[row], 1.0) * (1.0 if wanted[row] else -1.0)
    start[0] = codes.shape[1] - 1
    return np.array([start])
