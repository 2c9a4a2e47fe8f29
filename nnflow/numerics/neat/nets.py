"""Run evolved networks.

Nodes are numbered in order of depth: the inputs, the bias, the hidden nodes, the outputs. A network
is a matrix (hidden + outputs, inputs + 1 + hidden) whose row n holds the weights into the n-th node
that computes, from the nodes before it.
"""

import numpy as np
from numpy.typing import NDArray

from nnflow.numerics.arrays import Indices
from nnflow.numerics.jit import kernel
from nnflow.numerics.network.activations import LOGISTIC, activation
from nnflow.numerics.network.lanes import LANES, filled, load, padded, store

Matrix = NDArray[np.float32]

SLOPE = 4.9
BLOCK = 256  # rows at a time, so that the nodes' values stay in the processor's cache


def respond(weights: Matrix, x: Matrix, outputs: int) -> Matrix:
    """The outputs of one network, (rows, outputs)."""
    first = x.shape[1] + 1
    hidden = len(weights) - outputs
    if hidden < 0 or outputs < 1 or weights.shape != (hidden + outputs, first + hidden):
        raise ValueError(f"Weights of shape {weights.shape} do not fit inputs of shape {x.shape}.")
    nodes, sources = np.nonzero(weights)
    genes = weights[nodes, sources][None]
    return np.asarray(respond_all(sources, nodes + first, genes, hidden, x, outputs)[0])


def respond_all(
    sources: Indices, targets: Indices, weights: Matrix, hidden: int, x: Matrix, outputs: int
) -> Matrix:
    """The outputs (networks, rows, outputs) of networks that differ in their links' weights.

    Links come in order of their target. A weight of zero stands for no link.
    """
    first = x.shape[1] + 1
    nodes = first + hidden + outputs
    if weights.shape[1] != len(sources) or np.any((sources < 0) | (sources >= targets)):
        raise ValueError("Links must lead from earlier nodes to later ones.")
    result = np.empty((len(weights), outputs, padded(len(x))), np.float32)
    _respond(
        np.searchsorted(targets, np.arange(nodes + 1)),
        np.array(sources, np.int64),
        np.array(weights, np.float32, order="C"),
        np.require(x, np.float32, ["C", "W"]),
        np.zeros((len(weights), nodes), np.bool_),
        np.ones((nodes, min(BLOCK, padded(len(x)))), np.float32),
        result,
    )
    return result[:, :, : len(x)].transpose(0, 2, 1)


@kernel(_nrt=False)
def _respond(
    starts: Indices,
    sources: Indices,
    weights: Matrix,
    x: Matrix,
    used: NDArray[np.bool_],
    values: Matrix,
    result: Matrix,
) -> None:
    first, (nodes, span), outputs = x.shape[1] + 1, values.shape, result.shape[1]
    for net in range(len(weights)):
        for node in range(nodes - 1, first - 1, -1):
            if used[net, node] or node >= nodes - outputs:
                used[net, node] = True
                for link in range(starts[node], starts[node + 1]):
                    used[net, sources[link]] |= weights[net, link] != 0
    for start in range(0, len(x), BLOCK):
        rows = min(BLOCK, len(x) - start)
        for row in range(rows):
            for i in range(first - 1):
                values[i, row] = x[start + row, i]
        for net in range(len(weights)):
            for node in range(first, nodes):
                if not used[net, node]:
                    continue
                here = node * span
                for at in range(here, here + rows, LANES):
                    store(values, at, filled(0))
                for link in range(starts[node], starts[node + 1]):
                    weight, back = weights[net, link], (node - sources[link]) * span
                    for at in range(here, here + rows if weight != 0 else here, LANES):
                        store(values, at, load(values, at) + load(values, at - back) * weight)
                for at in range(here, here + rows, LANES):
                    store(values, at, activation(LOGISTIC, load(values, at) * SLOPE))
            for output in range(outputs):
                here = (nodes - outputs + output) * span
                to = (net * outputs + output) * result.shape[2] + start
                for row in range(0, rows, LANES):
                    store(result, to + row, load(values, here + row))
