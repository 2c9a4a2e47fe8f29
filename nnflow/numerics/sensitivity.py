"""How a model's error rises when inputs are held at their means (after Kasabov 1996).

An input is a span of units. Inputs are dropped one by one, and each is measured again with the
earlier ones held: two inputs that can stand in for each other do not both seem needless.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


class Probe(ABC):
    """A model's error on fixed rows, while more and more of its inputs are held."""

    error: float

    @abstractmethod
    def rise(self, index: int) -> float:
        """What holding one more input would add to the error."""

    @abstractmethod
    def hold(self, index: int, rise: float) -> None:
        """Hold an input from now on; `rise` is what was just measured for it."""


class MatrixProbe(Probe):
    """For any model. `error` takes the matrix `x`, and each input is some spans of its units."""

    def __init__(
        self,
        x: Floats,
        means: Floats,
        inputs: Sequence[Sequence[slice]],
        error: Callable[[Floats], float],
    ) -> None:
        self.x, self.means, self.error_of = x.copy(), means, error
        self.units = [np.r_[tuple(spans)] for spans in inputs]
        self.error = error(self.x)

    def rise(self, index: int) -> float:
        units = self.units[index]
        own, self.x[:, units] = self.x[:, units], self.means[units]
        error = self.error_of(self.x)
        self.x[:, units] = own
        return error - self.error

    def hold(self, index: int, rise: float) -> None:
        self.x[:, self.units[index]] = self.means[self.units[index]]
        self.error += rise


class SumProbe(Probe):
    """For a model that begins with weighted sums, which `error` takes.

    `share` gives what an input adds to them by differing from its mean. Holding one then costs
    the same however many inputs or categories there are.
    """

    def __init__(
        self, sums: Floats, share: Callable[[int], Floats], error: Callable[[Floats], float]
    ) -> None:
        # In float64, so that thousands of changes leave no rounding behind.
        self.sums, self.share, self.error_of = sums.astype(float), share, error
        self.error = error(self.sums)

    def rise(self, index: int) -> float:
        return self.error_of(self.sums - self.share(index)) - self.error

    def hold(self, index: int, rise: float) -> None:
        self.sums -= self.share(index)
        self.error += rise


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
