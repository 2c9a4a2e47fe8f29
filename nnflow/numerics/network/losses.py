"""Output units and their errors, one row at a time.

The outputs are cut into blocks, one for each target, with its own kind of unit and loss. Squared
error is half the sum of squares. A target that is NaN costs nothing and teaches nothing.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nnflow.numerics.arrays import Floats
from nnflow.numerics.jit import inner
from nnflow.numerics.network.lanes import short_loops

LINEAR, LOGISTIC, SOFTMAX = range(3)
SQUARED, CROSS_ENTROPY = range(2)
OUTPUTS = {"linear": LINEAR, "logistic": LOGISTIC, "softmax": SOFTMAX}
LOSSES = {"squared": SQUARED, "cross_entropy": CROSS_ENTROPY}

_BLOCK = np.dtype([(name, np.int64) for name in ("start", "stop", "output", "loss")])
_ZERO, _ONE = np.float32(0), np.float32(1)
_FLOOR = np.float32(-40)  # smaller exponents lead to denormal numbers, which are slow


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
def respond(block: Any, sums: Floats, outputs: Floats) -> None:
    """Fill a block's `outputs` from its `sums`."""
    short_loops()
    start, stop = np.uintp(block.start), np.uintp(block.stop)  # unsigned indices need no check
    if block.output == LINEAR:
        for j in range(start, stop):
            outputs[j] = sums[j]
    elif block.output == LOGISTIC:
        for j in range(start, stop):
            outputs[j] = _ONE / (_ONE + np.exp(-(_FLOOR if sums[j] < _FLOOR else sums[j])))
    else:
        top, total = sums[start], _ZERO
        for j in range(start, stop):
            top = sums[j] if sums[j] > top else top
        for j in range(start, stop):
            outputs[j] = np.exp(_FLOOR if sums[j] - top < _FLOOR else sums[j] - top)
            total += outputs[j]
        for j in range(start, stop):
            outputs[j] /= total


@inner(forceinline=True)
def judge(
    block: Any, sums: Floats, outputs: Floats, targets: Floats, deltas: Floats, scale: np.float32
) -> np.float32:
    """A block's loss. `deltas`, which may be `outputs`, get `scale` times its slope by the sums."""
    short_loops()
    start, stop = np.uintp(block.start), np.uintp(block.stop)
    loss = _ZERO
    if block.output != SOFTMAX:
        for j in range(start, stop):
            y, z, error = outputs[j], sums[j], outputs[j] - targets[j]
            if math.isnan(targets[j]):
                error = _ZERO
            elif block.loss == CROSS_ENTROPY:
                # By way of the likelier outcome, whose probability never rounds to zero.
                loss += (z if z > 0 else _ZERO) - z * targets[j] - np.log(y if z > 0 else _ONE - y)
            else:
                loss += error * error * np.float32(0.5)
                error *= y * (_ONE - y) if block.output == LOGISTIC else _ONE
            deltas[j] = error * scale
        return loss

    mass, aimed, shared, top, likeliest = _ZERO, _ZERO, _ZERO, sums[start], _ZERO
    for j in range(start, stop):
        mass += targets[j]
        aimed += targets[j] * sums[j]
        shared += (outputs[j] - targets[j]) * outputs[j]
        top = sums[j] if sums[j] > top else top
        likeliest = outputs[j] if outputs[j] > likeliest else likeliest
    for j in range(start, stop):
        y, error = outputs[j], outputs[j] - targets[j]
        if math.isnan(mass):
            deltas[j] = _ZERO
        elif block.loss == CROSS_ENTROPY:
            deltas[j] = (y * mass - targets[j]) * scale
        else:
            loss += error * error * np.float32(0.5)
            deltas[j] = y * (error - shared) * scale
    if block.loss == CROSS_ENTROPY and not math.isnan(mass):
        loss = mass * top - aimed - mass * np.log(likeliest)
    return loss
