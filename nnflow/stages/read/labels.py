"""Read categories, so that one label written in several ways stays one category."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa

from nnflow.contract import Categories, counted, quoted
from nnflow.contract.values import label_of
from nnflow.stages.read.cells import tidy
from nnflow.stages.read.text import Text

# Not 007 or 12E3, which are codes.
FRACTION = re.compile(r"[-+]?(0|[1-9]\d{0,14})(\.\d+([eE][-+]?\d\d?)?|[eE][-+]\d\d?)")
MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d) 00:00:00(\.0+)?")

FEW = 16

_CODES = {"NA": re.compile(r"[A-Z]{2}"), "?": re.compile(r"[^\w\s]")}


def written_labels(text: Text) -> Categories:
    """Each row's text, trimmed and otherwise as it stands."""
    distinct = Categories.of(text.values)
    return Categories(text.row_codes(distinct.codes), distinct.labels)


def few_labels(column: pa.ChunkedArray) -> Categories:
    """The same for a few rows, as in a live prediction, where each call to Arrow counts."""
    places: dict[str, int] = {}
    codes = [places.setdefault(tidy(label or ""), len(places)) for label in column.to_pylist()]
    return Categories(np.array(codes, np.int32), list(places))


def habits(labels: Collection[str], markers: Collection[str], commas: bool) -> dict[str, Any]:
    """How a column spells its labels, where one label alone would not show it."""
    others = [label for label in labels if label not in markers]
    found: dict[str, Any] = {"commas": commas}  # 1,5 is a label, and not 1.5
    # Markers that look just like the labels beside them, as NA does beside ZA and BW.
    found["labels"] = [
        marker
        for marker, code in _CODES.items()
        if len(others) > 1 and all(map(code.fullmatch, others))
    ]
    if all(map(str.isdecimal, others)) and any(label[0] == "0" and label[1:] for label in others):
        lengths = set(map(len, others))
        found["digits"] = lengths.pop() if len(lengths) == 1 else None
    return {habit: value for habit, value in found.items() if value}


def padded(categories: Categories, digits: int | None) -> Categories:
    """Give codes such as 007 back the zeros that a spreadsheet or a data frame has dropped."""
    if not digits:
        return categories
    labels = [label.zfill(digits) if label.isdecimal() else label for label in categories.labels]
    return Categories(categories.codes, labels).compact()


def clean_labels(
    written: Categories, markers: Collection[str], decimal_comma: bool
) -> tuple[Categories, list[str]]:
    """Categories with markers missing and spellings merged, and notes on what that changed."""
    spelled = [
        None if label in markers else _spell(label, decimal_comma) for label in written.labels
    ]
    if spelled == written.labels and len(set(map(str.casefold, written.labels))) == len(spelled):
        return written, []
    counts = written.counts().tolist()
    spellings: dict[str, dict[str, int]] = defaultdict(dict)
    marked: dict[str, int] = {}
    for raw, label, count in zip(written.labels, spelled, counts, strict=True):
        if label:
            alike = spellings[label.casefold()]
            alike[label] = alike.get(label, 0) + count
        elif raw and label is None:
            marked[raw] = count
    notes = []
    if marked:
        notes.append(
            f"{quoted(sorted(marked))} counts as missing in {counted(sum(marked.values()), 'row')}"
            ". Set `missing` if it is a label."
        )
    if merged := next((alike for alike in spellings.values() if len(alike) > 1), None):
        notes.append(
            f"labels that differ only in letter case, such as {quoted(sorted(merged))}, are one "
            "category. The type `text` in `types` keeps them apart."
        )
    places = {folded: place for place, folded in enumerate(spellings)}
    codes = np.array([places[s.casefold()] if s else -1 for s in spelled] + [-1], np.int32)
    commonest = [max(sorted(alike), key=alike.__getitem__) for alike in spellings.values()]
    return Categories(codes[written.codes], commonest), notes


def number_labels(numbers: pa.Array) -> Categories:
    encoded = numbers.dictionary_encode()
    # Through text, so that a float32 0.1 is not 0.10000000149.
    texts = encoded.dictionary.cast(pa.string()).to_pylist()
    labels = [None if text == "nan" else _spell(text, False) for text in texts]
    return Categories.of(pa.array(labels, pa.string()).take(encoded.indices))


def _spell(label: str, decimal_comma: bool) -> str:
    label = tidy(label)
    number = label.replace(",", ".") if decimal_comma else label
    if FRACTION.fullmatch(number):
        return label_of(float(number))
    return day[1] if (day := MIDNIGHT.fullmatch(label)) else label
