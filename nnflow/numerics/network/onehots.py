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
    REGISTERS,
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


def _exchange(count: int, vectors: int, gathers: bool) -> Callable[..., Any]:
    """An instruction that adds the picked lines to `count` workspace rows, or the reverse."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        lines, rows, *arrays = cgutils.unpack_tuple(builder, values[0])
        top, j = values[1:]
        order, picks, heights = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args[0][2:], arrays, strict=True)
        )
        places: dict[tuple[int, int], Any] = {}
        picked = []
        for r in range(count):
            row = builder.add(top, cgutils.intp_t(r))
            example = builder.load(builder.gep(order.data, [row]))
            picked.append(builder.gep(picks.data, [builder.mul(example, heights.nitems)]))
            places |= {(r, v): vector_at(builder, rows, row, j, v) for v in range(vectors)}
        own = {
            cell: cgutils.alloca_once_value(builder, builder.load(at, align=4))
            for cell, at in places.items()
        }
        with cgutils.for_range(builder, heights.nitems) as loop:
            height = spread(builder, builder.load(builder.gep(heights.data, [loop.index])))
            for r in range(count):
                pick = builder.load(builder.gep(picked[r], [loop.index]))
                for v in range(vectors):
                    line = vector_at(builder, lines, builder.sext(pick, cgutils.intp_t), j, v)
                    source, total = (line, own[r, v]) if gathers else (own[r, v], line)
                    term, old = builder.load(source, align=4), builder.load(total, align=4)
                    builder.store(call(builder, "fmuladd", term, height, old), total, align=4)
        for cell, at in places.items() if gathers else ():
            builder.store(builder.load(own[cell]), at, align=4)

    def typer(_: Any, arrays: Any, top: Any, j: Any) -> Any:
        return types.void(arrays, types.intp, types.intp), lower

    return instruction(typer)


def _pass(count: int, gathers: bool) -> Callable[..., None]:
    """A function that does so for any multiple of `count` rows."""
    four, two, one = (_exchange(count, vectors, gathers) for vectors in (4, 2, 1))

    @inner()
    def each(net: Tables, lines: Floats, picks: Picks, order: Indices, rows: Floats) -> None:
        if gathers:  # only the stores gain by being unrolled
            short_loops()
        first = net.layers[0]
        width, span = first.width, rows.shape[1]
        matrices = matrix(lines, 0, first.stride, 1), matrix(rows, first.column, span, 1)
        arrays = (*matrices, order, picks, net.heights)
        j = 0
        while width - j >= 4 * LANES:
            for r in range(0, len(order), count):
                four(arrays, r, j)
            j += 4 * LANES
        if width - j >= 2 * LANES:
            for r in range(0, len(order), count):
                two(arrays, r, j)
            j += 2 * LANES
        for r in range(0, len(order) if j < width else 0, count):
            one(arrays, r, j)

    return each


_TOGETHER = REGISTERS // 8  # rows whose sums, side by side, hide each other's latency
_gather_together, _gather_singly = _pass(_TOGETHER, gathers=True), _pass(1, gathers=True)


@inner()
def gather(net: Tables, weights: Floats, picks: Picks, order: Indices, rows: Floats) -> None:
    """Add the weights that the examples picked to their sums."""
    most = len(order) & -_TOGETHER
    if most > 0:
        _gather_together(net, weights, picks, order[:most], rows)
    if most < len(order):
        _gather_singly(net, weights, picks, order[most:], rows[most:])


scatter = _pass(1, gathers=False)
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
