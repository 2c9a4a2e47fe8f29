"""Sizes past which input is refused before memory is taken. All lie well above real use."""

from typing import NamedTuple

from nnflow.contract.errors import DataError


class Limit(NamedTuple):
    most: int
    what: str

    def check(self, size: int, subject: str, advice: str = "") -> None:
        """Refuse `subject`, such as `The window of "close"`, if `size` is past the limit."""
        if size > self.most:
            refusal = f"{subject} would need {size:,} {self.what}; the limit is {self.most:,}."
            raise DataError(f"{refusal}\n{advice}".strip())


SPEC_BYTES = Limit(1_000_000, "bytes of spec")
SPEC_DEPTH = Limit(30, "levels of nesting")
SPEC_VALUES = Limit(100_000, "values once aliases are expanded")
TRIALS = Limit(50_000, "trials, counting folds and repeats")
IMAGE_PIXELS = Limit(100_000_000, "pixels in one image")
WIDTH = Limit(1_000_000, "elements in one vector")
CELLS = Limit(1_000_000_000, "numbers in one dense column")
WEIGHTS = Limit(50_000_000, "weights")
MAP_UNITS = Limit(250_000, "map units")
MODEL_BYTES = Limit(1_000_000_000, "bytes of unpacked model")
