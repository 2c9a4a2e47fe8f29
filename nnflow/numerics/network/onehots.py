"""One-hot inputs in the first layer: each picks a row of weights, so nothing is multiplied out.

Row r of the workspace holds example `order[r]`. Several lanes of it stay in registers while all
its inputs go by.
"""

import numpy as np
from numpy.typing import NDArray

from nnflow.numerics.arrays import Flags, Floats, Indices
from nnflow.numerics.jit import inner
from nnflow.numerics.network.lanes import LANES, load, short_loops, store
from nnflow.numerics.network.layout import Tables

Picks = NDArray[np.int32]


@inner()
def gather(
    net: Tables, weights: Floats, picks: Picks, order: Indices, units: Floats, low: int, high: int
) -> None:
    """Add the picked rows to the sums of the examples from `low` to `high`."""
    short_loops()
    heights, first = net.heights, net.layers[0]
    stride, width, column = first.stride, first.width, first.column
    wide = width & -4 * LANES
    for r in range(low, high):
        picked, row = picks[np.uintp(order[np.uintp(r)])], r * units.shape[1] + column
        for j in range(0, wide, 4 * LANES):
            at = row + j
            a, b = load(units, at), load(units, at + LANES)
            c, d = load(units, at + 2 * LANES), load(units, at + 3 * LANES)
            for i in range(np.uintp(len(picked))):
                if picked[i] >= 0:
                    start, height = picked[i] * stride + j, heights[i]
                    a = a + load(weights, start) * height
                    b = b + load(weights, start + LANES) * height
                    c = c + load(weights, start + 2 * LANES) * height
                    d = d + load(weights, start + 3 * LANES) * height
            store(units, at, a)
            store(units, at + LANES, b)
            store(units, at + 2 * LANES, c)
            store(units, at + 3 * LANES, d)
        for j in range(wide, width, LANES):
            a = load(units, row + j)
            for i in range(np.uintp(len(picked))):
                if picked[i] >= 0:
                    a = a + load(weights, picked[i] * stride + j) * heights[i]
            store(units, row + j, a)


@inner()
def scatter(net: Tables, gradient: Floats, picks: Picks, order: Indices, deltas: Floats) -> None:
    """Add the examples' deltas to the gradient of the rows that they picked."""
    short_loops()
    heights, first = net.heights, net.layers[0]
    stride, width, column = first.stride, first.width, first.column
    wide = width & -4 * LANES
    for r in range(len(order)):
        picked, row = picks[np.uintp(order[r])], r * deltas.shape[1] + column
        for j in range(0, wide, 4 * LANES):
            a, b = load(deltas, row + j), load(deltas, row + j + LANES)
            c, d = load(deltas, row + j + 2 * LANES), load(deltas, row + j + 3 * LANES)
            for i in range(np.uintp(len(picked))):
                if picked[i] >= 0:
                    at, height = picked[i] * stride + j, heights[i]
                    store(gradient, at, load(gradient, at) + a * height)
                    store(gradient, at + LANES, load(gradient, at + LANES) + b * height)
                    store(gradient, at + 2 * LANES, load(gradient, at + 2 * LANES) + c * height)
                    store(gradient, at + 3 * LANES, load(gradient, at + 3 * LANES) + d * height)
        for j in range(wide, width, LANES):
            a = load(deltas, row + j)
            for i in range(np.uintp(len(picked))):
                if picked[i] >= 0:
                    at = picked[i] * stride + j
                    store(gradient, at, load(gradient, at) + a * heights[i])


@inner()
def enqueue(picks: Picks, order: Indices, met: Flags, queue: Indices) -> None:
    """List the picked rows that this batch has not yet met. `queue[0]` is how many there are."""
    short_loops()
    for example in order:
        for row in picks[np.uintp(example)]:
            if row >= 0 and not met[np.uintp(row)]:
                met[np.uintp(row)] = True
                queue[0] += 1
                queue[queue[0]] = row
