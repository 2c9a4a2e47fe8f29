"""What the compiled networks compute, in NumPy that can be traced into an ONNX graph."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nnflow.contract import Floats, State, onnx
from nnflow.stages.train.outputs import unscaled

_OPERATORS = {"relu": "Relu", "logistic": "Sigmoid", "tanh": "Tanh", "softmax": "Softmax"}
_NARROW = 64  # one-hot columns up to this width are expanded, and all multiplied at once


def feedforward(inputs: onnx.TracedInputs, model: State) -> Floats:
    """Sums are (members, rows, units), so an ensemble takes no more nodes than one network."""
    first, *later = model["layers"]
    sums = _first_sums(inputs, first, model["onehots"])
    for layer in later:
        sums = layer[:, :1] + _units(model["activation"], sums) @ layer[:, 1:]
    heads, start = [], 0
    for width, output, _ in model["heads"]:
        own = sums[:, :, start : start + width]
        heads.append((_logistic(own, 40) if output == "logistic" else _units(output, own)).mean(0))
        start += width
    return unscaled(np.hstack(heads), model["scaling"])


def _first_sums(
    inputs: onnx.TracedInputs, layer: Floats, onehots: Sequence[tuple[int, float]]
) -> Floats:
    sums, start = layer[:, :1], layer.shape[1] - sum(width for width, _ in onehots)
    units, weights = ([inputs.dense], [layer[:, 1:start]]) if start > 1 else ([], [])
    for code, (width, height) in zip(inputs.onehots, onehots, strict=True):
        own, start = layer[:, start : start + width] * np.float32(height), start + width
        if width <= _NARROW:
            units.append((code.codes[:, None] == np.arange(width)).astype(np.float32))
            weights.append(own)
        else:  # a code picks a row of weights, and -1 the zeros at the end
            sums = sums + onnx.take(np.pad(own, [(0, 0), (0, 1), (0, 0)]), code.codes, axis=1)
    return sums + np.hstack(units) @ np.concatenate(weights, axis=1) if units else sums


def net_inputs(weights: Floats, x: Floats) -> NDArray[np.float64]:
    """The sums of threshold units, whose last weight is the bias."""
    return x.astype(np.float64) @ weights[:, :-1].T + weights[:, -1]


def strength(layers: Sequence[Floats], x: Floats) -> Floats:
    """How far each row lies on the positive side of a tiling network's last master."""
    for layer in layers[:-1]:
        x = np.where(net_inputs(layer, x) > 0, 1.0, -1.0)
    return net_inputs(layers[-1], x)[:, 0] / (np.linalg.norm(layers[-1]) or 1.0)


def evolved(weights: Floats, x: Floats, outputs: int) -> Floats:
    """NEAT's outputs. Each hidden node in turn adds to the sums of those that follow it."""
    from nnflow.numerics.neat.nets import SLOPE

    bias, hidden = x.shape[1], len(weights) - outputs
    sums = x @ weights[:, :bias].T + weights[:, bias]
    for node in range(hidden):
        value = _logistic(sums[:, node : node + 1] * SLOPE, 30)
        sums = sums + value * weights[:, bias + 1 + node]
    return _logistic(sums[:, hidden:] * SLOPE, 30)


def _units(kind: str, sums: Floats) -> Floats:
    return sums if kind == "linear" else onnx.operator(_OPERATORS[kind], sums)


def _logistic(sums: Floats, bound: float) -> Floats:
    """Runtimes round a small Sigmoid to 0, which would change the strongest of weak outputs."""
    return 1 / (1 + np.exp(-sums.clip(-bound, bound)))
