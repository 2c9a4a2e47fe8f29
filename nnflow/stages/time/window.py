"""Recent history as one vector."""

from collections.abc import Sequence
from math import prod
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from nnflow.contract import Context, Kind, Table, Timeline, Vector, limits
from nnflow.stages.time.history import FURTHEST, NeedsHistory, Periods, gathered

_SIZE = 3


class Window(NeedsHistory):
    """Replace a column by its recent values, newest first: `C[t]`, `C[t-1]`, and so on.

    Vectors and images are laid end to end, so two 10x10 frames become 200 inputs. Rows without
    enough history are not trained on.

        {use: time.window, size: 7}
        {use: time.window, columns: load, lags: [0, 23, 167]}
    """

    suffix: ClassVar[str] = "window"
    makes: ClassVar[Kind | None] = "vector"

    size: int = Field(
        default=_SIZE,
        ge=1,
        le=limits.WIDTH.most,
        description="How many values, counting the present one.",
    )
    step: Periods = Field(default=1, description="The periods between two of them.")
    lags: list[Annotated[int, Field(ge=0, le=FURTHEST)]] | None = Field(
        default=None,
        min_length=1,
        description="Instead of `size` and `step`: how many periods back each value lies.",
    )

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.lags and (self.size, self.step) != (_SIZE, 1):
            raise ValueError("give either `lags`, or `size` and `step`")
        if self.lags and len(set(self.lags)) < len(self.lags):
            raise ValueError("`lags` lists a lag twice")
        if (self.size - 1) * self.step > FURTHEST:
            raise ValueError(f"a window can reach back {FURTHEST:,} periods at most")
        return self

    @property
    def offsets(self) -> Sequence[int]:
        return self.lags or range(0, self.size * self.step, self.step)

    def make(self, table: Table, name: str, timeline: Timeline, ctx: Context) -> Vector:
        column, lags = table.schema[name], self.offsets
        elements: Sequence[object] = column.labels
        if column.kind == "image":
            elements = range(prod(table.images(name).shape))
        width = max(len(elements), 1)
        subject, advice = f'The window of "{name}"', "Use fewer lags, or make the column narrower."
        limits.WIDTH.check(width * len(lags), subject, advice)
        limits.CELLS.check(width * len(lags) * len(table), subject, advice)

        values = table.numbers(name, copy=False).reshape(len(table), width)
        with np.errstate(over="ignore"):  # a trainer names what is too large for float32
            values = values.astype(np.float32, copy=False)
        window = np.empty((len(table), len(lags), width), np.float32)
        for i, lag in enumerate(lags):
            ctx.progress(i, len(lags))
            window[:, i] = gathered(values, timeline.rows_at(-lag))
        labels = [f"t-{lag}" if lag else "t" for lag in lags]
        if elements:
            labels = [f"{moment},{element}" for moment in labels for element in elements]
        return Vector(window.reshape(len(table), len(labels)), labels)
