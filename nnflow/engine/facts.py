"""What a column is, judged by its name and its own values. No rule here looks at a target."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nnflow.contract import Categories, Floats, Ints, Table

FEWEST = 10  # rows to learn from
SAMPLE = 100_000  # rows to look at

Reason = Literal["constant", "identifier", "text", "group"]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_IDS = {"id", "uid", "uuid", "guid", "key", "identifier"}
_NUMBERED = {"no", "nr", "number", "index", "idx"}
_NOTES = {"comment", "comments", "note", "notes", "description", "text", "remark", "remarks"}
_CLASSES = {"class", "label", "category", "type", "code", "digit", "group", "cluster"}
_PLACES = {"zip", "zipcode", "postcode", "region", "district", "store", "shop", "dept", "branch"}
_AMOUNTS = {"count", "n", "num", "per", "total", "sum", "mean", "avg", "age", "since", "amount"}
_MEASURES = {"rating", "score", "quality", "price", "years", "days", "hours", "size", "number"}
_CYCLES = {
    **dict.fromkeys(("month", "mnth", "mo"), 12),
    **dict.fromkeys(("hour", "hr"), 24),
    **dict.fromkeys(("weekday", "dow", "wday", "dayofweek"), 7),
    **dict.fromkeys(("season", "quarter"), 4),
}


def sample(rows: int, most: int = SAMPLE) -> Ints:
    """The places of at most so many rows, in order, and the same each time."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


@dataclass
class Facts:
    """One column. Each fact is worked out only if a rule asks for it."""

    table: Table
    name: str

    @property
    def kind(self) -> str:
        return self.table.schema[self.name].kind

    @cached_property
    def words(self) -> list[str]:
        words = [word.lower() for word in _WORD.findall(self.name)]
        return ["dayofweek"] if words[-3:] == ["day", "of", "week"] else words

    @cached_property
    def known(self) -> NDArray[Any]:
        """The values that are not missing; for a category, its codes."""
        if self.kind == "category":
            return self._categories.codes[self._categories.codes >= 0]
        if self.kind == "time":
            times = self.table.times(self.name)
            return times[~np.isnat(times)]
        numbers = self.table.numbers(self.name, copy=False)
        gaps = np.isnan(numbers)
        return numbers[~gaps] if gaps.any() else numbers

    @property
    def has_gaps(self) -> bool:
        return len(self.known) < len(self.table)

    @cached_property
    def few(self) -> NDArray[Any]:
        """Enough of the known values to see their shape."""
        return self.known[:: len(self.known) // SAMPLE + 1]

    @cached_property
    def counts(self) -> Ints:
        """How often each distinct value occurs; for numbers, from the least to the greatest."""
        if self.kind == "category":
            counts = self._categories.counts()
            return counts[counts > 0]
        return np.unique(self.known, return_counts=True)[1]

    @cached_property
    def whole(self) -> bool:
        if self.kind != "number" or not len(self.known):
            return False
        return not ((self.few[:99] % 1).any() or (self.few % 1).any())

    @cached_property
    def skew(self) -> float:
        return _skew(self.few)

    @cached_property
    def _categories(self) -> Categories:
        found = self.table.cells(self.name)
        return found if isinstance(found, Categories) else Categories.of(found)

    def is_constant(self) -> bool:
        return not len(self.known) or bool(self.known.min() == self.known.max())

    def ends_in(self, words: set[str]) -> bool:
        return bool(self.words) and self.words[-1] in words and not _AMOUNTS & set(self.words)

    def why_aside(self) -> Reason | None:
        """Why the column is no input, if it is not."""
        if self.kind not in ("number", "category", "time"):
            return None
        known = self.known
        # One value with gaps is a tick box.
        if not len(known) or (self.is_constant() and not self.has_gaps):
            return "constant"
        if self.kind == "category" and self._is_prose():
            return "text"
        if self.kind != "category" and not self.whole:
            return None
        if self.ends_in(_IDS) and len(self.counts) > max(10, len(known) / 20):
            return "identifier" if len(self.counts) > 0.9 * len(known) else "group"
        if self.kind == "category":
            distinct = len(self.counts)
            many = distinct > max(10, len(known) / 2) or 3 < distinct == len(self.table)
        else:
            many = self._counts_rows()
        return "identifier" if many else None

    def _is_prose(self) -> bool:
        labels = self._categories.labels
        words = np.mean([len(label.split()) for label in labels[:1000]])
        if self.ends_in(_NOTES):
            return bool(words >= 3)
        return bool(words >= (5 if len(labels) > 50 else 10))

    def _counts_rows(self) -> bool:
        known = self.known
        if self.is_named_as_id():
            return bool(len(self.counts) > max(3, 0.9 * len(known)))
        if self.has_gaps or len(known) < 20 or not 0.95 < (np.ptp(known) + 1) / len(known) < 1.3:
            return False
        return len(self.counts) == len(known)

    def is_named_as_id(self) -> bool:
        return self.ends_in(_IDS | _NUMBERED)

    def is_named_as_code(self) -> bool:
        """Whether a number's name, and values that fit the name, show it to be a category."""
        if not self.whole or not self.words:
            return False
        if self.ends_in(set(_CYCLES)):
            fits = self.known.min() >= 0 and self.known.max() <= _CYCLES[self.words[-1]]
            return bool(fits) and len(self.counts) > 2
        return (
            self.ends_in(_IDS | _CLASSES | _PLACES) and 2 < len(self.counts) <= len(self.known) / 4
        )

    def is_named_as_amount(self) -> bool:
        return bool(set(self.words) & (_AMOUNTS | _MEASURES))

    def is_calendar_part(self) -> bool:
        return self.ends_in(set(_CYCLES)) and self.is_named_as_code()

    def holds_classes(self, *, plainly: bool = False) -> bool:
        """Whether a target of numbers stands for classes; `plainly`, leaving no doubt."""
        if self.kind != "number" or len(np.unique(self.few[:2000])) > 200:
            return False
        distinct, repeated = len(self.counts), len(self.known) >= 4 * len(self.counts)
        if self.whole and (distinct == 2 or (repeated and self.ends_in(_CLASSES | _IDS))):
            return True
        if plainly or not (self.whole and repeated) or self.is_named_as_amount():
            return False
        return distinct <= 30 and np.ptp(self.known) < 1.5 * distinct + 2 and not self.tapers()

    def tapers(self) -> bool:
        """Counts and ratings thin out on each side of one peak, and classes have no cause to."""
        counts, peak = self.counts, int(self.counts.argmax())
        outward = np.r_[np.diff(counts[peak:]), -np.diff(counts[: peak + 1])]
        rises = outward[outward > 0].sum()
        return bool(
            len(counts) > 5 and counts[peak] > 5 * counts.min() and rises < 0.2 * counts[peak]
        )

    def has_long_tail(self) -> bool:
        """Whether a few values dwarf the rest, and a logarithm would put that right."""
        return abs(self.skew) > 2 and abs(_skew(signed_log(self.few))) < abs(self.skew) / 2


def signed_log(x: Floats) -> Floats:
    """As scale.log takes it."""
    return np.copysign(np.log1p(np.abs(x)), x)


def _skew(x: Floats) -> float:
    if len(x) < 3 or x.min() == x.max():
        return 0.0
    x = x / np.abs(x).max()
    x = x - x.mean()
    squares = x * x
    return float((squares * x).mean() / squares.mean() ** 1.5)
