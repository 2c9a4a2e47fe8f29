"""Matrix products for layers.

BLAS spends longer preparing a small product than computing it, and rounds a row differently
according to the rows around it. Here each element is summed in one fixed order, so it has the same
bits however rows are batched or shared among threads.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nnflow.numerics.jit import inner, variable
from nnflow.numerics.network.lanes import (
    LANES,
    REGISTERS,
    VECTOR,
    call,
    folded,
    instruction,
    short_loops,
    spread,
)

Matrix: TypeAlias = tuple[int, int, int]  # address; floats to the next row; to the next column
Factors: TypeAlias = tuple[Matrix, Matrix, Matrix, Any, int]  # out, left, right, add, rows
_MATRIX = types.UniTuple(types.intp, 3)
_NONE = cgutils.intp_t(0)
_DEPTH = 256  # so many rows of the right factor stay near the processor


@instruction
def matrix(_: Any, array: Any, at: Any, down: Any, across: Any) -> Any:
    """The matrix whose element (i, j) is `array.flat[at + i * down + j * across]`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.ptrtoint(builder.gep(data, [values[1]]), cgutils.intp_t)
        return context.make_tuple(builder, _MATRIX, [address, *values[2:]])

    return _MATRIX(array, types.intp, types.intp, types.intp), lower


def _element(builder: Any, of: Any, row: Any, column: Any, down: Any) -> Any:
    """Emit the address of element (row + down, column)."""
    address, row_step, column_step = cgutils.unpack_tuple(builder, of)
    pointer = builder.inttoptr(address, ir.FloatType().as_pointer())
    for count, step in (row, row_step), (column, column_step), (down, row_step):
        pointer = builder.gep(pointer, [builder.mul(count, step)])
    return pointer


def vector_at(
    builder: Any, of: Any, row: Any, column: Any, across: int = 0, down: Any = _NONE
) -> Any:
    """Likewise for lanes, `across` vectors further on, where columns lie side by side."""
    of = builder.insert_value(of, cgutils.intp_t(1), 2)
    first = builder.bitcast(_element(builder, of, row, column, down), VECTOR.as_pointer())
    return builder.gep(first, [cgutils.intp_t(across)])


def _add_product(builder: Any, total: Any, a: Any, b: Any) -> None:
    builder.store(call(builder, "fmuladd", a, b, builder.load(total)), total)


def _block(lower: Callable[..., None]) -> Callable[..., Any]:
    """An instruction that sums a block from element (i, j) on, for inner indices in a range."""

    def typer(_: Any, factors: Any, i: Any, j: Any, start: Any, stop: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            lower(builder, *cgutils.unpack_tuple(builder, values[0]), *values[1:])

        return types.void(factors, *[types.intp] * 4), emit

    return instruction(typer)


def _tile(rows: int, vectors: int, edge: bool = False) -> Callable[..., Any]:
    """`rows` by `vectors` lanes of a product, summed in registers.

    At the `edge`, rows past the last one repeat it, which is quicker than going row by row.
    """
    cells = list(product(range(rows), range(vectors)))

    def lower(builder: Any, out: Any, left: Any, right: Any, add: Any, *where: Any) -> None:
        count, i, j, start, stop = where
        last = builder.sub(builder.sub(count, i), cgutils.intp_t(1))
        down = [cgutils.intp_t(r) for r in range(rows)]
        if edge:
            down = [builder.select(builder.icmp_signed("<", r, last), r, last) for r in down]
        places = {(r, v): vector_at(builder, out, i, j, v, down[r]) for r, v in cells}
        sums = {cell: cgutils.alloca_once_value(builder, VECTOR(None)) for cell in cells}
        with builder.if_then(add):
            for cell in cells:
                builder.store(builder.load(places[cell], align=4), sums[cell])
        with cgutils.for_range(builder, stop, start=start) as loop:
            k = loop.index
            b = [builder.load(vector_at(builder, right, k, j, v), align=4) for v in range(vectors)]
            for r in range(rows):
                a = spread(builder, builder.load(_element(builder, left, i, k, down[r])))
                for v in range(vectors):
                    _add_product(builder, sums[r, v], a, b[v])
        for cell in cells:
            builder.store(builder.load(sums[cell]), places[cell], align=4)

    return _block(lower)


def _dots(rows: int) -> Callable[..., Any]:
    """So many rows of `left` times row j of `right`. The inner index counts whole vectors."""

    def lower(builder: Any, out: Any, left: Any, right: Any, _: Any, *where: Any) -> None:
        _, i, j, start, stop = where
        sums = [cgutils.alloca_once_value(builder, VECTOR(None)) for _ in range(rows)]
        with cgutils.for_range(builder, stop, start=start) as loop:
            k = builder.mul(loop.index, cgutils.intp_t(LANES))
            b = builder.load(vector_at(builder, right, j, k), align=4)
            for r, total in enumerate(sums):
                a = builder.load(vector_at(builder, left, i, k, 0, cgutils.intp_t(r)), align=4)
                _add_product(builder, total, a, b)
        totals = folded(builder, [builder.load(total) for total in sums])
        for r in range(rows):
            total = builder.extract_element(totals, cgutils.int32_t(r))
            builder.store(total, _element(builder, out, i, j, cgutils.intp_t(r)))

    return _block(lower)


# Each fills as many of the vector registers as its shape allows.
_WIDE = REGISTERS // 8
_six_rows, _four_rows, _two_rows = _tile(6, _WIDE), _tile(4, _WIDE), _tile(2, _WIDE)
_half, _half_edge = _tile(8, _WIDE // 2), _tile(8, _WIDE // 2, edge=True)
_narrow, _narrow_edge = _tile(8, 1), _tile(8, 1, edge=True)
_long_row, _row, _short_row = _tile(1, 64 // LANES), _tile(1, 2), _tile(1, 1)
_eight_dots, _dot = _dots(8), _dots(1)


@inner(inline="always")
def multiply(
    out: Matrix, left: Matrix, right: Matrix, rows: int, depth: int, columns: int, add: Any
) -> None:
    """Set `out` (rows, columns) to `left` (rows, depth) times `right`, or `add` that to it.

    `columns` is padded, and only `left` may have a step other than 1 between its columns. Give
    `add` as `np.bool_`, since a literal is compiled for separately.
    """
    factors = (out, left, right, add, rows)
    if depth == 1:
        _outer(factors, rows, columns)
    elif rows == 1:
        _by_row(factors, variable(0), columns, variable(0), depth)
    else:
        _by_tile(factors, rows, depth, columns)


@inner()
def multiply_transposed(
    out: Matrix, left: Matrix, right: Matrix, rows: int, depth: int, columns: int
) -> None:
    """Set `out` to `left` times the transpose of `right`. Here it is `depth` that is padded."""
    short_loops()
    factors, tiled = (out, left, right, False, rows), rows & -8
    for i in range(0, tiled, 8):
        for j in range(columns):
            _eight_dots(factors, i, j, 0, depth // LANES)
    for i in range(tiled, rows):
        for j in range(columns):
            _dot(factors, i, j, 0, depth // LANES)


@inner()
def _outer(factors: Factors, rows: int, columns: int) -> None:
    short_loops()
    for j in range(0, columns, LANES):
        for i in range(rows):
            _short_row(factors, i, j, 0, 1)


@inner()
def _by_row(factors: Factors, i: int, columns: int, start: int, stop: int) -> None:
    short_loops()
    j = 0
    while columns - j >= 64:
        _long_row(factors, i, j, start, stop)
        j += 64
    while columns - j >= 2 * LANES:
        _row(factors, i, j, start, stop)
        j += 2 * LANES
    if j < columns:
        _short_row(factors, i, j, start, stop)


@inner()
def _by_tile(factors: Factors, rows: int, depth: int, columns: int) -> None:
    short_loops()
    wide, pairs, eights = columns & -_WIDE * LANES, rows & -2, rows & -8
    half = columns & -_WIDE // 2 * LANES
    start = variable(0)
    while start < depth:
        stop = depth if depth - start < 2 * _DEPTH else start + _DEPTH
        for j in range(0, wide, _WIDE * LANES):
            i = 0
            while pairs - i >= 6 and pairs - i != 8:
                _six_rows(factors, i, j, start, stop)
                i += 6
            while pairs - i >= 4:
                _four_rows(factors, i, j, start, stop)
                i += 4
            if i < pairs:
                _two_rows(factors, i, j, start, stop)
        if pairs < rows:
            _by_row(factors, pairs, wide, start, stop)
        if wide < half:
            for i in range(0, eights, 8):
                _half(factors, i, wide, start, stop)
            if eights < rows:
                _half_edge(factors, eights, wide, start, stop)
        if half < columns:
            for i in range(0, eights, 8):
                _narrow(factors, i, half, start, stop)
            if eights < rows:
                _narrow_edge(factors, eights, half, start, stop)
        factors, start = (factors[0], factors[1], factors[2], stop > 0, rows), stop
