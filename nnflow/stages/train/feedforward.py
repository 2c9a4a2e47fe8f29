"""A feed-forward network as state, for the stages that make one.

The model holds `activation`, `heads`, `scaling`, `onehots` and `layers`. A layer is an array
(members, 1 + inputs, units) whose first row is the bias. The first layer's inputs are the dense
units, then every category. `onehots` gives each one-hot column's width and its `high - low`: the
network sees that for the unit that is on and 0 for the rest, since the bias can stand for `low`.
"""

import weakref
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pyarrow as pa
from pydantic import Field

from nnflow.contract import (
    Block,
    Column,
    DataError,
    Examples,
    Floats,
    Inputs,
    Learner,
    Schema,
    SpecError,
    State,
    Values,
    limits,
    onnx,
    rejected,
)
from nnflow.contract.examples import output_spans
from nnflow.stages.train import onnx_networks
from nnflow.stages.train.outputs import scaled, unscaled

if TYPE_CHECKING:
    from nnflow.numerics.network.layout import Layout, Rows
    from nnflow.numerics.network.network import Network

_built: dict[tuple[Any, ...], "Network"] = {}


class FeedForward(Learner):
    """A stage whose model is such a network."""

    threshold: float | None = Field(
        default=None,
        gt=0,
        le=1,
        description="When a target's strongest output is under this, `T_rejected` is true and the "
        "row counts as wrong.",
    )

    partial_targets: ClassVar[bool] = True

    def prediction_columns(self, schema: Schema) -> Iterable[Column]:
        yield from super().prediction_columns(schema)
        if self.threshold is not None:
            names = [name for name in schema.names(role="target") if schema[name].kind != "number"]
            if not names:
                raise SpecError(
                    "`threshold` rejects uncertain classes, and every target is a number.\n"
                    "Remove it, or make the target a category with the reader's `types`."
                )
            yield from (Column(rejected(name), "number", "prediction") for name in names)

    def outputs(self, inputs: Inputs, model: State) -> Floats:
        return outputs(inputs, model)

    def onnx_outputs(self, inputs: onnx.TracedInputs, model: State) -> Floats:
        return onnx_networks.feedforward(inputs, model)

    def weight_count(self, state: State) -> int:
        """The biases and the unpruned weights of one network."""
        layers = [layer[0] for layer in state["model"]["layers"]]
        return sum(layer.shape[1] + int(np.count_nonzero(layer[1:])) for layer in layers)

    def decode(self, outputs: Floats, blocks: Sequence[Block]) -> dict[str, Values]:
        columns = super().decode(outputs, blocks)
        for block, span in zip(blocks, output_spans(blocks), strict=True):
            if self.threshold is not None and block.form != "number":
                strongest = outputs[:, span].max(axis=1)
                unsure, gaps = strongest < self.threshold, np.isnan(strongest)
                columns[rejected(block.name)] = (
                    np.where(gaps, np.nan, unsure)
                    if onnx.traced(unsure)
                    else pa.array(unsure, mask=gaps)
                )
        return columns


def build(model: State) -> "Network":
    """A new network from a model, which may come from a damaged file."""
    from nnflow.numerics.network.layout import Layout
    from nnflow.numerics.network.network import Network

    try:
        layers, onehots = model["layers"], model["onehots"]
        limits.WEIGHTS.check(sum(layer.size for layer in layers), "The stored network")
        dense = layers[0].shape[1] - 1 - sum(count for count, _ in onehots)
        hidden = [layer.shape[2] for layer in layers[:-1]]
        layout = Layout(dense, onehots, hidden, model["activation"], model["heads"])
        if {model["scaling"][part].shape for part in ("shift", "scale")} != {(layout.outputs,)}:
            raise ValueError("the scaling does not fit the outputs")
        return Network.from_layers(layout, layers)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise DataError(f"The stored network is damaged ({error}).") from None


def outputs(inputs: Inputs, model: State) -> Floats:
    """Outputs in the targets' units; NaN where the inputs are so large that sums overflow."""
    network = _cached(model)
    if (inputs.dense.shape[1], inputs.widths.tolist()) != network.layout.inputs:
        raise DataError("The inputs are not those that the stored network was trained on.")
    found = network.outputs(network.layout.rows(inputs.dense, inputs.codes))
    if not np.isfinite(found).all():
        found[~np.isfinite(found).all(axis=1)] = np.nan
    return unscaled(found, model["scaling"])


def lows(inputs: Inputs) -> Floats:
    """For each input unit, the value that the first layer's bias stands for."""
    return np.concatenate([np.zeros(inputs.dense.shape[1]), np.repeat(inputs.lows, inputs.widths)])


def rows_of(examples: Examples, layout: "Layout", scaling: State) -> "Rows":
    inputs = examples.inputs
    return layout.rows(inputs.dense, inputs.codes, scaled(examples.targets, scaling))


def _cached(model: State) -> "Network":
    """Building takes far longer than predicting a row, so a network lives as long as its state."""
    layers, scaling = model["layers"], model["scaling"]
    key = (
        *map(id, layers),
        id(scaling),
        str((model["activation"], model["heads"], model["onehots"])),
    )
    if (network := _built.get(key)) is None:
        network = _built[key] = build(model)
        for layer in layers:
            weakref.finalize(layer, _built.pop, key, None)
    return network
