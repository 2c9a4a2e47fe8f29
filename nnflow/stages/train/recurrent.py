"""Networks with a memory."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nnflow.contract import (
    Block,
    Context,
    DataError,
    Examples,
    Floats,
    Inputs,
    Mask,
    RowUse,
    State,
    Table,
    Timeline,
    limits,
)
from nnflow.stages.train.gradient import (
    GradientLearner,
    Positive,
    Units,
    divergence_explained,
    stored,
)
from nnflow.stages.train.outputs import (
    Loss,
    Output,
    check_pairing,
    heads,
    saturating,
    scaled,
    scaling,
    unscaled,
)

if TYPE_CHECKING:
    from nnflow.numerics.network.layout import Layout


@dataclass(frozen=True)
class Sequences(Inputs):
    """Inputs in order of time, with the first row and the name of each series."""

    firsts: Mask
    series: Sequence[tuple[Any, ...]]

    @staticmethod
    def along(table: Table, inputs: Inputs) -> "Sequences":
        keys = [table.categories(name) for name in sorted(table.schema.names(role="series"))]
        firsts = np.diff(table.series, prepend=-1) != 0
        series = list(zip(*(key.texts()[firsts] for key in keys), strict=True)) or [()]
        return Sequences(**vars(inputs), firsts=firsts, series=series)


class Recurrent(GradientLearner):
    """Train an Elman or Jordan network, which remembers the earlier rows of each series.

    It needs no window: an Elman network feeds its hidden layer back, a Jordan network its outputs.
    Each series starts with an empty memory, so give `predict` some history.

        {use: train.recurrent, kind: elman, hidden: 16}
    """

    kind: Literal["elman", "jordan"] = Field(default="elman", description="What is fed back.")
    hidden: Units | tuple[Units] = Field(default=16, description="The units in the hidden layer.")
    mu: float = Field(
        default=0.0, ge=0, lt=1, description="The share of its context that a Jordan network keeps."
    )
    steps: int = Field(
        default=16, ge=1, le=10_000, description="Errors flow back through at most so many rows."
    )
    activation: Literal["tanh", "logistic", "relu"] = Field(
        default="tanh", description="What the hidden units do with their sums."
    )
    output: Output = Field(default="auto", description="The output units, as in train.bpn.")
    loss: Loss = Field(default="auto", description="What is minimised, as in train.bpn.")
    clip: Positive | None = Field(
        default=5.0, description="A longer gradient is shortened to this; `null` leaves it."
    )

    row_use: ClassVar[RowUse] = "past"
    partial_targets: ClassVar[bool] = True

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        check_pairing(self.output, self.loss)
        if self.mu and self.kind == "elman":
            raise ValueError("`mu` belongs to `kind: jordan`")
        return self

    @property
    def _units(self) -> int:
        return self.hidden if isinstance(self.hidden, int) else self.hidden[0]

    def examples(self, table: Table, blocks: Sequence[Block]) -> Examples:
        """Every row, since one without a target is still remembered."""
        if table.invented.any():
            raise DataError(
                "An earlier stage invented rows, and they have no place in time.\n"
                "Remove the augment or resolve.merge stage, or use time.window and train.bpn."
            )
        super().examples(table, blocks)  # for its checks
        table = table.take(Timeline(table, Context()).order)
        every = Examples.of(table, self.columns, blocks)
        return Examples(Sequences.along(table, every.inputs), every.targets, blocks)

    def learn(self, train: Examples, validation: Examples | None, ctx: Context) -> State:
        from nnflow.numerics.network.recurrent import Unrolled
        from nnflow.numerics.network.training import untrained

        units = heads(train, self.output, self.loss)
        model: dict[str, Any] = {
            "mu": self.mu if self.kind == "jordan" else None,
            "activation": self.activation,
            "heads": units,
            "scaling": scaling(train, units),
        }
        inputs, targets, firsts, held_out = _joined(train, validation)
        layout = _layout(model, inputs, self._units)
        limits.CELLS.check(32 * self.steps * layout.columns, "Unrolling", "Lower `steps`.")
        targets = scaled(targets, model["scaling"])
        network = Unrolled(layout, model["mu"], inputs, firsts, targets, self.steps)
        trained, settings = untrained(layout, [ctx.rng]), self.settings(len(train))
        with divergence_explained(settings.rate):
            clip = self.clip or np.inf
            curve = network.train(
                trained.members[0], held_out, settings, clip, ctx.rng, ctx.progress
            )
        layers = [layer[0] for layer in trained.layers()]
        return model | {"weights": layers, "settings": asdict(settings), "curves": stored([curve])}

    def outputs(self, inputs: Inputs, model: State) -> Floats:
        """Plain inputs are taken as one series."""
        from nnflow.numerics.network.network import Network
        from nnflow.numerics.network.recurrent import Unrolled

        x = inputs.matrix()
        firsts = inputs.firsts if isinstance(inputs, Sequences) else np.zeros(len(x), np.bool_)
        layout = _layout(model, x, model["weights"][0].shape[1])
        network = Network.from_layers(layout, [layer[None] for layer in model["weights"]])
        found = Unrolled(layout, model["mu"], x, firsts).run(network.members[0])
        found[~np.isfinite(found).all(axis=1)] = np.nan
        return unscaled(found, model["scaling"])

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        inputs, blocks = Inputs.of(table, self.columns), self.blocks(state)
        unusable = self.unusable(table, inputs, ctx)
        # Skipped rows are remembered too, because prediction skips none.
        order = Timeline(table, ctx).order
        fed = order[~inputs.incomplete()[order]]
        found = self.outputs(Sequences.along(table.take(fed), inputs.take(fed)), state["model"])
        outputs = np.full((len(table), found.shape[1]), np.nan, found.dtype)
        outputs[fed] = found
        outputs[unusable] = np.nan
        return table.with_columns(self.decode(outputs, blocks))

    def saturating(self, train: Examples) -> list[str]:
        return saturating(train, heads(train, self.output, self.loss))

    def capacity(self, inputs: int, outputs: int) -> int:
        hidden = self._units
        context = hidden if self.kind == "elman" else outputs
        return (1 + inputs + context) * hidden + (1 + hidden) * outputs

    def remedies(self, code: str) -> Iterator[Mapping[str, Any]]:
        yield from super().remedies(code)
        if code == "saturated-target":
            yield {"loss": "cross_entropy"}
        if code == "too-few-samples":
            yield from ({"hidden": units} for units in (16, 8, 4))

    def weight_count(self, state: State) -> int:
        return sum(layer.size for layer in state["model"]["weights"])


def _layout(model: State, inputs: Floats, hidden: int) -> "Layout":
    """The first layer's rows are the bias, the inputs and the context."""
    from nnflow.numerics.network.layout import Layout

    outputs = sum(width for width, _, _ in model["heads"])
    context = hidden if model["mu"] is None else outputs
    advice = "Use fewer `hidden` units."
    limits.WEIGHTS.check((inputs.shape[1] + context + outputs) * hidden, "The network", advice)
    limits.CELLS.check(len(inputs) * context, "The network's memory of each row", advice)
    return Layout(inputs.shape[1] + context, [], [hidden], model["activation"], model["heads"])


def _joined(train: Examples, validation: Examples | None) -> tuple[Floats, Floats, Mask, Mask]:
    """Inputs, targets, first rows and held-out rows: validation rows carry their series on."""
    parts = [train, validation] if validation else [train]
    numbers: dict[tuple[Any, ...], int] = {}
    series = []
    for part in parts:
        assert isinstance(part.inputs, Sequences)
        own = np.array([numbers.setdefault(name, len(numbers)) for name in part.inputs.series])
        series.append(own[np.cumsum(part.inputs.firsts) - 1])
    of_row = np.concatenate(series)
    order = np.argsort(of_row, kind="stable")
    inputs = np.concatenate([part.inputs.matrix() for part in parts])[order]
    targets = np.concatenate([part.targets for part in parts])[order]
    return inputs, targets, np.diff(of_row[order], prepend=-1) != 0, order >= len(train)
