"""A category as one value along an order."""

from collections.abc import Mapping
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field, field_validator

from nnflow.contract import (
    Column,
    Context,
    DataError,
    Floats,
    Ints,
    Kind,
    Mask,
    State,
    Table,
    Values,
    onnx,
    quoted,
)
from nnflow.stages.encode.base import Labels, UnitEncoder, dense
from nnflow.stages.encode.classes import by_row, decoded, describe, lookup


class Ordinal(UnitEncoder):
    """Code a category as one analog value: evenly spaced from `low` to `high` along an order.

    The network will take neighbours in the order to be alike. A missing value stays missing,
    unless `""` gives it a place. A predicted target is the nearest category.

        {use: encode.ordinal, order: [X, empty, O]}
        {use: encode.ordinal, order: [X, "", O]}
    """

    code: ClassVar[str] = "ordinal"
    kinds: ClassVar[tuple[Kind, ...]] = ("category", "number")
    makes: ClassVar[Kind | None] = "number"

    order: Labels | None = Field(
        default=None, description="The categories from low to high; by default sorted by name."
    )
    unknown: Literal["error", "missing"] = Field(
        default="error", description="What a category that is not in the order gives."
    )

    @field_validator("order", mode="before")
    @classmethod
    def _null_is_empty(cls, order: object) -> object:
        return ["" if own is None else own for own in order] if isinstance(order, list) else order

    @property
    def learns(self) -> bool:
        return self.order is None

    def handles(self, column: Column) -> bool:
        return column.kind == "category"

    def fit_column(self, train: Table, name: str, ctx: Context) -> State:
        if not (order := self.order or list(train.categories(name).labels)):
            raise DataError("It has no value in the training rows.\nState the `order`.")
        if "" in order and train.schema[name].role == "target":
            raise DataError('A missing target is no class, so `order` cannot have "".')
        return {"order": order, "numeric": train.schema[name].kind == "number"}

    def encode(self, table: Table, name: str, learned: State, ctx: Context) -> Values:
        order = learned["order"]
        x, places = lookup(table, name, order)
        if places.min(initial=0) < 0:
            unseen = (by_row(x, places, 0) < 0) & ~table.skipped
            if unseen.any():
                found = f'Column "{name}" has {describe(x, unseen)}, outside its order'
                if self.unknown == "error":
                    raise DataError(
                        f"{found}, {quoted(order)}.\nExtend `order`, or set `unknown: missing`."
                    )
                ctx.warn(f"{found}; it is missing there.")
        return self._values(np.append(places, _gap(order)), order).take(x.codes)

    def _values(self, places: Ints, order: list[str]) -> Floats:
        return self.stretched(np.where(places < 0, np.nan, places / max(len(order) - 1, 1)))

    def onnx_column(self, builder: onnx.Builder, name: str, learned: State) -> Mapping[str, Values]:
        x = builder.labels(name)
        places = x.codes_in(learned["order"])
        if (gap := _gap(learned["order"])) >= 0:
            places = np.where(x.missing, gap, places)
        return {self.destination(builder.schema[name]): self._values(places, learned["order"])}

    def onnx_errors(self, builder: onnx.Builder, name: str, learned: State) -> Mask | None:
        x = builder.labels(name)
        return (x.codes_in(learned["order"]) < 0) & ~x.missing if self.unknown == "error" else None

    def invert_column(
        self, predictions: Table, before: Table, name: str, learned: State
    ) -> Mapping[str, Values]:
        order = learned["order"]
        places = self.shares(predictions.numbers(name, copy=False)) * (len(order) - 1)
        scale = np.arange(len(order))[:, None]
        # The two nearest categories share the odds.
        odds = dense(places, len(order), lambda rows: 1 - np.abs(places[rows] - scale))
        return decoded(name, odds, order, learned["numeric"])


def _gap(order: list[str]) -> int:
    """The place of a missing value, or -1."""
    return order.index("") if "" in order else -1
