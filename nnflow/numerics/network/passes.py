"""The compiled passes of back-propagation: forward, backward, and the change of weights.

Rows go through a workspace a piece at a time. `units` holds each row's inputs, hidden outputs and
output sums side by side, and `deltas` holds the loss's slope by each sum in the same places.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nnflow.numerics.arrays import Floats
from nnflow.numerics.jit import inner, kernel, variable
from nnflow.numerics.network.activations import activation, slope
from nnflow.numerics.network.batches import draw
from nnflow.numerics.network.lanes import LANES, load, prefetch, short_loops, store
from nnflow.numerics.network.layout import Rows, Tables
from nnflow.numerics.network.losses import judge, respond
from nnflow.numerics.network.onehots import enqueue, gather, scatter
from nnflow.numerics.network.optimizers import SGD, Rule, pace, update
from nnflow.numerics.network.products import matrix, multiply
from nnflow.numerics.network.team import Gate, meet

_AHEAD = 12  # rows between a prefetch and its use
_BAND = 48  # weight rows whose gradient stays in the cache until it is used
MASKS = 4096  # the places in `Scratch.masks` where a row's dropout mask may start


class Scratch(NamedTuple):
    """What training writes to, beside the weights."""

    units: Floats
    deltas: Floats
    codes: NDArray[np.int32]  # the weight row of each one-hot input in the piece, or -1
    losses: NDArray[np.float64]  # summed for each row of the workspace
    memory: Floats  # the gradient and the optimizer's moments
    mirror: Floats  # the layers after the first, transposed
    masks: Floats  # 0 for a unit that drops out, else 1 / its chance to stay; empty for no dropout
    met: NDArray[np.bool_]  # for each row of the first layer, whether this batch used it
    queue: NDArray[np.int64]  # how many it used, then which
    alive: Floats  # 0 for each pruned weight and 1 for the others; empty if none is pruned


@inner()
def _forward(
    net: Tables,
    weights: Floats,
    rows: Rows,
    order: NDArray[np.int64],
    offset: int,
    low: int,
    high: int,
    units: Floats,
    codes: NDArray[np.int32],
    masks: Floats,
    seed: int,
) -> None:
    """Fill each row r of the workspace from `low` to `high` with example `order[offset + r]`."""
    short_loops()
    layers, onehots, span = net.layers, net.onehots, units.shape[1]
    count, source, dense = layers[0].inputs, layers[0].source, rows.dense
    for r in range(low, high):
        if offset + r + _AHEAD < len(order):  # shuffled rows are never in the cache
            soon = order[np.uintp(offset + r + _AHEAD)]
            for i in range(0, min(count + 15, 128), 16):
                prefetch(dense, soon * count + i)
            prefetch(rows.codes, soon * len(onehots))
            prefetch(rows.targets, soon * rows.targets.shape[1])
        row = np.uintp(order[offset + r])
        at, start = r * span + source, np.intp(row) * count
        if count >= LANES:
            for i in range(0, count - LANES, LANES):
                store(units, at + i, load(dense, start + i))
            store(units, at + count - LANES, load(dense, start + count - LANES))
        else:
            for i in range(count):
                units[np.uintp(r), np.uintp(source + i)] = dense[row, i]
        for c in range(len(onehots)):
            code = rows.codes[row, c]
            codes[np.uintp(r), c] = onehots[c].row + code if 0 <= code < onehots[c].count else -1

    for index in range(len(layers)):
        layer = layers[index]
        width, column, stride = layer.width, layer.column, layer.stride
        sums = matrix(units, low * span + column, span, 1)
        inputs = matrix(units, low * span + layer.source - 1, span, 1)
        links = matrix(weights, layer.weights, stride, 1)
        multiply(sums, inputs, links, high - low, layer.inputs + 1, width, np.bool_(False))
        if index == 0 and len(onehots):
            gather(onehots, weights, stride, codes, low, high, units, column, width)
        for r in range(low, high if index < len(layers) - 1 else low):
            at = r * span + column
            for j in range(0, width, LANES):
                store(units, at + j, activation(net.activation, load(units, at + j)))
            if len(masks):
                start = draw(seed + index, offset + r, MASKS)
                for j in range(0, width, LANES):
                    store(units, at + j, load(units, at + j) * load(masks, start + j))


@inner(inline="always")
def _backward(
    net: Tables, scratch: Scratch, offset: int, low: int, high: int, seed: int, stay: float
) -> None:
    """Carry the outputs' deltas back to every hidden unit."""
    short_loops()
    units, deltas, masks = scratch.units, scratch.deltas, scratch.masks
    span = units.shape[1]
    for index in range(len(net.layers) - 1, 0, -1):
        layer, width = net.layers[index], net.layers[index - 1].width
        below = matrix(deltas, low * span + layer.source, span, 1)
        above = matrix(deltas, low * span + layer.column, span, 1)
        links = matrix(scratch.mirror, layer.mirror, width, 1)
        multiply(below, above, links, high - low, layer.units, width, np.bool_(False))
        for r in range(low, high):
            at = r * span + layer.source
            for j in range(0, width, LANES):
                slopes = slope(net.activation, load(units, at + j) * stay)
                store(deltas, at + j, load(deltas, at + j) * slopes)
            if len(masks):
                start = draw(seed + index - 1, offset + r, MASKS)
                for j in range(0, width, LANES):
                    store(deltas, at + j, load(deltas, at + j) * load(masks, start + j))


@inner(inline="always")
def _reflect(layer: Any, weights: Floats, mirror: Floats, low: int, high: int) -> None:
    """Copy a layer's weight rows `low` to `high` into its transpose."""
    short_loops()
    width, stride = (layer.inputs + LANES - 1) & -LANES, layer.stride
    for j in range(layer.units):
        to, start = layer.mirror + j * width - 1, layer.weights + j
        for i in range(low if low else 1, high):
            mirror[np.uintp(to + i)] = weights[np.uintp(start + i * stride)]


@inner(forceinline=True)
def _share(count: int, worker: int, workers: int) -> tuple[int, int]:
    if workers == 1:
        return 0, count
    return count * worker // workers, count * (worker + 1) // workers


@kernel(_nrt=False)
def descend(
    net: Tables,
    weights: Floats,
    rows: Rows,
    order: NDArray[np.int64],
    scratch: Scratch,
    rule: Rule,
    batch: int,
    steps: int,
    seed: int,
    stay: float,
    start: int,
    stop: int,
    gate: Gate,
    worker: int,
    workers: int,
) -> None:
    """Learn from `order[start:stop]`, in an epoch that began after `steps` batches.

    Threads may share a piece: each propagates some of its rows and then, when all have done so,
    adjusts some of the weights. No sum is split, so their number changes no bit.
    """
    short_loops()
    units, deltas, memory, alive = scratch.units, scratch.deltas, scratch.memory, scratch.alive
    span = units.shape[1]
    # Plain descent needs no stored gradient: deltas times the rate go straight to the weights.
    direct = rule.kind == SGD and batch == 1 and rule.momentum + rule.decay + len(alive) == 0
    gradient = weights if direct else memory[0]
    step, arrivals = start // batch, 0
    while start < stop:
        end = min((step + 1) * batch, len(order))
        count = min(end - start, len(units))
        low, high = _share(count, worker, workers)
        rate, kept = pace(rule, steps + step)

        codes, masks = scratch.codes, scratch.masks
        _forward(net, weights, rows, order, start, low, high, units, codes, masks, seed)
        scale = np.float32(-rate if direct else 1 / (end - step * batch))
        for block in net.blocks:
            for r in range(low, high):
                sums, outputs, targets = units[r], deltas[r], rows.targets[order[start + r]]
                respond(block, sums, outputs)
                scratch.losses[r] += judge(block, sums, outputs, targets, outputs, scale)
        _backward(net, scratch, start, low, high, seed, stay)
        start += count
        arrivals += 2 * workers
        if workers > 1:
            meet(gate, arrivals - workers)

        due = start == end and not direct
        for index in range(len(net.layers)):
            layer = net.layers[index]
            stride = layer.stride
            low, high = _share(layer.inputs + 1, worker, workers)
            for top in range(low, high, _BAND):
                band, at = min(_BAND, high - top), layer.weights + top * stride
                inputs = matrix(units, layer.source - 1 + top, 1, span)
                above = matrix(deltas, layer.column, span, 1)
                out = matrix(gradient, at, stride, 1)
                multiply(out, inputs, above, band, count, layer.width, np.bool_(True))
                if due:
                    bias = at if top else at + stride  # biases do not decay
                    update(rule, rate, 1.0, weights, memory, alive, at, bias)
                    update(rule, rate, kept, weights, memory, alive, bias, at + band * stride)
            if index and start == end:
                _reflect(layer, weights, scratch.mirror, low, high)
        if worker == 0 and len(net.onehots):
            first = net.layers[0]
            stride, column = first.stride, first.column
            scatter(net.onehots, gradient, stride, codes, count, deltas, column, first.width)
            enqueue(codes, count, scratch.met, scratch.queue)
            if due:  # only the batch's own categories move, so the cost follows the rows
                for i in range(scratch.queue[0]):
                    row = scratch.queue[i + 1]
                    at = row * stride
                    update(rule, rate, kept, weights, memory, alive, at, at + stride)
                    scratch.met[row] = False
                scratch.queue[0] = 0
        step += start == end
        if workers > 1:
            meet(gate, arrivals)


@kernel(_nrt=False)
def infer(
    net: Tables,
    members: Floats,
    rows: Rows,
    order: NDArray[np.int64],
    units: Floats,
    codes: NDArray[np.int32],
    spare: Floats,
    outputs: Floats,
) -> float:
    """Add every member's outputs to `outputs`, or if that is empty, return their summed loss."""
    short_loops()
    loss, one = np.float64(0), np.float32(1)
    for member in range(len(members)):
        for start in range(0, len(order), len(units)):
            count, none = min(len(units), len(order) - start), variable(0)
            weights = members[member]
            _forward(net, weights, rows, order, start, none, count, units, codes, spare[:0], none)
            for block in net.blocks:
                for r in range(count):
                    respond(block, units[r], spare)
                    if len(outputs):
                        for j in range(block.start, block.stop):
                            outputs[start + r, j] += spare[j]
                    else:
                        loss += judge(
                            block, units[r], spare, rows.targets[order[start + r]], spare, one
                        )
    return loss
