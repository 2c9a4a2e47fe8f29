"""A number as the category of its interval."""

from itertools import pairwise
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nnflow.contract import (
    Categories,
    Context,
    DataError,
    Floats,
    Ints,
    Kind,
    State,
    Table,
    Values,
    limits,
    onnx,
)
from nnflow.stages.encode import steps
from nnflow.stages.encode.base import Encoder, Labels, Rising

_DEFAULT_BINS = 5
_FEW_EDGES = 32  # up to here, comparing with each is quicker than a binary search


class Bins(Encoder):
    """Turn a number into a category, by stated `edges` or by quantiles of the training rows.

    A value on an edge goes in the upper bin. A binned target is predicted and scored as classes.

        {use: encode.bins, columns: [age], edges: [18, 65], labels: [child, adult, senior]}
    """

    code: ClassVar[str] = "bins"
    makes: ClassVar[Kind | None] = "category"
    derives: ClassVar[bool] = True

    edges: Rising | None = Field(
        default=None, description="Where to cut. The first and last bins have no outer bound."
    )
    bins: int | None = Field(
        default=None,
        ge=2,
        le=limits.WIDTH.most,
        description="Without `edges`, how many bins to learn: by default one for each label, or 5.",
    )
    spacing: Literal["quantile", "uniform"] = Field(
        default="quantile", description="Learned bins hold equal shares of rows, or are as wide."
    )
    labels: Labels | None = Field(
        default=None, description="A name for each bin, from the lowest; by default its interval."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.edges and self.bins:
            raise ValueError("give either `edges` or `bins`")
        count = len(self.edges) + 1 if self.edges else self.bins
        if self.labels and count not in (None, len(self.labels)):
            raise ValueError(f"there are {count} bins and {len(self.labels)} labels")
        return self

    @property
    def learns(self) -> bool:
        return self.edges is None

    def fit_column(self, train: Table, name: str, ctx: Context) -> State:
        if self.edges:
            edges = np.array(self.edges)
        else:
            count = self.bins or len(self.labels or ()) or _DEFAULT_BINS
            x = steps.training_values(train, name, ctx)
            edges = steps.edges_of(x, count, self.spacing)[1:-1]
            if len(edges) + 1 < count:
                edges = _between_ties(x, edges, count)
            if len(edges) + 1 < count:
                fewer = f'Column "{name}" has too many equal values for {count} bins'
                if self.labels:
                    raise DataError(f"{fewer}.\nGive `edges`, or fewer `labels`.")
                ctx.warn(f"{fewer}, and gets {len(edges) + 1}.")
        return {"edges": edges, "labels": self.labels or _intervals(steps.spelled(edges))}

    def encode(self, table: Table, name: str, learned: State, ctx: Context) -> Values:
        x, edges = table.numbers(name, copy=False), learned["edges"]
        if not onnx.traced(x) and len(edges) <= _FEW_EDGES < len(x):
            codes: Ints = np.zeros(len(x), np.int8)
            for edge in edges:
                codes += (x >= edge).view(np.int8)
        else:
            codes = np.searchsorted(edges, x, "right")
        codes[np.isnan(x)] = -1
        return Categories(codes.astype(np.int32), learned["labels"])


def _between_ties(x: Floats, edges: Floats, count: int) -> Floats:
    """Where quantiles coincide, a value that fills whole bins at either end gets its own."""
    distinct = np.unique(x)
    if len(distinct) <= count:
        return distinct[1:]
    ends = [(distinct[0], distinct[1]), (distinct[-1], distinct[-1])]
    own = [edge for end, edge in ends if (x == end).mean() > 1 / count]
    return np.unique([*edges, *own])


def _intervals(edges: list[str]) -> list[str]:
    """Numbered, so that they sort in the order of their values."""
    if not edges:
        return ["all"]
    inner = [f"{lower} to {upper}" for lower, upper in pairwise(edges)]
    names = [f"under {edges[0]}", *inner, f"{edges[-1]} and over"]
    return [f"{place} ({name})" for place, name in enumerate(names, 1)]
