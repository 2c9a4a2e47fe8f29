"""A formula in an ONNX graph.

Text is "" where it is missing. All else is a double, and NaN where it is missing: a truth is 1 or
0, and a time is seconds since 1970.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nnflow.contract import Kind, onnx
from nnflow.stages.derive.expression import Expression, applied_to, converted, wanted_types
from nnflow.stages.derive.operations import NUMBER, TEXT, TIME, TRUTH, Value
from nnflow.stages.encode.onnx_calendar import part_of


class _Traced(NamedTuple):
    type: pa.DataType
    x: Any


def traced_column(formula: str, builder: onnx.Builder, kind: Kind) -> Any:
    def column(name: str) -> _Traced:
        match builder.schema[name].kind:
            case "category":
                return _Traced(TEXT, builder.labels(name).texts())
            case "time":
                return _Traced(TIME, builder.seconds(name))
        return _Traced(NUMBER, builder.numbers(name))

    result = Expression(formula).trace(builder.schema, column, _applied)
    if not isinstance(result, _Traced) or result.type == TIME:
        raise onnx.Untraceable("its formula gives a constant or a time")
    if result.type != NUMBER:
        return _as(result, NUMBER if kind == "number" else TEXT)
    return _finite(result.x) if kind == "number" else onnx.Labels.of(_finite(result.x))


def _applied(name: str, values: list[Value]) -> Value:
    # On no rows, Arrow settles the types.
    empty = [pa.nulls(0, v.type) if isinstance(v, _Traced) else v for v in values]
    result = applied_to(name, empty)
    if isinstance(result, pa.Scalar):
        return result
    types = wanted_types(name, empty)
    if TEXT in types and name in _ORDER:
        raise onnx.Untraceable("its formula puts text in order")
    given = [_as(value, type_) for value, type_ in zip(values, types, strict=True)]
    return _Traced(result.type, _WORK[name](*given))


def _as(value: Value, type_: pa.DataType) -> Any:
    if not isinstance(value, _Traced):
        scalar = converted(value, type_, "formula")
        if type_ == TEXT:
            return scalar.as_py() or ""
        if not scalar.is_valid:
            return np.float64(np.nan)
        return np.float64(scalar.value / 1e6 if type_ == TIME else scalar.as_py())
    if (value.type, type_) == (NUMBER, TRUTH):
        return _truth(value.x != 0, value.x)
    if (value.type, type_) == (TRUTH, TEXT):
        return np.where(np.isnan(value.x), "", np.where(value.x == 1, "true", "false"))
    return value.x


def _is_text(x: Any) -> bool:
    return isinstance(x, str) or x.dtype.kind == "O"


def _missing(x: Any) -> Any:
    if isinstance(x, str):
        return np.False_
    return onnx.operator("Equal", x, "", dtype=bool) if _is_text(x) else np.isnan(x)


def _truth(holds: Any, *sources: Any) -> Any:
    return np.where(reduce(np.logical_or, map(_missing, sources)), np.nan, holds)


def _finite(x: Any) -> Any:
    return np.where(np.isfinite(x), x, np.nan)


def _equal(a: Any, b: Any) -> Any:
    return _truth(onnx.operator("Equal", a, b, dtype=bool), a, b)


def _settled_by(decisive: float, *truths: Any) -> Any:
    """`or` is settled by any 1 and `and` by any 0, even if others are missing."""
    settled = reduce(np.logical_or, [truth == decisive for truth in truths])
    return np.where(settled, decisive, _truth(1 - decisive, *truths))


def _chosen(test: Any, yes: Any, no: Any) -> Any:
    return np.where(np.isnan(test), "" if _is_text(yes) else np.nan, np.where(test == 1, yes, no))


def _joined(*texts: Any) -> Any:
    joined = reduce(partial(onnx.operator, "StringConcat"), texts)
    return np.where(reduce(np.logical_or, map(_missing, texts)), "", joined)


def _math(work: Callable[..., Any]) -> Callable[..., Any]:
    # 1 ** NaN is 1, and must be missing.
    return lambda *numbers: _truth(_finite(work(*numbers)), *numbers)


def _comparison(work: np.ufunc) -> Callable[..., Any]:
    return lambda a, b: _truth(work(a, b), a, b)


_ORDER = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_NUMPY = "abs sign sqrt exp log log2 log10 log1p sin cos tan floor ceil"
_PARTS = ("year", "month", "day", "weekday", "hour", "minute")
_WORK: dict[str, Callable[..., Any]] = {
    **{name: _math(getattr(np, name)) for name in _NUMPY.split()},
    **{symbol: _comparison(work) for symbol, work in _ORDER.items()},
    **{part: partial(part_of, part=part) for part in _PARTS},
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": _math(np.divide),
    "//": _math(lambda a, b: np.floor(a / b)),
    "%": _math(lambda a, b: a - np.floor(a / b) * b),
    "**": _math(np.power),
    "==": _equal,
    "!=": lambda a, b: 1 - _equal(a, b),
    "in": lambda x, *choices: _settled_by(1.0, *(_equal(x, choice) for choice in choices)),
    "and": partial(_settled_by, 0.0),
    "or": partial(_settled_by, 1.0),
    "not": lambda truth: 1 - truth,
    "if": _chosen,
    "atan2": _math(np.arctan2),
    "round": _math(np.rint),
    "min": lambda *numbers: reduce(np.minimum, numbers),
    "max": lambda *numbers: reduce(np.maximum, numbers),
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "missing": lambda x: _missing(x).astype(np.float64),
    "coalesce": lambda *values: reduce(lambda a, b: np.where(_missing(a), b, a), values),
    "concat": _joined,
    "days": lambda later, earlier: (later - earlier) / 86_400,
}
