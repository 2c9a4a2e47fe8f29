"""One layer of units, trained by the perceptron rule or the delta rule."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from nnflow.contract import (
    Column,
    Context,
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
from nnflow.stages.train import feedforward, onnx_networks
from nnflow.stages.train.bpn import Bpn
from nnflow.stages.train.decisions import classes, decided, decisions
from nnflow.stages.train.gradient import Count, Positive, learning_curves


class Perceptron(Learner):
    """Train a single layer, which can only draw straight boundaries.

    It has converged when no training row is wrong, and warns if it has not. Step units then keep
    the best weights they saw (the pocket rule), and their probabilities are 0 or 1.

        {use: train.perceptron, activation: step}
    """

    activation: Literal["step", "logistic"] = Field(
        default="step",
        description="`step` learns by the perceptron rule, `logistic` by the delta rule.",
    )
    epochs: Count | Literal["auto"] = Field(
        default="auto",
        description="The most passes over the training rows. `auto` allows more on small tables.",
    )
    rate: Positive = Field(
        default=0.1,
        description="The delta rule's learning rate. It would change no answer of step units.",
    )
    patience: Count | Literal["auto"] | None = Field(
        default="auto",
        description="The delta rule stops after so many epochs without a gain, as in train.bpn.",
    )

    def fit(self, train: Table, ctx: Context) -> State:
        inputs = Inputs.of(train.take(np.arange(1)), self.columns)
        names = [
            f"{name}[{label}]" if label is not None else name
            for name, span in inputs.spans.items()
            for label in _elements(train.schema[name], span.stop - span.start)
        ]
        return {**super().fit(train, ctx), "inputs": names, "lows": feedforward.lows(inputs)}

    def learn(self, train: Examples, validation: Examples | None, ctx: Context) -> State:
        if self.activation == "step":
            model = self._pockets(train, ctx)
            epochs = max(len(curve) for curve in model["errors"]) - 1
        else:
            model = self._delta_rule().learn(train, validation, ctx)
            epochs = len(model["curves"][0]["train"])
        if wrong := _wrong(self.outputs(train.inputs, model), train):
            longer = "more `epochs`" + " with `patience: null`" * (self.activation == "logistic")
            ctx.warn(
                f"The perceptron did not converge in {counted(epochs, 'epoch')}: it gets {wrong:,} "
                f"of {counted(len(train), 'training row')} wrong. The classes may not be linearly "
                f"separable; try {longer}, or a hidden layer with train.bpn."
            )
        return {**model, "converged": not wrong, "epochs": epochs, "wrong": wrong}

    def outputs(self, inputs: Inputs, model: State) -> Floats:
        from nnflow.numerics import pocket

        if self.activation == "logistic":
            return feedforward.outputs(inputs, model)
        x = inputs.matrix()
        answers = [pocket.winners(pocket.net_inputs(weights, x)) for weights in model["weights"]]
        return decided(model["decisions"], answers)

    def saturating(self, train: Examples) -> list[str]:
        return self._delta_rule().saturating(train) if self.activation == "logistic" else []

    def onnx_outputs(self, inputs: onnx.TracedInputs, model: State) -> Floats:
        from nnflow.numerics import pocket

        if self.activation == "logistic":
            return onnx_networks.feedforward(inputs, model)
        nets = [onnx_networks.net_inputs(weights, inputs.matrix()) for weights in model["weights"]]
        return decided(model["decisions"], [pocket.winners(net) for net in nets])

    def weight_count(self, state: State) -> int:
        model = state["model"]
        return sum(
            part.size for part in model["weights" if self.activation == "step" else "layers"]
        )

    def tabulate(self, state: State) -> Table:
        """Each unit's weights, on the inputs as this stage got them."""
        model, step = state["model"], self.activation == "step"
        if step:
            weights = np.vstack(model["weights"])
        else:  # the stored bias also stands for the low value of each one-hot unit
            layer = model["layers"][0][0]
            weights = np.vstack([layer[1:], layer[0] - state["lows"] @ layer[1:]]).T
        units = [
            block.name if block.form == "number" else f"{block.name}[{label}]"
            for block in self.blocks(state)
            for label in block.labels[int(step and block.classes and len(block.labels) == 2) :]
        ]
        columns = {
            "unit": np.repeat(units, weights.shape[1]),
            "input": np.tile([*state["inputs"], "(bias)"], len(units)),
            "weight": weights.ravel(),
            "converged": np.full(weights.size, model["converged"]),
        }
        return Table.of(columns, meta=columns)

    def figures(self, state: State) -> Sequence[figures.Figure]:
        model = state["model"]
        if self.activation == "logistic":
            return learning_curves(model["curves"])
        epochs = np.arange(model["epochs"] + 1)
        series = {
            name: curve[epochs.clip(max=len(curve) - 1)]
            for name, curve in zip(model["decisions"]["names"], model["errors"], strict=True)
        }
        title = "Errors of the pocket's weights" + (" (converged)" if model["converged"] else "")
        return [figures.Lines(title, epochs, series, "epoch", "training rows wrong")]

    def _pockets(self, train: Examples, ctx: Context) -> State:
        from nnflow.numerics import pocket

        answers, layout = decisions(train, "use train.bpn with `hidden: []`")
        limits.WEIGHTS.check((train.inputs.width + 1) * train.targets.shape[1], "The perceptron")
        x = train.inputs.matrix()
        auto = min(1000, max(20, 5_000_000 // len(x)))
        pockets: list[pocket.Pocket] = []
        for answer, count in zip(answers, classes(layout), strict=True):
            trained = pocket.train(
                x,
                answer,
                pocket.blank(x.shape[1], count),
                auto if self.epochs == "auto" else self.epochs,
                ctx.rng,
                lambda share: ctx.progress(len(pockets) + share, len(answers)),
            )
            pockets.append(trained)
        weights, errors = [p.weights for p in pockets], [p.curve for p in pockets]
        return {"decisions": layout, "weights": weights, "errors": errors}

    def _delta_rule(self) -> Bpn:
        own = self.model_dump(include={"rate", "epochs", "patience"})
        return Bpn(
            hidden=[],
            output="logistic",
            loss="squared",
            optimizer="sgd",
            momentum=0,
            batch=1,
            **own,
        )


def _elements(column: Column, width: int) -> Sequence[str | int | None]:
    return [None] if column.kind == "number" else column.labels or range(width)


def _wrong(outputs: Floats, train: Examples) -> int:
    """The rows in which the wrong class wins, or another output is half its range away."""
    wrong = np.zeros(len(train), np.bool_)
    for block, span in zip(train.blocks, train.spans, strict=True):
        found, wanted = outputs[:, span], train.targets[:, span]
        if block.classes:
            wrong |= wanted[np.arange(len(wanted)), found.argmax(axis=1)] < wanted.max(axis=1)
        else:
            half = np.where(spread := np.ptp(wanted, axis=0), spread / 2, 0.5)
            wrong |= (np.abs(found - wanted) >= half).any(axis=1)
    return int(wrong.sum())
