"""Averaging neighbouring pixels."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field, model_validator

from nnflow.contract import Context, DataError, State, Table, Values, limits
from nnflow.numerics.images import Edges, Pixels, tiles
from nnflow.stages.image.base import Extent, ImageStage, size_of

_GRID = 10


class Tile(ImageStage):
    """Replace each tile of a picture by its mean.

        {use: image.tile, grid: [20, 20]}

    With a `grid`, pictures of any size give the same inputs, and a pixel that two tiles share is
    divided between them. With a `size`, the last row and column of tiles may be smaller.
    """

    size: Extent | None = Field(
        default=None, description="The pixels in a tile: one side, or [height, width]."
    )
    grid: Extent | None = Field(
        default=None,
        description=f"The number of tiles: along each side, or [down, across]. It is {_GRID} if "
        "`size` is not given either.",
    )

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.size and self.grid:
            raise ValueError("give `size` or `grid`, not both")
        return self

    def apply_column(
        self, table: Table, name: str, learned: State, ctx: Context
    ) -> Mapping[str, Values]:
        advice = "Give `grid` instead of `size`, so that every picture has as many tiles."
        return {name: table.images(name).map(self._tiled, ctx.progress, advice)}

    def _tiled(self, pixels: Pixels) -> Pixels:
        down, across = (self._edges(pixels.shape[1 + axis], axis) for axis in (0, 1))
        limits.WIDTH.check((len(down) - 1) * (len(across) - 1), "Tiling", "Use larger tiles.")
        return tiles(pixels, down, across)

    def _edges(self, length: int, axis: int) -> Edges:
        if self.size:
            return (*range(0, length, size_of(self.size)[axis]), length)
        count = size_of(self.grid or _GRID)[axis]
        if count > length:
            raise DataError(
                f"A picture {length} pixels {('high', 'wide')[axis]} cannot be cut into "
                f"{count:,} tiles.\nUse a smaller `grid`, or enlarge it with image.resize."
            )
        return tuple(edge * length / count for edge in range(count + 1))
