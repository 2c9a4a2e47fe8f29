"""Self-organising maps beside XPySom (batch) and NumbaSOM (online), on the peer's own schedule."""

from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial

import numpy as np
from measure import Row, race, scaled

from nnflow.numerics.arrays import Array
from nnflow.numerics.grid import Grid
from nnflow.numerics.som.batch import train_batch
from nnflow.numerics.som.online import train_online
from nnflow.numerics.som.start import first_weights
from nnflow.numerics.som.winners import winners
from nnflow.numerics.threads import one_blas_thread

GRID = Grid(25, 15)
EPOCHS = 10
STEPS = scaled(32_000)
TARGET = 3


def rows() -> Iterator[Row]:
    for count, inputs in ((4_000, 50), (16_000, 300)):
        x = clusters(scaled(count), inputs)
        yield batch(x)
        yield online(x)


def clusters(count: int, inputs: int) -> Array:
    """Twenty groups that vary along a few directions, plus noise, mostly within [0, 1]."""
    rng = np.random.default_rng(0)
    hidden = 2 * rng.normal(size=(20, 6))[rng.integers(20, size=count)] + rng.normal(
        size=(count, 6)
    )
    x = hidden @ rng.normal(size=(6, inputs)) + rng.normal(size=(count, inputs))
    return (0.5 + x / (6 * x.std())).astype(np.float32)


def batch(x: Array) -> Row:
    """Both sides start from the same weights. XPySom gets its fastest block size."""
    from xpysom import XPySom

    start = first_weights(x, GRID, "pca", np.random.default_rng(0))
    radii = np.geomspace(7.5, 1, EPOCHS + 1)[:-1]

    def ours() -> Array:
        with one_blas_thread:
            return train_batch(x, start, GRID, radii)

    def theirs(block: int, epochs: int = EPOCHS) -> Array:
        shape = GRID.rows, GRID.cols, x.shape[1]
        som = XPySom(*shape, sigma=7.5, sigmaN=1, std_coeff=1, n_parallel=block, xp=np)
        som._weights = start.reshape(shape)  # it has no public way to set them
        som.train(x, epochs)
        return som.get_weights()

    sizes = (125, 250, 500, 1000, 2000, 4000)
    best = sizes[np.argmin(race(*(partial(theirs, size, 1) for size in sizes)))]
    return compare("Batch", "XPySom", x, ours, partial(theirs, best))


def online(x: Array) -> Row:
    """NumbaSOM's schedule is fixed: a bubble that fades a little towards its edge.

    Both sides draw rows at random, and start from weights uniform on [0, 1]. NumbaSOM gets the
    faster of float32 and float64.
    """
    from numbasom import SOM

    def ours() -> Array:
        rng, done = np.random.default_rng(0), np.arange(STEPS) / STEPS
        radii, rates = (max(GRID.rows, GRID.cols) / 2) ** (1 - done), 0.1 * np.exp(-done)
        lesson = rng.integers(len(x), size=STEPS), radii, rates
        return train_online(x, rng.random((GRID.units, x.shape[1])), GRID, [lesson], bubble=True)

    def theirs(data: Array, steps: int = STEPS) -> Array:
        with redirect_stdout(None):
            return SOM((GRID.rows, GRID.cols)).train(data, steps)

    forms = [x, x.astype(np.float64)]
    best = forms[np.argmin(race(*(partial(theirs, form, 2000) for form in forms)))]
    return compare("Online", "NumbaSOM", x, ours, partial(theirs, best))


def compare(mode: str, peer: str, x: Array, *sides: Callable[[], Array]) -> Row:
    (our_q, our_t), (their_q, their_t) = (errors(x, side()) for side in sides)
    # One side at a time: after a product, OpenBLAS's idle threads spin on the cores for a while.
    ours, theirs = (race(side, repeats=5)[0] for side in sides)
    return Row(
        f"{mode} SOM {GRID.rows}x{GRID.cols} on {len(x):,}x{x.shape[1]}",
        peer,
        ours,
        theirs,
        TARGET,
        f"quantization error {our_q:.4f} and {their_q:.4f}; "
        f"topographic error {our_t:.3f} and {their_t:.3f}",
        equal=bool(our_q <= 1.02 * their_q and our_t <= their_t + 0.02),
    )


def errors(x: Array, weights: Array) -> tuple[float, float]:
    found = winners(x, weights.reshape(GRID.units, -1))
    return found.distance.mean(), 1 - GRID.adjacent(found.first, found.second).mean()
