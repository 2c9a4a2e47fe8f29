"""The weights that a map starts from."""

from typing import Literal

import numpy as np

from nnflow.numerics.grid import Array, Grid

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
    return _plane(sample, grid, rng) if start == "pca" else sample


def centre(x: Array) -> Array:
    """A point amid the rows. Training subtracts it, so that float32 keeps the differences."""
    sample = x[:: max(len(x) // 256, 1)]
    present = ~np.isnan(sample)
    middle = sample.sum(axis=0, where=present, dtype=np.float64) / present.sum(axis=0).clip(1)
    rare = ~present.any(axis=0)
    middle[rare] = np.nan_to_num(np.fmax.reduce(x[:, rare]))
    return np.asarray(middle, dtype=x.dtype)


def _plane(sample: Array, grid: Grid, rng: np.random.Generator) -> Array:
    """Spread the units over the first two components, the first along the map's longer side."""
    mean = sample.mean(axis=0)
    sample -= mean
    # Subspace iteration: a full decomposition would take minutes on images.
    basis = rng.standard_normal((sample.shape[1], min(8, *sample.shape)))
    for _ in range(6):
        basis = np.linalg.qr(sample.T @ (sample @ basis)).Q
    _, singular, turn = np.linalg.svd(sample @ basis, full_matrices=False)
    axes = (turn @ basis.T * singular[:, None])[:2] / np.sqrt(len(sample))
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    places = np.indices((grid.rows, grid.cols)).reshape(2, -1).T
    sides = np.array([grid.rows, grid.cols])
    spread = (places - (sides - 1) / 2) / sides * np.sqrt(12)  # as wide as the data: variance 1
    if grid.cols >= grid.rows:
        spread = spread[:, ::-1]
    return np.asarray(mean + spread[:, : len(axes)] @ axes)
