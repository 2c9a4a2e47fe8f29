"""Rows that say the same, and rows that contradict each other, without comparing all pairs.

A table is given as its columns: each is 1-D, or 2-D with a row for each row. A group is known by
its first row, its leader.
"""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Columns: TypeAlias = Sequence[NDArray[Any]]
Rows: TypeAlias = NDArray[np.integer[Any]]

_CELLS = 1 << 23  # hashed in one step
_SLACK = 1 + 1e-6  # so that 1.0 and 1.1 are within 0.1 of each other


def alike(rows: int, codes: Columns, numbers: Columns = (), tolerance: float = 0) -> Rows:
    """Each row's leader: the earliest one with the same `codes`, and `numbers` within `tolerance`.

    A row with no such leader becomes one, so small steps never chain distant rows together.
    Missing values equal each other.
    """
    leaders = identical(rows, [*codes, *numbers])
    if not tolerance or not numbers:
        return leaders
    distinct = np.flatnonzero(leaders == np.arange(rows))
    points = np.column_stack([column[distinct] for column in numbers]).astype(np.float64)
    finite = np.isfinite(points)
    exact = [column[distinct] for column in codes]
    if not finite.all():
        exact.append(np.where(finite, 0, points))
        points[~finite] = 0
    # One more coordinate sets rows that differ in what must be equal out of each other's reach.
    points = np.column_stack([points / tolerance, 2.0 * identical(len(distinct), exact)])
    followed = np.empty(rows, np.intp)
    followed[distinct] = distinct[_gathered(points)]
    return followed[leaders]


def conflicting(leaders: Rows, targets: Columns) -> NDArray[np.bool_]:
    """The rows of every group whose targets are not all the same."""
    rows = np.flatnonzero(shared(leaders))
    answers = np.arange(len(leaders))
    answers[rows] = rows[identical(len(rows), [column[rows] for column in targets])]
    disputed = np.zeros(len(leaders), np.bool_)
    disputed[leaders[answers != answers[leaders]]] = True
    return disputed[leaders]


def shared(leaders: Rows) -> NDArray[np.bool_]:
    """The rows that are not alone in their group."""
    return np.bincount(leaders)[leaders] > 1


def identical(rows: int, columns: Columns) -> Rows:
    """For each row, the first that equals it."""
    leaders = np.zeros(rows, np.intp)
    # A row that has become unique stays so, and most do within the first few values.
    active = np.arange(rows)
    for pieces in _batches(columns, width=max(_CELLS // max(rows, 1), 8)):
        if not len(active):
            break
        keys = np.column_stack([leaders[active], *(piece[active] for piece in pieces)])
        keys = np.ascontiguousarray(keys, np.float64)
        keys += 0.0  # -0 and 0 have different bytes, and so do NaNs
        keys[np.isnan(keys)] = np.nan
        leaders[active], suspects = active, _suspects(keys)
        if len(suspects) < len(keys):
            active, keys = active[suspects], keys.take(suspects, axis=0)
        if len(active):
            found = _first_equal(keys)
            leaders[active] = active[found]
            active = active[shared(found)]
    return leaders


def _batches(columns: Columns, width: int) -> Iterator[list[NDArray[Any]]]:
    """The columns, cut and bundled to about `width` values a row."""
    batch: list[NDArray[Any]] = []
    filled = 0
    for column in columns:
        matrix = column[:, None] if column.ndim == 1 else column
        for start in range(0, matrix.shape[1], width):
            batch.append(matrix[:, start : start + width])
            filled += batch[-1].shape[1]
            if filled >= width:
                yield batch
                batch, filled = [], 0
    if batch:
        yield batch


def _suspects(keys: NDArray[np.float64]) -> Rows:
    """The rows that share a hash with another. A hash table of all rows would outgrow the cache."""
    halves = keys.view(np.uint32)
    factors = np.random.PCG64(0).random_raw(halves.shape[1])
    # A row's number takes the place of the lowest bits, so that a plain sort carries it along.
    low = np.uint64((1 << len(keys).bit_length()) - 1)
    marks = np.einsum("ij,j->i", halves, factors) & ~low | np.arange(len(keys), dtype=np.uint64)
    marks.sort()
    twins = np.flatnonzero(marks[1:] ^ marks[:-1] <= low)
    suspect = np.zeros(len(keys), np.bool_)
    suspect[marks[twins] & low] = suspect[marks[twins + 1] & low] = True
    return np.flatnonzero(suspect)


def _first_equal(keys: NDArray[np.float64]) -> Rows:
    records = pa.Array.from_buffers(
        pa.binary(keys[0].nbytes), len(keys), [None, pa.py_buffer(keys)]
    )
    codes = records.dictionary_encode().indices.to_numpy()
    first = np.full(codes.max() + 1, len(keys))
    np.minimum.at(first, codes, np.arange(len(keys)))
    return np.asarray(first[codes])


def _gathered(points: NDArray[np.float64]) -> Rows:
    """Leaders for distinct points, with a reach of 1 along every axis."""
    from scipy.spatial import KDTree

    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    # Asking in the tree's own order keeps the search in the processor's cache.
    order = tree.indices
    gaps, _ = tree.query(points[order], [2], p=np.inf, distance_upper_bound=_SLACK, workers=-1)
    leaders = np.arange(len(points))
    waiting = np.sort(order[np.isfinite(gaps[:, 0])])
    free = np.ones(len(points), np.bool_)
    step = 1
    for start in range(0, len(waiting), 1024):
        block = waiting[start : start + 1024]
        while len(asked := block[free[block]][:step]):
            found = tree.query_ball_point(points[asked], _SLACK, p=np.inf, return_sorted=False)
            for row, near in zip(asked.tolist(), found, strict=True):
                if free[row]:
                    for other in near:
                        if free[other]:
                            leaders[other], free[other] = row, False
            # Many at a time is quick where points are sparse, and wasteful where they crowd.
            step = max(min(2 * step, 10_000 * len(asked) // sum(map(len, found))), 1)
    return leaders


def medians(values: NDArray[Any], starts: Rows) -> NDArray[Any]:
    """The median of each run of rows, column by column."""
    sizes = np.diff(starts, append=len(values))
    groups = np.repeat(np.arange(len(starts)), sizes)
    ranked = np.column_stack([column[np.lexsort((column, groups))] for column in values.T])
    return np.asarray((ranked[starts + (sizes - 1) // 2] + ranked[starts + sizes // 2]) / 2)


def commonest(values: NDArray[Any], starts: Rows) -> Rows:
    """For each run of rows, one that holds its commonest value. The earliest wins a tie."""
    groups = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(values)))
    votes = np.bincount(identical(len(values), [groups, values]), minlength=len(values))
    return np.lexsort((-votes, groups))[starts]
