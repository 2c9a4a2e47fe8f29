"""What hidden units do with their sums, and the slopes that errors flow back through."""

import math

from nnflow.numerics.jit import inner
from nnflow.numerics.network.lanes import Lanes, filled, if_above, power_of_two, rounded

RELU, LOGISTIC, TANH = range(3)
ACTIVATIONS = {"relu": RELU, "logistic": LOGISTIC, "tanh": TANH}

_LN2 = math.log(2)


@inner(forceinline=True)
def activation(kind: int, sums: Lanes) -> Lanes:
    """The outputs of units with these sums. NaN stays NaN, so that divergence shows."""
    if kind == RELU:
        return if_above(0, sums, 0, sums)
    # exp(x) = 2^n exp(r), with r small enough for a short series. tanh is a stretched logistic.
    x = sums * (-2.0 if kind == TANH else -1.0)
    x = if_above(x, 30, 30, if_above(-30, x, -30, x))
    n = rounded(x * (1 / _LN2))
    r = x - n * _LN2
    square = r * r
    series = 1 + r + square * (1 / 2 + r * (1 / 6) + square * (1 / 24 + r * (1 / 120)))
    logistic = 1 / (1 + (series + square * square * square * (1 / 720)) * power_of_two(n))
    return logistic * 2 - 1 if kind == TANH else logistic


@inner(forceinline=True)
def slope(kind: int, outputs: Lanes) -> Lanes:
    """The derivative of the activation, from the outputs it gave."""
    if kind == RELU:
        return if_above(outputs, 0, filled(1), 0)
    return 1 - outputs * outputs if kind == TANH else outputs * (1 - outputs)
