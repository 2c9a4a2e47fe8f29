"""Bringing pictures to one size."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from nnflow.contract import Context, State, Table, Values, limits
from nnflow.numerics.images import Pixels, resized
from nnflow.stages.image.base import Extent, ImageStage, size_of


class Resize(ImageStage):
    """Scale every picture to one size.

    Example:
        {use: image.resize, size: [24, 32], mode: pad}
    """

    size: Extent = Field(default=32, description="In pixels: one side, or [height, width].")
    mode: Literal["crop", "pad", "stretch"] = Field(
        default="crop",
        description="For a picture of other proportions: `crop` its margins, `pad` it with "
        "`fill`, or `stretch` it.",
    )
    fill: float = Field(default=0, allow_inf_nan=False, description="The value of the padding.")

    def apply_column(
        self, table: Table, name: str, learned: State, ctx: Context
    ) -> Mapping[str, Values]:
        size = size_of(self.size)
        limits.IMAGE_PIXELS.check(size[0] * size[1], "This `size`")

        def work(pixels: Pixels) -> Pixels:
            return resized(pixels, size, self.mode, self.fill)

        images = table.images(name)
        limits.CELLS.check(len(images) * size[0] * size[1], "This `size`")
        return {name: images.map(work, ctx.progress)}
