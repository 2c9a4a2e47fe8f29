"""Matrix products for layers.

BLAS spends longer preparing a small product than computing it, and rounds a row differently
according to the rows around it. Here each element is summed in order of the inner index, so it has
the same bits however rows are batched or shared among threads.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nnflow.numerics.jit import inner, variable
from nnflow.numerics.network.lanes import LANES, VECTOR, call, instruction, short_loops, spread

Matrix: TypeAlias = tuple[int, int, int]  # address; floats to the next row; to the next column
Factors: TypeAlias = tuple[Matrix, Matrix, Matrix, Any]  # out, left, right, add
_MATRIX = types.UniTuple(types.intp, 3)
_DEPTH = 256  # so many rows of the right factor stay in the first-level cache


@instruction
def matrix(_: Any, array: Any, at: Any, down: Any, across: Any) -> Any:
    """The matrix whose element (i, j) is `array.flat[at + i * down + j * across]`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.ptrtoint(builder.gep(data, [values[1]]), cgutils.intp_t)
        return context.make_tuple(builder, _MATRIX, [address, *values[2:]])

    return _MATRIX(array, types.intp, types.intp, types.intp), lower


def _tile(rows: int, vectors: int) -> Callable[..., Any]:
    """An instruction that sums `rows` by `vectors` lanes of a product in registers."""
    cells = list(product(range(rows), range(vectors)))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        (out, left, right, add), (i, j, start, stop) = (
            cgutils.unpack_tuple(builder, values[0]),
            values[1:],
        )

        def element(of: Any, row: Any, column: Any, down: int, across: int) -> Any:
            address, row_step, column_step = cgutils.unpack_tuple(builder, of)
            column_step = column_step if of is left else cgutils.intp_t(1)
            pointer = builder.inttoptr(address, ir.FloatType().as_pointer())
            steps = row_step, column_step, row_step, column_step
            counts = row, column, cgutils.intp_t(down), cgutils.intp_t(across)
            for count, step in zip(counts, steps, strict=True):
                pointer = builder.gep(pointer, [builder.mul(count, step)])
            return pointer if of is left else builder.bitcast(pointer, VECTOR.as_pointer())

        places = {(r, v): element(out, i, j, r, v * LANES) for r, v in cells}
        sums = {cell: cgutils.alloca_once_value(builder, VECTOR(None)) for cell in cells}
        with builder.if_then(add):
            for cell in cells:
                builder.store(builder.load(places[cell], align=4), sums[cell])
        with cgutils.for_range(builder, stop, start=start) as loop:
            k = loop.index
            b = [builder.load(element(right, k, j, 0, v * LANES), align=4) for v in range(vectors)]
            for r in range(rows):
                a = spread(builder, builder.load(element(left, i, k, r, 0)))
                for v in range(vectors):
                    total = call(builder, "fmuladd", a, b[v], builder.load(sums[r, v]))
                    builder.store(total, sums[r, v])
        for cell in cells:
            builder.store(builder.load(sums[cell]), places[cell], align=4)

    def typer(_: Any, factors: Any, i: Any, j: Any, start: Any, stop: Any) -> Any:
        return types.void(factors, *[types.intp] * 4), lower

    return instruction(typer)


# Each fills as many of sixteen vector registers as its shape allows.
_six_rows, _four_rows, _narrow = _tile(6, 2), _tile(4, 2), _tile(8, 1)
_long_row, _row, _short_row = _tile(1, 8), _tile(1, 2), _tile(1, 1)


@inner(inline="always")
def multiply(
    out: Matrix, left: Matrix, right: Matrix, rows: int, depth: int, columns: int, add: Any
) -> None:
    """Set `out` (rows, columns) to `left` (rows, depth) times `right`, or `add` that to it.

    `columns` is padded, and only `left` may have a step other than 1 between its columns. Give
    `add` as `np.bool_`, since a literal is compiled for separately.
    """
    factors = (out, left, right, add)
    if depth == 1:
        _outer(factors, rows, columns)
    elif rows == 1:
        _by_row(factors, variable(0), variable(0), depth, columns)
    else:
        _by_tile(factors, rows, depth, columns)


@inner()
def _outer(factors: Factors, rows: int, columns: int) -> None:
    short_loops()
    for j in range(0, columns, LANES):
        for i in range(rows):
            _short_row(factors, i, j, 0, 1)


@inner()
def _by_row(factors: Factors, i: int, start: int, stop: int, columns: int) -> None:
    short_loops()
    j = 0
    while columns - j >= 8 * LANES:
        _long_row(factors, i, j, start, stop)
        j += 8 * LANES
    while columns - j >= 2 * LANES:
        _row(factors, i, j, start, stop)
        j += 2 * LANES
    if j < columns:
        _short_row(factors, i, j, start, stop)


@inner()
def _by_tile(factors: Factors, rows: int, depth: int, columns: int) -> None:
    wide = columns & -2 * LANES
    tiled = rows - rows % 8 if wide < columns else rows - rows % 2 if rows >= 4 else 0
    start = variable(0)
    while start < depth:
        stop = depth if depth - start < 2 * _DEPTH else start + _DEPTH
        for j in range(0, wide, 2 * LANES):
            i = 0
            while tiled - i >= 6 and tiled - i != 8:
                _six_rows(factors, i, j, start, stop)
                i += 6
            while i < tiled:
                _four_rows(factors, i, j, start, stop)
                i += 4
        for i in range(0, tiled if wide < columns else 0, 8):
            _narrow(factors, i, wide, start, stop)
        for i in range(tiled, rows):
            _by_row(factors, i, start, stop, columns)
        factors, start = (factors[0], factors[1], factors[2], stop > 0), stop
