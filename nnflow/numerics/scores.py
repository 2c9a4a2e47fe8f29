"""The arithmetic of scoring classes. Odds are laid out as (classes, rows)."""

from typing import Any

import numpy as np

from nnflow.numerics.arrays import Array

_LEAST_ODDS = np.finfo(np.float32).eps  # so that one confident mistake is not an infinite loss


def auc(odds: Array, positive: Array) -> float:
    """The chance that a positive row has higher odds than a negative one; a tie counts a half."""
    hits = int(np.count_nonzero(positive))
    if not (pairs := hits * (len(odds) - hits)):
        return np.nan
    # Floats that are not negative sort as their bits do, which leaves a bit to carry the class.
    keys = odds.astype(np.float32, copy=False).view(np.uint32) << 1
    keys |= positive
    keys.sort()
    beaten = int((keys & 1).astype(np.bool_).nonzero()[0].sum()) - hits * (hits - 1) // 2
    borders = ((keys[1:] ^ keys[:-1]) == 1).nonzero()[0] + 1
    negatives = borders - keys.searchsorted(keys[borders - 1])
    positives = keys.searchsorted(keys[borders], "right") - borders
    return (beaten - int(negatives @ positives) / 2) / pairs


def log_loss(odds_of_truth: Array) -> float:
    return float(-np.log(odds_of_truth.clip(_LEAST_ODDS, 1)).mean(dtype=np.float64))


def normalised(odds: Array) -> Array:
    """Odds that sum to 1 over the classes. Where all are zero, the classes are equally likely."""
    totals = odds.sum(axis=0)
    if abs(totals - 1).max() < 1e-5:  # dividing would only break ties by rounding
        return odds
    even = np.full_like(odds, 1 / len(odds))
    return np.asarray(np.divide(odds, totals, out=even, where=totals > 0))


def confusion(truth: Array, answers: Array, classes: int) -> tuple[Array, Array, Array]:
    """The true class, the answer and the count of each cell that is not empty."""
    cells = truth.astype(np.int64) * classes + answers
    if classes**2 > len(cells):
        used, counts = np.unique(cells, return_counts=True)
    else:
        counts = np.bincount(cells)
        used = counts.nonzero()[0]
        counts = counts[used]
    return used // classes, used % classes, counts


def per_class(hits: Array, support: Array, claimed: Array) -> dict[str, Array]:
    """From each class's right answers, true rows and answers. NaN where it is undefined."""
    with np.errstate(invalid="ignore"):
        f1 = 2 * hits / (support + claimed)
        return {"precision": hits / claimed, "recall": hits / support, "f1": f1, "support": support}


def average(values: Any) -> float:
    """The mean of those that are defined."""
    defined = np.asarray(values, np.float64)
    defined = defined[~np.isnan(defined)]
    return float(defined.mean()) if len(defined) else np.nan
