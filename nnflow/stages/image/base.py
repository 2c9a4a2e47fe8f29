"""What the image stages share."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar, TypeAlias

import numpy as np
from pydantic import BeforeValidator, PositiveInt

from nnflow.contract import TRAIN, ColumnStage, Kind, State, Table
from nnflow.contract.figures import Figure, Pictures
from nnflow.numerics.images import Pixels, Size
from nnflow.stages.conflicts import source_rows

_SHOWN = 4


def _one_or_two(value: Any) -> Any:
    if isinstance(value, list | tuple) and len(value) != 2:
        raise ValueError("give one number, or two: down and across")
    return value


Extent: TypeAlias = Annotated[
    PositiveInt | tuple[PositiveInt, PositiveInt], BeforeValidator(_one_or_two)
]


def size_of(extent: Extent) -> Size:
    """(height, width), from one number or two."""
    return (extent, extent) if isinstance(extent, int) else extent


class ImageStage(ColumnStage):
    kinds: ClassVar[tuple[Kind, ...]] = ("image",)

    def views(self, original: Pixels, after: Table, name: str) -> Iterator[tuple[str, Pixels]]:
        """What became of one picture, with a caption. `after` holds just its row."""
        result = after.images(name)[0]
        yield f"as {result.shape[0]}x{result.shape[1]}", result

    def illustrate(self, before: Table, after: Table, state: State) -> Sequence[Figure]:
        figures = []
        for name in self.columns:
            rows = np.flatnonzero(before.rows_in(TRAIN) & ~before.invented & ~before.missing(name))
            # Spread out, because a folder of classes gives its rows class by class.
            spread = np.linspace(0, len(rows) - 1, min(len(rows), _SHOWN)).astype(int)
            shown: list[tuple[str, Pixels]] = []
            for row in rows[spread]:
                original = before.images(name)[int(row)]
                shown.append((f"row {source_rows(before, np.array([row]))}", original))
                shown += self.views(original, after.take(np.array([row])), name)
            if shown:
                captions, images = zip(*shown, strict=True)
                figures.append(Pictures(f"{name}, before and after", images, captions))
        return figures
