"""Adaptive resonance (Carpenter, Grossberg and Rosen): ART1, and Fuzzy ART with complements.

On zeros and ones the fuzzy AND, a minimum, is the logical one, so one search serves both.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nnflow.numerics.arrays import Array
from nnflow.numerics.jit import inner, kernel
from nnflow.numerics.threads import blocks, parallel

WORK = 1 << 27  # comparisons in one compiled call; a small part of a second
ROUNDING = 1e-6  # float32 inputs that meet the vigilance on paper must meet it here


class TooManyCategories(Exception):
    """Learning needed more categories than it was allowed."""


class Learned(NamedTuple):
    weights: Array  # (categories, inputs), or twice as wide with complements
    settled: bool


@dataclass(frozen=True)
class Art:
    """The settings of a network. `choice` is α in the papers, and `rate` is β."""

    fuzzy: bool
    vigilance: float
    choice: float = 0.001
    rate: float = 1.0

    def learn(
        self, x: Array, epochs: int, most: int, progress: Callable[[float], None] = lambda _: None
    ) -> Learned:
        """Present the rows in order until a pass moves no weight, in at most `most` categories."""
        weights = np.zeros((self._width(x), min(64, most)))
        sizes = np.zeros(weights.shape[1])
        count = 0
        for epoch in range(epochs):
            done, moved = 0, 0.0
            while done < len(x):
                rows = self._code(x[done : done + min(max(WORK // weights.size, 1), 4096)])
                taken, count, change = _learn(
                    rows, weights, sizes, count, self.vigilance, self.choice, self.rate
                )
                done, moved = done + taken, max(moved, change)
                if taken < len(rows):
                    if count == most:
                        raise TooManyCategories
                    room = (0, min(count, most - count))
                    weights, sizes = np.pad(weights, ((0, 0), room)), np.pad(sizes, room)
                progress((epoch + done / len(x)) / epochs)
            if moved <= ROUNDING:
                break
        return Learned(weights[:, :count].T.copy(), moved <= ROUNDING)

    def classify(self, x: Array, weights: Array) -> tuple[Array, Array]:
        """Each row's category, and whether it resonates.

        A row that resonates with nothing gets the category that it matches best. A fuzzy input
        outside [0, 1] lowers the match by its distance from the category's box.
        """
        if weights.ndim != 2 or weights.shape[1] != self._width(x) or not weights.size:
            raise ValueError(f"rows of shape {x.shape} do not fit weights of shape {weights.shape}")
        by_input = np.array(weights.T, np.float64, order="C")
        sizes = by_input.sum(axis=0)
        found = np.empty(len(x), np.int64), np.empty(len(x), np.bool_)

        def search(block: slice) -> None:
            rows = self._code(x[block])
            _classify(
                rows, by_input, sizes, self.vigilance, self.choice, *(f[block] for f in found)
            )

        parallel(search, blocks(len(x), min(max(WORK // weights.size, 1), 4096)))
        return found

    def boxes(self, weights: Array) -> tuple[Array, Array]:
        """The low and high corner of each category; for ART1 both are its template."""
        if not self.fuzzy:
            return weights, weights
        low, complement = np.split(weights, 2, axis=1)
        return low, 1 - complement

    def _width(self, x: Array) -> int:
        return int(x.shape[1]) * (2 if self.fuzzy else 1)

    def _code(self, x: Array) -> Array:
        x = x.astype(np.float64, order="C")
        return np.hstack([x, 1 - x]) if self.fuzzy else x


@inner()
def _search(
    row: Array,
    weights: Array,
    sizes: Array,
    count: int,
    vigilance: float,
    choice: float,
    overlap: Array,
) -> tuple[int, bool]:
    """Trying categories by falling choice ends at the best choice among those that resonate."""
    norm = 0.0
    for k in range(count):
        overlap[k] = 0.0
    for j in range(len(row)):
        value, w = row[j], weights[j]
        norm += value
        if value != 0:  # weights are not negative, so a zero adds nothing
            for k in range(count):
                overlap[k] += value if value < w[k] else w[k]
    if norm == 0:  # a blank pattern matches only a blank template
        for k in range(count):
            if sizes[k] == 0:
                return k, True
        return 0, count > 0 and vigilance == 0
    needed = (vigilance - ROUNDING) * norm
    winner, best, nearest = -1, -np.inf, 0
    for k in range(count):
        if overlap[k] >= needed and overlap[k] / (choice + sizes[k]) > best:
            winner, best = k, overlap[k] / (choice + sizes[k])
    if winner >= 0:
        return winner, True
    for k in range(count):
        if overlap[k] > overlap[nearest]:
            nearest = k
    return nearest, False


@kernel()
def _learn(
    x: Array, weights: Array, sizes: Array, count: int, vigilance: float, choice: float, rate: float
) -> tuple[int, int, float]:
    """Rows taken before room ran out, the categories now, and the largest change of a weight."""
    overlap = np.empty(len(sizes))
    moved = 0.0
    for i in range(len(x)):
        k, resonates = _search(x[i], weights, sizes, count, vigilance, choice, overlap)
        if not resonates:
            if count == len(sizes):
                return i, count, moved
            k, count, moved = count, count + 1, 1.0
        sizes[k] = 0.0
        for j in range(x.shape[1]):
            if not resonates:
                weights[j, k] = x[i, j]
            elif x[i, j] < weights[j, k]:
                change = rate * (weights[j, k] - x[i, j])
                weights[j, k] -= change
                moved = change if change > moved else moved
            sizes[k] += weights[j, k]
    return len(x), count, moved


@kernel()
def _classify(
    x: Array,
    weights: Array,
    sizes: Array,
    vigilance: float,
    choice: float,
    category: Array,
    resonates: Array,
) -> None:
    overlap = np.empty(len(sizes))
    for i in range(len(x)):
        category[i], resonates[i] = _search(
            x[i], weights, sizes, len(sizes), vigilance, choice, overlap
        )
