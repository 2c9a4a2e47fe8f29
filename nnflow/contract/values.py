"""The forms in which stages read and write one column.

| Kind | Form | Missing |
|---|---|---|
| number | 1-D array | NaN |
| time | 1-D datetime64 array | NaT |
| category | `Categories` | code -1 |
| vector | 2-D array, `Vector` or `OneHot` | NaN |
| image | array of (rows, height, width[, 3]), or Arrow binary of image files | NaN, null |

A stage may also write an Arrow array of the matching type.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

LONG = 30_000  # rows from which a column is worth a thread
OPENING = 1000  # rows in which most columns show all their labels

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_DIGITS = re.compile(r"[0-9]{1,18}")


def natural(label: str) -> tuple[str, float, str]:
    """A sort key that puts 2 before 10, and frame2 before frame10."""
    if _NUMBER.fullmatch(label):
        return ("", float(label), label)
    # One text compares several times faster than a list of its parts.
    return ("." + _DIGITS.sub(_padded, label), 0.0, label)


def _padded(digits: re.Match[str]) -> str:
    return "\0" + digits[0].zfill(18)


def label_of(number: float) -> str:
    """A number as a category's label: 1 and 1.0 are both `1`."""
    return str(int(number)) if float(number).is_integer() and abs(number) < 1e19 else str(number)


@dataclass(frozen=True, slots=True)
class Categories:
    """Row i holds `labels[codes[i]]`, or nothing where its code is -1."""

    codes: Ints
    labels: Sequence[str]

    def __len__(self) -> int:
        return len(self.codes)

    @classmethod
    def of(cls, texts: Any) -> Self:
        """From an Arrow array, or a sequence of text and None."""
        array = texts if isinstance(texts, pa.Array) else pa.array(texts, pa.string())
        if not pa.types.is_dictionary(array.type):
            array = array.dictionary_encode()
        codes = array.indices
        codes = codes.cast(pa.int32()).fill_null(-1) if codes.null_count else codes
        return cls(codes.to_numpy().astype(np.int32), array.dictionary.to_pylist())

    @classmethod
    def of_numbers(cls, numbers: NDArray[Any]) -> Self:
        known = numbers == numbers
        distinct, places = np.unique(numbers[known], return_inverse=True)
        codes = np.full(len(numbers), -1, np.int32)
        codes[known] = places
        return cls(codes, [label_of(number) for number in distinct.tolist()])

    def counts(self) -> Ints:
        """How many rows hold each label."""
        return np.bincount(self.codes + 1, minlength=len(self.labels) + 1)[1:]

    def compact(self) -> "Categories":
        """With only the labels that occur, in natural order."""
        occurs = np.zeros(len(self.labels) + 1, np.bool_)
        occurs[self.codes[:OPENING]] = True
        if not occurs[:-1].all():
            occurs[self.codes] = True
        used = dict.fromkeys(self.labels[i] for i in occurs[:-1].nonzero()[0].tolist())
        labels = sorted(used, key=natural) if len(used) > 1 else list(used)
        if labels == self.labels:
            return self
        places = {label: i for i, label in enumerate(labels)}
        return Categories(self._recoded([places.get(old, -1) for old in self.labels]), labels)

    def codes_in(self, labels: Sequence[str]) -> Ints:
        """Each row's place in `labels`; -1 if it is missing or not there.

        A label that is not there matches the only one that differs from it in letter case, since
        a file read for prediction may be spelled differently from the training file.
        """
        exact = dict(zip(labels, range(len(labels)), strict=True))
        places = [exact.get(label, -1) for label in self.labels]
        if -1 in places:
            folded: dict[str, int] = {}
            for label, i in exact.items():
                folded[label.casefold()] = -1 if label.casefold() in folded else i
            places = [exact.get(own, folded.get(own.casefold(), -1)) for own in self.labels]
        return self._recoded(places)

    def texts(self) -> NDArray[np.object_]:
        """Each row's label, or None."""
        return np.array([*self.labels, None], dtype=object)[self.codes]

    def _recoded(self, places: list[int]) -> Ints:
        if places == list(range(len(places))):
            return self.codes.astype(np.int32)
        return np.array([*places, -1], np.int32).take(self.codes)


@dataclass(frozen=True, slots=True)
class Vector:
    """A (rows, elements) array with a label for each element."""

    values: Floats
    labels: Sequence[str]

    def __len__(self) -> int:
        return len(self.values)


@dataclass(frozen=True, slots=True)
class OneHot:
    """A vector with one element `high` and the rest `low`, kept as the place of that element."""

    NONE = -1  # every element is low
    MISSING = -2  # every element is NaN: a target that is not known

    codes: Ints
    labels: Sequence[str]
    low: float = 0.0
    high: float = 1.0

    def __len__(self) -> int:
        return len(self.codes)

    def dense(self) -> Floats:
        matrix = np.full((len(self.codes), len(self.labels)), self.low, np.float32)
        rows = (self.codes >= 0).nonzero()[0]
        matrix[rows, self.codes[rows]] = self.high
        matrix[self.codes == self.MISSING] = np.nan
        return matrix


Values: TypeAlias = NDArray[Any] | Categories | Vector | OneHot | pa.Array
