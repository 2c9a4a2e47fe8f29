"""How a model's error rises when inputs are held at their means (after Kasabov 1996).

An input is a span of units. Inputs are dropped one by one, and each is measured again with the
earlier ones held: two inputs that can stand in for each other do not both seem needless.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


class Probe:
    """A model's error on fixed rows, while more and more of its inputs are held.

    `error` takes the matrix `x`. If the model begins with a product by `weights`, pass these, and
    `error` takes that product: holding an input then costs the same however many there are.
    """

    def __init__(
        self,
        x: Floats,
        means: Floats,
        inputs: Sequence[Sequence[slice]],
        error: Callable[[Floats], float],
        weights: Floats | None = None,
    ) -> None:
        self.x, self.means, self.error_of, self.weights = x, means, error, weights
        self.units = [np.r_[tuple(spans)] for spans in inputs]
        # Sums are kept in float64, so that thousands of changes leave no rounding behind.
        self.seen = x.copy() if weights is None else x.astype(float) @ weights.astype(float)
        self.error = error(self.seen)

    def rise(self, index: int) -> float:
        """What holding one more input would add to the error."""
        if self.weights is not None:
            return self.error_of(self.seen - self._share(index, self.weights)) - self.error
        units = self.units[index]
        self.seen[:, units] = self.means[units]
        error = self.error_of(self.seen)
        self.seen[:, units] = self.x[:, units]
        return error - self.error

    def hold(self, index: int, rise: float) -> None:
        """Hold an input from now on; `rise` is what was just measured for it."""
        if self.weights is not None:
            self.seen -= self._share(index, self.weights)
        else:
            self.seen[:, self.units[index]] = self.means[self.units[index]]
        self.error += rise

    def _share(self, index: int, weights: Floats) -> Floats:
        units = self.units[index]
        centred = self.x[:, units] - self.means[units]
        return np.asarray(np.dot(centred, weights[units]))


def drop_count(probe: Probe, sensitivities: Floats, count: int) -> list[int]:
    """The `count` inputs that are missed least, in the order they went."""
    scores, dropped = sensitivities.astype(float), list[int]()
    fresh = np.ones(len(scores), np.bool_)  # measured since the last input was held
    while len(dropped) < count:
        least, to_go = int(scores.argmin()), count - len(dropped)
        if not fresh[least]:
            scores[least], fresh[least] = probe.rise(least), True
        if np.count_nonzero(scores < scores[least]) < to_go:
            probe.hold(least, scores[least])
            dropped.append(least)
            scores[least], fresh[:] = np.inf, False
    return dropped


def drop_under(probe: Probe, sensitivities: Floats, threshold: float) -> list[int]:
    """The inputs that each add at most `threshold` to the error. One always stays."""
    dropped = []
    for index in np.argsort(sensitivities, kind="stable")[:-1].tolist():
        if sensitivities[index] <= threshold and (rise := probe.rise(index)) <= threshold:
            probe.hold(index, rise)
            dropped.append(index)
    return dropped


def drop_within(probe: Probe, sensitivities: Floats, share: float) -> list[int]:
    """The inputs that together leave the error within `share` of its lowest. One always stays."""
    dropped, lowest = [], probe.error
    for index in np.argsort(sensitivities, kind="stable")[:-1].tolist():
        if probe.error + (rise := probe.rise(index)) <= lowest * (1 + share):
            probe.hold(index, rise)
            dropped.append(index)
            lowest = min(lowest, probe.error)
    return dropped
