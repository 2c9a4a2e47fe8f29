"""Batch training: each epoch moves every unit to the mean of the rows won around it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from nnflow.numerics.arrays import Array
from nnflow.numerics.grid import Grid
from nnflow.numerics.jit import kernel
from nnflow.numerics.som.start import centre
from nnflow.numerics.som.winners import Ranking, rows_at_once
from nnflow.numerics.threads import blocks, parallel

BLOCK_ROWS = 2048
BLOCK_WORK = 1 << 31  # multiplications; a small part of a second
WAVE = 8  # blocks between two reports of progress


def train_batch(
    x: Array,
    weights: Array,
    grid: Grid,
    radii: Array,
    *,
    bubble: bool = False,
    progress: Callable[[float], None] = lambda share: None,
) -> Array:
    """The weights after one epoch at each of `radii`."""
    if weights.shape != (grid.units, x.shape[1]):
        raise ValueError(f"weights of shape {weights.shape} do not fit the map and its inputs")
    middle = centre(x)
    ranking = Ranking(x, middle)
    weights = weights.astype(np.float64) - middle
    row_work = grid.units * (x.shape[1] + 32)  # picking the winner costs about 32 inputs
    work = blocks(len(x), min(max(BLOCK_WORK // row_work, 64), BLOCK_ROWS))
    for epoch, radius in enumerate(radii):
        sum_block = partial(_sum_by_winner, ranking.rows, ranking.factors(weights))
        sums = np.zeros((grid.units, ranking.rows.shape[1]))
        for wave in blocks(len(work), WAVE):
            for part in parallel(sum_block, work[wave]):
                sums += part
            progress((epoch + wave.stop / len(work)) / len(radii))
        if bubble:
            sums = _spread_bubble(sums, grid, radius, partial(progress, (epoch + 1) / len(radii)))
        else:
            sums = _spread_gaussian(sums, grid, radius)
        counts = ranking.counts(sums)
        # A unit out of reach of every row stays where it is.
        np.divide(sums[:, : x.shape[1]], counts, out=weights, where=counts > 1e-200)
    return np.asarray(weights + middle)


def _sum_by_winner(rows: Array, factors: Array, block: slice) -> Array:
    rows = rows[block]
    sums = np.zeros(factors.shape[::-1], np.float32)
    for part in blocks(len(rows), rows_at_once(len(sums))):
        _add_rows(rows[part], (rows[part] @ factors).argmin(axis=1), sums)
    return sums


@kernel()
def _add_rows(rows: Array, winners: Array, sums: Array) -> None:
    for i in range(len(rows)):
        winner = winners[i]
        for j in range(rows.shape[1]):
            sums[winner, j] += rows[i, j]


def _spread_gaussian(sums: Array, grid: Grid, radius: float) -> Array:
    """Σ h·sums for each unit, one axis at a time."""
    down, across = (np.exp(gaps / (-2 * radius**2)) for gaps in (grid.down, grid.across))
    for factor in (down, across):
        factor[factor < 1e-100] = 0  # denormals are slow
    sums = sums.reshape(grid.rows, -1)
    spread = np.zeros((grid.rows, grid.cols, sums.shape[1] // grid.cols))
    step = grid.shifts
    for source in range(step):
        columns = (down[:, source::step] @ sums[source::step]).reshape(spread.shape)
        for shift in range(step):
            spread[shift::step] += across[shift, :, source] @ columns[shift::step]
    return spread.reshape(grid.units, -1)


def _spread_bubble(sums: Array, grid: Grid, radius: float, report: Callable[[], None]) -> Array:
    """The total of `sums` within the radius of each unit."""
    units, hit = np.arange(grid.units)[:, None], np.flatnonzero(sums[:, -1])
    spread, sums = np.empty_like(sums), sums[hit]
    for block in blocks(grid.units, rows_at_once(len(hit))):
        spread[block] = (grid.squared_distances(units[block], hit) <= radius**2) @ sums
        report()
    return spread
