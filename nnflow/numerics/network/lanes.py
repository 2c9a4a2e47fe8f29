"""A register of float32 values that kernels treat as one, so that short loops are vectorised.

LLVM's own vectoriser needs loops far longer than a small layer. Lanes take `+ - * /` with each
other and with numbers. Nothing here checks bounds: arrays must be contiguous and `padded`.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# These are the features that Numba compiles for, and files its cache under.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES, REGISTERS = (16, 32) if "+avx512f" in _FEATURES else (8, 16)
VECTOR = ir.VectorType(ir.FloatType(), LANES)
_WHOLE = ir.VectorType(ir.IntType(32), LANES)

Lanes: TypeAlias = Any


def padded(count: int) -> int:
    """The least whole number of lanes that holds `count` values."""
    return -(-count // LANES) * LANES


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


def instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `intrinsic`: `typer` returns a signature and a function that emits LLVM code."""
    return cast(Callable[..., Any], intrinsic(typer))


def spread(builder: Any, value: Any) -> Any:
    """Emit a copy of one float32 into every lane."""
    first = builder.insert_element(VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _WHOLE(None))


def call(builder: Any, name: str, *vectors: Any) -> Any:
    """Emit a call of one of LLVM's functions on lanes."""
    kind = ir.FunctionType(VECTOR, [VECTOR] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, vectors)


def folded(builder: Any, vectors: list[Any]) -> Any:
    """Emit lanes that start with the sum of each vector. There are 1, 2, 4 or 8 of those."""
    size = LANES
    while size := size // 2:
        # Each partial sum is folded in half, so that two vectors of them fit into one.
        low = [lane for lane in range(2 * LANES) if not lane & size]
        halves = _WHOLE(low), _WHOLE([lane + size for lane in low])
        vectors = [
            builder.fadd(*(builder.shuffle_vector(a, b, half) for half in halves))
            for a, b in zip(vectors[::2], vectors[1::2] or vectors, strict=True)
        ]
    return vectors[0]


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Lower through `emit(builder, *vectors)`, with numbers spread over the lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [
            v if kind == _lanes else spread(builder, context.cast(builder, v, kind, types.float32))
            for v, kind in zip(values, signature.args, strict=True)
        ]
        return emit(builder, *vectors)

    return lower


def _define(symbol: Callable[..., Any], name: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: _lanes if _lanes in (a, b) else None)
    lower = _lanewise(lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"]))
    for operands in (_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes):
        lower_builtin(symbol, *operands)(lower)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), VECTOR.as_pointer())


def _holds_lanes(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


@instruction
def load(_: Any, array: Any, at: Any) -> Any:
    """The lanes from `array.flat[at]` on."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values), align=4)

    return (_lanes(array, types.intp), lower) if _holds_lanes(array) else None


@instruction
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    """Write lanes from `array.flat[at]` on."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _pointer(context, builder, signature, values), align=4)

    return (types.void(array, types.intp, _lanes), lower) if _holds_lanes(array) else None


@instruction
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start fetching `array.flat[at]` into the cache. Any index is harmless."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = builder.bitcast(_pointer(context, builder, signature, values), cgutils.voidptr_t)
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # to read; keep it near; it is data
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, *hints])

    return types.void(array, types.intp), lower


@instruction
def short_loops(_: Any) -> Any:
    """Keep LLVM from unrolling the caller's loops, which slows them and the compiler."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.function.attributes.add("optsize")

    return types.void(), lower


@instruction
def filled(_: Any, number: Any) -> Any:
    """The number in every lane."""
    return _lanes(number), _lanewise(lambda builder, vector: vector)


@instruction
def if_above(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a > b, and `otherwise` in the rest, NaN included."""
    return _lanes(a, b, then, otherwise), _lanewise(
        lambda builder, a, b, *choices: builder.select(builder.fcmp_ordered(">", a, b), *choices)
    )


@instruction
def all_zero(_: Any, x: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        others = builder.bitcast(builder.fcmp_unordered("!=", x, VECTOR(None)), ir.IntType(LANES))
        return builder.icmp_unsigned("==", others, others.type(0))

    return types.boolean(x), _lanewise(emit)


def _function(name: str) -> Callable[..., Any]:
    return instruction(lambda _, x: (_lanes(x), _lanewise(lambda b, x: call(b, name, x))))


sqrt = _function("sqrt")
absolute = _function("fabs")
rounded = _function("rint")


@instruction
def power_of_two(_: Any, exponent: Any) -> Any:
    """2 ** exponent, for whole exponents within ±126."""

    def emit(builder: Any, exponent: Any) -> Any:
        # Adding 2 ** 23 leaves the biased exponent in the lowest bits.
        biased = builder.fadd(exponent, VECTOR([2.0**23 + 127] * LANES))
        bits = builder.shl(builder.bitcast(biased, _WHOLE), _WHOLE([23] * LANES))
        return builder.bitcast(bits, VECTOR)

    return _lanes(exponent), _lanewise(emit)


@instruction
def rough_log2(_: Any, x: Any) -> Any:
    """Within 0.09 for positive numbers: their bits, read as one fixed-point number."""

    def emit(builder: Any, x: Any) -> Any:
        bits = builder.sitofp(builder.bitcast(x, _WHOLE), VECTOR)
        return builder.fsub(builder.fmul(bits, VECTOR([2.0**-23] * LANES)), VECTOR([127] * LANES))

    return _lanes(x), _lanewise(emit)
