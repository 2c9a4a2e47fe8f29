"""What one layer does in each pass. `layer` is its record in the layout.

A layer's weights lie in lines: one for each input or, if it is `narrow`, one for each unit.
"""

from typing import Any

import numpy as np

from nnflow.numerics.arrays import Floats
from nnflow.numerics.jit import inner, variable
from nnflow.numerics.network.activations import LOGISTIC, RELU, TANH, activation, slope
from nnflow.numerics.network.lanes import LANES, load, short_loops, store
from nnflow.numerics.network.optimizers import Move, update
from nnflow.numerics.network.products import matrix, multiply, multiply_transposed


@inner(forceinline=True)
def weigh(layer: Any, weights: Floats, units: Floats, low: int, high: int) -> None:
    """Set its sums from its dense inputs, in the workspace's rows from `low` to `high`."""
    short_loops()
    span = units.shape[1]
    sums = matrix(units, low * span + layer.column, span, 1)
    links = matrix(weights, layer.weights, layer.stride, 1)
    if layer.narrow:
        inputs = matrix(units, low * span + layer.source - LANES, span, 1)
        multiply_transposed(sums, inputs, links, high - low, layer.stride, layer.units)
    else:
        inputs = matrix(units, low * span + layer.source - 1, span, 1)
        multiply(sums, inputs, links, high - low, layer.lines, layer.width, np.bool_(False))


@inner()
def activate(layer: Any, kind: int, units: Floats, low: int, high: int) -> None:
    """Turn its sums into outputs."""
    short_loops()
    # With the kind known, a loop keeps its constants in registers.
    if kind == RELU:
        _activate(layer, variable(RELU), units, low, high)
    elif kind == TANH:
        _activate(layer, variable(TANH), units, low, high)
    else:
        _activate(layer, variable(LOGISTIC), units, low, high)


@inner(forceinline=True)
def _activate(layer: Any, kind: int, units: Floats, low: int, high: int) -> None:
    short_loops()
    span, column = units.shape[1], layer.column
    for j in range(column, column + layer.width, LANES):
        for r in range(low, high):
            store(units, r * span + j, activation(kind, load(units, r * span + j)))


@inner()
def differentiate(
    layer: Any, kind: int, units: Floats, deltas: Floats, stay: float, low: int, high: int
) -> None:
    """Turn the loss's slopes by its outputs, which dropout divided by `stay`, into deltas."""
    short_loops()
    span, column = units.shape[1], layer.column
    for j in range(column, column + layer.width, LANES):
        for r in range(low, high):
            at = r * span + j
            store(deltas, at, load(deltas, at) * slope(kind, load(units, at) * stay))


@inner(forceinline=True)
def pull(layer: Any, weights: Floats, mirror: Floats, deltas: Floats, low: int, high: int) -> None:
    """Set the loss's slope by each of its inputs, from its own deltas."""
    short_loops()
    span, width = deltas.shape[1], (layer.inputs + LANES - 1) & -LANES
    below = matrix(deltas, low * span + layer.source, span, 1)
    above = matrix(deltas, low * span + layer.column, span, 1)
    if layer.narrow:
        links = matrix(weights, layer.weights + LANES, layer.stride, 1)
    else:
        links = matrix(mirror, layer.mirror, width, 1)
    multiply(below, above, links, high - low, layer.units, width, np.bool_(False))


@inner(forceinline=True)
def accumulate(
    layer: Any, gradient: Floats, units: Floats, deltas: Floats, rows: int, top: int, bottom: int
) -> None:
    """Add what the workspace's first `rows` teach to the lines from `top` to `bottom`."""
    short_loops()
    span, stride = units.shape[1], layer.stride
    if layer.narrow:
        left, width = matrix(deltas, layer.column + top, 1, span), stride
        right = matrix(units, layer.source - LANES, span, 1)
    else:
        left, width = matrix(units, layer.source - 1 + top, 1, span), layer.width
        right = matrix(deltas, layer.column, span, 1)
    out = matrix(gradient, layer.weights + top * stride, stride, 1)
    multiply(out, left, right, bottom - top, rows, width, np.bool_(True))
    for line in range(top, bottom if layer.narrow else top):
        for i in range(LANES + layer.inputs, stride):  # logistic padding is not zero
            gradient[np.uintp(layer.weights + line * stride + i)] = 0


@inner(forceinline=True)
def adjust(layer: Any, move: Move, top: int, bottom: int) -> None:
    """`update` the lines from `top` to `bottom`."""
    short_loops()
    start, end = layer.weights + top * layer.stride, layer.weights + bottom * layer.stride
    while start < end:
        links = start + (LANES if layer.narrow else 0 if top else layer.stride)
        stop = start + layer.stride if layer.narrow else end
        update(move, 1.0, start, links)
        update(move, move.kept, links, stop)
        start = stop


@inner()
def reflect(layer: Any, weights: Floats, mirror: Floats, top: int, bottom: int) -> None:
    """Copy the lines from `top` to `bottom` into the transpose, which a narrow layer is already."""
    short_loops()
    width, stride = (layer.inputs + LANES - 1) & -LANES, layer.stride
    for j in range(0 if layer.narrow else layer.units):
        to, start = layer.mirror + j * width - 1, layer.weights + j
        for i in range(top if top else 1, bottom):
            mirror[np.uintp(to + i)] = weights[np.uintp(start + i * stride)]
