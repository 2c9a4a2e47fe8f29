"""A category in a graph, where new data may bring labels that nobody has seen."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from nnflow.contract.onnx.functions import Array, operator, take
from nnflow.contract.onnx.tensor import Untraceable
from nnflow.contract.values import Categories, label_of

_AS_GIVEN = -2
_NUMBER = r"[-+]?(\d{1,100}\.?\d*|\.\d+)([eE][-+]?\d\d?)?"


@dataclass(frozen=True)
class Labels:
    """Row i holds `labels[codes[i]]`; nothing where its code is -1; and `given[i]` where it is -2.

    `given` is text or numbers, as they came in: a graph cannot spell a number as nnflow does.
    """

    codes: Array
    labels: Sequence[str] = ()
    given: Array = None

    @staticmethod
    def of(given: Array) -> "Labels":
        """From text, where "" is missing, or from numbers."""
        missing = operator("Equal", given, "", dtype=bool) if _is_text(given) else np.isnan(given)
        return Labels(np.where(missing, -1, _AS_GIVEN), (), given)

    @property
    def missing(self) -> Array:
        return self.codes == -1

    def codes_in(self, labels: Sequence[str]) -> Array:
        """Each row's place in `labels`, or -1, as `Categories.codes_in` finds it."""
        listed = self._listed(_places(self.labels, labels), -1)
        if self.given is None or not labels:
            return listed
        if _is_text(self.given):
            cases = (str.lower, str.upper, str.title, str.capitalize)
            keys = list(dict.fromkeys([*labels, *(case(own) for own in labels for case in cases)]))
            table: dict[str, Any] = {"keys_strings": keys}
        else:
            numbers = _numbers(labels)
            keys = [label_of(number) for number in np.unique(numbers[numbers == numbers]).tolist()]
            if not keys:
                return listed
            table = {"keys_tensor": _numbers(keys)}
        table |= {"values_int64s": _places(keys, labels), "default_int64": -1}
        found = operator("LabelEncoder", self.given, dtype=np.int64, domain="ai.onnx.ml", **table)
        return np.where(self.codes == _AS_GIVEN, found, listed) if self.labels else found

    def replaced(self, rows: Array, places: Array, labels: Sequence[str | None]) -> "Labels":
        """With `labels[places]` in `rows`, where None is missing."""
        codes = [len(self.labels) + i if label else -1 for i, label in enumerate(labels)]
        every = [*self.labels, *(label or "" for label in labels)]
        return Labels(np.where(rows, take(codes, places), self.codes), every, self.given)

    def numbers(self) -> Array:
        """The number that each row's label spells, or NaN."""
        listed, given = self._listed(_numbers(self.labels), np.nan), self.given
        if given is None:
            return listed
        if _is_text(given):
            spelled = operator("RegexFullMatch", given, dtype=bool, pattern=_NUMBER)
            given = np.where(spelled, given, "NaN").astype(np.float64)
        return np.where(self.codes == _AS_GIVEN, given, listed)

    def texts(self) -> Array:
        """Each row's label, or ""."""
        listed = self._listed(self.labels, "")
        if self.given is None:
            return listed
        if not _is_text(self.given):
            raise Untraceable("it would have to write a number as a label")
        return np.where(self.codes == _AS_GIVEN, self.given, listed)

    def _listed(self, values: Any, other: Any) -> Array:
        return take([*values, other, other], self.codes)


def _is_text(x: Array) -> bool:
    return bool(x.dtype.kind == "O")


def _places(own: Sequence[str], labels: Sequence[str]) -> list[int]:
    return Categories(np.arange(len(own)), own).codes_in(labels).tolist()


def _numbers(labels: Sequence[str]) -> Any:
    numbers = np.full(len(labels), np.nan)
    for i, label in enumerate(labels):
        with suppress(ValueError):
            numbers[i] = float(label)
    return np.where(np.isfinite(numbers), numbers, np.nan)
