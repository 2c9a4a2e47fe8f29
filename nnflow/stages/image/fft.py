"""Describing a picture by its lowest frequencies."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from nnflow.contract import Context, DataError, Kind, State, Table, Values, Vector, limits
from nnflow.numerics.images import Pixels, frequencies, rebuilt, spectrum
from nnflow.stages.image.base import ImageStage


class Fft(ImageStage):
    """Keep the lowest frequencies of a picture's Fourier transform.

        {use: image.fft, keep: 100, as: log}

    Frequencies count cycles per picture, and the first coefficient is the mean brightness, so
    pictures of any size can be compared. Magnitudes stay the same when a pattern moves.
    """

    makes: ClassVar[Kind | None] = "vector"

    keep: int = Field(
        default=32,
        gt=0,
        le=limits.WIDTH.most // 6,
        description="How many distinct frequencies to keep, for each colour.",
    )
    as_: Literal["magnitude", "log", "complex"] = Field(
        default="magnitude",
        alias="as",
        description="Each coefficient's `magnitude`; `log`, which is log(1 + magnitude); or "
        "`complex`, its real and imaginary parts, from which the picture can be rebuilt.",
    )

    def apply_column(
        self, table: Table, name: str, learned: State, ctx: Context
    ) -> Mapping[str, Values]:
        images = table.images(name)
        shape = images.shape
        pairs = self._pairs(shape)

        def described(pixels: Pixels) -> Pixels:
            if not np.array_equal(self._pairs(pixels.shape[1:]), pairs):
                raise DataError(
                    "It does not have the same lowest frequencies as the first picture, since one "
                    "of them is too small.\nLower `keep`, or add image.resize before this stage."
                )
            return self._numbers(spectrum(pixels, pairs)).astype(np.float32)

        parts = [[f"{u}:{v}" for u, v in pairs.tolist()]]
        parts += [["r", "g", "b"]] if len(shape) == 3 else []
        parts += [["re", "im"]] if self.as_ == "complex" else []
        labels = [" ".join(label) for label in product(*parts)]
        values = images.map(described, ctx.progress).reshape(len(table), len(labels))
        return {name: Vector(values, labels)}

    def invert_column(
        self, predictions: Table, before: Table, name: str, learned: State
    ) -> Mapping[str, Values]:
        return {name: self._rebuilt(predictions.numbers(name), before.images(name).shape)}

    @property
    def invertible(self) -> bool:
        return self.as_ == "complex"

    def views(self, original: Pixels, after: Table, name: str) -> Iterator[tuple[str, Pixels]]:
        pairs = self._pairs(original.shape)
        picture = rebuilt(spectrum(original[None], pairs), pairs, original.shape[:2])[0]
        yield f"{self.keep} frequencies", picture.clip(original.min(), original.max())

    def _pairs(self, shape: tuple[int, ...]) -> NDArray[np.int64]:
        pairs = frequencies(self.keep, shape[:2])
        if len(pairs) < self.keep:
            raise DataError(
                f"A picture of {shape[0]}x{shape[1]} has only {len(pairs):,} distinct frequencies, "
                f"and `keep` is {self.keep:,}.\nLower `keep`."
            )
        return pairs

    def _numbers(self, coefficients: NDArray[Any]) -> Pixels:
        if self.as_ == "complex":
            return np.stack([coefficients.real, coefficients.imag], axis=-1)
        magnitudes: Pixels = np.abs(coefficients)
        return np.log1p(magnitudes) if self.as_ == "log" else magnitudes

    def _rebuilt(self, numbers: Pixels, shape: tuple[int, ...]) -> Pixels:
        parts = numbers.reshape(len(numbers), self.keep, *shape[2:], 2)
        return rebuilt(parts[..., 0] + 1j * parts[..., 1], self._pairs(shape), (shape[0], shape[1]))
