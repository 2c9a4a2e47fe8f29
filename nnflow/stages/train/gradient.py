"""The options of every trainer that follows a gradient."""

from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nnflow.contract import DataError, Learner, State, Table, figures

if TYPE_CHECKING:
    from nnflow.numerics.network.descent import Settings
    from nnflow.numerics.network.training import Curve

Count = Annotated[int, Field(ge=1, le=10**9)]
Units = Annotated[int, Field(ge=1, le=100_000)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Decay = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class GradientLearner(Learner):
    """A learner trained by Adam, gradient descent or RPROP, and stopped early."""

    optimizer: Literal["adam", "sgd", "rprop"] = Field(
        default="adam",
        description="Adam, gradient descent with momentum, or resilient propagation.",
    )
    rate: Positive | None = Field(
        default=None,
        description="The learning rate; by default 0.005 for adam and 0.01 for sgd. "
        "For rprop it is the first step, by default 0.01. train.bpn lowers adam's on more than "
        "1,000 inputs.",
    )
    final_rate: float | None = Field(
        default=None,
        ge=0,
        allow_inf_nan=False,
        description="The rate runs in a straight line to this, which it reaches at `epochs`.",
    )
    momentum: float = Field(
        default=0.9, ge=0, lt=1, description="How much of its last step sgd or adam keeps."
    )
    batch: Count | Literal["auto", "all"] = Field(
        default="auto",
        description="Rows for each change of weights; 1 is online learning. `auto` is 32 to 256 "
        "according to the rows, and all of them for rprop.",
    )
    epochs: Count | Literal["auto"] = Field(
        default="auto",
        description="The most passes over the training rows. `auto` allows more on small tables.",
    )
    patience: Count | Literal["auto"] | None = Field(
        default="auto",
        description="Stop after so many epochs without a gain on the validation rows (the training "
        "rows, if there are none), and restore the best weights. `null` runs every epoch.",
    )
    weight_decay: Decay | None = Field(
        default=None,
        description="Each step shrinks the weights by the rate times this, as in AdamW. By "
        "default it is 0, except in a train.bpn with adam and relu, where it suits the rows.",
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.optimizer == "rprop" and self.final_rate is not None:
            raise ValueError("rprop sets its own steps, so it takes no `final_rate`")
        return self

    @property
    def _usual_rate(self) -> float:
        return 0.005 if self.optimizer == "adam" else 0.01

    def settings(self, rows: int, dropout: float = 0.0) -> "Settings":
        """The options for so many training rows, with every `auto` settled."""
        from nnflow.numerics.network.descent import Settings

        if isinstance(self.batch, int):
            batch = min(self.batch, rows)
        elif self.batch == "all" or self.optimizer == "rprop":
            batch = rows
        else:
            batch = min(rows, 32 * 2 ** bisect((1_000, 4_000, 16_000), rows))
        steps = -(-rows // batch)
        # Learning goes by steps, so an epoch of few steps needs more of both.
        epochs = max(100, min(3_000, 30_000 // steps)) if self.epochs == "auto" else self.epochs
        patience = max(10, min(200, 1_000 // steps)) if self.patience == "auto" else self.patience
        rate = self.rate or self._usual_rate
        final = rate if self.final_rate is None else self.final_rate
        return Settings(
            self.optimizer,
            rate,
            final,
            self.momentum,
            batch,
            epochs,
            patience,
            self.weight_decay or 0.0,
            dropout,
        )

    def remedies(self, code: str) -> Iterator[Mapping[str, Any]]:
        if code == "overfitting" and self.patience is None:
            yield {"patience": "auto"}
        if code == "no-better-than-baseline":
            usual = {"epochs": "auto", "rate": self._usual_rate}
            if changed := {k: v for k, v in usual.items() if getattr(self, k) not in (v, None)}:
                yield changed

    def tabulate(self, state: State) -> Table:
        """The learning curves."""
        curves = state["model"]["curves"]
        lengths = [len(curve["train"]) for curve in curves]
        columns: dict[str, Any] = {
            "network": np.repeat(np.arange(1, len(curves) + 1), lengths),
            "epoch": np.concatenate([np.arange(1, length + 1) for length in lengths]),
        }
        for split in "train", "validation":
            if len(losses := np.concatenate([curve[split] for curve in curves])):
                columns[f"{split}_loss"] = losses
        return Table.of(columns, meta=list(columns))

    def figures(self, state: State) -> Sequence[figures.Figure]:
        return learning_curves(state["model"]["curves"])


@contextmanager
def divergence_explained(rate: float) -> Iterator[None]:
    """Turn a loss that ran away into an error that says what to do."""
    from nnflow.numerics.network.training import Diverged

    try:
        yield
    except Diverged as error:
        raise DataError(
            f"Training diverged: {error}.\nLower `rate` (it is {rate:g}), or add "
            "{use: scale.standard} before this stage if the inputs are large."
        ) from None


def stored(curves: Sequence["Curve"]) -> list[State]:
    """Learning curves as the state keeps them, under `curves`: one for each network."""
    return [
        {"train": np.array(c.train), "validation": np.array(c.held_out), "best_epoch": c.best}
        for c in curves
    ]


def learning_curves(curves: Sequence[State]) -> list[figures.Figure]:
    """A figure of stored curves. For an ensemble it shows the network that trained longest."""
    curve = max(curves, key=lambda curve: len(curve["train"]))
    series = {name: curve[name] for name in ("train", "validation") if len(curve[name])}
    which = f" of one of {len(curves)} networks" if len(curves) > 1 else ""
    title = f"Learning curve{which} (epoch {curve['best_epoch']} was kept)"
    epochs = np.arange(1, len(curve["train"]) + 1)
    log_y = all((losses > 0).all() for losses in series.values())
    return [figures.Lines(title, epochs, series, "epoch", "loss", log_y)]
