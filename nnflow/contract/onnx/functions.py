"""NumPy's functions in ONNX's operators, with NumPy's types and its treatment of NaN."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from nnflow.contract.onnx.nodes import Node, Shape, cast, concat, constant, side_by_side, unsqueeze
from nnflow.contract.onnx.tensor import FUNCTIONS, Tensor, Untraceable, broadcast, node_of

Array = Any  # a tensor, an array or a scalar


def operator(
    op: str, *inputs: Array, dtype: Any = None, shape: Shape | None = None, **attributes: Any
) -> Array:
    """Any ONNX operator. By default its result has the first input's type, and all's shape."""
    nodes = [node_of(x) for x in inputs]
    shape = broadcast(*(node.shape for node in nodes)) if shape is None else shape
    return Tensor(Node(op, nodes, nodes[0].dtype if dtype is None else dtype, shape, **attributes))


def take(table: Any, places: Array, axis: int = 0) -> Array:
    """`np.take`, which by itself cannot trace `places`."""
    if type(places) is not Tensor:
        return np.take(table, places, axis)
    node = constant(table)
    shape = (*node.shape[:axis], *places.shape, *node.shape[axis + 1 :])
    return operator("Gather", Tensor(node), places.astype(np.int64), shape=shape, axis=axis)


def _where(mask: Array, yes: Array, no: Array) -> Array:
    dtype = np.result_type(*(x if type(x) in (int, float) else node_of(x).dtype for x in (yes, no)))
    dtype = np.dtype(np.int64) if dtype.kind in "iu" else dtype
    mask = Tensor(cast(node_of(mask), np.bool_))
    yes, no = (Tensor(cast(node_of(x), dtype)) for x in (yes, no))
    if dtype == np.bool_:
        return mask & yes | ~mask & no
    return operator("Where", mask, yes, no, dtype=dtype)


def _extreme(beaten: np.ufunc, x: Array, y: Array) -> Array:
    # Runtimes differ on what Min and Max make of NaN.
    whole = y.node.op == "Constant" and not np.isnan(y.node.attributes["value"]).any()
    return np.where(beaten(x, y) if whole else beaten(x, y) | np.isnan(y), y, x)


def _clip(x: Array, min: Array = None, max: Array = None) -> Array:
    x = x.copy() if min is None else np.maximum(x, min)
    return x if max is None else np.minimum(x, max)


def _remainder(x: Array, y: Array) -> Array:
    if x.dtype.kind != "f":
        return operator("Mod", x, y)
    rest = operator("Mod", x, y, fmod=1)
    return np.where((rest != 0) & ((rest < 0) ^ (y < 0)), rest + y, rest)


def _floor_divide(x: Array, y: Array) -> Array:
    quotient = operator("Div", x - x % y, y)
    return np.where(y == 0, x / y, np.rint(quotient)) if x.dtype.kind == "f" else quotient


def _arctan2(y: Array, x: Array) -> Array:
    ratio = np.where(y == 0, x * 0, y / x)
    angle = operator("Atan", ratio.astype(np.float32)).astype(np.float64)  # runtimes lack double
    return angle + np.where(x < 0, np.where(y < 0, -np.pi, np.pi), 0.0)


def _arcsinh(x: Array) -> Array:
    size = abs(x)
    near = np.log1p(size + x * x / (1 + np.sqrt(1 + x * x)))
    return np.copysign(np.where(size > 1e8, np.log(size) + np.log(2), near), x)


def _in_double(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    return lambda x: function(x.astype(np.float64))


def _logical(op: str, *values: Array) -> Array:
    if values[0].dtype != np.bool_:
        raise Untraceable("it uses logic on numbers")
    return operator(op, *values)


def _matmul(a: Array, b: Array) -> Array:
    if b.ndim == 1:
        return _matmul(a, b[:, None])[..., 0].copy()
    if a.ndim < 2 or a.shape[-1] is None or None in b.shape or a.shape[-1] != b.shape[-2]:
        raise Untraceable("it multiplies matrices across rows")
    shape = (*broadcast(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
    return operator("MatMul", a, b, shape=shape)


def _einsum(equation: str, a: Array, b: Array) -> Array:
    if equation not in ("ij,j->i", "ij,jk->ik"):
        raise Untraceable("it uses `np.einsum` for more than a matrix product")
    return a @ b


def _reduce(op: str, x: Array, axis: int | None = None, keepdims: bool = False) -> Array:
    if axis is None or x.shape[axis] is None:
        raise Untraceable("it combines different rows")
    axis %= x.ndim
    shape = (*x.shape[:axis], *[1] * keepdims, *x.shape[axis + 1 :])
    x = x.astype(np.int64) if x.dtype == np.bool_ else x
    if op == "ArgMax":
        x = np.where(np.isnan(x), np.inf, x)
        return operator(op, x, dtype=np.int64, shape=shape, axis=axis, keepdims=int(keepdims))
    result = operator(op, x, shape=shape, axes=(axis - x.ndim,), keepdims=int(keepdims))
    if op == "ReduceSum" or x.dtype.kind != "f":
        return result
    return np.where(np.isnan(x).any(axis, keepdims=keepdims), np.nan, result)


def _hstack(parts: Sequence[Array]) -> Array:
    if any(type(part) is not Tensor or part.ndim != 2 or part.shape[0] for part in parts):
        raise Untraceable("it joins arrays other than side by side")
    dtype = np.result_type(*{part.dtype for part in parts})
    return Tensor(side_by_side([cast(part.node, dtype) for part in parts]))


def _stack(parts: Sequence[Array]) -> Array:
    if len({(part.shape, part.dtype) for part in parts}) > 1:
        raise Untraceable("it stacks unlike arrays")
    return Tensor(concat([unsqueeze(part.node, 0) for part in parts], 0))


def _searchsorted(edges: Any, x: Array, side: str = "left", sorter: None = None) -> Array:
    """A binary search, unrolled. NaN goes last."""
    if sorter is not None:
        raise Untraceable("it uses `np.searchsorted` with `sorter`")
    depth = max(len(edges), 1).bit_length()
    # In the order of a heap, so that each round needs only its own edges.
    padded = np.append(edges, np.full(2**depth - len(edges), np.inf))
    places: Array = 0
    for level in range(depth):
        step = 2 ** (depth - level)
        edge = take(padded[step // 2 - 1 :: step], places)
        places = places * 2 + (~(x < edge if side == "right" else x <= edge)).astype(np.int64)
    return np.minimum(places, len(edges))


def _interp(x: Array, given: Any, wanted: Any) -> Array:
    given, wanted = np.array(given, np.float64), np.array(wanted, np.float64)
    widths = np.diff(given)
    slopes = np.append(np.diff(wanted) / np.where(widths > 0, widths, np.inf), 0)
    x = x.astype(np.float64)
    inside = x.clip(given[0], given[-1])
    at = np.searchsorted(given[1:], inside, "right")
    found = take(slopes, at) * (inside - take(given, at)) + take(wanted, at)
    return np.where(x < given[0], wanted[0], found)


_PLAIN = {
    np.add: "Add", np.subtract: "Sub", np.multiply: "Mul", np.divide: "Div", np.power: "Pow",
    np.negative: "Neg", np.absolute: "Abs", np.sqrt: "Sqrt", np.exp: "Exp", np.log: "Log",
    np.sin: "Sin", np.cos: "Cos", np.tanh: "Tanh", np.floor: "Floor", np.ceil: "Ceil",
    np.rint: "Round",
}  # fmt: skip
_TESTS = {
    np.equal: "Equal", np.less: "Less", np.less_equal: "LessOrEqual", np.greater: "Greater",
    np.greater_equal: "GreaterOrEqual",
}  # fmt: skip
_LOGIC = {
    np.bitwise_and: "And", np.logical_and: "And", np.bitwise_or: "Or", np.logical_or: "Or",
    np.bitwise_xor: "Xor", np.invert: "Not", np.logical_not: "Not",
}  # fmt: skip
_REDUCTIONS = {np.sum: "ReduceSum", np.max: "ReduceMax", np.min: "ReduceMin", np.argmax: "ArgMax"}

FUNCTIONS.update({function: partial(operator, op) for function, op in _PLAIN.items()})
FUNCTIONS.update({f: partial(operator, op, dtype=np.bool_) for f, op in _TESTS.items()})
FUNCTIONS.update({function: partial(_logical, op) for function, op in _LOGIC.items()})
FUNCTIONS.update({function: partial(_reduce, op) for function, op in _REDUCTIONS.items()})
FUNCTIONS.update(
    {
        np.not_equal: lambda x, y: ~(x == y),
        np.isnan: lambda x: operator("IsNaN", x, dtype=np.bool_) if x.dtype.kind == "f" else x != x,
        np.isinf: lambda x: abs(x) == np.inf,
        np.isfinite: lambda x: abs(x) < np.inf,
        np.sign: lambda x: np.where(x > 0, 1, np.where(x < 0, -1, x)),
        np.copysign: lambda x, y: np.where((y < 0) | (1 / y < 0), -1.0, 1.0) * abs(x),
        np.maximum: partial(_extreme, np.less),
        np.minimum: partial(_extreme, np.greater),
        np.remainder: _remainder,
        np.floor_divide: _floor_divide,
        np.square: lambda x: x * x,
        np.tan: lambda x: np.sin(x) / np.cos(x),
        np.arctan2: _arctan2,
        np.exp2: lambda x: np.exp(x * np.log(2)),
        np.log2: _in_double(lambda x: np.log(x) / np.log(2)),
        np.log10: _in_double(lambda x: np.log(x) / np.log(10)),
        np.log1p: _in_double(lambda x: np.where(abs(x) < 1e-5, x - x * x / 2, np.log(1 + x))),
        np.expm1: _in_double(lambda x: np.where(abs(x) < 1e-5, x + x * x / 2, np.exp(x) - 1)),
        np.sinh: _in_double(lambda x: (np.expm1(x) - np.expm1(-x)) / 2),
        np.arcsinh: _in_double(_arcsinh),
        np.matmul: _matmul,
        np.einsum: _einsum,
        np.where: _where,
        np.clip: _clip,
        np.any: lambda x, *axis, **options: x.astype(np.bool_).sum(*axis, **options) > 0,
        np.all: lambda x, *axis, **options: ~np.any(~x.astype(np.bool_), *axis, **options),
        np.mean: lambda x, axis=None, **options: x.sum(axis, **options) / x.shape[axis],
        np.stack: _stack,
        np.hstack: _hstack,
        np.column_stack: lambda parts: _hstack([x[:, None] if x.ndim == 1 else x for x in parts]),
        np.searchsorted: _searchsorted,
        np.interp: _interp,
    }
)
