"""Find the header and the first row of data among the opening rows of a file or sheet."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from nnflow.stages.read.cells import Saved, fold
from nnflow.stages.read.missing import AMONG_NUMBERS

Row = Sequence[str]

# Loose on purpose: enough to tell a number or a date from the name of a column.
VALUE = re.compile(r"[-+−(]?[$€£¥]?[-+]?[.,]?\d[\d\s.,:/'TZ+-]*([eE][-+]?\d+)?[)%€]?")
TITLE_ROWS = 50
POSITION = re.compile(r"c[1-9]\d*")


@dataclass(frozen=True)
class Layout:
    """Indexes into the opening rows."""

    header: int | None
    body: int


def find_layout(opening: Sequence[Row], saved: Saved, prose: bool = False) -> Layout:
    """Tell titles, header and data apart by comparing each row with the rows further down.

    `prose` says that the first row alone is punctuated like a sentence.
    """
    rows = {i: [cell.strip() for cell in row] for i, row in enumerate(opening)}
    rows = {i: row for i, row in rows.items() if any(row)}
    if not rows:
        return Layout(None, len(opening))
    shape = _Shape(list(rows.values()), prose)
    if saved.skip is not None:
        rows = dict([next(iter(rows.items()))])
    if saved.header is not False:
        header = _naming(rows, shape, saved)
        if header is None:
            header = _guess_header(rows, shape, saved)
        if header is not None:
            return Layout(header, header + 1)
    if saved.skip is not None:
        return Layout(None, 0)
    # Where no header is expected, a row with all its fields is data, however many are empty.
    whole = max(shape.width, 2) if saved.header is False or saved.by_position else math.inf
    data = (i for i, row in rows.items() if len(row) >= whole or not shape.is_title(row))
    return Layout(None, next(data, 0))


class _Shape:
    """What the data looks like: how wide it is, and which columns hold numbers or dates."""

    def __init__(self, rows: list[list[str]], prose: bool) -> None:
        self.rows = rows
        self.sentence = rows[0] if prose else None
        wide = [row for row in rows if _filled(row) > 1] or rows
        lower = wide[len(wide) // 2 :][-20:]
        self.used = {j for row in lower for j, cell in enumerate(row) if cell}
        self.width = len(self.used)
        votes: Counter[int] = Counter()
        for row in lower:
            for j, cell in enumerate(row):
                if cell not in AMONG_NUMBERS:
                    votes[j] += 1 if VALUE.fullmatch(cell) else -1
        self.numeric = [j for j, vote in votes.items() if vote > 0]

    def split(self, row: Row) -> tuple[list[str], list[str]]:
        """The values and the words that a row has in the numeric columns."""
        values: list[str] = []
        words: list[str] = []
        for j in self.numeric:
            if j < len(row) and row[j] not in AMONG_NUMBERS:
                (values if VALUE.fullmatch(row[j]) else words).append(row[j])
        return values, words

    def covered(self, row: Row) -> int:
        return sum(bool(cell) and j in self.used for j, cell in enumerate(row))

    def says_nothing(self, row: Row) -> bool:
        """Whether numbers cannot tell this row from a header, which need not name an index."""
        return self.numeric in ([], [len(row)]) or (self.numeric == [0] and not row[0])

    def is_wide(self, row: Row) -> bool:
        return 2 * _filled(row) > self.width or (self.width == 2 and not row[0])

    def is_title(self, row: Row) -> bool:
        if row[0].startswith(("```", "# ")) and _filled(row) < max(self.width, 2):
            return True
        values, words = self.split(row)
        fits = not words and (bool(values) or len(row) >= self.width > 1 < _filled(row))
        return not self.is_wide(row) and not fits


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _naming(rows: dict[int, list[str]], shape: _Shape, saved: Saved) -> int | None:
    """The row that holds most of the names in the spec or the model, if it holds enough."""
    names = set(map(fold, saved.names)) if saved.names else saved.expected
    names = {name for name in names if not POSITION.fullmatch(name)}
    words = {name for name in names if not VALUE.fullmatch(name)}
    if not words:  # any row of data can hold a name such as 2020
        return None
    found = {i: names.intersection(map(fold, row)) for i, row in list(rows.items())[:30]}
    best = max(found, key=lambda i: (len(found[i]), shape.is_wide(rows[i])))
    enough = len(names) if saved.names else len(names) / 2
    return best if len(found[best]) >= enough and found[best] & words else None


def _guess_header(rows: dict[int, list[str]], shape: _Shape, saved: Saved) -> int | None:
    """The fullest row of names above the data. Group names and units both leave more gaps."""
    candidates: dict[int, tuple[int, int, bool]] = {}
    in_data = False
    for i, row in list(rows.items())[:TITLE_ROWS]:
        if shape.is_title(row) or not shape.is_wide(row):
            continue
        values, words = shape.split(row)
        if not (candidates or in_data) and shape.says_nothing(row):
            if _is_title_of_text(i, rows, shape):
                continue
            return i if saved.header or _heads_text(row, shape, saved) else None
        after_gap = i > 0 and i - 1 not in rows and i + 1 in rows
        if values and not in_data and _are_names(values, words, shape):
            candidates[i] = (len(values) + len(words), shape.covered(row), after_gap)
        elif words and not values and (after_gap or not in_data):
            # What looked like data above a gap can be details such as "Exported,2024-01-31".
            if not in_data or len(words) == len(shape.numeric):
                candidates[i] = (len(words), shape.covered(row), after_gap)
        elif values and not words:
            if candidates:
                break
            in_data = True
    first = next((i for i, row in rows.items() if not shape.is_title(row)), None)
    return max(candidates, key=candidates.__getitem__, default=first if saved.header else None)


def _is_title_of_text(at: int, rows: dict[int, list[str]], shape: _Shape) -> bool:
    """Whether a row above columns of text is a title that holds the delimiter, and no header."""
    row, later = rows[at], [i for i in rows if i > at]
    if len(later) < 3 or not row[0] or shape.covered(names := rows[later[0]]) < shape.width:
        return False
    below = [rows[i] for i in later[1:]]
    columns = [Counter(other[j] for other in below if j < len(other)) for j in range(len(names))]
    if any(name in column for name, column in zip(names, columns, strict=True)):
        return False  # the next row is data
    # Where labels come again and again, one that never does is likely to be the column's name.
    repeating = sum(2 * len(column) <= len(below) for column in columns if column)
    set_apart = later[0] > at + 1 and later[2] == later[1] + 1
    # A header one name short may stand above row names.
    misfit = len(row) < shape.width - 1 or (len(row) < shape.width and len(columns[0]) < len(below))
    odd = (_filled(row) != shape.width and all(row[: _filled(row)])) or any(
        map(VALUE.fullmatch, row)
    )
    if row is shape.sentence and repeating:
        return True
    if set_apart:
        return misfit or odd or (repeating > 0 and any(" " in cell for cell in row))
    return misfit or (odd and repeating > 1)


def _heads_text(row: Row, shape: _Shape, saved: Saved) -> bool:
    """Above columns of text, a row is a header unless its cells come again below it."""
    if len(set(row)) == len(row) > 1 and all(map(POSITION.fullmatch, row)):
        return True
    numbered = saved.expected and all(map(POSITION.fullmatch, saved.expected))
    if saved.names or saved.by_position or numbered:
        return False
    below = [other for other in shape.rows if other is not row and other != row]
    again = sum(any(cell in other[j : j + 1] for other in below) for j, cell in enumerate(row))
    return 2 * again <= len(row)


def _are_names(values: list[str], words: list[str], shape: _Shape) -> bool:
    """Whether the numbers in a row name columns, as years, wavelengths and 0, 1, 2 do."""
    if len(words) > len(values):
        return True
    if not all(value.isdecimal() for value in values):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(values)}
    if words:
        return len(values) > 1 and min(steps) > 0
    counts = steps == {1} and (len(values) > 2 if values[0] == "0" else len(values[0]) == 4)
    last = shape.split(shape.rows[-1])[0]
    return counts and not all(
        a.isdecimal() and b.isdecimal() and int(b) - int(a) == 1 for a, b in pairwise(last)
    )
