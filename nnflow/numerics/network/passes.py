"""The compiled passes of back-propagation: forward, backward, and the change of weights.

Rows go through a workspace a piece at a time. `units` holds each row's inputs, hidden outputs and
output sums side by side, and `deltas` holds the loss's slope by each sum in the same places.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nnflow.numerics.arrays import Floats
from nnflow.numerics.jit import inner, kernel, variable
from nnflow.numerics.network.batches import draw
from nnflow.numerics.network.lanes import LANES, filled, load, prefetch, short_loops, store
from nnflow.numerics.network.layers import (
    accumulate,
    activate,
    adjust,
    differentiate,
    pull,
    reflect,
    weigh,
)
from nnflow.numerics.network.layout import Rows, Tables
from nnflow.numerics.network.losses import (
    LOSS,
    RESPONSES,
    get_deltas,
    judge,
    put_sums,
    put_targets,
    respond,
)
from nnflow.numerics.network.onehots import adjust_picked, gather, scatter
from nnflow.numerics.network.optimizers import SGD, Rule, pace
from nnflow.numerics.network.team import Gate, meet

_AHEAD = 12  # rows between a prefetch and its use
_BAND = 48  # weight rows whose gradient stays in the cache until it is used
MASKS = 4096  # the places in `Scratch.masks` where a row's dropout mask may start


class Scratch(NamedTuple):
    """What training writes to, beside the weights."""

    units: Floats
    deltas: Floats
    sheets: Floats  # one for each thread
    losses: NDArray[np.float64]  # summed for each row of the workspace
    memory: Floats  # the gradient and the optimizer's moments
    mirror: Floats  # the layers after the first, transposed
    masks: Floats  # 0 for a unit that drops out, else 1 / its chance to stay; empty for no dropout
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
    masks: Floats,
    seed: int,
) -> None:
    """Fill each row r of the workspace from `low` to `high` with example `order[offset + r]`."""
    short_loops()
    layers, span = net.layers, units.shape[1]
    count, source, dense = layers[0].inputs, layers[0].source, rows.dense
    for r in range(low, high):
        if offset + r + _AHEAD < len(order):  # shuffled rows are never in the cache
            soon = order[np.uintp(offset + r + _AHEAD)]
            for i in range(0, min(count + 15, 128), 16):
                prefetch(dense, soon * count + i)
            prefetch(rows.picks, soon * rows.picks.shape[1])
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

    for index in range(len(layers)):
        weigh(layers[index], weights, units, low, high)
        if index == 0 and len(net.heights):
            gather(net, weights, rows.picks, order[offset + low : offset + high], units[low:high])
        if index < len(layers) - 1:
            activate(layers[index], net.activation, units, low, high)
            if len(masks):
                _drop(layers[index], units, masks, seed + index, offset, low, high)


@inner()
def _backward(
    net: Tables,
    weights: Floats,
    scratch: Scratch,
    offset: int,
    low: int,
    high: int,
    seed: int,
    stay: float,
) -> None:
    """Carry the outputs' deltas back to every hidden unit."""
    short_loops()
    for index in range(len(net.layers) - 2, -1, -1):
        layer, deltas = net.layers[index], scratch.deltas
        pull(net.layers[index + 1], weights, scratch.mirror, deltas, low, high)
        differentiate(layer, net.activation, scratch.units, deltas, stay, low, high)
        if len(scratch.masks):
            _drop(layer, deltas, scratch.masks, seed + index, offset, low, high)


@inner()
def _drop(
    layer: Any, values: Floats, masks: Floats, seed: int, offset: int, low: int, high: int
) -> None:
    """Multiply a layer's part of each row by that row's dropout mask."""
    short_loops()
    for r in range(low, high):
        at, start = r * values.shape[1] + layer.column, draw(seed, offset + r, MASKS)
        for j in range(0, layer.width, LANES):
            store(values, at + j, load(values, at + j) * load(masks, start + j))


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
    sheet = scratch.sheets[worker]
    # Plain descent needs no stored gradient: deltas times the rate go straight to the weights.
    direct = rule.kind == SGD and batch == 1 and rule.momentum + rule.decay + len(alive) == 0
    gradient = weights if direct else memory[0]
    step, arrivals = start // batch, 0
    while start < stop:
        end = min((step + 1) * batch, len(order))
        count = min(end - start, len(units))
        low, high = _share(count, worker, workers)
        move = pace(rule, steps + step, weights, memory, alive)

        _forward(net, weights, rows, order, start, low, high, units, scratch.masks, seed)
        scale = np.float32(-move.rate if direct else 1 / (end - step * batch))
        for top in range(low, high, LANES):
            lanes = min(LANES, high - top)
            put_sums(sheet, units, top, lanes)
            put_targets(sheet, rows.targets, order[start + top : start + top + lanes])
            respond(net.blocks, sheet)
            judge(net.blocks, sheet, scale)
            get_deltas(sheet, deltas, top, lanes)
            for lane in range(np.uintp(lanes)):
                scratch.losses[np.uintp(top) + lane] += sheet[LOSS, 0, lane]
        _backward(net, weights, scratch, start, low, high, seed, stay)
        piece = order[start : start + count]
        start += count
        arrivals += 2 * workers
        if workers > 1:
            meet(gate, arrivals - workers)

        due = start == end and not direct
        for index in range(len(net.layers)):
            layer = net.layers[index]
            low, high = _share(layer.lines, worker, workers)
            for top in range(low, high, _BAND):
                bottom = min(top + _BAND, high)
                accumulate(layer, gradient, units, deltas, count, top, bottom)
                if due:
                    adjust(layer, move, top, bottom)
            if index and start == end:
                reflect(layer, weights, scratch.mirror, low, high)
        if worker == 0 and len(net.heights):
            stride = net.layers[0].stride
            scatter(net, gradient, rows.picks, piece, deltas)
            for at in range(net.blank * stride, (net.blank + 1) * stride, LANES):
                store(gradient, at, filled(0))
            if due:
                adjust_picked(net, move, rows.picks, order[step * batch : end])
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
    sheet: Floats,
    outputs: Floats,
) -> float:
    """Add every member's outputs to `outputs`, or if that is empty, return their summed loss."""
    short_loops()
    loss, one = np.float64(0), np.float32(1)
    for member in range(len(members)):
        for start in range(0, len(order), len(units)):
            count, none = min(len(units), len(order) - start), variable(0)
            weights = members[member]
            _forward(net, weights, rows, order, start, none, count, units, weights[:0], none)
            for top in range(0, count, LANES):
                lanes = min(LANES, count - top)
                put_sums(sheet, units, top, lanes)
                respond(net.blocks, sheet)
                if len(outputs):
                    for j in range(np.uintp(outputs.shape[1])):
                        for lane in range(np.uintp(lanes)):
                            outputs[np.uintp(start + top) + lane, j] += sheet[RESPONSES, j, lane]
                    continue
                put_targets(sheet, rows.targets, order[start + top : start + top + lanes])
                judge(net.blocks, sheet, one)
                for lane in range(lanes):
                    loss += sheet[LOSS, 0, lane]
    return loss
