"""Find the totals and footnotes below a table."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nnflow.contract import DataError
from nnflow.stages.read.numbers import OTHER_MARK, spelled_with

FOOTNOTE = re.compile(r"```|# |\(\d+ rows?\b|(source|notes?)\s*:|\x1a", re.IGNORECASE)
TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totale|totaal|suma):?", re.IGNORECASE)


def count_footer_rows(body: pa.Table, place: Callable[[int], str], notes: list[str]) -> int:
    """How many of the last rows are not data. No row of `body` is empty."""
    rows = len(body)
    while rows > 1:
        last = [(column[rows - 1].as_py() or "").strip() for column in body.columns]
        where = place(rows - 1)
        if not (_is_footnote(last) or _is_total(body[:rows], last, where)):
            break
        shown = " ".join(filter(None, last))[:40]
        notes.append(f'{where}: left out the footer "{shown}". `footer: 0` keeps it.')
        rows -= 1
    return len(body) - rows


def _is_footnote(row: list[str]) -> bool:
    if len(row) == 1:
        return row[0] == "```"
    return not any(row[1:]) and FOOTNOTE.match(row[0]) is not None


def _is_total(body: pa.Table, last: list[str], where: str) -> bool:
    filled = [column for column, cell in zip(body.columns, last, strict=True) if cell]
    label = next(filter(None, last), "")
    if not last[0] and len(body) > 3 and len(filled) > 1 and all(map(_adds_up, filled)):
        return True
    if len(body) < 3 or not TOTAL.fullmatch(label) or pc.index(filled[0][:-1], label).as_py() >= 0:
        return False
    if not any(map(_adds_up, filled)):
        raise DataError(
            f'{where}: the last row, "{label}", may be a summary of the others.\n'
            "Set `footer: 1` to leave it out, or `footer: 0` to keep it."
        )
    return True


def _adds_up(column: pa.ChunkedArray) -> bool:
    """Whether the last value is the sum of several others."""
    text = pc.utf8_trim_whitespace(column).combine_chunks()
    for mark in OTHER_MARK:
        numbers = spelled_with(text, mark).cast(pa.float64()).to_numpy(zero_copy_only=False)
        parts = numbers[:-1][np.isfinite(numbers[:-1]) & (numbers[:-1] != 0)]
        if len(parts) > 1 and numbers[-1] and np.isclose(parts.sum(), numbers[-1], 1e-4, 0):
            return True
    return False
