"""Statistics down the rows of a 1-D or 2-D array, over its finite values.

Each gives a scalar for 1-D and one value per element for 2-D; NaN where nothing is finite.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nnflow.numerics.arrays import Array

_BLOCK = 1 << 15  # numbers at a time, so that temporaries stay in the processor's cache


def finite(x: Array) -> Array:
    """The finite values of a 1-D array."""
    known = np.isfinite(x)
    return x if np.count_nonzero(known) == len(x) else x[known]


def moments(x: Array) -> tuple[Any, Any]:
    """The mean and the population deviation, in float64. Both are exact for a constant."""
    if x.ndim == 1:
        x = finite(x)
    elif not np.isfinite(x).all():
        means, deviations = np.array([moments(element) for element in x.T]).T
        return means, deviations
    if not len(x):
        return np.full(x.shape[1:], np.nan)[()], np.full(x.shape[1:], np.nan)[()]
    # Measuring from one of the values keeps the squares from cancelling.
    origin = np.float64(x[0])
    total = squares = 0.0
    step = _BLOCK // max(origin.size, 1) + 1
    for start in range(0, len(x), step):
        block = x[start : start + step] - origin
        total += np.add.reduce(block)
        squares += block.dot(block) if x.ndim == 1 else np.einsum("ij,ij->j", block, block)
    shift = total / len(x)
    return origin + shift, abs(squares / len(x) - shift * shift) ** 0.5


def extremes(x: Array) -> tuple[Any, Any]:
    least = np.fmin.reduce(x, axis=0, initial=np.nan)
    most = np.fmax.reduce(x, axis=0, initial=np.nan)
    if np.inf in ((-least, most) if x.ndim == 1 else np.fmax(-least, most)):
        return extremes(np.where(np.isinf(x), np.nan, x))
    return least, most


def quantiles(x: Array, shares: ArrayLike) -> Array:
    """One row for each share, interpolated as `np.quantile` does, which is slower than sorting."""
    if x.ndim > 1:
        return np.stack([quantiles(element, shares) for element in x.T], axis=1)
    ordered = _ordered(x)
    if not len(ordered):
        return np.full(np.shape(shares), np.nan)
    places = np.multiply(shares, len(ordered) - 1)
    below = places.astype(np.intp)
    lower, upper = ordered[below], ordered.take(below + 1, mode="clip")
    return np.asarray(lower + (upper - lower) * (places - below))


def mode(x: Array) -> Any:
    """The commonest value; the smallest, if several are."""
    if x.ndim > 1:
        return np.array([mode(element) for element in x.T])
    if not len(ordered := _ordered(x)):
        return np.nan
    # Only runs of two or more are listed: few, whether values are all distinct or much repeated.
    repeats = np.diff(ordered[1:] == ordered[:-1], prepend=False, append=False)
    starts, ends = repeats.nonzero()[0].reshape(-1, 2).T
    return ordered[starts[(ends - starts).argmax()] if len(starts) else 0]


def _ordered(x: Array) -> Array:
    """The finite values, sorted. The others gather at the ends."""
    x = np.sort(x)
    return x[x.searchsorted(-np.inf, "right") : x.searchsorted(np.inf)]
