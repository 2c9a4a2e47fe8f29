"""A category as the bits of its number."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from nnflow.contract import (
    Context,
    Floats,
    Ints,
    OneHot,
    State,
    Table,
    Values,
    Vector,
    limits,
    onnx,
)
from nnflow.stages.encode.base import dense
from nnflow.stages.encode.classes import ClassEncoder, decoded

_SUREST = 1e-6  # how near to 0 or 1 a predicted bit may come


class Binary(ClassEncoder):
    """Spread n categories over log2(n) units: the bits of each one's place in sorted order.

    All zeros is the first category, so an unknown one sets every unit halfway. A predicted target
    is the category whose bits are likeliest.

        {use: encode.binary, columns: [postcode], gray: true}
    """

    code: ClassVar[str] = "binary"
    unseen: ClassVar[str] = "every unit is half on there"

    gray: bool = Field(default=False, description="Let neighbours differ in one unit only.")

    def _bits(self, places: Ints, width: int) -> Ints:
        """(width, rows), the highest bit first."""
        numbers = places ^ (places >> 1) if self.gray else places
        return numbers >> np.arange(width - 1, -1, -1, dtype=np.int32)[:, None] & 1

    def encode(self, table: Table, name: str, learned: State, ctx: Context) -> Values:
        places, width = self.classes(table, name, learned, ctx), _width(learned)
        if traced := onnx.traced(places):  # bit shifts would take a graph of their own
            bits = self._bits(np.arange(len(learned["labels"])), width)
            code = onnx.take(bits.T.astype(np.float32), np.maximum(places, 0))
        else:
            code = dense(places, width, lambda rows: self._bits(places[rows], width))
        if traced or places.min(initial=0) < 0:
            code[places == OneHot.NONE] = 0.5
            code[places == OneHot.MISSING] = np.nan
        return Vector(self.stretched(code), [f"bit{i}" for i in reversed(range(width))])

    def invert_column(
        self, predictions: Table, before: Table, name: str, learned: State
    ) -> Mapping[str, Values]:
        labels = learned["labels"]
        if not isinstance(predictions, onnx.Builder):
            limits.CELLS.check(len(predictions) * len(labels), f'The odds of "{name}"')
        on = self.shares(predictions.numbers(name, copy=False)).clip(_SUREST, 1 - _SUREST)
        bits = self._bits(np.arange(len(labels)), _width(learned)).astype(np.float32)
        odds: Floats = np.einsum("ij,jk->ik", np.log(on / (1 - on)), bits)
        odds -= odds.max(axis=1, keepdims=True)
        np.exp(odds, out=odds)
        odds /= odds.sum(axis=1, keepdims=True)
        return decoded(name, odds, labels, learned["numeric"])


def _width(learned: State) -> int:
    return max(len(learned["labels"]) - 1, 1).bit_length()
