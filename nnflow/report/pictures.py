"""Arrays of pixels as images in the page."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

_ALONE, _AMONG_OTHERS = 900, 320  # pixels on the longer side


def address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def addresses(images: Sequence[ArrayLike]) -> list[str]:
    """All on one scale, from the darkest pixel among them to the brightest."""
    arrays = [_pixels(image) for image in images]
    known = [finite for array in arrays if (finite := array[np.isfinite(array)]).size]
    low = min((values.min() for values in known), default=0)
    span = max((values.max() for values in known), default=0) - low
    side = _ALONE if len(arrays) == 1 else _AMONG_OTHERS
    return [_encoded((array - low) / span if span else array * 0 + 0.5, side) for array in arrays]


def _pixels(image: ArrayLike) -> NDArray[Any]:
    array = np.asarray(image, np.float32)
    if array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,)) or not array.size:
        raise ValueError(f"a picture is (height, width) or (height, width, 3), not {array.shape}")
    return array[..., 0] if array.shape[2:] == (1,) else array


def _encoded(shares: NDArray[Any], side: int) -> str:
    image = Image.fromarray((np.nan_to_num(shares).clip(0, 1) * 255).round().astype(np.uint8))
    photograph = max(image.size) > _AMONG_OTHERS
    if (shrink := side / max(image.size)) < 1:  # `thumbnail` can round a thin side to nothing
        width, height = (max(round(length * shrink), 1) for length in image.size)
        image = image.resize((width, height))
    content, kind = io.BytesIO(), "jpeg" if photograph else "png"
    image.save(content, kind, quality=85)
    return address(f"image/{kind}", content.getvalue())
