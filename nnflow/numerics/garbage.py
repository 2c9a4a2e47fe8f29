"""Patterns that cover the input space, but for the neighbourhood of real rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nnflow.numerics.conflicts import identical
from nnflow.numerics.threads import blocks, parallel

Method: TypeAlias = Literal["uniform", "shuffle", "mix"]

_LANDMARKS = 2048
_GROUP = 256  # of them at a time
_WIDER = 1.25  # the squared radius of each group, once there are twice as many landmarks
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


class Probes(NamedTuple):
    """Patterns as columns, with terms that make |x|² - 2 x·y + |y|² one matrix product."""

    terms: NDArray[np.float32]
    codes: NDArray[np.int32]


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
    if real.numbers.shape[1]:
        outside = partial(_outside, _territory(real, distance, rng))
    else:  # among categories a neighbour is a whole step away, and so is all that is unseen
        outside = partial(_unseen, real)
    parts, missing, wanted, margin = [real.take(slice(0))], count, count, 0.0
    for attempt in range(_ROUNDS):
        progress(count - missing, count)
        shares = np.bincount(np.arange(wanted) % len(methods), minlength=len(methods)).tolist()
        jobs = zip(methods, shares, strict=True)
        drawn = joined([_drawn(real, method, share, margin, rng) for method, share in jobs])
        clear = rng.permutation(np.flatnonzero(outside(drawn)))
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


def _territory(real: Patterns, distance: float, rng: np.random.Generator) -> list["Balls"]:
    """Balls around some of the real rows, which between them hold all the real rows.

    Measuring against these landmarks keeps the cost in proportion to the number of rows.
    """
    order = rng.permutation(real.rows)
    landmarks, others = real.take(order[:_LANDMARKS]), order[_LANDMARKS:]
    gaps = Balls(landmarks, 0).squared_distances(_probes(landmarks))
    np.fill_diagonal(gaps, np.inf)
    usual = np.quantile(gaps.min(axis=1), _USUAL) if real.rows > 1 else 0
    # The floor lies above the rounding error of a distance between equal rows.
    reach = max(float(usual) * distance**2, 1e-5 * real.numbers.shape[1])
    latest = [Balls(landmarks.take(some), reach) for some in blocks(landmarks.rows, _GROUP)]
    territory = list(latest)
    while len(others := others[_outside(latest, real.take(others))]):
        # The more rows there are, the more of them lie alone in the tails.
        if len(territory) * _GROUP >= 2 * _LANDMARKS:
            reach *= _WIDER
        latest, others = [Balls(real.take(others[:_GROUP]), reach)], others[_GROUP:]
        territory += latest
    return territory


def _outside(territory: Sequence["Balls"], patterns: Patterns) -> NDArray[np.bool_]:
    clear = np.zeros(patterns.rows, np.bool_)

    def sift(rows: slice) -> None:
        # A row that is inside at all is mostly near one of the first landmarks, and stops there.
        left, probes = np.arange(rows.start, rows.stop), _probes(patterns.take(rows))
        for balls in territory:
            if not (far := balls.squared_distances(probes).min(axis=0) > balls.reach).all():
                left, probes = left[far], Probes(*(side.compress(far, axis=1) for side in probes))
        clear[left] = True

    parallel(sift, blocks(patterns.rows, 2048))
    return clear


def _unseen(real: Patterns, patterns: Patterns) -> NDArray[np.bool_]:
    both = np.concatenate([real.codes, patterns.codes])
    return identical(len(both), [both])[real.rows :] >= real.rows


@dataclass(frozen=True)
class Balls:
    landmarks: Patterns
    reach: float  # the squared radius

    def squared_distances(self, probes: Probes) -> NDArray[np.float32]:
        """(landmarks, probes). A category that differs counts as a number's whole range does."""
        squares = self._factors @ probes.terms
        if len(probes.codes):
            differing = np.zeros(squares.shape, np.min_scalar_type(len(probes.codes)))
            for ours, theirs in zip(self.landmarks.codes.T, probes.codes, strict=True):
                differing += (ours[:, None] != theirs).view(np.uint8)
            squares += differing
        return np.asarray(squares)

    @cached_property
    def _factors(self) -> NDArray[np.float32]:
        numbers = self.landmarks.numbers
        return np.column_stack([-2 * numbers, np.ones_like(numbers[:, 0]), _norms(numbers)])


def _probes(patterns: Patterns) -> Probes:
    numbers = patterns.numbers
    terms = np.vstack([numbers.T, _norms(numbers), np.ones_like(numbers[:, 0])])
    return Probes(terms, np.ascontiguousarray(patterns.codes.T))


def _norms(numbers: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(np.einsum("ij,ij->i", numbers, numbers))
