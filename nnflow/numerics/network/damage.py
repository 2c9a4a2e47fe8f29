"""Optimal Brain Damage (Le Cun, Denker and Solla 1989): which weights a network can spare.

A layer here is one network's matrix (1 + inputs, units), whose first row is the bias.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nnflow.numerics.arrays import Floats
from nnflow.numerics.network import activations, losses
from nnflow.numerics.network.layout import Rows
from nnflow.numerics.network.network import Network
from nnflow.numerics.threads import blocks

Doubles = NDArray[np.float64]
Masks = Sequence[NDArray[np.bool_]]

_SLOPES: dict[int, Callable[[Doubles], Doubles]] = {
    activations.RELU: np.sign,
    activations.LOGISTIC: lambda y: y * (1 - y),
    activations.TANH: lambda y: 1 - y * y,
}


def saliencies(
    network: Network, rows: Rows, progress: Callable[[], None] = lambda: None
) -> list[Doubles]:
    """h w² / 2 for each weight of a single network, h being the summed loss's second derivative.

    The derivatives flow back as errors do, with weights and slopes squared, and without the terms
    that hold an activation's second derivative.
    """
    layout, tables = network.layout, network.layout.tables
    squares = [layer.astype(np.float64) ** 2 for layer in layout.unpack(network.members[0])]
    diagonals = [np.zeros_like(square) for square in squares]
    for part in blocks(len(rows.dense), min(layout.room, 2**28 // layout.work + 1, 4096)):
        inputs, outputs = network.units(rows, np.arange(part.start, part.stop))
        curvature = _output_curvature(tables.blocks, outputs) * ~np.isnan(rows.targets[part])
        for index in reversed(range(len(squares))):
            below = inputs[index].astype(np.float64)
            diagonals[index][0] += curvature.sum(axis=0)
            diagonals[index][1 : 1 + below.shape[1]] += (below**2).T @ curvature
            if index:
                slopes = _SLOPES[tables.activation](below)
                curvature = curvature @ squares[index][1:].T * slopes**2
        for picks, height in zip(rows.picks[part].T, tables.heights.tolist(), strict=True):
            on = picks != tables.blank
            np.add.at(diagonals[0], picks[on], curvature[on] * height**2)
        progress()
    return [diagonal * square / 2 for diagonal, square in zip(diagonals, squares, strict=True)]


def _output_curvature(table: NDArray[Any], outputs: Floats) -> Doubles:
    curvature = np.ones(outputs.shape)
    for start, stop, output, loss in table.tolist():
        y = outputs[:, start:stop].astype(np.float64)
        if loss == losses.CROSS_ENTROPY:
            curvature[:, start:stop] = y * (1 - y)
        elif output == losses.LOGISTIC:
            curvature[:, start:stop] = (y * (1 - y)) ** 2
        elif output == losses.SOFTMAX:  # a sum moves every output of its block
            curvature[:, start:stop] = y**2 * (1 - 2 * y + (y**2).sum(axis=1, keepdims=True))
    return curvature


def cut(alive: Masks, scores: Sequence[NDArray[Any]], keep: int) -> None:
    """Leave the `keep` living weights that score highest. Biases always stay, and do not count."""
    ranked = np.concatenate(
        [np.where(a[1:], s[1:], -1).ravel() for a, s in zip(alive, scores, strict=True)]
    )
    stays = ranked >= 0
    stays[np.argsort(-ranked, kind="stable")[keep:]] = False
    ends = np.cumsum([mask[1:].size for mask in alive])
    for mask, own in zip(alive, np.split(stays, ends[:-1]), strict=True):
        mask[1:] = own.reshape(mask[1:].shape)


def without_dead_units(network: Network, rows: Rows) -> list[Floats]:
    """A single network's layers, less the hidden units that hear nothing or tell nothing.

    Its outputs stay the same. A layer always keeps one unit.
    """
    inputs, _ = network.units(rows, np.arange(1))
    layers = [layer.copy() for layer in network.layout.unpack(network.members[0])]
    for index in range(1, len(layers)):
        # A unit without inputs is a constant, which the next biases can stand for.
        deaf = np.flatnonzero(~layers[index - 1][1:].any(axis=0))
        layers[index][0] += inputs[index][0, deaf] @ layers[index][1 + deaf]
        layers[index][1 + deaf] = 0
    for index in reversed(range(1, len(layers))):
        heard = np.asarray(layers[index][1:].any(axis=1))
        layers[index - 1][:, ~heard] = 0
        heard[0] |= not heard.any()
        layers[index - 1] = layers[index - 1][:, heard]
        layers[index] = layers[index][np.append(True, heard)]
    return layers
