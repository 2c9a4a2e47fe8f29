"""Where the units of a map lie. Units are numbered row by row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nnflow.numerics.arrays import Array


@dataclass(frozen=True)
class Grid:
    """A rectangular or hexagonal lattice, flat or wrapped into a torus.

    A squared distance is the sum of a part `down` the rows and a part `across` them, which lets
    a Gaussian be applied one axis at a time. Both parts are exact in floating point.
    """

    rows: int
    cols: int
    hexagonal: bool = False
    toroidal: bool = False

    @property
    def units(self) -> int:
        return self.rows * self.cols

    @property
    def shifts(self) -> int:
        """How many kinds of row there are: on a hexagonal grid, odd rows sit half a unit right."""
        return 2 if self.hexagonal else 1

    @cached_property
    def down(self) -> Array:
        """Squared vertical distances, by (row, row)."""
        return self._gaps(np.arange(self.rows), self.rows) * (0.75 if self.hexagonal else 1.0)

    @cached_property
    def across(self) -> Array:
        """Squared horizontal distances, by (row % shifts, column, row % shifts, column)."""
        x = np.arange(self.cols) + np.arange(self.shifts)[:, None] / 2
        return self._gaps(x, self.cols)

    def squared_distances(self, a: Array, b: Array) -> Array:
        """Between the units `a` and the units `b`, which broadcast."""
        (row_a, col_a), (row_b, col_b) = np.divmod(a, self.cols), np.divmod(b, self.cols)
        across = self.across[row_a % self.shifts, col_a, row_b % self.shifts, col_b]
        return np.asarray(self.down[row_a, row_b] + across)

    def adjacent(self, a: Array, b: Array) -> Array:
        """Whether units touch: six do on a hexagonal grid, and eight on a rectangular one."""
        return (self.squared_distances(a, b) <= 2) & (a != b)

    def links(self) -> tuple[Array, Array]:
        """Every pair of adjacent units, once, as two arrays."""
        units = np.arange(self.units)[:, None]
        row, col = np.divmod(units, self.cols)
        down, across = np.mgrid[-1:2, -1:2].reshape(2, -1)
        around = (row + down) % self.rows * self.cols + (col + across) % self.cols
        pairs = (units * self.units + around)[self.adjacent(units, around) & (units < around)]
        return np.divmod(np.unique(pairs), self.units)

    def _gaps(self, positions: Array, period: int) -> Array:
        gaps = np.abs(np.subtract.outer(positions, positions)).astype(np.float64)
        return (np.minimum(gaps, period - gaps) if self.toroidal else gaps) ** 2
