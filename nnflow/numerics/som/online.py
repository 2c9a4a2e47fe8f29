"""Online training: each row in turn pulls its winner and the units around it."""

import math
from collections.abc import Iterable

import numpy as np

from nnflow.numerics.arrays import Array, aligned
from nnflow.numerics.grid import Grid
from nnflow.numerics.jit import kernel
from nnflow.numerics.som.start import centre

LANES = 32  # units are padded to a multiple of this, so that the vector loops have no tail
FAINT = 1e-12  # a pull that float32 would lose; dropping it keeps slow denormals out


def train_online(
    x: Array,
    weights: Array,
    grid: Grid,
    lessons: Iterable[tuple[Array, Array, Array]],
    *,
    bubble: bool = False,
) -> Array:
    """The weights after `lessons`: runs of steps, each as (row numbers, radii, rates)."""
    if weights.shape != (grid.units, x.shape[1]):
        raise ValueError(f"weights of shape {weights.shape} do not fit the map and its inputs")
    middle = centre(x)
    rows = np.subtract(x, middle, out=np.empty(x.shape, np.float32))
    by_input = aligned(x.shape[1] + 2, -(-grid.units // LANES) * LANES)
    by_input, (pull, distances) = by_input[2:], by_input[:2]
    by_input[:, : grid.units] = (weights - middle).T
    for order, radii, rates in lessons:
        if not len(order) == len(radii) == len(rates) or order.min() < 0 or order.max() >= len(x):
            raise ValueError("each step needs a row of the data, a radius and a rate")
        _steps(rows, order, radii, rates, by_input, pull, distances, grid.down, grid.across, bubble)
    return np.ascontiguousarray(by_input[:, : grid.units].T, np.float64) + middle


@kernel(fastmath={"contract"})
def _steps(
    x: Array,
    order: Array,
    radii: Array,
    rates: Array,
    weights: Array,
    pull: Array,
    distances: Array,
    down: Array,
    across: Array,
    bubble: bool,
) -> None:
    """One pass over the weights both makes a step and measures the distances for the next."""
    shifts, cols = across.shape[:2]
    width, units = weights.shape[1], len(down) * cols
    sideways = np.empty((shifts, cols), np.float32)
    # Distances are not negative, so their bits sort as they do, and an integer minimum vectorises.
    bits = distances.view(np.int32)
    for step in range(len(order) + 1):
        last, row = order[max(step - 1, 0)], order[min(step, len(order) - 1)]
        for unit in range(width):
            distances[unit] = 0
        for j in range(len(weights)):
            old, new, w = x[last, j], x[row, j], weights[j]
            moves = step > 0 and old == old
            if moves and new == new:
                for unit in range(width):
                    moved = w[unit] + pull[unit] * (old - w[unit])
                    w[unit] = moved
                    distances[unit] += (moved - new) * (moved - new)
            elif moves:
                for unit in range(width):
                    w[unit] += pull[unit] * (old - w[unit])
            elif new == new:
                for unit in range(width):
                    distances[unit] += (w[unit] - new) * (w[unit] - new)
        if step == len(order):
            return

        lowest = bits[0]
        for unit in range(units):
            lowest = np.int32(min(lowest, bits[unit]))
        winner = 0
        while bits[winner] != lowest:
            winner += 1

        top, left = winner // cols, winner % cols
        gaps, reach = across[top % shifts, left], radii[step] * radii[step]
        for shift in range(0 if bubble else shifts):
            for col in range(cols):
                h = math.exp(gaps[shift, col] / (-2 * reach))
                sideways[shift, col] = h if h > FAINT else 0.0
        for r in range(len(down)):
            line, shift = pull[r * cols :], r % shifts
            if bubble:
                for col in range(cols):
                    line[col] = rates[step] if down[top, r] + gaps[shift, col] <= reach else 0.0
            else:
                h = rates[step] * math.exp(down[top, r] / (-2 * reach))
                strength = np.float32(h if h > FAINT else 0.0)
                for col in range(cols):
                    line[col] = strength * sideways[shift, col]
