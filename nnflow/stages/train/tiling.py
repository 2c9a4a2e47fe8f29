"""A network of threshold units that grows until it fits."""

from collections.abc import Sequence
from itertools import pairwise
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveInt

from nnflow.contract import (
    Context,
    DataError,
    Examples,
    Floats,
    Inputs,
    Learner,
    State,
    Table,
    counted,
    figures,
    limits,
    onnx,
)
from nnflow.stages.train import onnx_networks
from nnflow.stages.train.decisions import classes, decided, decisions


class Tiling(Learner):
    """Add threshold units, and layers of them, until every training row is right.

    Two classes take one network, and more take one each. It fits noise as exactly as it fits the
    truth, so it suits data without any.

        {use: train.tiling}
    """

    epochs: PositiveInt = Field(default=200, description="Passes of the pocket rule for each unit.")
    max_units: PositiveInt = Field(
        default=2000, description="A network stops growing at this size, with a warning."
    )

    needs: ClassVar[tuple[Literal["validation", "model"], ...]] = ()

    def learn(self, train: Examples, validation: Examples | None, ctx: Context) -> State:
        from nnflow.numerics import tiling

        answers, layout = decisions(train, "use train.bpn")
        x = train.inputs.matrix()
        tasks = [
            (name, answer == label)
            for name, answer, count in zip(layout["names"], answers, classes(layout), strict=True)
            for label in _with_networks(count)
        ]
        limits.WEIGHTS.check(
            len(tasks) * self.max_units * (x.shape[1] + 1), "Growing", "Lower `max_units`."
        )
        for name, answer in zip(layout["names"], answers, strict=True):
            if count := tiling.contradicted(x, answer):
                raise DataError(
                    f"{counted(count, 'training row')} have the same inputs as another but a "
                    f'different "{name}", so no network can fit them all.\n'
                    "Add {use: resolve.drop} or {use: resolve.merge, how: vote} before this stage."
                )

        networks: list[State] = []
        for name, wanted in tasks:
            layers, errors = tiling.grow(
                x,
                wanted,
                self.epochs,
                self.max_units,
                ctx.rng,
                lambda share: ctx.progress(len(networks) + share, len(tasks)),
            )
            if errors[-1]:
                ctx.warn(
                    f'A network for "{name}" stopped at {counted(sum(map(len, layers)), "unit")} '
                    f"with {counted(errors[-1], 'training row')} still wrong. Raise `max_units` or "
                    "`epochs`, or use train.bpn if the data is noisy."
                )
            networks.append({"target": name, "layers": layers, "errors": errors})
        return {"decisions": layout, "networks": networks}

    def outputs(self, inputs: Inputs, model: State) -> Floats:
        from nnflow.numerics import tiling

        x = inputs.matrix()
        return _strongest([tiling.strength(n["layers"], x) for n in model["networks"]], model)

    def onnx_outputs(self, inputs: onnx.TracedInputs, model: State) -> Floats:
        x, networks = inputs.matrix(), model["networks"]
        return _strongest([onnx_networks.strength(n["layers"], x) for n in networks], model)

    def weight_count(self, state: State) -> int:
        return sum(layer.size for net in state["model"]["networks"] for layer in net["layers"])

    def tabulate(self, state: State) -> Table:
        rows = [
            (network["target"], number, depth, len(layer), errors)
            for number, network in enumerate(state["model"]["networks"], 1)
            for depth, (layer, errors) in enumerate(
                zip(network["layers"], network["errors"], strict=True), 1
            )
        ]
        names = ("target", "network", "layer", "units", "master_errors")
        columns = map(np.array, zip(*rows, strict=True))
        return Table.of(dict(zip(names, columns, strict=True)), meta=names)

    def figures(self, state: State) -> Sequence[figures.Figure]:
        rows = [
            (n["target"], str([len(layer) for layer in n["layers"]]), str(list(n["errors"])))
            for n in state["model"]["networks"]
        ]
        header = ("target", "units in each layer", "errors of each layer's master")
        return [figures.Listing("The networks that grew", header, rows)]


def _strongest(strengths: list[Floats], model: State) -> Floats:
    """The outputs, from the strength of each network."""
    from nnflow.numerics import pocket

    ends = np.cumsum([0, *(len(_with_networks(count)) for count in classes(model["decisions"]))])
    answers = [pocket.winners(np.column_stack(strengths[a:b])) for a, b in pairwise(ends)]
    return decided(model["decisions"], answers)


def _with_networks(count: int) -> range:
    """The classes that get a network of their own."""
    return range(count) if count > 2 else range(1, 2)
