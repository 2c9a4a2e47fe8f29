"""A stand-in for a NumPy array, which records what is done to it.

Whatever it cannot record exactly raises `Untraceable`: looking at a value, mixing rows, or writing
through a view. So code either gives the graph that it means, or none.
"""

from collections.abc import Callable
from itertools import zip_longest
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from nnflow.contract.onnx.nodes import Node, Shape, cast, constant, transpose, unsqueeze

FUNCTIONS: dict[Any, Callable[..., Any]] = {}
"""The tracing form of each NumPy function. A ufunc's gets its arguments in the ufunc's types."""

_METHODS = ("clip", "sum", "mean", "max", "min", "any", "all", "argmax")


class Untraceable(BaseException):
    """Why there is no graph. It is no `Exception`, so that no stage falls back on other sums."""


class Tensor(NDArrayOperatorsMixin):
    __slots__ = ("node", "viewed")

    def __init__(self, node: Node, *, viewed: bool = False) -> None:
        self.node = node
        self.viewed = viewed  # whether, as an array, it would share its memory

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # code that asks `isinstance` must go the way it does for arrays
        return np.ndarray

    @property
    def shape(self) -> Shape:
        return self.node.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.node.dtype

    @property
    def T(self) -> "Tensor":
        return self._view(transpose(self.node, range(self.ndim)[::-1]))

    def astype(self, dtype: Any, copy: bool = True) -> "Tensor":
        # Few operators take narrow integers.
        node = cast(self.node, np.int64 if np.dtype(dtype) == np.int32 else np.dtype(dtype))
        return self if node is self.node and not copy else Tensor(node)

    def copy(self) -> "Tensor":
        return Tensor(self.node)

    def __getattr__(self, name: str) -> Any:
        if name in _METHODS:
            return lambda *given, **options: getattr(np, name)(self, *given, **options)
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        raise Untraceable(f"it uses the array attribute `{name}`")

    def _looked_at(self, *_: Any, **__: Any) -> NoReturn:
        raise Untraceable("it needs the values themselves, or their number")

    __array__ = __bool__ = __float__ = __index__ = __iter__ = __len__ = _looked_at

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *given: Any, out: Any = None, **options: Any
    ) -> Any:
        wanted = options.pop("dtype", None)
        if method != "__call__" or options or ufunc not in FUNCTIONS:
            raise Untraceable(
                f"it uses `np.{ufunc.__name__}`" + " in this way" * (ufunc in FUNCTIONS)
            )
        types = [wanted and np.dtype(wanted)] * len(given) if wanted else map(_type_of, given)
        *types, result = ufunc.resolve_dtypes((*types, None))
        typed = [Tensor(cast(node_of(x), type_)) for x, type_ in zip(given, types, strict=True)]
        return _into(out and out[0], FUNCTIONS[ufunc](*typed).astype(result))

    def __array_function__(self, function: Any, _: Any, given: Any, options: Any) -> Any:
        if function not in FUNCTIONS:
            raise Untraceable(f"it uses `np.{function.__name__}`")
        out = options.pop("out", None)
        return _into(out, FUNCTIONS[function](*given, **options))

    def __getitem__(self, key: Any) -> "Tensor":
        parts = list(key) if isinstance(key, tuple) else [key]
        if parts and parts[0] is ...:
            parts[:1] = [slice(None)] * (self.ndim + 1 - sum(part is not None for part in parts))
        node, axis = self.node, 0
        for part in (int(part) if isinstance(part, np.integer) else part for part in parts):
            if part is None:
                node = unsqueeze(node, axis)
            elif not (isinstance(part, slice) and part == slice(None)):
                size = node.shape[axis]
                if size is None or type(part) not in (int, slice):
                    raise Untraceable("it picks rows, or picks elements by an array")
                places = np.arange(size)[part]
                shape = (*node.shape[:axis], *places.shape, *node.shape[axis + 1 :])
                if not np.array_equal(places, np.arange(size)):
                    node = Node("Gather", [node, constant(places)], node.dtype, shape, axis=axis)
            axis += type(part) is not int
        return self._view(node)

    def __setitem__(self, mask: Any, value: Any) -> None:
        masks = type(mask) is Tensor and mask.dtype == np.bool_
        if not masks or mask.shape != self.shape[: mask.ndim] or not np.isscalar(value):
            raise Untraceable("it assigns to part of an array")
        where = mask[(..., *[None] * (self.ndim - mask.ndim))]
        _into(self, np.where(where, self.dtype.type(value), self))

    def _view(self, node: Node) -> "Tensor":
        self.viewed = True
        return Tensor(node, viewed=True)


def traced(value: Any) -> bool:
    """Whether this is a tensor, which `isinstance` takes for an array."""
    return type(value) is Tensor


def node_of(value: Any) -> Node:
    node: Node = value.node if type(value) is Tensor else constant(value)
    return node


def _type_of(value: Any) -> Any:
    """Python's own numbers take the type of the array that they meet."""
    return type(value) if type(value) in (int, float) else node_of(value).dtype


def _into(out: Any, result: Any) -> Any:
    if out is None:
        return result
    if type(out) is not Tensor or out.viewed or out.shape != result.shape:
        raise Untraceable("it writes into an array that may be shared")
    out.node = cast(result.node, out.dtype)
    return out


def broadcast(*shapes: Shape) -> Shape:
    sizes = [set(axis) - {1} or {1} for axis in zip_longest(*map(reversed, shapes), fillvalue=1)]
    if any(len(size) > 1 for size in sizes) or sizes.count({None}) > 1:
        raise Untraceable("it combines different rows, or arrays that do not fit")
    return tuple(size.pop() for size in reversed(sizes))
