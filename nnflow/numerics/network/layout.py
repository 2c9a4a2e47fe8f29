"""Where a feed-forward network's numbers lie in memory.

Outside this package a layer is a matrix (1 + inputs, units) whose first row is the bias. In the
first layer, a row for each category of each one-hot column follows those of the dense inputs.
Kernels take all layers in one flat array, with rows padded by zeros.
"""

import operator
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nnflow.numerics.arrays import Floats, aligned
from nnflow.numerics.network.activations import ACTIVATIONS
from nnflow.numerics.network.lanes import LANES, padded
from nnflow.numerics.network.losses import output_blocks

_LAYER = np.dtype(
    [
        ("inputs", np.int64),  # dense ones
        ("units", np.int64),
        ("width", np.int64),  # the units, padded
        ("weights", np.int64),  # where the bias row starts
        ("stride", np.int64),  # from one weight row to the next
        ("mirror", np.int64),  # where the transposed weights start
        ("source", np.int64),  # the inputs' first column in the workspace; a 1 lies before it
        ("column", np.int64),  # the units' first column
    ]
)
_ONEHOT = np.dtype([("row", np.int64), ("count", np.int64), ("height", np.float32)], align=True)


class Rows(NamedTuple):
    """Examples as kernels take them; `Layout.rows` makes them."""

    dense: Floats
    codes: NDArray[np.int32]
    targets: Floats


class Tables(NamedTuple):
    """A network's shape as kernels take it."""

    layers: NDArray[Any]
    onehots: NDArray[Any]
    blocks: NDArray[Any]
    activation: int


class Layout:
    """The shape of a network. Every array passes its checks before a kernel sees it.

    `onehots` gives each one-hot column's number of categories and the value of the unit that is
    on. `targets` gives each target's width, output and loss.
    """

    def __init__(
        self,
        dense: int,
        onehots: Sequence[tuple[int, float]],
        hidden: Sequence[int],
        activation: str,
        targets: Sequence[tuple[int, str, str]],
    ) -> None:
        counts = [operator.index(count) for count, _ in onehots]
        targets = [(operator.index(width), output, loss) for width, output, loss in targets]
        self.inputs = dense, counts
        self.dense, self.outputs = dense, sum(width for width, _, _ in targets)
        if min([dense, *counts]) < 0 or min([*hidden, self.outputs]) < 1:
            raise ValueError("every layer needs a unit")
        sizes = [dense, *hidden, self.outputs]
        self.shapes = [(1 + inputs, units) for inputs, units in pairwise(sizes)]
        self.shapes[0] = (1 + dense + sum(counts), sizes[1])

        # The outputs come first in the workspace, so that losses can index them from 0.
        columns = np.cumsum([0] + [padded(size) + LANES for size in reversed(sizes)]).tolist()
        self.columns = _stride(columns.pop())
        self.room = 2**22 // self.columns + 1  # the most rows that a workspace should hold
        layers: list[tuple[int, ...]] = []
        self.size = self.mirror_size = 0
        for (rows, units), inputs in zip(self.shapes, sizes, strict=False):
            width, stride = padded(units), _stride(units)
            place = self.size, stride, self.mirror_size, columns.pop(), columns[-1]
            self.size += rows * stride
            self.mirror_size += units * padded(inputs) if layers else 0
            layers.append((inputs, units, width, *place))
        first_rows = np.cumsum([1 + dense, *counts])
        self.tables = Tables(
            np.array(layers, _LAYER),
            np.array([(row, *c) for row, c in zip(first_rows, onehots, strict=False)], _ONEHOT),
            output_blocks(targets),
            ACTIVATIONS[activation],
        )
        self.ones = self.tables.layers["source"] - 1
        # Multiplications for one row on its way forward.
        self.work = self.size - (sum(counts) - len(counts)) * _stride(sizes[1])

    def unpack(self, weights: Floats) -> list[Floats]:
        """Views of the layers in flat weights."""
        return [
            weights[at : at + rows * stride].reshape(rows, stride)[:, :units]
            for (rows, units), (at, stride) in zip(
                self.shapes, self.tables.layers[["weights", "stride"]].tolist(), strict=True
            )
        ]

    def mirror(self, weights: Floats) -> Floats:
        """The layers after the first, transposed and without biases, for errors to flow back."""
        mirror = aligned(self.mirror_size)
        for layer, at in zip(
            self.unpack(weights)[1:], self.tables.layers["mirror"][1:], strict=True
        ):
            inputs, units = layer[1:].shape
            mirror[at : at + units * padded(inputs)].reshape(units, -1)[:, :inputs] = layer[1:].T
        return mirror

    def workspace(self, rows: int) -> Floats:
        """Room for the value of every unit on so many rows."""
        units = aligned(rows, self.columns)
        units[:, self.ones] = 1
        return units

    def rows(
        self, dense: NDArray[Any], codes: NDArray[Any], targets: NDArray[Any] | None = None
    ) -> Rows:
        """Check examples against this shape. A code outside its column's range turns no unit on."""
        count = len(dense)
        if dense.shape != (count, self.dense) or codes.shape != (count, len(self.tables.onehots)):
            raise ValueError("the inputs do not fit the network")
        if targets is None:
            targets = np.empty((0, self.outputs), np.float32)
        elif targets.shape != (count, self.outputs):
            raise ValueError("the targets do not fit the network")
        return Rows(_fixed(dense, np.float32), _fixed(codes, np.int32), _fixed(targets, np.float32))


def _stride(count: int) -> int:
    """An odd number of cache lines for long rows, or they would all compete for a few sets."""
    return padded(count) if count <= 64 else (-(-count // 16) | 1) * 16


def _fixed(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    """Always read-only, as Arrow's arrays are: Numba would compile again for the other kind."""
    view: NDArray[Any] = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view
