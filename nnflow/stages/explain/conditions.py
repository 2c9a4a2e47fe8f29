"""The IF parts of rules: each says that a column's label is one of a few."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nnflow.contract import Categories, Column, Mask, Table

# Rarer categories have too few rows for a rule.
_MOST_CATEGORIES = 50


class Condition(NamedTuple):
    column: str
    labels: Sequence[str]
    negated: bool = False

    def __str__(self) -> str:
        return f"{self.column} is {'not ' * self.negated}{' or '.join(self.labels)}"

    def met(self, labelled: Categories) -> Mask:
        listed = labelled.codes_in(self.labels) >= 0
        return ~listed & (labelled.codes >= 0) if self.negated else listed


def labelled(table: Table, name: str) -> Categories:
    """Each row's category, or the fuzzy label that it belongs to most."""
    column = table.schema[name]
    if (onehot := table.onehot(name)) is not None:
        # A category that training never saw is still "not" any that it did.
        codes = np.where(onehot.codes == onehot.NONE, len(onehot.labels), onehot.codes.clip(-1))
        return Categories(codes, [*onehot.labels, ""])
    if column.kind == "vector":
        memberships = table.numbers(name, copy=False)
        return Categories(np.where(table.missing(name), -1, memberships.argmax(1)), column.labels)
    return table.categories(name)


def has_labels(table: Table, name: str) -> bool:
    """Whether it is fuzzy, a category, or a flag of 0 and 1."""
    column = table.schema[name]
    if column.kind == "number":
        return bool(np.isin(table.numbers(name, copy=False), (0, 1)).all())
    return column.kind == "category" or column.code == "fuzzy" or table.onehot(name) is not None


def candidates(column: Column, rows: Categories) -> Iterator[Condition]:
    """Every condition worth trying on a column, the plainest first."""
    name, labels = column.name, rows.labels
    if column.code == "fuzzy":  # its labels are in order, so a condition is a run of them
        for length in range(1, len(labels)):
            for start in range(len(labels) - length + 1):
                if length == 1 or start in (0, len(labels) - length):
                    yield Condition(name, list(labels[start : start + length]))
        return
    counts = rows.counts()
    common = [i for i in np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES] if counts[i]]
    for negated in (False, True) if len(common) > 2 else (False,):
        yield from (Condition(name, [labels[i]], negated) for i in common if labels[i])
