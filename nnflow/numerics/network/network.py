"""A trained feed-forward network, or several of one shape that are averaged."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nnflow.numerics.arrays import Floats, aligned
from nnflow.numerics.network.layout import Layout, Rows
from nnflow.numerics.network.passes import infer
from nnflow.numerics.threads import blocks, parallel

_PIECE = 96  # rows in the workspace
_TASK = 2**26  # multiplications that are worth a thread: a few milliseconds


@dataclass(frozen=True)
class Network:
    """`members` has a row of flat weights for each network."""

    layout: Layout
    members: Floats

    @classmethod
    def from_layers(cls, layout: Layout, layers: Sequence[NDArray[Any]]) -> "Network":
        """Build from an array (members, 1 + inputs, units) for each layer."""
        shapes = [layer.shape for layer in layers]
        count = shapes[0][0] if shapes and shapes[0] else 0
        if not count or shapes != [(count, *shape) for shape in layout.shapes]:
            raise ValueError(f"the weights have the shapes {shapes}, which do not fit the network")
        members = aligned(count, layout.size)
        for index, weights in enumerate(members):
            for view, layer in zip(layout.unpack(weights), layers, strict=True):
                view[:] = layer[index]
        return cls(layout, members)

    def layers(self) -> list[Floats]:
        """The inverse of `from_layers`."""
        return [np.stack(same) for same in zip(*map(self.layout.unpack, self.members), strict=True)]

    def outputs(self, rows: Rows) -> Floats:
        """The members' mean outputs. Each row's are the same bits in any company."""
        outputs = np.zeros((len(rows.dense), self.layout.outputs), np.float32)
        parallel(
            lambda part: self._infer(rows, np.arange(part.start, part.stop), outputs[part]),
            self._tasks(len(outputs)),
        )
        outputs /= len(self.members)
        return outputs

    def loss(self, rows: Rows, chosen: NDArray[np.int64]) -> float:
        """The mean loss of the members on the `chosen` rows."""
        if len(rows.targets) != len(rows.dense):
            raise ValueError("a loss needs targets")
        none = np.empty((0, 0), np.float32)
        losses = parallel(lambda p: self._infer(rows, chosen[p], none), self._tasks(len(chosen)))
        return sum(losses) / len(chosen) / len(self.members)

    def member(self, index: int) -> "Network":
        """One network by itself, on the same weights."""
        return Network(self.layout, self.members[index : index + 1])

    def units(self, rows: Rows, chosen: NDArray[np.int64]) -> tuple[list[Floats], Floats]:
        """For a single network: the dense inputs of each layer, and the outputs."""
        units = self.layout.workspace(len(chosen))
        outputs = np.zeros((len(chosen), self.layout.outputs), np.float32)
        self._infer(rows, chosen, outputs, units)
        places = self.layout.tables.layers[["source", "inputs"]].tolist()
        return [units[:, at : at + count] for at, count in places], outputs

    def _tasks(self, count: int) -> list[slice]:
        work = (self.layout.work + 1000) * len(self.members)  # a row has its fixed costs too
        return blocks(count, max(_PIECE, _TASK // work))

    def _infer(
        self, rows: Rows, order: NDArray[np.int64], outputs: Floats, units: Floats | None = None
    ) -> float:
        layout = self.layout
        units = layout.workspace(min(len(order), _PIECE, layout.room)) if units is None else units
        sheet = layout.sheets(1)[0]
        return infer(layout.tables, self.members, rows, order, units, sheet, outputs)
