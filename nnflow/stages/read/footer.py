"""Find the totals, averages and footnotes below a table."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nnflow.contract import DataError, Floats
from nnflow.stages.read.cells import Saved
from nnflow.stages.read.numbers import OTHER_MARK, spelled_with

Statistic = Callable[[Floats], float | np.floating]

FOOTNOTE = re.compile(r"```|# |\(\d+ rows?\b|(source|notes?)\s*:|\x1a", re.IGNORECASE)
STATISTICS: dict[str, Statistic] = {
    r"(grand |sub)?totals?|sum|summe|gesamt|totale|totaal|suma": np.sum,
    r"averages?|avg|mean|mittelwert|durchschnitt|moyenne|promedio": np.mean,
    r"median": np.median,
    r"min(imum)?": np.min,
    r"max(imum)?": np.max,
    r"count": len,
    r"sd|std|st(d|andard)?\.? ?dev(iation)?": partial(np.std, ddof=1),
}


def count_footer_rows(
    body: pa.Table, place: Callable[[int], str], saved: Saved, notes: list[str]
) -> int:
    """How many of the last rows are not data. No row of `body` is empty."""
    rows = len(body)
    while rows > 1 and _is_footnote(_row(body, rows - 1)):
        rows -= 1
    rows = _start_of_summary(body[:rows], place, saved)
    for row in range(rows, len(body)):
        shown = " ".join(filter(None, _row(body, row)))[:40]
        notes.append(f'{place(row)}: left out the footer "{shown}". `footer: 0` keeps it.')
    if rows and not saved.new:
        # Published figures often list a total as one more group, so these stay.
        totals = pc.is_in(body.column(0)[:rows], pa.array(["Total", "TOTAL", "Subtotal"]))
        if (row := pc.index(totals, True).as_py()) >= 0:
            notes.append(
                f"{place(row)}: this row may be a total of others, and is read as data. "
                "If it is, delete such rows or leave them out with select.rows."
            )
    return len(body) - rows


def _row(body: pa.Table, row: int) -> list[str]:
    return [(column[row].as_py() or "").strip() for column in body.columns]


def _is_footnote(row: list[str]) -> bool:
    if len(row) == 1:
        return row[0] == "```"
    return not any(row[1:]) and FOOTNOTE.match(row[0]) is not None


def _start_of_summary(body: pa.Table, place: Callable[[int], str], saved: Saved) -> int:
    """The first of the last rows that sum up the others; past the end if there is none."""
    rows = len(body)
    if rows > 3 and not (last := _row(body, rows - 1))[0] and sum(map(bool, last)) > 1:
        filled = (column for column, cell in zip(body.columns, last, strict=True) if cell)
        if all(_agrees(column, np.sum) for column in filled):
            return rows - 1
    labelled: dict[int, Statistic] = {}
    for row in range(rows - 1, 1, -1):
        if not (statistic := _statistic(body, row, r"([\s:(.].*)?")):
            break
        labelled[row] = statistic
    # Max and Count are names too, so they are believed only beside a total or an average.
    if {np.sum, np.mean} & set(labelled.values()):
        for row, statistic in reversed(labelled.items()):
            found = [_agrees(column[: row + 1], statistic) for column in body.columns]
            # A row of totals often holds the mean of a rate, or the like, beside its sums.
            if True in found and (statistic is np.sum or False not in found):
                return row
    # `footer` cannot speak for data to predict from, where Average may well be a grade.
    doubtful = (np.sum,) if saved.new else (np.sum, np.mean)
    if labelled and _statistic(body, rows - 1, ":?") in doubtful:
        label = next(filter(None, _row(body, rows - 1)))
        raise DataError(
            f'{place(rows - 1)}: the last row, "{label}", may be a summary of the others.\n'
            f"Set `footer: {len(labelled)}` to leave it out, or `footer: 0` to keep it."
        )
    return rows


def _statistic(body: pa.Table, row: int, ending: str) -> Statistic | None:
    """What the first cell of a row says that it holds, unless rows above have that label too."""
    column, label = next(((j, c) for j, c in enumerate(_row(body, row)) if c), (0, ""))
    for words, statistic in STATISTICS.items():
        if re.fullmatch(f"({words})({ending})", label, re.IGNORECASE):
            return statistic if pc.index(body.column(column)[:row], label).as_py() < 0 else None
    return None


def _agrees(column: pa.ChunkedArray, statistic: Statistic) -> bool | None:
    """Whether the last value is that statistic of several others; None if it is no number."""
    text = pc.utf8_trim_whitespace(column).combine_chunks()
    found = None
    for mark in OTHER_MARK:
        spelled = spelled_with(text, mark)
        numbers = spelled.cast(pa.float64()).to_numpy(zero_copy_only=False)
        parts, last = numbers[:-1][np.isfinite(numbers[:-1])], numbers[-1]
        if not np.isfinite(last):
            continue
        if statistic is np.sum:
            found = last and np.count_nonzero(parts) > 1 and np.isclose(parts.sum(), last, 1e-4, 0)
        else:
            rounding = 0.501 * 10.0 ** -len(spelled[-1].as_py().partition(".")[2])
            found = len(parts) > 1 and np.isclose(statistic(parts), last, 1e-4, rounding)
        if found:
            return True
    return None if found is None else False
