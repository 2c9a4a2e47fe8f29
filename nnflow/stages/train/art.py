"""Adaptive resonance: ART1 and Fuzzy ART."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from nnflow.contract import Context, DataError, Floats, Mask, State, counted, limits
from nnflow.stages.train.units.base import Clusterer, Found, distances
from nnflow.stages.train.units.inputs import Part, refuse, stored_parts

if TYPE_CHECKING:
    from nnflow.numerics import art

SLACK = 1e-6  # a scaler's rounding


class Art(Clusterer):
    """Find categories by adaptive resonance; `vigilance` decides how many there are.

    Adds `unit` (the category), `unit_distance`, and `unit_novel`: true for a row that resonates
    with no category, whose `unit` is then the one it matches best. With a target, each category
    is labelled by the training rows that it wins, and predicts that label.

        {use: train.art, vigilance: 0.8}
    """

    kind: Literal["auto", "art1", "fuzzy"] = Field(
        default="auto",
        description="ART1 takes zeros and ones, and Fuzzy ART values from 0 to 1. `auto` is ART1 "
        "if the training rows are all zeros and ones.",
    )
    vigilance: float = Field(
        default=0.75, ge=0, le=1, description="The share of a row that its category must match."
    )
    choice: float = Field(
        default=0.001, gt=0, le=1e6, description="α: a larger one favours specific categories."
    )
    rate: float = Field(
        default=1.0, gt=0, le=1, description="β: how far a category moves to take in a row."
    )
    epochs: int = Field(
        default=50, ge=1, description="The most passes; it stops once a pass changes nothing."
    )
    shuffle: bool = Field(
        default=False, description="Take the rows in a random order instead of the file's."
    )
    max_categories: int = Field(
        default=10_000,
        ge=1,
        le=limits.MAP_UNITS.most,
        description="Stop with an error rather than open more categories than this.",
    )

    @property
    def marks_novel(self) -> bool:
        return True

    def organise(self, x: Floats, parts: Sequence[Part], ctx: Context) -> State:
        from nnflow.numerics.art import TooManyCategories

        fuzzy = self.kind == "fuzzy" or (self.kind == "auto" and bool(_not_binary(x).any()))
        if fuzzy:
            why = (
                "and Fuzzy ART takes values from 0 to 1.\nAdd {use: scale.range} before this stage."
            )
            refuse(x, np.abs(x - 0.5) > 0.5 + SLACK, parts, why)
        else:
            _require_binary(x, parts)
        x = (ctx.rng.permutation(x) if self.shuffle else x).clip(0, 1)
        network, most = self._network(fuzzy), limits.WEIGHTS.most // (2 * x.shape[1])
        most = max(min(most, self.max_categories), 1)
        try:
            learned = network.learn(x, self.epochs, most, lambda done: ctx.progress(done, 1))
        except TooManyCategories:
            other = "raise `max_categories`" if most == self.max_categories else "use fewer inputs"
            raise DataError(
                f"A vigilance of {self.vigilance:g} opens more than {most:,} categories.\n"
                f"Lower `vigilance`, or {other}."
            ) from None
        if not learned.settled and self.epochs > 1:
            passes = counted(self.epochs, "epoch")
            ctx.warn(f"The categories were still changing after {passes}. Raise `epochs`.")
        low, high = network.boxes(learned.weights)
        return {"fuzzy": fuzzy, "weights": learned.weights, "prototypes": (low + high) / 2}

    def locate(self, x: Floats, state: State) -> Found:
        if not state["fuzzy"]:
            _require_binary(x, stored_parts(state))
        unit, resonates = self._network(bool(state["fuzzy"])).classify(x, state["weights"])
        distance = distances(x, state["prototypes"], unit)
        return Found(unit, np.full(len(x), -1), distance, ~resonates)

    def _network(self, fuzzy: bool) -> "art.Art":
        from nnflow.numerics import art

        return art.Art(fuzzy, self.vigilance, self.choice, self.rate)


def _not_binary(x: Floats) -> Mask:
    return np.asarray((x != 0) & (x != 1))


def _require_binary(x: Floats, parts: Sequence[Part]) -> None:
    why = (
        "and ART1 takes only zeros and ones.\nAdd {use: encode.thermometer} before this stage, "
        "or add {use: scale.range} and set `kind: fuzzy`."
    )
    refuse(x, _not_binary(x), parts, why)
