"""Places classes on a grid so that distances there follow distances in the data."""

from collections.abc import Callable
from functools import partial

import numpy as np

from nnflow.numerics.arrays import Array
from nnflow.numerics.grid import Grid
from nnflow.numerics.jit import kernel
from nnflow.numerics.threads import blocks, parallel

WORK = 1 << 26  # pairs looked at in one compiled call; a small part of a second
SWEEPS = 100


def arrange(
    centres: Array,
    grid: Grid,
    rng: np.random.Generator,
    *,
    restarts: int,
    progress: Callable[[float], None] = lambda share: None,
) -> tuple[Array, float]:
    """A cell for each class, and the correlation r between the two kinds of distance.

    Each climb swaps a class with another, or with an empty cell, while that raises r. With fewer
    than three classes, or all equally far apart, r means nothing and is 0.
    """
    classes, units = len(centres), np.arange(grid.units)
    if classes > grid.units:
        raise ValueError(f"{classes} classes do not fit {grid.units} cells")
    apart = np.array([np.linalg.norm(centres - centre, axis=1) for centre in centres], np.float64)
    pairs = ~np.eye(classes, dtype=bool)
    if classes < 3 or apart[pairs].std() <= 1e-12 * apart.max():
        return units[:classes], 0.0
    # With these standardised, r needs only three running sums over the pairs.
    apart = pairs * (apart - apart[pairs].mean()) / apart[pairs].std()
    on_map = np.sqrt(grid.squared_distances(units[:, None], units))

    def climb(block: slice, cells: Array) -> float:
        return _swap(apart, on_map, cells, block.start, block.stop)

    layouts = [rng.permutation(grid.units) for _ in range(restarts)]
    scores = np.full(restarts, -np.inf)
    rising = np.arange(restarts)
    work = blocks(classes, max(WORK // (classes * grid.units * restarts), 1))
    for sweep in range(SWEEPS):
        before = scores.copy()
        for block in work:
            scores[rising] = parallel(partial(climb, block), [layouts[i] for i in rising])
            progress((sweep + block.stop / classes) / SWEEPS)
        rising = np.flatnonzero(scores > before + 1e-9)
        if not len(rising):
            break
    return layouts[scores.argmax()][:classes], float(scores.max())


@kernel(fastmath={"reassoc", "contract"})
def _swap(apart: Array, on_map: Array, cells: Array, start: int, stop: int) -> float:
    """Try each swap for the classes start..stop, and return r. Empty `cells` come last."""
    classes = len(apart)
    pairs = classes * (classes - 1) / 2
    product = total = squares = 0.0
    for a in range(classes):
        for c in range(a):
            d = on_map[cells[a], cells[c]]
            product, total, squares = product + apart[a, c] * d, total + d, squares + d * d
    spread = pairs * (squares - total * total / pairs)
    r = product / np.sqrt(spread) if spread > 1e-9 else 0.0
    for a in range(start, stop):
        for b in range(a + 1, len(cells)):
            here, there = on_map[cells[a]], on_map[cells[b]]
            p, t, s = product, total, squares
            for c in range(classes):
                if c != a and c != b:
                    old, new = here[cells[c]], there[cells[c]]
                    if b < classes:
                        p += (apart[a, c] - apart[b, c]) * (new - old)
                    else:
                        p += apart[a, c] * (new - old)
                        t += new - old
                        s += new * new - old * old
            spread = pairs * (s - t * t / pairs)
            if spread > 1e-9 and p / np.sqrt(spread) > r + 1e-12:
                r, product, total, squares = p / np.sqrt(spread), p, t, s
                cells[a], cells[b] = cells[b], cells[a]
    return r
