"""Find how a text file separates and quotes its fields."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from nnflow.stages.read.cells import Saved, fold
from nnflow.stages.read.layout import VALUE
from nnflow.stages.read.missing import AMONG_NUMBERS
from nnflow.stages.read.numbers import SPELLING

WHITESPACE = " "
DELIMITERS = ("\t", ";", "|", ",")  # ties go to the one least likely to stand inside a value
EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*[\r\n]', re.IGNORECASE)
SPACED_NUMBERS = re.compile(
    r"\d +[-+.]?\d+[.,]\d|[.,]\d+ +[-+.]?\d|\d {2,}[-+.]?\d|^\d{1,3} \d\d?$"
)

Rows = list[list[str]]


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'
    escape: str | None = None

    def records(
        self, lines: Iterable[str], strict: bool = False
    ) -> Iterator[tuple[int, list[str]]]:
        """Each record with the number of lines read so far."""
        if self.delimiter == WHITESPACE:
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )
        return ((reader.line_num, record) for record in reader)

    def rows(self, sample: str) -> Rows:
        records = islice(self.records(io.StringIO(sample, newline="")), 200)
        return [row for _, row in records if any(map(str.strip, row))]


def find_dialect(sample: str, saved: Saved) -> Dialect:
    """The dialect of a file that opens with these whole lines."""
    hint = EXCEL_HINT.match(sample)
    delimiter = saved.delimiter or (hint[1] if hint else _find_delimiter(sample, saved))
    dialect = Dialect(delimiter)
    edge = re.escape(delimiter)
    single_quoted = re.search(rf"(^|{edge}) *'[^'\r\n]*' *({edge}|\r?$)", sample, re.MULTILINE)
    if single_quoted or '\\"' in sample:
        import clevercsv  # slow to import, and most files leave no doubt

        opening = sample[:20_000].replace("\0", "")
        found = clevercsv.Detector().detect(opening, [delimiter], method="consistency")
        if found and found.quotechar in ('"', "'"):
            escape = "\\" if found.escapechar == "\\" else None
            return replace(dialect, quote=found.quotechar, escape=escape)
    return dialect


def _find_delimiter(sample: str, saved: Saved) -> str:
    if _is_column_of_numbers(sample, saved):
        return _absent(sample)
    # What stands in quotes says nothing about the delimiter, whichever quotes they are.
    sample = re.sub(r"(?<![^\s,;|])'[^'\r\n]*'(?![^\s,;|])", _without_delimiters, sample)
    marks = [saved.usual_delimiter, *DELIMITERS]
    splits = {mark: Dialect(mark).rows(sample) for mark in marks if mark and mark in sample}
    scores = {mark: _regularity(rows, saved) for mark, rows in splits.items()}
    best = max(scores, key=lambda mark: (scores[mark], _has_values(splits[mark])), default=None)
    words = Dialect(WHITESPACE).rows(sample)
    if best is None or not scores[best][1]:
        if _is_spaced_table(words, sample, saved):
            return WHITESPACE
        return "," if "," not in sample or _is_quoted(splits[","]) else _absent(sample)
    if best in ",\t" and _holds_columns(splits[best]) and _regularity(words, saved) >= scores[best]:
        return WHITESPACE
    return best


def _without_delimiters(quoted: re.Match[str]) -> str:
    return re.sub(r"[\s,;|]", "_", quoted[0])


def _absent(sample: str) -> str:
    """A delimiter for a file of one column."""
    return next((mark for mark in DELIMITERS if mark not in sample), "\x1f")


def _is_quoted(rows: Rows) -> bool:
    return all(len(row) == 1 for row in rows)


def _regularity(rows: Rows, saved: Saved) -> tuple[int, float]:
    """How many expected names a split reveals, and the share of rows that have its usual width."""
    widths = [len(row) for row in rows]
    start = next((i for i, width in enumerate(widths) if width > 1), len(widths))
    split = [width for width in widths if width > 1]
    if 2 * len(split) <= len(widths) - start or (len(split) == 1 and start > 1):
        return 0, 0.0
    opening = rows[: 30 if saved.expected else 0]
    named = max((len(saved.expected.intersection(map(fold, row))) for row in opening), default=0)
    usual = max(Counter(split).values())
    # Rows may leave off their last cells, so a short row counts against a split less than none.
    return named, (usual + len(split)) / (2 * len(widths))


def _is_column_of_numbers(sample: str, saved: Saved) -> bool:
    """Whether each line is one number, such as 3,25 or 1 234, below one name."""
    first, *lines = [line.strip() for line in sample.splitlines() if line.strip()] or [""]
    if VALUE.fullmatch(first):
        lines.append(first)
        if saved.decimal != ",":
            return False
    elif any(mark in first for mark in DELIMITERS) or (" " in first and " " in "".join(lines)):
        return False
    lines = [line for line in lines if line not in AMONG_NUMBERS]
    return any(all(re.match(number, line) for line in lines) for number in SPELLING.values())


def _has_values(rows: Rows) -> bool:
    return any(VALUE.fullmatch(cell) for row in rows[-3:] for cell in row)


def _holds_columns(rows: Rows) -> bool:
    """Whether the fields of a split are themselves several numbers with spaces between."""
    spaced = sum(any(SPACED_NUMBERS.search(cell) for cell in row) for row in rows)
    return 2 * spaced >= len(rows)


def _is_spaced_table(rows: Rows, sample: str, saved: Saved) -> bool:
    """Whether spaces separate columns, and not the words of one column such as New York."""
    named, regularity = _regularity(rows, saved)
    if not regularity or fold(" ".join(rows[0])) in saved.expected:
        return False
    lower = rows[len(rows) // 2 :]
    numbers = [[bool(VALUE.fullmatch(cell)) for cell in row] for row in lower]
    if len(rows[0]) == 1:  # a title, or the name of the only column
        second_names = len(rows[1]) == len(rows[-1]) and not any(map(VALUE.fullmatch, rows[1]))
        only_numbers = all(map(all, numbers)) and not re.search(r"\d:\d\d", sample)
        return bool(named) or only_numbers or (second_names and all(map(any, numbers)))
    even = len({len(row) for row in lower}) == 1
    aligned = re.search(r"\S {2,}\S", sample) is not None
    return bool(named) or (even and (aligned or len(rows[-1]) > 2 or any(map(any, numbers))))
