"""Classes that tell the most about the inputs: G = Σ over inputs of I(class; level).

With f(n) = n ln n, and up to a constant, rows × G is Σ f(rows of a class at a level of an input)
minus inputs × Σ f(rows of a class). So the worth of one row to a class is a sum of steps of f.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from nnflow.numerics.arrays import Array
from nnflow.numerics.jit import kernel
from nnflow.numerics.threads import blocks, parallel

WORK = 1 << 26  # additions in one compiled call; a small part of a second


def level_edges(x: Array, levels: int, progress: Callable[[float], None] = lambda _: None) -> Array:
    """(inputs, levels - 1) cuts into levels of about equal rows; unused cuts are infinite."""
    edges = np.full((x.shape[1], levels - 1), np.inf)
    for j, column in enumerate(x.T):
        values, counts = np.unique(column, return_counts=True)
        after = np.arange(len(values) - 1)
        if len(values) > levels:
            below = np.cumsum(counts)[:-1]
            after = after[:0]
            # Each level takes its share of the rows left, so a common value uses up just one.
            for left in range(levels, 1, -1):
                start = after[-1] + 1 if len(after) else 0
                taken = below[start - 1] if start else 0
                if start < len(below):
                    miss = np.abs(below[start:] - taken - (len(x) - taken) / left)
                    after = np.append(after, start + miss.argmin())
        edges[j, : len(after)] = values[after] / np.float64(2) + values[after + 1] / np.float64(2)
        progress((j + 1) / len(edges))
    return edges


def to_levels(x: Array, edges: Array) -> Array:
    """The level of each value, for at most 256 levels."""
    levels = np.zeros(x.shape, np.uint8)
    for edge in edges.T:
        levels += x > edge
    return levels


def tally(codes: Array, assigned: Array, levels: int, classes: int) -> Array:
    """Rows by (input, level, class)."""
    cells = (column.astype(np.int64) * classes + assigned for column in codes.T)
    counts = [np.bincount(cell, minlength=levels * classes) for cell in cells]
    return np.reshape(counts, (-1, levels, classes))


def information(counts: Array) -> Array:
    """The mutual information of each input with the class, in bits."""
    joint = counts / counts[0].sum()
    apart = joint.sum(axis=1, keepdims=True) * joint.sum(axis=2, keepdims=True)
    ratio = np.divide(joint, apart, out=np.ones_like(joint), where=counts > 0)
    return np.asarray((joint * np.log2(ratio)).sum(axis=(1, 2)))


def cluster(
    codes: Array,
    levels: int,
    classes: int,
    rng: np.random.Generator,
    *,
    restarts: int,
    epochs: int,
    progress: Callable[[float], None] = lambda share: None,
) -> Array:
    """The tally of the best of several climbs, each from random classes, moving a row at a time."""
    if codes.max() >= levels:
        raise ValueError(f"the codes have more than {levels} levels")
    codes = codes[rng.permutation(len(codes))]
    steps = _steps(np.arange(len(codes) + 1))
    work = blocks(len(codes), max(WORK // (codes.shape[1] * classes * restarts), 1))
    climbs = [_Climb(codes, levels, classes, steps, rng) for _ in range(restarts)]
    rising = climbs
    for epoch in range(epochs):
        moves = np.zeros(len(rising), np.int64)
        for block in work:
            moves += parallel(partial(_Climb.move, block=block), rising)
            progress((epoch + block.stop / len(codes)) / epochs)
        rising = [climb for climb, moved in zip(rising, moves, strict=True) if moved]
        if not rising:
            break
    return max((climb.counts for climb in climbs), key=lambda counts: information(counts).sum())


def best_classes(codes: Array, counts: Array) -> tuple[Array, Array]:
    """The class where each row would add most to G, and the next best (-1 if there is none)."""
    if counts.ndim != 3 or not counts.size or len(counts) != codes.shape[1]:
        raise ValueError(f"rows of shape {codes.shape} do not fit a tally of shape {counts.shape}")
    if codes.max(initial=0) >= counts.shape[1]:
        raise ValueError(f"the codes have more than {counts.shape[1]} levels")
    codes = np.ascontiguousarray(codes)
    worth = np.ascontiguousarray(_steps(counts))
    cost = len(counts) * _steps(counts[0].sum(axis=0))
    first, second = np.empty((2, len(codes)), np.int64)
    parallel(
        lambda block: _rank(codes[block], worth, cost, first[block], second[block]),
        blocks(len(codes), max(WORK // counts.size, 1)),
    )
    return first, second


def _steps(n: Array) -> Array:
    """f(n + 1) - f(n), in a form that does not cancel."""
    return np.asarray(np.log1p(n) + n * np.log1p(1 / np.maximum(n, 1)), np.float64)


class _Climb:
    def __init__(
        self, codes: Array, levels: int, classes: int, steps: Array, rng: np.random.Generator
    ) -> None:
        self.codes, self.steps = codes, steps
        self.assigned = rng.permutation(len(codes)) % classes
        self.counts = tally(codes, self.assigned, levels, classes)
        self.sizes = self.counts[0].sum(axis=0)
        self.worth = steps[self.counts]

    def move(self, block: slice) -> int:
        codes, assigned = self.codes[block], self.assigned[block]
        return _move(codes, assigned, self.counts, self.sizes, self.worth, self.steps)


@kernel()
def _move(
    codes: Array, assigned: Array, counts: Array, sizes: Array, worth: Array, steps: Array
) -> int:
    """Put each row where it adds most, and count the moves. `worth` stays steps[counts]."""
    inputs, classes = codes.shape[1], len(sizes)
    gain = np.empty(classes)
    moves = 0
    for i in range(len(codes)):
        old = new = assigned[i]
        for k in range(classes):
            gain[k] = -inputs * steps[sizes[k]]
        best = 1e-9 - inputs * steps[sizes[old] - 1]  # rounding must not keep a row moving
        for j in range(inputs):
            level = codes[i, j]
            best += steps[counts[j, level, old] - 1]
            for k in range(classes):
                gain[k] += worth[j, level, k]
        for k in range(classes):
            if gain[k] > best and k != old:
                new, best = k, gain[k]
        if new != old:
            assigned[i] = new
            moves += 1
            for k, change in ((old, -1), (new, 1)):
                sizes[k] += change
                for j in range(inputs):
                    level = codes[i, j]
                    counts[j, level, k] += change
                    worth[j, level, k] = steps[counts[j, level, k]]
    return moves


@kernel()
def _rank(codes: Array, worth: Array, cost: Array, first: Array, second: Array) -> None:
    gain = np.empty(len(cost))
    for i in range(len(codes)):
        for k in range(len(cost)):
            gain[k] = -cost[k]
        for j in range(codes.shape[1]):
            level = codes[i, j]
            for k in range(len(cost)):
                gain[k] += worth[j, level, k]
        first[i], second[i] = 0, -1
        for k in range(1, len(cost)):
            if gain[k] > gain[first[i]]:
                first[i], second[i] = k, first[i]
            elif second[i] < 0 or gain[k] > gain[second[i]]:
                second[i] = k
