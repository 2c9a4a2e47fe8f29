"""One-hot inputs in the first layer: each picks a row of weights, so nothing is multiplied out.

Row r of the workspace holds example `order[r]`. Several lanes of it stay in registers while all
its inputs go by.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from nnflow.numerics.arrays import Floats, Indices
from nnflow.numerics.jit import inner
from nnflow.numerics.network.lanes import (
    LANES,
    all_zero,
    call,
    instruction,
    load,
    short_loops,
    spread,
)
from nnflow.numerics.network.layout import Tables
from nnflow.numerics.network.optimizers import Move, update
from nnflow.numerics.network.products import matrix, vector_at

Picks = NDArray[np.int32]


def _exchange(vectors: int, gathers: bool) -> Callable[..., Any]:
    """An instruction that adds the picked lines to a row of the workspace, or that row to them."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        lines, rows, *arrays = cgutils.unpack_tuple(builder, values[0])
        example, r, j = values[1:]
        picks, heights = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args[0][2:], arrays, strict=True)
        )
        places = [vector_at(builder, rows, r, j, v) for v in range(vectors)]
        own = [cgutils.alloca_once_value(builder, builder.load(at, align=4)) for at in places]
        picked = builder.gep(picks.data, [builder.mul(example, heights.nitems)])
        with cgutils.for_range(builder, heights.nitems) as loop:
            pick, height = (
                builder.load(builder.gep(p, [loop.index])) for p in (picked, heights.data)
            )
            pick, height = builder.sext(pick, cgutils.intp_t), spread(builder, height)
            for v in range(vectors):
                line = vector_at(builder, lines, pick, j, v)
                source, total = (line, own[v]) if gathers else (own[v], line)
                term, old = builder.load(source, align=4), builder.load(total, align=4)
                builder.store(call(builder, "fmuladd", term, height, old), total, align=4)
        for at, total in zip(places, own, strict=True) if gathers else ():
            builder.store(builder.load(total), at, align=4)

    def typer(_: Any, arrays: Any, example: Any, r: Any, j: Any) -> Any:
        return types.void(arrays, *[types.intp] * 3), lower

    return instruction(typer)


def _pass(gathers: bool) -> Callable[..., None]:
    four, two, one = (_exchange(vectors, gathers) for vectors in (4, 2, 1))

    @inner()
    def each(net: Tables, lines: Floats, picks: Picks, order: Indices, rows: Floats) -> None:
        first = net.layers[0]
        width, span = first.width, rows.shape[1]
        matrices = matrix(lines, 0, first.stride, 1), matrix(rows, first.column, span, 1)
        arrays = (*matrices, picks, net.heights)
        j = 0
        while width - j >= 4 * LANES:
            for r in range(len(order)):
                four(arrays, order[r], r, j)
            j += 4 * LANES
        if width - j >= 2 * LANES:
            for r in range(len(order)):
                two(arrays, order[r], r, j)
            j += 2 * LANES
        for r in range(len(order) if j < width else 0):
            one(arrays, order[r], r, j)

    return each


gather = _pass(gathers=True)
"""Add the weights that the examples picked to their sums."""

scatter = _pass(gathers=False)
"""Add the examples' deltas to the gradient of the weights that they picked."""


@inner()
def adjust_picked(net: Tables, move: Move, picks: Picks, batch: Indices) -> None:
    """`update` only the rows that a batch gave a gradient, so that the cost follows the batch."""
    short_loops()
    stride, start = net.layers[0].stride, net.layers[0].lines
    if net.blank - start > len(batch) * picks.shape[1]:
        for example in batch:
            for row in picks[example]:
                at = row * stride
                if _taught(move.memory, at, stride):
                    update(move, move.kept, at, at + stride)
        return
    for line in range(start, net.blank + 1):  # they are few, and neighbours can go together
        if not _taught(move.memory, line * stride, stride):
            if start < line:
                update(move, move.kept, start * stride, line * stride)
            start = line + 1


@inner(forceinline=True)
def _taught(gradient: Floats, start: int, stride: int) -> bool:
    short_loops()
    at = start
    while at < start + stride and all_zero(load(gradient, at)):
        at += LANES
    return at < start + stride
