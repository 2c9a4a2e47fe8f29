"""Optimal Brain Damage."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from nnflow.contract import (
    Context,
    Examples,
    Floats,
    SpecError,
    Stage,
    State,
    Table,
    figures,
    quoted,
)
from nnflow.stages.train import feedforward
from nnflow.stages.train.gradient import divergence_explained

if TYPE_CHECKING:
    from nnflow.numerics.network.descent import Settings


class Obd(feedforward.FeedForward):
    """Shrink the train.bpn above by Optimal Brain Damage, and predict with what is left.

    Each round removes the weights whose loss would raise the error least, holds them at zero, and
    retrains as the trainer did. Biases stay. Hidden units left without a use are dropped.

        {use: prune.obd, fraction: 0.6, rounds: 4}
    """

    fraction: float = Field(
        default=0.5, gt=0, lt=1, description="The share of the weights to remove, in all."
    )
    rounds: int = Field(
        default=4, ge=1, le=1000, description="The rounds, each of which removes an equal share."
    )
    epochs: int | None = Field(
        default=None,
        ge=0,
        le=10**9,
        description="The most epochs of retraining in a round; by default, as for the trainer.",
    )
    by: Literal["saliency", "magnitude"] = Field(
        default="saliency", description="`magnitude` removes the smallest weights, for comparison."
    )

    needs: ClassVar[tuple[Literal["validation", "model"], ...]] = ("validation", "model")

    def learn(self, train: Examples, validation: Examples | None, ctx: Context) -> State:
        from nnflow.numerics.network import damage, training
        from nnflow.numerics.network.network import Network

        model = self._upstream(train, ctx)
        network = feedforward.build(model)
        layout, count = network.layout, len(network.members)
        rows = feedforward.rows_of(train, layout, model["scaling"])
        held_out = feedforward.rows_of(validation, layout, model["scaling"]) if validation else None
        shares = [(np.arange(len(train)), np.arange(len(validation or ())))] * count
        settings, rngs = self._retraining(model, bool(validation)), ctx.rng.spawn(count)
        alive = [layer != 0 for layer in network.layers()]
        for mask in alive:
            mask[:, 0] = True
        total = np.sum([mask[:, 1:].sum(axis=(1, 2)) for mask in alive], axis=0)
        history: dict[str, list[float]] = {}

        def record() -> None:
            found: dict[str, Any] = {
                "weights": sum(np.count_nonzero(layer[:, 1:]) for layer in network.layers()),
                "train_loss": network.loss(rows, shares[0][0]),
            }
            if held_out:
                found["validation_loss"] = network.loss(held_out, shares[0][1])
            for name, value in found.items():
                history.setdefault(name, []).append(value)

        def progress(done: float = 0, of: float = 1) -> None:
            ctx.progress(len(history["weights"]) - 1 + done / of, self.rounds)

        record()
        for share in np.linspace(0, self.fraction, self.rounds + 1)[1:]:
            for i, member in enumerate(map(network.member, range(count))):
                scores: Sequence[Any] = layout.unpack(np.abs(member.members[0]))
                if self.by == "saliency":
                    scores = damage.saliencies(member, rows, progress)
                damage.cut([mask[i] for mask in alive], scores, int(total[i] * (1 - share) + 1e-6))
            masks = Network.from_layers(layout, alive).members
            network.members[:] *= masks
            if settings.epochs:
                with divergence_explained(settings.rate):
                    training.train(network, rows, shares, settings, rngs, progress, masks, held_out)
            record()
        members = [damage.without_dead_units(network.member(i), rows) for i in range(count)]
        return {
            **model,
            "layers": [_stacked(same) for same in zip(*members, strict=True)],
            "rounds": {name: np.array(values) for name, values in history.items()},
        }

    def tabulate(self, state: State) -> Table:
        """The weights left and the loss after each round; round 0 is the trainer's network."""
        rounds = state["model"]["rounds"]
        columns = {
            "round": np.arange(len(rounds["weights"])),
            "weights": rounds["weights"],
            **rounds,
        }
        return Table.of(columns, meta=list(columns))

    def figures(self, state: State) -> Sequence[figures.Figure]:
        rounds = state["model"]["rounds"]
        removed = 100 * (1 - rounds["weights"] / max(rounds["weights"][0], 1))
        losses = {n.removesuffix("_loss"): loss for n, loss in rounds.items() if n != "weights"}
        return [figures.Lines("Loss as weights go", removed, losses, "weights removed (%)", "loss")]

    def check_model(self, model: Stage | None) -> None:
        if not isinstance(model, feedforward.FeedForward):
            raise SpecError("There is no network to prune.\nPut this stage after a train.bpn.")
        if sorted(model.columns) != sorted(self.columns):
            raise SpecError(
                f"The network was trained on {quoted(model.columns)}, and this stage has "
                f"{quoted(self.columns)}.\nGive it the same `columns` as the trainer."
            )

    def _upstream(self, train: Examples, ctx: Context) -> State:
        """The model to prune, once it is known to fit these examples."""
        trainer, state = ctx.model or (None, {})
        self.check_model(trainer)
        assert isinstance(trainer, feedforward.FeedForward)
        model: State = state["model"]
        inputs = train.inputs.dense.shape[1], train.inputs.widths.tolist()
        if self.blocks(state) != train.blocks or inputs != feedforward.build(model).layout.inputs:
            raise SpecError(
                "The inputs or targets have changed since the network was trained.\n"
                "Put this stage right after the trainer."
            )
        if trainer.threshold is not None and self.threshold is None:
            ctx.warn("The pruned network rejects no row unless this stage has a `threshold` too.")
        return model

    def _retraining(self, model: State, validated: bool) -> "Settings":
        from nnflow.numerics.network.descent import Settings

        settings = Settings(**model["settings"])
        if not validated and len(model["curves"][0]["validation"]):
            # The trainer stopped on folds. With nothing to stop on here, go no further than it did.
            settings = replace(settings, epochs=max(c["best_epoch"] for c in model["curves"]))
        return settings if self.epochs is None else replace(settings, epochs=self.epochs)


def _stacked(layers: Sequence[Floats]) -> Floats:
    """One layer of all members. Those that lost more units are filled up with silent ones."""
    stack = np.zeros((len(layers), *np.max([layer.shape for layer in layers], axis=0)), np.float32)
    for place, layer in zip(stack, layers, strict=True):
        place[: layer.shape[0], : layer.shape[1]] = layer
    return stack
