"""What hidden units do with their sums, and the slopes that errors flow back through.

In all of these NaN stays NaN, so that divergence shows.
"""

import math

from nnflow.numerics.jit import inner
from nnflow.numerics.network.lanes import Lanes, filled, if_above, power_of_two, rough_log2, rounded

RELU, LOGISTIC, TANH = range(3)
ACTIVATIONS = {"relu": RELU, "logistic": LOGISTIC, "tanh": TANH}

_LN2 = math.log(2)


@inner(forceinline=True)
def exp(x: Lanes, limit: float) -> Lanes:
    """Of `x` held within ±`limit`: far smaller results lead to denormal numbers, which are slow."""
    x = if_above(-limit, x, -limit, x)
    x = if_above(x, limit, limit, x)
    # exp(x) = 2^n exp(r), with r small enough for a short series.
    n = rounded(x * (1 / _LN2))
    r = x - n * _LN2
    square = r * r
    rest = 1 / 2 + r * (1 / 6) + square * (1 / 24 + r * (1 / 120) + square * (1 / 720))
    return (1 + r + square * rest) * power_of_two(n)


@inner(forceinline=True)
def log(x: Lanes) -> Lanes:
    """Of positive numbers."""
    # log(2^n m) = n log(2) + 2 atanh((m - 1) / (m + 1)), with m near 1.
    n = rounded(rough_log2(x))
    m = x * power_of_two(0 - n)
    s = (m - 1) / (m + 1)
    z = s * s
    return n * _LN2 + s * (2 + z * (2 / 3 + z * (2 / 5 + z * (2 / 7 + z * (2 / 9)))))


@inner(forceinline=True)
def activation(kind: int, sums: Lanes) -> Lanes:
    """The outputs of units with these sums."""
    if kind == RELU:
        return if_above(0, sums, 0, sums)
    if kind == TANH:
        return 2 / (1 + exp(sums * -2, 30.0)) - 1
    return 1 / (1 + exp(0 - sums, 30.0))


@inner(forceinline=True)
def slope(kind: int, outputs: Lanes) -> Lanes:
    """The derivative of the activation, from the outputs it gave."""
    if kind == RELU:
        return if_above(outputs, 0, filled(1), 0)
    return 1 - outputs * outputs if kind == TANH else outputs * (1 - outputs)
