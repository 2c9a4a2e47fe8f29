"""The nodes of a graph, and doing the work of many like columns in one run of nodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Shape = tuple[int | None, ...]  # None is the axis of the rows, whose length is not known

ELEMENTWISE = frozenset(
    "Abs Add And Atan Cast Ceil Cos Div Equal Exp Floor Greater GreaterOrEqual IsInf IsNaN Less "  # noqa: SIM905
    "LessOrEqual Log Mod Mul Neg Not Or Pow Round Sin Sqrt Sub Tanh Where Xor".split()
)
# These count their axes from the end, so a new first axis does not disturb them.
_ALONG = frozenset({"Concat", "ReduceSum", "Unsqueeze"})


class Node:
    """One ONNX operator, or else an `Input` with a `name` or a `Constant` with a `value`."""

    __slots__ = ("attributes", "dtype", "form", "inputs", "op", "shape")

    def __init__(
        self, op: str, inputs: Sequence["Node"], dtype: Any, shape: Shape, **attributes: Any
    ) -> None:
        self.op, self.inputs, self.attributes = op, tuple(inputs), attributes
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self.shape = shape
        # Equal for nodes that differ only in their constants and in the columns they start from.
        self.form: int = hash((op, shape, self.dtype.num, *(node.form for node in inputs)))


def constant(value: Any, dtype: Any = None) -> Node:
    array = np.array(value, dtype)
    array = array.astype(object) if array.dtype.kind == "U" else array
    return Node("Constant", (), array.dtype, array.shape, value=array)


def cast(node: Node, dtype: Any) -> Node:
    if node.dtype == dtype:
        return node
    if node.op == "Constant":
        return constant(node.attributes["value"], dtype)
    return Node("Cast", [node], dtype, node.shape)


def unsqueeze(node: Node, axis: int) -> Node:
    shape = (*node.shape[:axis], 1, *node.shape[axis:])
    if node.op == "Constant":
        return constant(np.expand_dims(node.attributes["value"], axis))
    return Node("Unsqueeze", [node], node.dtype, shape, axes=(axis - len(shape),))


def transpose(node: Node, order: Sequence[int]) -> Node:
    shape = tuple(node.shape[axis] for axis in order)
    return Node("Transpose", [node], node.dtype, shape, perm=tuple(order))


def concat(nodes: Sequence[Node], axis: int) -> Node:
    shape = list(nodes[0].shape)
    shape[axis] = sum(node.shape[axis] or 0 for node in nodes)
    joined = Node("Concat", nodes, nodes[0].dtype, tuple(shape), axis=axis - len(shape))
    return joined if len(nodes) > 1 else nodes[0]


def side_by_side(nodes: Sequence[Node]) -> Node:
    """Matrices of (rows, some) as one. Those made in the same way are made all at once."""
    groups: dict[int, list[int]] = {}
    for i, node in enumerate(nodes):
        groups.setdefault(node.form, []).append(i)
    parts = []
    for places in groups.values():
        part = nodes[places[0]]
        if len(places) > 1:
            width = len(places) * (part.shape[1] or 0)
            rows = transpose(_stacked(tuple(nodes[i] for i in places), {}), (1, 0, 2))
            part = Node("Flatten", [rows], part.dtype, (None, width), axis=1)
        parts.append(part)
    joined = concat(parts, 1)
    owners = [
        i for places in groups.values() for i in places for _ in range(nodes[i].shape[1] or 0)
    ]
    if owners == sorted(owners):
        return joined
    order = constant(np.argsort(owners, kind="stable"))
    return Node("Gather", [joined, order], joined.dtype, joined.shape, axis=1)


def _stacked(nodes: tuple[Node, ...], done: dict[tuple[Node, ...], Node]) -> Node:
    """Nodes of one form, as one with a new first axis."""
    if nodes not in done:
        done[nodes] = _stack(nodes, done)
    return done[nodes]


def _stack(nodes: tuple[Node, ...], done: dict[tuple[Node, ...], Node]) -> Node:
    first = nodes[0]
    op, dtype, shape = first.op, first.dtype, (len(nodes), *first.shape)
    if op == "Constant":
        return constant(np.stack([node.attributes["value"] for node in nodes]))
    looks_up = op == "Gather" and first.inputs[0].op == "Constant"
    looks_up = looks_up and len(first.inputs[0].shape) == 1
    known = looks_up or op in ELEMENTWISE or op in _ALONG or op == "Transpose"
    if not known or any(node.attributes != first.attributes for node in nodes):
        if first.shape != (None,):
            return concat([unsqueeze(node, 0) for node in nodes], 0)
        joined = Node("Concat", nodes, dtype, (None,), axis=0)
        return Node("Reshape", [joined, constant([len(nodes), -1])], dtype, shape)

    inputs = [_stacked(same, done) for same in zip(*(node.inputs for node in nodes), strict=True)]
    if op == "Transpose":
        return transpose(inputs[0], (0, *(axis + 1 for axis in first.attributes["perm"])))
    if looks_up:  # in the tables laid end to end
        tables = inputs[0].attributes["value"]
        starts = np.arange(0, tables.size, tables.shape[1]).reshape(-1, *[1] * len(first.shape))
        places = Node("Mod", [inputs[1], constant(tables.shape[1])], np.int64, shape)
        places = Node("Add", [places, constant(starts)], np.int64, shape)
        return Node("Gather", [constant(tables.ravel()), places], dtype, shape, axis=0)
    for i in range(len(inputs)) if op in ELEMENTWISE else ():
        while len(inputs[i].shape) < len(shape):
            inputs[i] = unsqueeze(inputs[i], 1)
    return Node(op, inputs, dtype, shape, **first.attributes)
