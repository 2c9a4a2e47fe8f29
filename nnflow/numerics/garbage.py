"""Patterns that cover the input space, but for the neighbourhood of real rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nnflow.numerics.conflicts import identical
from nnflow.numerics.threads import blocks, parallel

Method: TypeAlias = Literal["uniform", "shuffle", "mix"]

_LANDMARKS = 2048
_USUAL = 0.95  # the share of real rows that lie within the radius of another
_ROUNDS = 12


class Patterns(NamedTuple):
    """Rows of numbers, scaled so that real ones lie from 0 to 1, and of category codes."""

    numbers: NDArray[np.float32]
    codes: NDArray[np.int32]

    @property
    def rows(self) -> int:
        return len(self.numbers)

    def take(self, rows: NDArray[Any] | slice) -> "Patterns":
        return Patterns(self.numbers[rows], self.codes[rows])


def joined(parts: Sequence[Patterns]) -> Patterns:
    return Patterns(*(np.concatenate(side) for side in zip(*parts, strict=True)))


def garbage(
    real: Patterns,
    count: int,
    methods: Sequence[Method],
    distance: float,
    rng: np.random.Generator,
    progress: Callable[[float, float], None],
) -> Patterns:
    """`count` patterns, or as many as there is room for, shared equally among `methods`.

    What a method cannot supply is made up by the others, and in the end by noise from beyond the
    range of the real rows.
    """
    territory = Territory.of(real, distance, rng)
    parts, missing, wanted, margin = [real.take(slice(0))], count, count, 0.0
    for attempt in range(_ROUNDS):
        progress(count - missing, count)
        shares = np.bincount(np.arange(wanted) % len(methods), minlength=len(methods)).tolist()
        jobs = zip(methods, shares, strict=True)
        drawn = joined([_drawn(real, method, share, margin, rng) for method, share in jobs])
        clear = rng.permutation(np.flatnonzero(territory.outside(drawn)))
        parts.append(drawn.take(clear[:missing]))
        if (missing := missing - len(clear)) <= 0:
            break
        if attempt and len(clear) < wanted / 8:
            methods, margin = ["uniform"], max(2 * margin, 0.125)
        wanted = min(int(1.1 * missing * wanted / max(len(clear), 1)), 2 * count) + 256
    return joined(parts)


def _drawn(
    real: Patterns, method: Method, count: int, margin: float, rng: np.random.Generator
) -> Patterns:
    def mixed(values: NDArray[Any]) -> NDArray[Any]:
        rows = rng.integers(real.rows, size=(count, values.shape[1]), dtype=np.int32)
        return np.take_along_axis(values, rows, axis=0)

    if method == "mix":
        return Patterns(mixed(real.numbers), mixed(real.codes))
    if method == "shuffle":
        numbers = real.numbers[rng.integers(real.rows, size=count)]
        return Patterns(rng.permuted(numbers, axis=1, out=numbers), mixed(real.codes))
    numbers = rng.random((count, real.numbers.shape[1]), np.float32) * (1 + 2 * margin) - margin
    codes = np.empty((count, real.codes.shape[1]), np.int32)
    for column, seen in enumerate(real.codes.T):
        codes[:, column] = rng.choice(np.unique(seen), count)
    return Patterns(numbers, codes)


@dataclass(frozen=True)
class Territory:
    """Balls around some of the real rows, which between them hold all the real rows.

    Measuring against these landmarks keeps the cost in proportion to the number of rows.
    """

    landmarks: Patterns
    reach: float  # the squared radius

    @staticmethod
    def of(real: Patterns, distance: float, rng: np.random.Generator) -> "Territory":
        # In a table of categories a neighbour is a whole step away, and so is all that is unseen.
        if not real.numbers.shape[1]:
            return Territory(real, 0)
        order = rng.permutation(real.rows)
        landmarks, others = real.take(order[:_LANDMARKS]), order[_LANDMARKS:]
        gaps = Territory(landmarks, 0).squared_distances(landmarks)
        np.fill_diagonal(gaps, np.inf)
        usual = np.quantile(gaps.min(axis=1), _USUAL) if real.rows > 1 else 0
        # The floor lies above the rounding error of a distance between equal rows.
        reach = max(float(usual) * distance**2, 1e-5 * real.numbers.shape[1])
        parts = [landmarks]
        while len(others := others[Territory(parts[-1], reach).outside(real.take(others))]):
            parts.append(real.take(others[:128]))
            others = others[128:]
        return Territory(joined(parts), reach)

    def outside(self, patterns: Patterns) -> NDArray[np.bool_]:
        if not self.reach:
            known = self.landmarks.rows
            both = np.concatenate([self.landmarks.codes, patterns.codes])
            return identical(len(both), [both])[known:] >= known

        # A row that is inside at all is mostly near one of the first landmarks, and stops there.
        groups = [self.landmarks.take(some) for some in blocks(self.landmarks.rows, 256)]
        balls = [Territory(group, self.reach) for group in groups]
        clear = np.zeros(patterns.rows, np.bool_)

        def sift(rows: slice) -> None:
            left = np.arange(rows.start, rows.stop)
            for some in balls:
                left = left[some.squared_distances(patterns.take(left)).min(axis=1) > self.reach]
            clear[left] = True

        parallel(sift, blocks(patterns.rows, 1024))
        return clear

    def squared_distances(self, patterns: Patterns) -> NDArray[np.float32]:
        """A category that differs counts as much as a number that differs by its whole range."""
        numbers = patterns.numbers
        # |x|² - 2 x·y + |y|², as one matrix product.
        squares = np.column_stack([numbers, _norms(numbers), np.ones_like(numbers[:, 0])])
        squares = squares @ self._factors
        if columns := patterns.codes.shape[1]:
            differing = np.zeros(squares.shape, np.min_scalar_type(columns))
            for ours, theirs in zip(patterns.codes.T, self.landmarks.codes.T, strict=True):
                differing += (ours[:, None] != np.ascontiguousarray(theirs)).view(np.uint8)
            squares += differing
        return np.asarray(squares)

    @cached_property
    def _factors(self) -> NDArray[np.float32]:
        numbers = self.landmarks.numbers
        return np.vstack([-2 * numbers.T, np.ones_like(numbers[:, 0]), _norms(numbers)])


def _norms(numbers: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(np.einsum("ij,ij->i", numbers, numbers))
