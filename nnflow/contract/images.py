"""An image column, read a few pictures at a time.

It holds either pixels, as an array of (rows, height, width[, 3]) whose shape is in `info["shape"]`,
or the bytes of image files, which stay small in the cache and are decoded on demand, as
`info["color"]` says. Files may differ in size.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nnflow.contract import limits
from nnflow.contract.cells import Cells, to_numpy
from nnflow.contract.errors import DataError
from nnflow.contract.schema import Column
from nnflow.contract.values import Floats

Pixels: TypeAlias = NDArray[Any]

# A file's name travels in its cell, so that any stage can say which one is damaged.
_NAMED = b"nnflow file: "
_BATCH = 1 << 20  # pixels
_DECODED = limits.Limit(100_000_000, "pixels in memory at once")


def name_tag(name: str) -> bytes:
    """What may stand before a file's content in its cell."""
    return _NAMED + name.encode(errors="replace") + b"\0"


class Images:
    def __init__(self, column: Column, cells: Cells) -> None:
        self.column = column
        self.cells: Any = cells
        self.pixels = to_numpy(column, cells) if "shape" in column.info else None

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, row: int) -> Pixels:
        """One picture, as (height, width[, 3])."""
        if self.pixels is not None:
            return np.asarray(self.pixels[row])
        from nnflow.contract.decoding import decode

        return decode(*self.file(row), self.column.info.get("color"))

    def file(self, row: int) -> tuple[str, bytes]:
        """The name and content of a row's file, in a column of files."""
        cell: bytes = self.cells[row].as_py()
        if not cell.startswith(_NAMED):
            return f"row {row + 1}", cell
        name, _, content = cell.partition(b"\0")
        return name.removeprefix(_NAMED).decode(), content

    def names(self) -> pa.Array:
        """Each row's file name, in a column of files."""
        names: list[str | None] = [None] * len(self)
        for row in self.present():
            names[row] = self.file(row)[0]
        return pa.array(names, pa.string())

    def present(self) -> Sequence[int]:
        """The rows that have a file; every row, in a column of pixels."""
        if self.pixels is not None or not self.cells.null_count:
            return range(len(self))
        return np.flatnonzero(self.cells.is_valid().to_numpy(zero_copy_only=False)).tolist()

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one image, where all have the same."""
        if self.pixels is not None:
            return self.pixels.shape[1:]
        return self[self._some_rows()[0]].shape

    def map(
        self,
        work: Callable[[Pixels], Pixels],
        progress: Callable[[float, float], None] = lambda done, total: None,
        advice: str = "Add image.resize before this stage.",
    ) -> Pixels:
        """`work` on stacks of (some, height, width[, 3]), in threads; a row with no file gives NaN.

        Only the results are kept. They must have one shape, or else the error ends with `advice`.
        """
        from nnflow.numerics.threads import blocks, parallel

        if self.pixels is not None:
            batches = blocks(len(self), max(_BATCH // int(np.prod(self.shape)), 1)) or [slice(0, 0)]
        else:
            batches = [slice(row, row + 1) for row in self._some_rows()]
        first = self._worked(work, batches[0])
        limits.CELLS.check(len(self) * first[:1].size, f'The images in "{self.column.name}"')

        def checked(batch: slice) -> Pixels:
            result = self._worked(work, batch)
            if result.shape[1:] != first.shape[1:]:
                one, other = (self._described(rows.start) for rows in (batches[0], batch))
                raise DataError(f"The images differ in size: {one}, and {other}.\n{advice}")
            progress(batch.stop, len(self))
            return result

        results = np.concatenate([first, *parallel(checked, batches[1:])])
        if len(results) == len(self):
            return results
        padded = np.full((len(self), *first.shape[1:]), np.nan, np.float32)
        padded[self.present()] = results
        return padded

    def stacked(self) -> Pixels:
        """All the pixels, as (rows, height, width[, 3])."""
        if self.pixels is not None:
            return self.pixels
        shrink = "Put image.tile with a `grid`, image.fft or image.resize before this stage."
        subject = f'Working on every pixel of "{self.column.name}"'
        _DECODED.check(len(self) * int(np.prod(self.shape)), subject, shrink)
        return self.map(lambda pixels: pixels, advice=shrink)

    def flat(self, *, copy: bool = True) -> Floats:
        """All the pixels, as (rows, pixels) float32."""
        pixels = self.stacked()
        limits.CELLS.check(pixels.size, f'The images in "{self.column.name}"')
        width = int(np.prod(pixels.shape[1:]))
        return pixels.reshape(len(self), width).astype(np.float32, copy=copy)

    def _some_rows(self) -> Sequence[int]:
        if not (rows := self.present()):
            raise DataError(f'No row has an image in "{self.column.name}".')
        return rows

    def _worked(self, work: Callable[[Pixels], Pixels], batch: slice) -> Pixels:
        if self.pixels is not None:
            return work(self.pixels[batch])
        pixels = self[batch.start]
        try:
            return work(pixels[None])
        except DataError as error:
            raise DataError(f'Image "{self.file(batch.start)[0]}": {error}') from error

    def _described(self, row: int) -> str:
        return f'"{self.file(row)[0]}" is {"x".join(map(str, self[row].shape))}'
