"""Image files as pixels: upright, from 0 to 255, and grey or RGB whatever the file holds."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import Any, BinaryIO, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from nnflow.contract import limits
from nnflow.contract.errors import DataError

Color = Literal["gray", "rgb"]

# Left to itself, Pillow would also run Ghostscript on any PostScript that it is given.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "JPEG2000")
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".jp2"}
    | {".pbm", ".pgm", ".ppm", ".pnm"}
)

# The limit that counts is nnflow's own, which lies a little above Pillow's warning.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def inspect(name: str, file: BinaryIO) -> tuple[int, Color]:
    """A file's number of pixels and its colour, mostly from its header alone."""
    with _opened(name, file) as image:
        return image.width * image.height, _color(image)


def decode(name: str, data: bytes, color: Color | None = None) -> NDArray[Any]:
    """(height, width[, 3]) as uint8, or as float32 if the file has more than 8 bits."""
    with _opened(name, BytesIO(data)) as image:
        gray = (color or _color(image)) == "gray"
        if gray:
            image.draft("L", None)  # a JPEG's brightness is stored apart from its colours
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            pixels = np.asarray(image, np.float32) / (1 if image.mode == "F" else 257)
            return pixels if gray else np.stack([pixels] * 3, axis=-1)
        if image.has_transparency_data:
            paper = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(paper, image.convert("RGBA"))
        mode = "L" if gray else "RGB"
        image = image if image.mode == mode else image.convert(mode)
        if gray:
            # Through Arrow there is no copy, unless Pillow holds the picture in several blocks.
            with suppress(ValueError):
                return np.asarray(pa.array(image)).reshape(image.height, image.width)
        return np.asarray(image)


def _color(image: Image.Image) -> Color:
    if image.mode == "P":
        entries = image.getpalette() or []
        return "gray" if entries[0::3] == entries[1::3] == entries[2::3] else "rgb"
    return "gray" if Image.getmodebase(image.mode) == "L" else "rgb"


@contextmanager
def _opened(name: str, file: BinaryIO) -> Iterator[Image.Image]:
    subject, advice = f'The image "{name}"', "Replace the file, or take it away."
    try:
        with Image.open(file, formats=_FORMATS) as image:
            limits.IMAGE_PIXELS.check(image.width * image.height, subject, "Scale it down first.")
            yield image
    except Image.DecompressionBombError:
        most = limits.IMAGE_PIXELS.most
        raise DataError(f"{subject} is past the limit of {most:,} pixels in one image.") from None
    except UnidentifiedImageError:
        raise DataError(f"{subject} is damaged, or is not an image.\n{advice}") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise DataError(f"{subject} is damaged: {error}.\n{advice}") from error
