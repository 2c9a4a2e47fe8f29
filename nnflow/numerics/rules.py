"""Find a short, ordered list of IF-THEN rules that gives the answers that a model gives.

Sets of rows are bits, so trying every condition on every row is one AND and one population count.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]
Codes = NDArray[np.int64]

BEAM = 5
# What a wrong row costs a rule, against 1 for a right one. Few rules must be bold and many may be
# careful, so a list is built for each price and the best list is kept.
PRICES = (1, 3, 9)


@dataclass(frozen=True)
class Rule:
    """Rows that meet all the conditions get the answer. No conditions means every row."""

    conditions: tuple[int, ...]
    answer: int


def pack(flags: NDArray[np.bool_]) -> Bits:
    """One bit for each row."""
    packed = np.packbits(flags)
    return np.pad(packed, (0, -len(packed) % 8)).view(np.uint64)


def extract(
    conditions: Bits,
    answers: Codes,
    max_rules: int,
    max_conditions: int,
    min_rows: int,
    progress: Callable[[float], None] = lambda share: None,
) -> list[Rule]:
    """Rules to be tried in order. The last, which counts towards `max_rules`, takes what is left.

    `conditions` holds the packed rows that meet each one; of equals, the earlier is preferred.
    """
    given = {int(answer): pack(answers == answer) for answer in np.unique(answers)}
    lists: list[tuple[int, list[Rule]]] = []
    for price in PRICES:
        rules: list[Rule] = []
        left, right = pack(np.ones(len(answers), np.bool_)), 0
        while True:
            counts = {answer: int(_count(left & rows)) for answer, rows in given.items()}
            commonest = max(counts, key=counts.__getitem__)
            lists.append((right + counts[commonest], [*rules, Rule((), commonest)]))
            if len(rules) + 1 >= max_rules or counts[commonest] == _count(left):
                break
            score, rule = 0, None
            for answer in sorted(counts, key=counts.__getitem__, reverse=True):
                if counts[answer] > score:
                    progress((PRICES.index(price) + len(rules) / max_rules) / len(PRICES))
                    found, body = _search(
                        conditions, left, given[answer], price, max_conditions, min_rows
                    )
                    if found > score:
                        score, rule = found, Rule(body, answer)
            if rule is None:
                break
            taken = left & np.bitwise_and.reduce(conditions[list(rule.conditions)])
            left, right = left & ~taken, right + int(_count(taken & given[rule.answer]))
            rules.append(rule)
    return max(lists, key=lambda scored: (scored[0], -_length(scored[1])))[1]


def _search(
    conditions: Bits, left: Bits, wanted: Bits, price: int, depth: int, min_rows: int
) -> tuple[int, tuple[int, ...]]:
    """The best conditions for one answer, and their score, by a beam search."""
    best: tuple[int, tuple[int, ...]] = (0, ())
    beam: list[tuple[tuple[int, ...], Bits]] = [((), left)]
    for _ in range(depth):
        covered = np.array([_count(conditions & rows) for _, rows in beam])
        right = np.array([_count(conditions & (rows & wanted)) for _, rows in beam])
        scores = right - price * (covered - right)
        usable = covered >= min_rows
        if usable.any() and scores[usable].max() > best[0]:
            parent, condition = np.argwhere(usable & (scores == scores[usable].max()))[0]
            best = int(scores[parent, condition]), (*beam[parent][0], int(condition))
        # More conditions can only shed rows, so a rule must hold enough right ones to be refined.
        open_ = np.argwhere(usable & (right > best[0]))
        promise = (right**2 / np.maximum(covered, 1))[tuple(open_.T)]
        refined: dict[bytes, tuple[tuple[int, ...], Bits]] = {}
        for parent, condition in open_[np.argsort(-promise, kind="stable")]:
            body, rows = beam[parent]
            narrower = rows & conditions[condition]
            if not np.array_equal(narrower, rows):
                refined.setdefault(narrower.tobytes(), ((*body, int(condition)), narrower))
            if len(refined) == BEAM:
                break
        beam = list(refined.values())
        if not beam:
            break
    return best


def _count(bits: Bits) -> Codes:
    counts: Codes = np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)
    return counts


def _length(rules: Sequence[Rule]) -> int:
    return sum(1 + len(rule.conditions) for rule in rules)
