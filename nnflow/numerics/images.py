"""Fewer numbers for a picture. Every function takes a stack of (images, height, width[, 3])."""

from functools import lru_cache
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[Any]
Size: TypeAlias = tuple[int, int]
Edges: TypeAlias = tuple[float, ...]

_STRIP = 128  # rows that are floats at one time, so that they stay in the processor's cache


def tiles(pixels: Pixels, down: Edges, across: Edges) -> Pixels:
    """The mean between each pair of edges. A pixel that an edge cuts counts in proportion."""
    count, height = pixels.shape[:2]
    rows = len(down) - 1
    step = height // rows
    if down == tuple(range(0, height + 1, step)):
        total = np.uint16 if pixels.dtype == np.uint8 and step <= 257 else np.float32
        bands = pixels.reshape(count, rows, step, *pixels.shape[2:]).sum(axis=2, dtype=total)
        means = bands.astype(np.float32) / step
    else:
        means = _mix_rows(_shares(down), pixels)
    return _mix_columns(_shares(across), means)


@lru_cache(maxsize=4)
def _shares(edges: Edges) -> Pixels:
    """(tiles, pixels): how much of each tile each pixel is."""
    covered = np.subtract.outer(edges, np.arange(round(edges[-1]))).clip(0, 1)
    return np.asarray(np.diff(covered, axis=0) / np.diff(edges)[:, None], np.float32)


def _mix_rows(weights: Pixels, pixels: Pixels) -> Pixels:
    """Weighted sums of the rows of each image."""
    count, height, *rest = pixels.shape
    flat = pixels.reshape(count, height, int(np.prod(rest)))
    sums = np.zeros((count, len(weights), flat.shape[2]), np.float32)
    for top in range(0, height, _STRIP):
        strip = slice(top, top + _STRIP)
        sums += weights[:, strip] @ flat[:, strip].astype(np.float32, copy=False)
    return sums.reshape(count, len(weights), *rest)


def _mix_columns(weights: Pixels, pixels: Pixels) -> Pixels:
    if pixels.ndim == 3:
        return np.asarray(pixels @ weights.T)
    planes: Pixels = np.ascontiguousarray(np.moveaxis(pixels, 3, 1)) @ weights.T
    return np.moveaxis(planes, 1, 3)


@lru_cache(maxsize=256)
def frequencies(keep: int, size: Size) -> NDArray[np.int64]:
    """The lowest `keep` (cycles down, cycles across), or all there are in a picture of `size`.

    A real picture's (u, v) and (-u, -v) say the same, so only the one with u >= 0 is listed.
    """
    height, width = size
    radius = int(np.sqrt(keep)) + 1
    while True:
        tall, wide = min(radius, height // 2), min(radius, width // 2)
        u, v = (axis.ravel() for axis in np.mgrid[: tall + 1, wide : -wide - 1 : -1])
        order = np.lexsort((-v, u, u * u + v * v))
        u, v = u[order], v[order]
        twins = np.minimum(u % height * width + v % width, -u % height * width + -v % width)
        distinct = np.sort(np.unique(twins, return_index=True)[1])[:keep]
        pairs = np.column_stack([u[distinct], v[distinct]])
        complete = len(pairs) == keep and (pairs[-1] ** 2).sum() <= radius**2
        if complete or radius > max(size):
            return pairs
        radius *= 2


def spectrum(pixels: Pixels, pairs: NDArray[np.int64]) -> NDArray[np.complex128]:
    """(images, pairs[, 3]) of `fft2(pixels, norm="forward")`, without computing the rest of it."""
    height, width = pixels.shape[1:3]
    u, v = pairs.T
    down = _waves(0, int(u.max()), height) / height
    across = _waves(int(v.min()), int(v.max()), width) / width
    parts = _mix_rows(np.vstack([down.real, down.imag]).astype(np.float32), pixels)
    rows = parts[:, : len(down)] + 1j * parts[:, len(down) :].astype(np.float64)
    return np.asarray(_mix_columns(across, rows)[:, u, v - v.min()])


def rebuilt(coefficients: NDArray[Any], pairs: NDArray[np.int64], size: Size) -> Pixels:
    """The pictures that have these coefficients and no others."""
    full = np.zeros((len(coefficients), *size, *coefficients.shape[2:]), np.complex64)
    u, v = pairs.T
    full[:, -u, -v] = coefficients.conj()
    full[:, u, v] = coefficients
    return np.fft.ifft2(full, axes=(1, 2), norm="forward").real.astype(np.float32)


@lru_cache(maxsize=8)
def _waves(lowest: int, highest: int, length: int) -> NDArray[np.complex128]:
    turns = np.outer(np.arange(lowest, highest + 1), np.arange(length)) % length
    return np.asarray(np.exp(-2j * np.pi * np.arange(length) / length)[turns])


def resized(
    pixels: Pixels, size: Size, mode: Literal["crop", "pad", "stretch"], fill: float = 0
) -> Pixels:
    """Scaled to `size`; unless stretched, about the centre and in proportion."""
    height, width = pixels.shape[1:3]
    if (height, width) == size:
        return pixels
    inner, box = size, (0.0, 0.0, float(width), float(height))
    if mode == "pad":
        scale = min(size[0] / height, size[1] / width)
        inner = max(round(height * scale), 1), max(round(width * scale), 1)
    elif mode == "crop":
        scale = max(size[0] / height, size[1] / width)
        top, left = max(height - size[0] / scale, 0) / 2, max(width - size[1] / scale, 0) / 2
        box = left, top, width - left, height - top
    kind = pixels.dtype if fill in range(256) else np.float32
    results = np.full((len(pixels), *size, *pixels.shape[3:]), fill, kind)
    y, x = (size[0] - inner[0]) // 2, (size[1] - inner[1]) // 2
    for picture, result in zip(pixels, results, strict=True):
        result[y : y + inner[0], x : x + inner[1]] = _resampled(picture, inner, box)
    return results


def _resampled(picture: Pixels, size: Size, box: tuple[float, float, float, float]) -> Pixels:
    from PIL import Image

    if picture.ndim == 3 and picture.dtype != np.uint8:  # Pillow has no colour mode for floats
        return np.dstack([_resampled(plane, size, box) for plane in picture.transpose(2, 0, 1)])
    return np.asarray(Image.fromarray(picture).resize(size[::-1], Image.Resampling.BILINEAR, box))
