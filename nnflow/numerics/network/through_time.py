"""The compiled passes of a recurrent network. A negative `mu` stands for an Elman network.

A window is a first row and a length. Several go through the workspace side by side, step by step.
"""

from typing import NamedTuple

import numpy as np

from nnflow.numerics.arrays import Flags, Floats, Indices
from nnflow.numerics.jit import inner, kernel, variable
from nnflow.numerics.network.lanes import LANES, filled, load, store
from nnflow.numerics.network.layers import (
    accumulate,
    activate,
    adjust,
    differentiate,
    pull,
    reflect,
    weigh,
)
from nnflow.numerics.network.layout import Tables
from nnflow.numerics.network.losses import (
    LINEAR,
    LOSS,
    RESPONSES,
    SOFTMAX,
    TARGETS,
    get_deltas,
    judge,
    put_sums,
    respond,
)
from nnflow.numerics.network.optimizers import Rule, pace
from nnflow.numerics.network.products import matrix, multiply

SIDE_BY_SIDE = 16  # windows in the workspace


class Steps(NamedTuple):
    inputs: Floats
    targets: Floats  # no rows when only predicting
    last: Flags  # of its series
    contexts: Floats
    outputs: Floats
    losses: Floats


class Scratch(NamedTuple):
    units: Floats  # a row for each step of each window
    deltas: Floats
    sheet: Floats
    carried: Floats  # for each window, the loss's slope by the context of the step after
    mirror: Floats  # the output weights, transposed
    to_context: Floats  # the context weights, transposed
    memory: Floats  # the gradient and the optimizer's moments


@inner()
def _judged(
    net: Tables,
    rows: Steps,
    scratch: Scratch,
    windows: Indices,
    t: int,
    top: int,
    scale: np.float32,
) -> None:
    """Fill the sheet and the outputs' deltas for step `t` of each window."""
    sheet = scratch.sheet
    put_sums(sheet, scratch.units, top, len(windows))
    respond(net.blocks, sheet)
    if len(rows.targets):
        for w in range(len(windows)):
            row = windows[w, 0] + min(t, windows[w, 1] - 1)
            for j in range(sheet.shape[1]):  # a shorter window has ended, and teaches nothing more
                sheet[TARGETS, j, w] = rows.targets[row, j] if t < windows[w, 1] else np.nan
        judge(net.blocks, sheet, scale)
        get_deltas(sheet, scratch.deltas, top, len(windows))


@inner()
def _forward(
    net: Tables,
    mu: float,
    weights: Floats,
    rows: Steps,
    scratch: Scratch,
    windows: Indices,
    t: int,
    top: int,
    scale: np.float32,
) -> None:
    """Take step `t` of each window, in the workspace's rows from `top` on."""
    units, hidden, inputs, contexts = scratch.units, net.layers[0], rows.inputs, rows.contexts
    context = hidden.source + inputs.shape[1]
    for w in range(len(windows)):
        row = windows[w, 0] + min(t, windows[w, 1] - 1)
        for i in range(inputs.shape[1]):
            units[top + w, hidden.source + i] = inputs[row, i]
        for i in range(contexts.shape[1]):
            units[top + w, context + i] = contexts[row, i]
    weigh(hidden, weights, units, top, top + len(windows))
    activate(hidden, net.activation, units, top, top + len(windows))
    weigh(net.layers[1], weights, units, top, top + len(windows))
    for w in range(len(windows)):
        row, r, lane = windows[w, 0] + t, top + w, w % LANES
        if lane == 0:
            _judged(net, rows, scratch, windows[w : w + LANES], t, r, scale)
        if t >= windows[w, 1]:
            continue
        outputs, rows.losses[row] = rows.outputs[row], scratch.sheet[LOSS, 0, lane]
        for j in range(len(outputs)):
            outputs[j] = scratch.sheet[RESPONSES, j, lane]
        for i in range(0 if rows.last[row] else contexts.shape[1]):
            if mu < 0:
                contexts[row + 1, i] = units[r, hidden.column + i]
            else:
                contexts[row + 1, i] = np.float32(mu) * units[r, context + i] + outputs[i]


@inner()
def _feed_back(net: Tables, outputs: Floats, carried: Floats, deltas: Floats) -> None:
    """Add to the output sums' deltas what the outputs did as Jordan's context."""
    for block in net.blocks:
        shared = np.float32(0)
        for j in range(block.start, block.stop):
            shared += carried[j] * outputs[j]
        for j in range(block.start, block.stop):
            if block.output == LINEAR:
                deltas[j] += carried[j]
            elif block.output == SOFTMAX:
                deltas[j] += outputs[j] * (carried[j] - shared)
            else:
                deltas[j] += outputs[j] * (1 - outputs[j]) * carried[j]


@inner()
def _backward(
    net: Tables,
    mu: float,
    weights: Floats,
    rows: Steps,
    scratch: Scratch,
    windows: Indices,
    steps: int,
) -> None:
    """Carry the outputs' deltas back through time, and add to the gradient."""
    units, deltas, carried = scratch.units, scratch.deltas, scratch.carried
    hidden, output, count = net.layers[0], net.layers[1], len(windows)
    span, wide, context = units.shape[1], carried.shape[1], 1 + rows.inputs.shape[1]
    reflect(output, weights, scratch.mirror, variable(0), output.lines)
    for i in range(hidden.units):
        for j in range(rows.contexts.shape[1]):
            scratch.to_context[i, j] = weights[hidden.weights + (context + j) * hidden.stride + i]
    for at in range(0, count * wide, LANES):
        store(carried, at, filled(0))
    for t in range(steps - 1, -1, -1):
        top = t * count
        for w in range(count if mu >= 0 else 0):
            if t < windows[w, 1]:
                _feed_back(net, rows.outputs[windows[w, 0] + t], carried[w], deltas[top + w])
        pull(output, weights, scratch.mirror, deltas, top, top + count)
        for w in range(count if mu < 0 else 0):
            for j in range(0, hidden.width, LANES):
                at = (top + w) * span + hidden.column + j
                store(deltas, at, load(deltas, at) + load(carried, w * wide + j))
        differentiate(hidden, net.activation, units, deltas, 1.0, top, top + count)
        for at in range(0, count * wide, LANES):
            store(carried, at, load(carried, at) * max(mu, 0.0))
        middle = matrix(deltas, top * span + hidden.column, span, 1)
        links = matrix(scratch.to_context, 0, wide, 1)
        before = matrix(carried, 0, wide, 1)
        multiply(before, middle, links, count, hidden.units, wide, np.bool_(True))
    for layer in net.layers:
        accumulate(layer, scratch.memory[0], units, deltas, steps * count, variable(0), layer.lines)


@inner(fastmath={"reassoc"})
def _adjust(
    net: Tables, weights: Floats, memory: Floats, rule: Rule, step: int, clip: float
) -> None:
    """Update the weights by the gradient, shortened to `clip` since through time it can explode."""
    squares = np.float32(0)
    for i in range(len(weights)):
        squares += memory[0, i] * memory[0, i]
    length = np.sqrt(squares)
    if length > clip:
        for at in range(0, len(weights), LANES):
            store(memory, at, load(memory, at) * (clip / length))
    move = pace(rule, step, weights, memory, weights[:0])
    for layer in net.layers:
        adjust(layer, move, variable(0), layer.lines)


@kernel(_nrt=False)
def traverse(
    net: Tables,
    mu: float,
    weights: Floats,
    rows: Steps,
    scratch: Scratch,
    windows: Indices,
    rule: Rule,
    batch: int,
    updates: int,
    scale: np.float32,
    clip: float,
    start: int,
    stop: int,
) -> None:
    """Go through `windows[start:stop]`, and learn from each `batch` of them unless that is 0."""
    while start < stop:
        due = min((start // batch + 1) * batch, len(windows)) if batch else stop
        end = min(start + SIDE_BY_SIDE, due, stop)
        piece, steps = windows[start:end], windows[start, 1]
        for w in range(len(piece)):
            steps = max(steps, piece[w, 1])
        for t in range(steps):
            _forward(net, mu, weights, rows, scratch, piece, t, t * len(piece) * (batch > 0), scale)
        if batch:
            _backward(net, mu, weights, rows, scratch, piece, steps)
            if end == due:
                _adjust(net, weights, scratch.memory, rule, updates + start // batch, clip)
        start = end
