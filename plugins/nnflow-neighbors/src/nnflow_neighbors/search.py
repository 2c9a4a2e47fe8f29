"""Finding the nearest rows, and averaging over them."""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field, PositiveInt

from nnflow import Floats, Ints, Mask

Count = Annotated[PositiveInt, Field(description="How many neighbours.")]
Weights = Annotated[
    Literal["uniform", "distance"],
    Field(description="Whether neighbours count alike, or by the inverse of their distance."),
]

_BLOCK = 1 << 18  # distances in memory at once
_GRAIN = 2.0**-32  # of the squared distance from the middle, far above a product's rounding error
_GROUP = 16


class Distances(NamedTuple):
    squared: Floats  # (rows, known rows)
    grain: Floats  # for each row, the difference that is only rounding

    def among(self, rows: Mask, known: Mask) -> "Distances":
        return Distances(self.squared[rows][:, known], self.grain[rows])

    def average(self, values: Floats, k: int, weights: str) -> Floats:
        """For each row, the mean of the k nearest `values`; NaN if none is in reach."""
        chosen, near = self._nearest(min(k, len(values)))
        shares = np.isfinite(near).astype(np.float64)
        with np.errstate(divide="ignore", invalid="ignore"):
            if weights == "distance":
                same = near == 0
                shares = np.where(same.any(axis=1, keepdims=True), same, 1 / near)
            shares /= shares.sum(axis=1, keepdims=True)
        return np.einsum("rk,rk...->r...", shares, values[chosen])

    def _nearest(self, k: int) -> tuple[Ints, Floats]:
        """The places and distances of each row's k nearest. Of equal ones, the earliest."""
        count, width = self.squared.shape
        # The k-th least of the groups' minima leaves few candidates, and is quick to find.
        size = min(_GROUP, width // k)
        minima = self.squared[:, : width - width % size].reshape(count, size, -1).min(axis=1)
        limit = np.partition(minima, k - 1, axis=1)[:, k - 1] + self.grain
        rows, places = np.divmod(np.flatnonzero(self.squared <= limit[:, None]), width)
        # The last bits of a product depend on the other rows in it, and must not settle a tie.
        rounded = np.rint(self.squared[rows, places] / self.grain[rows]) * self.grain[rows]
        starts = np.searchsorted(rows, np.arange(count))
        best = np.lexsort((rounded, rows))[starts[:, None] + np.arange(k)]
        return places[best], np.sqrt(rounded[best].clip(min=0))


def distances(rows: Floats, known: Floats) -> Iterator[tuple[slice, Distances]]:
    """From each block of `rows` to all of `known`.

    Only values that both rows have count, scaled up to the full width. With none it is infinite.
    """
    there = ~np.isnan(known)
    # A matrix product loses digits far from the origin, so the origin moves to the middle.
    middle = np.nansum(known, axis=0, dtype=np.float64) / there.sum(axis=0).clip(min=1)
    known = np.where(there, known - middle, 0)
    squares, present, whole = known**2, there.astype(np.float64), there.all()
    lengths = squares.sum(axis=1)
    terms = np.vstack([-2 * known.T, lengths, np.ones(len(known))])
    step = max(_BLOCK // len(known), 16)
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        here = ~np.isnan(rows[block])
        own = np.where(here, rows[block] - middle, 0)
        own_lengths = (own**2).sum(axis=1)
        if whole and here.all():
            squared = np.column_stack([own, np.ones(len(own)), own_lengths]) @ terms
        else:
            shared = here @ present.T
            squared = own @ terms[:-2] + here @ squares.T + own**2 @ present.T
            squared = np.where(shared > 0, squared * (known.shape[1] / shared.clip(min=1)), np.inf)
        grain = 2 ** np.ceil(np.log2((own_lengths + lengths.mean() + 1e-200) * _GRAIN))
        yield block, Distances(squared, grain)
