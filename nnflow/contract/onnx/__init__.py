"""Stages as ONNX: a table of tensors that record what NumPy is asked to do with them.

Nothing here imports the `onnx` package. The engine writes the recorded nodes to a file.
"""

from nnflow.contract.onnx.builder import Builder, TracedInputs
from nnflow.contract.onnx.functions import operator, take
from nnflow.contract.onnx.labels import Labels
from nnflow.contract.onnx.tensor import Untraceable, traced

__all__ = ["Builder", "Labels", "TracedInputs", "Untraceable", "operator", "take", "traced"]
