"""A network whose weights and shape evolve."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from nnflow.contract import (
    Context,
    Examples,
    Floats,
    Inputs,
    Learner,
    State,
    Table,
    figures,
    limits,
    onnx,
)
from nnflow.stages.train import onnx_networks

# A logistic unit never reaches 0 or 1, so a number's training range is put this far inside.
_MARGIN = 0.1


class Neat(Learner):
    """Evolve a network's weights, links and hidden nodes, starting from none (NEAT).

    It needs no gradient and finds very small networks. It suits problems with few inputs.

        {use: train.neat, generations: 100}
    """

    population: int = Field(default=150, ge=2, le=100_000, description="Networks in a generation.")
    generations: PositiveInt = Field(default=300, description="The most generations to breed.")
    loss: Literal["squared", "absolute"] = Field(
        default="squared", description="The mean error e in the fitness (1 - e)²."
    )
    tolerance: float | None = Field(
        default=None,
        ge=0,
        le=0.5,
        description="Stop when every output, on its scale of 0 to 1, is this near its target in "
        "every training row. By default 0.5 for classes and bits, and 0.01 for other numbers.",
    )
    add_node: float = Field(default=0.03, ge=0, le=1, description="A child's chance of a new node.")
    add_link: float = Field(default=0.05, ge=0, le=1, description="A child's chance of a new link.")
    step: float = Field(
        default=1.0, gt=0, le=100, description="The largest change of a weight in one mutation."
    )
    compatibility: PositiveFloat = Field(
        default=3.0, description="Genomes nearer to each other than this are of one species."
    )
    stagnation: PositiveInt = Field(
        default=15, description="A species dies after so many generations without improving."
    )

    needs: ClassVar[tuple[Literal["validation", "model"], ...]] = ()

    def learn(self, train: Examples, validation: Examples | None, ctx: Context) -> State:
        from nnflow.numerics.neat.evolution import Settings, evolve

        scale = _scale(train)
        targets = ((train.targets - scale["low"]) / scale["range"])[:, scale["own"]]
        genes = self.population * (train.inputs.width + 1) * targets.shape[1]
        limits.WEIGHTS.check(genes, "The population", "Lower `population`, or use train.bpn.")
        bits = np.minimum(np.abs(targets), np.abs(1 - targets)).max() < 1e-6
        settings = Settings(
            **self.model_dump(exclude={"columns", "loss", "tolerance"}),
            squared=self.loss == "squared",
            tolerance=(0.5 if bits else 0.01) if self.tolerance is None else self.tolerance,
        )
        x = train.inputs.matrix()
        evolved = evolve(
            x, targets.astype(np.float32), settings, ctx.rng, lambda share: ctx.progress(share, 1)
        )
        hidden = len(evolved.weights) - targets.shape[1]
        return {**vars(evolved), **scale, "hidden": hidden}

    def outputs(self, inputs: Inputs, model: State) -> Floats:
        from nnflow.numerics.neat.nets import respond

        x = inputs.matrix()
        return _unscaled(respond(model["weights"], x, int(np.sum(model["own"]))), model)

    def onnx_outputs(self, inputs: onnx.TracedInputs, model: State) -> Floats:
        count = int(np.sum(model["own"]))
        return _unscaled(onnx_networks.evolved(model["weights"], inputs.matrix(), count), model)

    def weight_count(self, state: State) -> int:
        return int(np.count_nonzero(state["model"]["weights"]))

    def tabulate(self, state: State) -> Table:
        model = state["model"]
        generations = np.arange(1, len(model["errors"]) + 1)
        columns = {
            "generation": generations,
            "evaluations": generations * self.population,
            "error": model["errors"],
            "species": model["species"],
        }
        return Table.of(columns, meta=columns)

    def figures(self, state: State) -> Sequence[figures.Figure]:
        model = state["model"]
        x = np.arange(1, len(model["errors"]) + 1)
        solved = "yes" if model["solved"] else "no"
        facts = [model["hidden"], self.weight_count(state), model["evaluations"], solved]
        header = ["hidden nodes", "links", "evaluations", "every row fitted"]
        return [
            figures.Listing("The evolved network", header, [facts]),
            figures.Lines("Evolution", x, {"best": model["errors"]}, "generation", "mean error"),
            figures.Lines("Species", x, {"species": model["species"]}, "generation", "species"),
        ]


def _unscaled(nodes: Floats, model: State) -> Floats:
    """Every output in its target's units, from those that have a node."""
    own, nodes = np.asarray(model["own"]), nodes.astype(np.float64)
    places = (np.cumsum(own) - own).tolist()
    outputs = np.column_stack([nodes[:, place] for place in places])
    outputs = np.where(own, outputs, 1 - outputs)
    outputs[np.isnan(outputs).any(axis=1)] = np.nan
    return outputs * model["range"] + model["low"]


def _scale(train: Examples) -> State:
    """For each output, the target's value at 0, its range up to 1, and whether it has a node.

    The first of two classes has no node of its own: it is 1 minus the second.
    """
    low, high = train.targets.min(axis=0).astype(float), train.targets.max(axis=0).astype(float)
    bits = ((train.targets == low) | (train.targets == high)).all(axis=0)
    margin = np.where(bits, 0, (high - low) * _MARGIN / (1 - 2 * _MARGIN))
    low, high, own = low - margin, high + margin, np.ones(len(low), np.bool_)
    for block, span in zip(train.blocks, train.spans, strict=True):
        if block.classes:
            low[span], high[span] = block.low, block.high
            pair = train.targets[:, span]
            own[span.start] = len(block.labels) != 2 or (pair[:, 0] == pair[:, 1]).any()
    return {"low": low, "range": np.maximum(high - low, np.finfo(float).tiny), "own": own}
