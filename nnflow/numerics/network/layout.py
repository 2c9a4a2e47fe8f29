"""Where a feed-forward network's numbers lie in memory.

Outside this package a layer is a matrix (1 + inputs, units) whose first row is the bias. In the
first layer, a row for each category of each one-hot column follows those of the dense inputs.

Kernels take all layers in one flat array, with rows padded by zeros. The first layer ends in a
`blank` row, for a one-hot input with no unit on. An output layer of very few units would be mostly
padding, so it is `narrow`: transposed, with each bias at the end of a vector of zeros, as the 1
that it weighs is in the workspace.
"""

import operator
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nnflow.numerics.arrays import Floats, aligned
from nnflow.numerics.jit import kernel
from nnflow.numerics.network.activations import ACTIVATIONS
from nnflow.numerics.network.lanes import LANES, padded
from nnflow.numerics.network.losses import PARTS, output_blocks

_LAYER = np.dtype(
    [
        ("inputs", np.int64),  # dense ones
        ("units", np.int64),
        ("width", np.int64),  # the units, padded
        ("narrow", np.int64),
        ("lines", np.int64),  # of weights: the bias and the dense inputs, or if narrow, the units
        ("weights", np.int64),  # where the first line starts
        ("stride", np.int64),  # from one line to the next
        ("mirror", np.int64),  # where the transposed weights start
        ("source", np.int64),  # the inputs' first column in the workspace; a 1 lies before it
        ("column", np.int64),  # the units' first column
    ]
)
_NARROW = 4  # units


class Rows(NamedTuple):
    """Examples as kernels take them; `Layout.rows` makes them."""

    dense: Floats
    picks: NDArray[np.int32]  # the first layer's row for each one-hot input
    targets: Floats


class Tables(NamedTuple):
    """A network's shape as kernels take it."""

    layers: NDArray[Any]
    heights: Floats  # of the unit that is on, for each one-hot input
    blank: int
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
        self.columns = _stride(columns.pop() - LANES)
        self.room = 2**22 // self.columns + 1  # the most rows that a workspace should hold
        layers: list[tuple[int, ...]] = []
        self.size = self.mirror_size = 0
        for (rows, units), inputs in zip(self.shapes, sizes, strict=False):
            narrow = 0 < len(layers) == len(hidden) and units <= _NARROW
            lines = units if narrow else 1 + inputs
            stride = LANES + padded(inputs) if narrow else _stride(units)
            place = self.size, stride, self.mirror_size, columns.pop(), columns[-1]
            self.size += (lines if layers else rows + 1) * stride
            self.mirror_size += units * padded(inputs) if layers and not narrow else 0
            layers.append((inputs, units, padded(units), narrow, lines, *place))
        self._firsts = np.cumsum([1 + dense, *counts], dtype=np.int32)
        self.tables = Tables(
            np.array(layers, _LAYER),
            np.array([height for _, height in onehots], np.float32),
            self.shapes[0][0],
            output_blocks(targets),
            ACTIVATIONS[activation],
        )
        self.ones = self.tables.layers["source"] - 1
        # Multiplications for one row on its way forward.
        self.work = self.size - (sum(counts) - len(counts)) * _stride(sizes[1])

    def unpack(self, weights: Floats) -> list[Floats]:
        """Views of the layers in flat weights."""
        views = []
        places = self.tables.layers[["weights", "stride", "narrow"]].tolist()
        for (rows, units), (at, stride, narrow) in zip(self.shapes, places, strict=True):
            lines = weights[at : at + (units if narrow else rows) * stride].reshape(-1, stride)
            views.append(lines.T[LANES - 1 :][:rows] if narrow else lines[:, :units])
        return views

    def mirror(self, weights: Floats) -> Floats:
        """The layers after the first, transposed and without biases, for errors to flow back."""
        mirror = aligned(self.mirror_size)
        places = self.tables.layers[["mirror", "narrow"]].tolist()
        for layer, (at, narrow) in zip(self.unpack(weights)[1:], places[1:], strict=True):
            if not narrow:
                inputs, units = layer[1:].shape
                lines = mirror[at : at + units * padded(inputs)].reshape(units, -1)
                lines[:, :inputs] = layer[1:].T
        return mirror

    def workspace(self, rows: int) -> Floats:
        """Room for the value of every unit on so many rows."""
        units = aligned(rows, self.columns)
        units[:, self.ones] = 1
        return units

    def sheets(self, count: int) -> Floats:
        """Room for so many threads to judge the outputs."""
        return aligned(count, PARTS, self.outputs, LANES)

    def rows(
        self, dense: NDArray[Any], codes: NDArray[Any], targets: NDArray[Any] | None = None
    ) -> Rows:
        """Check examples against this shape. A code outside its column's range turns no unit on."""
        count = len(dense)
        if dense.shape != (count, self.dense) or codes.shape != (count, len(self.tables.heights)):
            raise ValueError("the inputs do not fit the network")
        if targets is None:
            targets = np.empty((0, self.outputs), np.float32)
        elif targets.shape != (count, self.outputs):
            raise ValueError("the targets do not fit the network")
        picks = np.empty(codes.shape, np.int32)
        if picks.size:
            _pick(_fixed(codes, np.int32), self._firsts, picks)
        return Rows(_fixed(dense, np.float32), _fixed(picks, np.int32), _fixed(targets, np.float32))


@kernel(_nrt=False)
def _pick(codes: NDArray[np.int32], firsts: NDArray[np.int32], picks: NDArray[np.int32]) -> None:
    for r in range(len(codes)):
        for i in range(codes.shape[1]):
            known = 0 <= codes[r, i] < firsts[i + 1] - firsts[i]
            picks[r, i] = firsts[i] + codes[r, i] if known else firsts[-1]


def _stride(count: int) -> int:
    """An odd number of cache lines for long rows, or they would all compete for a few sets."""
    return padded(count) if count <= 64 else (-(-count // 16) | 1) * 16


def _fixed(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    """Always read-only, as Arrow's arrays are: Numba would compile again for the other kind."""
    view: NDArray[Any] = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view
