"""Finding the nearest rows, and averaging over them."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveInt

from nnflow import Floats, Ints

Count = Annotated[PositiveInt, Field(description="How many neighbours.")]
Weights = Annotated[
    Literal["uniform", "distance"],
    Field(description="Whether neighbours count alike, or by the inverse of their distance."),
]

_BLOCK = 1 << 20  # distances in memory at once
_GRAIN = 2.0**-32  # of the squared distance from the middle, far above a product's rounding error


def distances(rows: Floats, known: Floats) -> Iterator[tuple[slice, Floats]]:
    """Squared distances from each block of `rows` to all of `known`.

    Only values that both rows have count, scaled up to the full width. With none it is infinite.
    """
    there = ~np.isnan(known)
    # A matrix product loses digits far from the origin, so the origin moves to the middle.
    middle = np.nansum(known, axis=0, dtype=np.float64) / there.sum(axis=0).clip(min=1)
    known = np.where(there, known - middle, 0)
    squares, whole = known**2, there.all()
    lengths, shares = squares.sum(axis=1), there.astype(np.float64)
    step = max(_BLOCK // len(known), 1)
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        here = ~np.isnan(rows[block])
        own = np.where(here, rows[block] - middle, 0)
        own_lengths = (own**2).sum(axis=1, keepdims=True)
        found = -2 * own @ known.T
        if whole and here.all():
            found += lengths
            found += own_lengths
        else:
            shared = here @ shares.T
            found += here @ squares.T + own**2 @ shares.T
            found = np.where(shared > 0, found * (known.shape[1] / shared.clip(min=1)), np.inf)
        # The last bits of a product depend on the other rows in it, and must not settle a tie.
        grain = 2 ** np.ceil(np.log2((own_lengths + lengths.mean() + 1e-200) * _GRAIN))
        found /= grain
        np.rint(found, out=found)
        found *= grain
        yield block, found


def average(squared: Floats, values: Floats, k: int, weights: str) -> Floats:
    """For each row of distances, the mean of the k nearest `values`; NaN if none is in reach."""
    chosen = _nearest(squared, min(k, squared.shape[1]))
    near = np.sqrt(np.take_along_axis(squared, chosen, axis=1).clip(min=0))
    shares = np.isfinite(near).astype(np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):
        if weights == "distance":
            same = near == 0
            shares = np.where(same.any(axis=1, keepdims=True), same, 1 / near)
        shares /= shares.sum(axis=1, keepdims=True)
    return np.einsum("rk,rk...->r...", shares, values[chosen])


def _nearest(squared: Floats, k: int) -> Ints:
    """The places of each row's k least distances. Of equal ones, the earliest are taken."""
    limit = np.partition(squared, k - 1, axis=1)[:, k - 1 : k]
    rows, places = np.divmod(np.flatnonzero(squared <= limit), squared.shape[1])
    order = np.lexsort((squared[rows, places], rows))
    starts = np.searchsorted(rows, np.arange(len(squared)))
    return places[order[starts[:, None] + np.arange(k)]]
