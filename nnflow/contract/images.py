"""An image column, read one picture at a time.

It holds either pixels, as an array of (rows, height, width[, 3]) whose shape is in `info["shape"]`,
or the bytes of image files, which stay small in the cache and are decoded on demand.
"""

from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nnflow.contract import limits
from nnflow.contract.cells import Cells, to_numpy
from nnflow.contract.schema import Column
from nnflow.contract.values import Floats


class Images:
    def __init__(self, column: Column, cells: Cells) -> None:
        self.column = column
        self.cells: Any = cells
        self.pixels = to_numpy(column, cells) if "shape" in column.info else None

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, row: int) -> NDArray[Any]:
        if self.pixels is not None:
            return np.asarray(self.pixels[row])
        from PIL import Image

        return np.asarray(Image.open(BytesIO(self.cells[row].as_py())))

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one image, where all have the same."""
        return self[0].shape if self.pixels is None else self.pixels.shape[1:]

    def flat(self, *, copy: bool = True) -> Floats:
        """All the pixels, as (rows, pixels) float32."""
        limits.CELLS.check(len(self) * (self[0].size if len(self) else 0), "These images")
        pixels = self.pixels
        if pixels is None:
            pixels = np.stack([self[row] for row in range(len(self))])
        width = int(np.prod(pixels.shape[1:]))
        return pixels.reshape(len(self), width).astype(np.float32, copy=copy)
