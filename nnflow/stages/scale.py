"""Scalers. They treat each element of a vector or image by itself, and leave gaps as they are."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from nnflow.contract import (
    ColumnStage,
    Context,
    DataError,
    Floats,
    Kind,
    Mask,
    State,
    Table,
    Values,
    onnx,
)
from nnflow.numerics import summaries

Shares = Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(min_length=2, max_length=2)]

_ROUNDING = 4 * np.finfo(np.float64).eps


class Scaler(ColumnStage):
    kinds: ClassVar[tuple[Kind, ...]] = ("number", "vector", "image")
    threaded: ClassVar[bool] = True

    def read(self, table: Table, name: str) -> Floats:
        return table.numbers(name, copy=False)


class Linear(Scaler):
    """Subtracts a learned origin, and divides by a learned unit."""

    def forward(self, x: Floats, origin: Any, unit: Any) -> Floats:
        y: Floats = x - origin
        y /= unit
        return y

    def backward(self, y: Floats, origin: Any, unit: Any) -> Floats:
        return y * unit + origin

    @staticmethod
    def line(origin: Any, unit: Any) -> State:
        """The state. A column that is constant but for rounding, or empty, keeps its unit."""
        if isinstance(origin, np.ndarray):
            unit = np.where(unit > _ROUNDING * abs(origin), unit, 1).astype(np.float32)
            return {"origin": np.nan_to_num(origin).astype(np.float32), "unit": unit}
        if math.isnan(origin):
            return {"origin": 0.0, "unit": 1.0}
        if not math.isfinite(unit):
            raise DataError("Its values are too large to scale.\nAdd {use: scale.log} first.")
        return {"origin": origin, "unit": unit if unit > _ROUNDING * abs(origin) else 1.0}


class Standard(Linear):
    """Subtract the training mean, and divide by the standard deviation.

    A column that is constant in training becomes 0.

        {use: scale.standard}
    """

    def learn(self, x: Floats) -> State:
        return self.line(*summaries.moments(x))


class Robust(Linear):
    """Subtract the training median and divide by the distance between the quartiles.

    Where these coincide, as in a column that is mostly zeros, the standard deviation serves.

        {use: scale.robust, quantiles: [0.1, 0.9]}
    """

    quantiles: Shares = Field(
        default=[0.25, 0.75], description="The two quantiles whose distance becomes 1."
    )

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        _require_rising("the two `quantiles`", *self.quantiles)
        return self

    def learn(self, x: Floats) -> State:
        median, lower, upper = summaries.quantiles(x, [0.5, *self.quantiles])
        spread = upper - lower
        if not spread.all():
            spread = np.where(spread > 0, spread, summaries.moments(x)[1])[()]
        return self.line(median, spread)


class Range(Linear):
    """Map the training range onto `low` to `high`.

    A target for logistic outputs wants 0.1 to 0.9, as they never quite reach 0 or 1.

        {use: scale.range, low: -1}
    """

    low: FiniteFloat = Field(default=0, description="What the least training value becomes.")
    high: FiniteFloat = Field(default=1, description="What the greatest training value becomes.")
    clip: bool = Field(
        default=False, description="Hold values outside the training range at `low` and `high`."
    )

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        _require_rising("`low` and `high`", self.low, self.high)
        return self

    def learn(self, x: Floats) -> State:
        least, most = summaries.extremes(x)
        return self.line(least, most - least)

    def forward(self, x: Floats, origin: Any, unit: Any) -> Floats:
        y = super().forward(x, origin, unit)
        if (self.low, self.high) != (0, 1):
            y *= self.high - self.low
            y += self.low
        return y.clip(self.low, self.high, out=y) if self.clip else y

    def backward(self, y: Floats, origin: Any, unit: Any) -> Floats:
        return super().backward((y - self.low) / (self.high - self.low), origin, unit)


class Quantile(Scaler):
    """Replace a value by its rank among the training rows, which evens out any distribution.

    Equal values share their middle rank, and values beyond the training range take its end.

        {use: scale.quantile, output: normal}
    """

    output: Literal["uniform", "normal"] = Field(
        default="uniform", description="Ranks from 0 to 1, or spread as a standard normal is."
    )
    points: int = Field(
        default=1000, ge=2, le=100_000, description="The most quantiles to interpolate between."
    )

    def learn(self, x: Floats) -> State:
        count = max(min(self.points, len(x)), 2)
        knots = np.nan_to_num(summaries.quantiles(x, _ranks(count, "uniform")))
        ranks = _ranks(count, self.output)

        def middle(own: Floats) -> Floats:
            return (ranks[own.searchsorted(own)] + ranks[own.searchsorted(own, "right") - 1]) / 2

        tied = middle(knots) if x.ndim == 1 else np.apply_along_axis(middle, 0, knots)
        return {"knots": knots, "ranks": tied}

    def forward(self, x: Floats, knots: Floats, ranks: Floats) -> Floats:
        return _interpolated(x, knots, ranks)

    def backward(self, y: Floats, knots: Floats, ranks: Floats) -> Floats:
        return _interpolated(y, ranks, knots)


@cache
def _ranks(count: int, output: str) -> Floats:
    if output == "uniform":
        return np.linspace(0, 1, count)
    from statistics import NormalDist

    return np.array([NormalDist().inv_cdf((i + 0.5) / count) for i in range(count)])


def _interpolated(x: Floats, given: Floats, wanted: Floats) -> Floats:
    if x.ndim == 1:
        return np.interp(x, given, wanted)
    elements = (np.interp(x[:, i], given[:, i], wanted[:, i]) for i in range(x.shape[1]))
    return np.column_stack([element.astype(np.float32) for element in elements])


class Log(Scaler):
    """Take the natural logarithm, to shrink a long tail.

    By default it is log(1 + x), mirrored for negative x, so that every number has one.

        {use: scale.log, columns: [price], offset: 0}
    """

    offset: FiniteFloat | None = Field(
        default=None, description="Take log(x + offset) instead; 0 gives the plain logarithm."
    )

    def forward(self, x: Floats) -> Floats:
        if self.offset is None:
            y: Floats = np.abs(x)
            np.copysign(np.log1p(y, out=y), x, out=y)
            return y
        y = x + self.offset
        y[y <= 0] = np.nan
        np.log(y, out=y)
        return y

    def backward(self, y: Floats) -> Floats:
        with np.errstate(over="ignore"):
            if self.offset is None:
                return np.copysign(np.expm1(np.abs(y)), y)
            return np.exp(y) - self.offset

    def apply_column(
        self, table: Table, name: str, learned: State, ctx: Context
    ) -> Mapping[str, Values]:
        x = self.read(table, name)
        if self.offset is not None and (x <= -self.offset).any():
            least = np.nanmin(x[~table.skipped], initial=np.inf)
            if least <= -self.offset:
                raise DataError(
                    f"The value {least:g} has no logarithm with `offset: {self.offset:g}`.\n"
                    "Raise `offset`, or leave it out."
                )
        return {name: self._shaped(self.forward(x), table, name)}

    def onnx_column(self, builder: onnx.Builder, name: str, learned: State) -> Mapping[str, Any]:
        return {name: self.forward(builder.numbers(name))}

    def onnx_errors(self, builder: onnx.Builder, name: str, learned: State) -> Mask | None:
        if self.offset is None:
            return None
        too_low = builder.numbers(name) <= -self.offset
        return too_low.any(axis=1) if too_low.ndim > 1 else too_low


class Divide(Scaler):
    """Divide by a known maximum, such as 255 for pixels.

    It learns nothing, so it may come before the split.

        {use: scale.divide, by: 255}
    """

    by: FiniteFloat = Field(gt=0, description="The largest value that can occur.")

    def forward(self, x: Floats) -> Floats:
        return x / self.by

    def backward(self, y: Floats) -> Floats:
        return y * self.by


class Clip(Scaler):
    """Hold values between `low` and `high`, or between quantiles of the training rows.

    Predictions of a clipped target are left as they are, and scored against the unclipped one.

        {use: scale.clip, low: -5, high: 5}
    """

    low: FiniteFloat | None = Field(default=None, description="The least value to let through.")
    high: FiniteFloat | None = Field(default=None, description="The greatest value to let through.")
    quantiles: Shares | None = Field(
        default=None,
        description="The quantiles to clip at; [0.01, 0.99] if no option is given. "
        "Where they coincide, as for a rare flag, the training range serves.",
    )

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.quantiles:
            _require_rising("the two `quantiles`", *self.quantiles)
            if (self.low, self.high) != (None, None):
                raise ValueError("give either `quantiles`, or `low` and `high`")
        if self.low is not None and self.high is not None:
            _require_rising("`low` and `high`", self.low, self.high)
        return self

    @property
    def learns(self) -> bool:
        return self.low is None and self.high is None

    def fit_column(self, train: Table, name: str, ctx: Context) -> State:
        if not self.learns:
            low = -math.inf if self.low is None else self.low
            return {"low": low, "high": math.inf if self.high is None else self.high}
        x = self.read(train, name)
        least, lower, upper, most = summaries.quantiles(
            x, [0, *(self.quantiles or (0.01, 0.99)), 1]
        )
        apart = lower < upper
        # An empty column has no bounds.
        low = np.fmax(np.where(apart, lower, least), -np.inf).astype(x.dtype)
        high = np.fmin(np.where(apart, upper, most), np.inf).astype(x.dtype)
        return {"low": low, "high": high}

    def forward(self, x: Floats, low: Any, high: Any) -> Floats:
        y: Floats = x.clip(low, high)
        return y

    def invert(self, predictions: Table, before: Table, state: State) -> Table:
        return predictions


def _require_rising(what: str, first: float, second: float) -> None:
    if first >= second:
        raise ValueError(f"{what} must rise, and {first:g} is not below {second:g}")
