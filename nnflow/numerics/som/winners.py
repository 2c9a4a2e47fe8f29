"""The nearest units of each row."""

from typing import NamedTuple

import numpy as np

from nnflow.numerics.arrays import Array
from nnflow.numerics.jit import kernel
from nnflow.numerics.threads import blocks, parallel


class Winners(NamedTuple):
    """For each row; -1 and NaN where it has no input at all, or the map no second unit."""

    first: Array
    second: Array
    distance: Array


class Ranking:
    """Ranks units by one matrix product, as |w|² - 2 x·w over the inputs that a row has.

    A row becomes (x with zeros for gaps, a presence flag for each input with gaps, 1). Summing
    such rows also counts them, input by input, which batch training needs.
    """

    def __init__(self, x: Array, centre: Array) -> None:
        self.inputs = x.shape[1]
        self.gaps = np.flatnonzero(np.isnan(x.min(axis=0)))
        self.rows = np.empty((len(x), self.inputs + len(self.gaps) + 1), np.float32)
        np.subtract(x, centre, out=self.rows[:, : self.inputs])
        self.rows[:, -1] = 1
        if len(self.gaps):
            self.rows[:, self.inputs : -1] = ~np.isnan(x[:, self.gaps])
            self.rows[np.isnan(self.rows)] = 0

    def factors(self, centred: Array) -> Array:
        """The matrix that `rows` is multiplied by, for these centred weights."""
        squares = np.square(centred)
        partial = squares[:, self.gaps]
        squares[:, self.gaps] = 0
        parts = [-2 * centred, partial, squares.sum(axis=1, keepdims=True)]
        return np.concatenate(parts, axis=1, dtype=np.float32).T

    def counts(self, sums: Array) -> Array:
        """From sums of `rows`, how many values went into each input's sum."""
        counts = np.repeat(sums[:, -1:], self.inputs, axis=1)
        counts[:, self.gaps] = sums[:, self.inputs : -1]
        return counts


def rows_at_once(units: int) -> int:
    """Enough rows for a fast product, and few enough for their scores to stay in cache."""
    return min(max((1 << 18) // units, 64), 1024)


def winners(x: Array, weights: Array) -> Winners:
    """The two nearest units, and the distance to the first, scaled up where inputs are missing.

    The product's rounding depends on a row's place in its block, so it only makes a shortlist.
    Distances taken one by one decide, and the lower unit wins a tie.
    """
    if x.ndim != 2 or weights.ndim != 2 or x.shape[1] != weights.shape[1] or not weights.size:
        raise ValueError(f"rows of shape {x.shape} do not fit weights of shape {weights.shape}")
    weights = np.ascontiguousarray(weights, np.float64)
    centre = weights.mean(axis=0)
    centred = weights - centre
    reach = np.square(centred).sum(axis=1).max()
    found = Winners(np.empty(len(x), np.int64), np.empty(len(x), np.int64), np.empty(len(x)))
    step = rows_at_once(len(weights))

    def search(block: slice) -> None:
        rows = x[block].astype(np.float64, order="C")
        with np.errstate(over="ignore", invalid="ignore"):  # such rows shortlist every unit
            ranking = Ranking(rows, centre)
            factors = ranking.factors(centred)
            rounding = 4 * (len(factors) + 4) * np.finfo(np.float32).eps
            values = ranking.rows[:, : ranking.inputs]
            slack = rounding * (np.einsum("ij,ij->i", values, values) + reach) + 1e-30
            for part in blocks(len(rows), step):
                scores = ranking.rows[part] @ factors
                _decide(rows[part], weights, scores, slack[part], *(f[block][part] for f in found))

    parallel(search, blocks(len(x), 4 * step))
    return found


@kernel(fastmath={"reassoc", "contract"})
def _decide(
    x: Array,
    weights: Array,
    scores: Array,
    slack: Array,
    first: Array,
    second: Array,
    distance: Array,
) -> None:
    inputs = x.shape[1]
    for i in range(len(x)):
        present = 0
        for j in range(inputs):
            present += x[i, j] == x[i, j]
        lowest = limit = np.inf
        for unit in range(len(weights)):
            score = scores[i, unit]
            if score < limit:
                limit = score if score > lowest else lowest
                lowest = score if score < lowest else lowest
        limit += slack[i]
        first[i] = second[i] = -1
        best = runner_up = np.inf
        for unit in range(len(weights) if present else 0):
            if scores[i, unit] > limit:
                continue
            total = 0.0
            for j in range(inputs):
                gap = x[i, j] - weights[unit, j]
                total += gap * gap if gap == gap else 0.0
            if total < best or first[i] < 0:
                second[i], runner_up = first[i], best
                first[i], best = unit, total
            elif total < runner_up:
                second[i], runner_up = unit, total
        distance[i] = np.sqrt(best * inputs / present) if present else np.nan
