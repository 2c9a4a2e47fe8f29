"""Recorded nodes as an ONNX file. Only this module imports the optional `onnx` package."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from nnflow import __version__
from nnflow.contract import SpecError
from nnflow.contract.onnx.nodes import Node
from nnflow.store.files import replacing

_OPSETS = {"": 20, "ai.onnx.ml": 4}
_IR_VERSION = 9  # the one that came with these operator sets


def write(path: Path, inputs: Sequence[Node], outputs: Mapping[str, Node]) -> None:
    given = {node.attributes["name"]: node for node in inputs}
    # Without a trainer, the outputs are prepared inputs. A graph cannot use a name twice.
    made = {f"{name}_prepared" if name in given else name: node for name, node in outputs.items()}
    graph = _Graph(given.keys() | made.keys())
    for node in _in_order(made.values()):
        graph.add(node)
    graph.nodes += [helper.make_node("Identity", [graph.names[n]], [o]) for o, n in made.items()]
    ends = [[_described(*pair) for pair in named.items()] for named in (given, made)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "nnflow", ends[0], ends[1], graph.constants),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(*pair) for pair in _OPSETS.items()],
        producer_name="nnflow",
        producer_version=__version__,
    )
    try:
        content = model.SerializeToString()
        onnx.checker.check_model(content, full_check=True)
    except Exception as error:  # a plugin's own operators may not fit, and a file holds 2 GB
        raise SpecError(f"The model does not make a valid ONNX file.\n{error}") from error
    with replacing(path) as partial:
        partial.write_bytes(content)


class _Graph:
    """Gives each value a name, and writes equal constants and equal nodes once."""

    def __init__(self, taken: set[str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.names: dict[Node, str] = {}
        self._written: dict[bytes, str] = {}
        self._fresh = (name for i in count() if (name := f"_{i}") not in taken)

    def add(self, node: Node) -> None:
        if node.op == "Input":
            self.names[node] = node.attributes["name"]
        elif node.op == "Constant":
            self.names[node] = self._constant(node.attributes["value"])
        else:
            self.names[node] = self._operator(node)

    def _constant(self, value: Any) -> str:
        tensor = numpy_helper.from_array(value)
        if (key := b"c" + tensor.SerializeToString()) not in self._written:
            tensor.name = self._written[key] = next(self._fresh)
            self.constants.append(tensor)
        return self._written[key]

    def _operator(self, node: Node) -> str:
        inputs = [self.names[source] for source in node.inputs]
        attributes = {
            name: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
            for name, value in node.attributes.items()
        }
        if "axes" in attributes:
            inputs.append(self._constant(np.array(attributes.pop("axes"), np.int64)))
        if node.op == "Cast":
            attributes["to"] = helper.np_dtype_to_tensor_dtype(node.dtype)
        made = helper.make_node(node.op, inputs, [], **attributes)
        if (key := b"n" + made.SerializeToString()) not in self._written:
            self._written[key] = next(self._fresh)
            made.output.append(self._written[key])
            self.nodes.append(made)
        return self._written[key]


def _in_order(ends: Iterable[Node]) -> Iterator[Node]:
    """The nodes that `ends` need, each after its inputs. A graph may be too deep for recursion."""
    seen: set[Node] = set()
    waiting = [(node, False) for node in reversed(list(ends))]
    while waiting:
        node, ready = waiting.pop()
        if ready:
            yield node
        elif node not in seen:
            seen.add(node)
            waiting += [(node, True), *((source, False) for source in reversed(node.inputs))]


def _described(name: str, node: Node) -> onnx.ValueInfoProto:
    shape = ["rows" if size is None else size for size in node.shape]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(node.dtype), shape)
