"""The weights that a map starts from."""

from typing import Literal

import numpy as np

from nnflow.numerics.arrays import Array
from nnflow.numerics.grid import Grid

Start = Literal["pca", "sample", "random"]

# The plane only has to point the right way, so a sample of this many values is plenty.
PCA_VALUES = 1 << 20
PCA_ROWS = 64


def first_weights(x: Array, grid: Grid, start: Start, rng: np.random.Generator) -> Array:
    """(units, inputs): on the principal plane, copies of rows, or uniform over the data's range."""
    if start == "random":
        low, high = np.nan_to_num([np.fmin.reduce(x), np.fmax.reduce(x)])
        return rng.uniform(low, high, (grid.units, x.shape[1]))
    count = min(len(x), max(PCA_VALUES // x.shape[1], PCA_ROWS)) if start == "pca" else grid.units
    sample = x[rng.choice(len(x), count, replace=count > len(x))].astype(np.float64)
    middle = centre(x)
    np.copyto(sample, middle, where=np.isnan(sample))
    return _principal(sample, grid, rng) if start == "pca" else sample


def centre(x: Array) -> Array:
    """A point amid the rows. Training subtracts it, so that float32 keeps the differences."""
    sample = x[:: max(len(x) // 256, 1)]
    present = ~np.isnan(sample)
    middle = sample.sum(axis=0, where=present, dtype=np.float64) / present.sum(axis=0).clip(1)
    rare = ~present.any(axis=0)
    middle[rare] = np.nan_to_num(np.fmax.reduce(x[:, rare]))
    return np.asarray(middle, dtype=x.dtype)


def _principal(sample: Array, grid: Grid, rng: np.random.Generator) -> Array:
    """Spread the units over the first principal components, as widely as the rows."""
    mean = sample.mean(axis=0)
    sample -= mean
    # Subspace iteration: a full decomposition would take minutes on images.
    basis = rng.standard_normal((sample.shape[1], min(8, *sample.shape)))
    for _ in range(6):
        basis = np.linalg.qr(sample.T @ (sample @ basis)).Q
    _, singular, turn = np.linalg.svd(sample @ basis, full_matrices=False)
    axes = (turn @ basis.T * singular[:, None])[:3] / np.sqrt(len(sample))
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    places = _places(grid)[:, : len(axes)]
    return np.asarray(mean + places @ axes[: places.shape[1]])


def _places(grid: Grid) -> Array:
    """The grid as a sheet with a variance of about 1 each way, its longer side first."""
    sides = np.array([[grid.rows], [grid.cols]])
    shares = (np.indices((grid.rows, grid.cols)).reshape(2, -1) + 0.5) / sides - 0.5
    long, short = shares[::-1] if grid.cols >= grid.rows else shares
    if not grid.toroidal:
        return np.asarray(np.column_stack([long, short]) * np.sqrt(12))
    # A flat start would stay folded in two, so a torus starts as one.
    tube = np.exp(2j * np.pi * short)
    ring = np.exp(2j * np.pi * long) * (1.25 + tube.real / 2)
    return np.column_stack([ring.real, ring.imag, tube.imag])
