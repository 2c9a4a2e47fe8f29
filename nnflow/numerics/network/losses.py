"""Output units and their errors, for as many rows at a time as there are lanes.

The outputs are cut into blocks, one for each target, with its own kind of unit and loss. Squared
error is half the sum of squares. A target that is NaN costs nothing and teaches nothing.

A network has few outputs, so here each row has a lane. A sheet is (parts, outputs, lanes).
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nnflow.numerics.arrays import Floats, Indices
from nnflow.numerics.jit import inner
from nnflow.numerics.network.activations import exp, log
from nnflow.numerics.network.lanes import (
    LANES,
    Lanes,
    absolute,
    filled,
    if_above,
    load,
    short_loops,
    store,
)

LINEAR, LOGISTIC, SOFTMAX = range(3)
SQUARED, CROSS_ENTROPY = range(2)
OUTPUTS = {"linear": LINEAR, "logistic": LOGISTIC, "softmax": SOFTMAX}
LOSSES = {"squared": SQUARED, "cross_entropy": CROSS_ENTROPY}

PARTS = 5
SUMS, RESPONSES, TARGETS, DELTAS, LOSS = range(PARTS)  # the whole loss lies at the first output

_BLOCK = np.dtype([(name, np.int64) for name in ("start", "stop", "output", "loss")])
_EXTREME = 40.0  # of exponents


def output_blocks(targets: Iterable[tuple[int, str, str]]) -> NDArray[Any]:
    """The table that the kernels take, from each target's width, output and loss."""
    rows, start = [], 0
    for width, output, loss in targets:
        if width < 1 or (output, loss) == ("linear", "cross_entropy"):
            raise ValueError(f"{width} {output} outputs cannot have the loss {loss}")
        rows.append((start, start + width, OUTPUTS[output], LOSSES[loss]))
        start += width
    return np.array(rows, _BLOCK)


@inner(forceinline=True)
def put_sums(sheet: Floats, units: Floats, top: int, count: int) -> None:
    """From so many rows of the workspace."""
    short_loops()
    for j in range(np.uintp(sheet.shape[1])):  # unsigned indices need no check
        for lane in range(np.uintp(count)):
            sheet[SUMS, j, lane] = units[np.uintp(top) + lane, j]


@inner(forceinline=True)
def put_targets(sheet: Floats, targets: Floats, examples: Indices) -> None:
    short_loops()
    for j in range(np.uintp(sheet.shape[1])):
        for lane in range(np.uintp(len(examples))):
            sheet[TARGETS, j, lane] = targets[np.uintp(examples[lane]), j]


@inner(forceinline=True)
def get_deltas(sheet: Floats, deltas: Floats, top: int, count: int) -> None:
    """Into so many rows of the workspace."""
    short_loops()
    for j in range(np.uintp(sheet.shape[1])):
        for lane in range(np.uintp(count)):
            deltas[np.uintp(top) + lane, j] = sheet[DELTAS, j, lane]


@inner()
def respond(blocks: NDArray[Any], sheet: Floats) -> None:
    """Fill in the responses from the sums."""
    short_loops()
    sums, responses = sheet[SUMS], sheet[RESPONSES]
    for block in blocks:
        start, stop = block.start * LANES, block.stop * LANES
        if block.output != SOFTMAX:
            for at in range(start, stop, LANES):
                z = load(sums, at)
                y = z if block.output == LINEAR else 1 / (1 + exp(0 - z, _EXTREME))
                store(responses, at, y)
            continue
        top, total = _greatest(sums, start, stop), filled(0)
        for at in range(start, stop, LANES):
            store(responses, at, exp(load(sums, at) - top, _EXTREME))
            total = total + load(responses, at)
        for at in range(start, stop, LANES):
            store(responses, at, load(responses, at) / total)


@inner()
def judge(blocks: NDArray[Any], sheet: Floats, scale: np.float32) -> None:
    """Fill in the loss, and as deltas, `scale` times its slope by the sums."""
    short_loops()
    loss = filled(0)
    for block in blocks:
        if block.output == SOFTMAX:
            loss = loss + _judge_together(block, sheet, scale)
        else:
            loss = loss + _judge_each(block, sheet, scale)
    store(sheet[LOSS], 0, loss)


@inner(inline="always")
def _judge_each(block: Any, sheet: Floats, scale: np.float32) -> Lanes:
    total = filled(0)
    for at in range(block.start * LANES, block.stop * LANES, LANES):
        y, target = load(sheet[RESPONSES], at), load(sheet[TARGETS], at)
        error = y - target
        if block.loss == CROSS_ENTROPY:
            # By way of the likelier outcome, whose probability never rounds to zero.
            z = load(sheet[SUMS], at)
            loss = if_above(z, 0, z, 0) - z * target - log(if_above(z, 0, y, 1 - y))
        else:
            loss = error * error * 0.5
            error = error * (y * (1 - y)) if block.output == LOGISTIC else error
        total = total + _if_known(target, loss)
        store(sheet[DELTAS], at, _if_known(target, error * scale))
    return total


@inner(inline="always")
def _judge_together(block: Any, sheet: Floats, scale: np.float32) -> Lanes:
    start, stop = block.start * LANES, block.stop * LANES
    sums, responses, targets = sheet[SUMS], sheet[RESPONSES], sheet[TARGETS]
    top = _greatest(sums, start, stop)
    mass = behind = shared = squares = filled(0)
    for at in range(start, stop, LANES):
        y, target = load(responses, at), load(targets, at)
        mass, behind = mass + target, behind + target * (top - load(sums, at))
        shared, squares = shared + (y - target) * y, squares + (y - target) * (y - target)
    for at in range(start, stop, LANES):
        y, target = load(responses, at), load(targets, at)
        error = y * mass - target if block.loss == CROSS_ENTROPY else y * (y - target - shared)
        store(sheet[DELTAS], at, _if_known(mass, error * scale))
    if block.loss == CROSS_ENTROPY:
        return _if_known(mass, behind - mass * log(_greatest(responses, start, stop)))
    return _if_known(mass, squares * 0.5)


@inner(forceinline=True)
def _greatest(values: Floats, start: int, stop: int) -> Lanes:
    short_loops()
    top = load(values, start)
    for at in range(start + LANES, stop, LANES):
        top = if_above(load(values, at), top, load(values, at), top)
    return top


@inner(forceinline=True)
def _if_known(target: Lanes, value: Lanes) -> Lanes:
    return if_above(absolute(target), -1, value, 0)
