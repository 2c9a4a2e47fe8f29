"""The back-propagation network."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nnflow.contract import (
    Context,
    DataError,
    Examples,
    State,
    limits,
)
from nnflow.numerics.arrays import Indices
from nnflow.stages.train import feedforward
from nnflow.stages.train.gradient import (
    GradientLearner,
    Positive,
    Units,
    divergence_explained,
    stored,
)
from nnflow.stages.train.outputs import Loss, Output, check_pairing, heads, saturating, scaling

if TYPE_CHECKING:
    from nnflow.numerics.network.descent import Settings


_WIDE = 1000  # inputs


class Bpn(feedforward.FeedForward, GradientLearner):
    """Train a feed-forward network by back-propagation.

    A category target gets an output for each class. A number gets a linear output, and is
    standardised for it. Several targets share the hidden layers, and a row needs only one of them.

        {use: train.bpn, hidden: [128, 64], dropout: 0.1}
    """

    hidden: list[Units] = Field(
        default=[64, 32],
        max_length=100,
        description="The units in each hidden layer; `[]` is linear.",
    )
    activation: Literal["relu", "logistic", "tanh"] = Field(
        default="relu", description="What the hidden units do with their sums."
    )
    output: Output = Field(
        default="auto",
        description="The output units. `auto` is linear for numbers, softmax for classes, and "
        "logistic for bits, null patterns and targets of 0.1 and 0.9.",
    )
    loss: Loss = Field(
        default="auto",
        description="`auto` is squared error for numbers and linear outputs, else cross-entropy.",
    )
    dropout: float = Field(
        default=0.0, ge=0, le=0.95, description="The share of hidden units left out for each row."
    )
    sparsity: float = Field(
        default=0.0,
        ge=0,
        le=0.5,
        description="After each epoch, the weights of every input lose this share of a typical "
        "input's strength, so that inputs which tell nothing fade out. Try 0.02.",
    )
    init_scale: Positive | None = Field(
        default=None,
        description="Weights start within plus and minus this; by default it suits each layer.",
    )
    ensemble: int = Field(
        default=1, ge=1, le=1000, description="Train so many networks and average their outputs."
    )
    stop_on: Literal["validation", "folds"] = Field(
        default="validation",
        description="With `folds`, each network sets aside its own share of the training rows "
        "(1 / `ensemble`, and at most a fifth) to stop on, and validation rows are not used.",
    )
    average: bool | None = Field(
        default=None,
        description="Keep a running mean of the last epochs' weights, which steadies the result. "
        "By default it is on for adam when held-out rows decide how many epochs to run.",
    )
    multilabel: bool = Field(
        default=False, description="Judge each output by itself, so that several may be on."
    )

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        check_pairing(self.output, self.loss)
        if self.multilabel and self.output == "softmax":
            raise ValueError("softmax outputs compete, so they cannot be `multilabel`")
        if self.stop_on == "folds" and self.patience is None:
            raise ValueError("`stop_on: folds` sets rows aside to stop on, so it needs `patience`")
        return self

    def learn(self, train: Examples, validation: Examples | None, ctx: Context) -> State:
        from nnflow.numerics.network import training
        from nnflow.numerics.network.layout import Layout

        inputs = train.inputs
        self._check_size(inputs.width, train.targets.shape[1])
        units = heads(train, self.output, self.loss, self.multilabel)
        scales = scaling(train, units)
        onehots = list(
            zip(inputs.widths.tolist(), (inputs.highs - inputs.lows).tolist(), strict=True)
        )
        layout = Layout(inputs.dense.shape[1], onehots, self.hidden, self.activation, units)
        rows = feedforward.rows_of(train, layout, scales)
        held_out = None
        if self.stop_on == "folds":
            shares = self._folds(train, ctx.rng)
        else:
            shares = [(np.arange(len(train)), np.arange(len(validation or ())))] * self.ensemble
            held_out = validation and feedforward.rows_of(validation, layout, scales)
        learned, stopping = shares[0]
        active = layout.dense + len(train.inputs.widths)
        settings = self._settings(len(learned), len(stopping), active)
        rngs = ctx.rng.spawn(self.ensemble)
        network = training.untrained(layout, rngs, self.init_scale)
        with divergence_explained(settings.rate):
            curves = training.train(
                network, rows, shares, settings, rngs, ctx.progress, validation=held_out or None
            )
        return {
            "activation": self.activation,
            "heads": units,
            "scaling": scales,
            "onehots": onehots,
            "layers": network.layers(),
            "settings": asdict(settings),
            "curves": stored(curves),
        }

    def _settings(self, rows: int, held_out: int, inputs: int) -> "Settings":
        settings, adam = self.settings(rows, self.dropout), self.optimizer == "adam"
        # Adam moves each weight by about the rate, so a unit's sum moves with its count of inputs.
        if self.rate is None and adam and inputs > _WIDE:
            rate = settings.rate * _WIDE / inputs
            final = rate if self.final_rate is None else self.final_rate
            settings = replace(settings, rate=rate, final_rate=final)
        # Decay bounds Adam's weights, which linear and saturating units cannot make up for.
        if self.weight_decay is None and adam and self.hidden and self.activation == "relu":
            settings = replace(settings, decay=min(0.3, 3 * settings.batch / rows))
        stopped = bool(held_out and self.patience) and self.epochs == "auto"
        average = adam and stopped if self.average is None else self.average
        return replace(settings, average=average, sparsity=self.sparsity)

    def saturating(self, train: Examples) -> list[str]:
        return saturating(train, heads(train, self.output, self.loss, self.multilabel))

    def capacity(self, inputs: int, outputs: int) -> int | None:
        # The mean of several networks is steady however large each of them is.
        steady = self.ensemble >= (2 if self.dropout else 5)
        return None if steady else self._weights(inputs, outputs)

    def remedies(self, code: str) -> Iterator[Mapping[str, Any]]:
        yield from super().remedies(code)
        if code == "saturated-target":
            yield {"loss": "cross_entropy"}
        if code == "too-few-samples":
            yield from ({"hidden": [units]} for units in (16, 8, 4))
            yield {"ensemble": 8}
        if code == "overfitting" and sum(self.hidden) > 4:
            yield {"hidden": [max(self.hidden[0] // 8, 4)], "dropout": max(self.dropout, 0.25)}
        if code == "no-better-than-baseline" and sum(self.hidden) < 4:
            yield {"hidden": [64, 32]}

    def _weights(self, inputs: int, outputs: int) -> int:
        return sum((a + 1) * b for a, b in pairwise([inputs, *self.hidden, outputs]))

    def _check_size(self, inputs: int, outputs: int) -> None:
        advice = "Use fewer `hidden` units, inputs or classes, or a smaller `ensemble`."
        limits.WEIGHTS.check(self._weights(inputs, outputs) * self.ensemble, "The network", advice)

    def _folds(self, train: Examples, rng: np.random.Generator) -> list[tuple[Indices, Indices]]:
        """For each network, the rows to learn from and the rows to stop on."""
        folds = max(self.ensemble, 5)
        if len(train) < folds:
            raise DataError(f"`stop_on: folds` needs at least {folds} training rows.")
        order = rng.permutation(len(train))
        if train.blocks[0].classes:  # dealt class by class, so that each fold has its share
            order = order[np.argsort(train.targets[order, train.spans[0]].argmax(1), kind="stable")]
        fold = np.empty(len(train), np.int64)
        fold[order] = np.arange(len(train)) % folds
        return [
            (np.flatnonzero(fold != i), np.flatnonzero(fold == i)) for i in range(self.ensemble)
        ]
