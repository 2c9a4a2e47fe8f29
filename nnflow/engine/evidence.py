"""What the targets say about the inputs. These functions must be given training rows only."""

import numpy as np

from nnflow.contract import Floats, Ints, Table
from nnflow.engine.facts import Facts, signed_log


def responses(train: Table) -> Floats:
    """The targets as standardised columns: one for a number, and one for each common class."""
    return np.hstack([_response(train, n) for n in sorted(train.schema.names(role="target"))[:8]])


def _response(train: Table, name: str) -> Floats:
    if train.schema[name].kind == "category":
        classes = train.categories(name)
        y = (classes.codes[:, None] == np.argsort(-classes.counts(), kind="stable")[:5]) * 1.0
    else:  # ranks, so that no outlier decides
        x = train.numbers(name).reshape(len(train), -1)[:, 0]
        y = np.sort(x).searchsorted(x)[:, None] * 1.0
    return _standardised(y) * ~train.missing(name)[:, None]


def acts_as_code(column: Facts, y: Floats) -> bool:
    """Whether whole numbers matter to `y`, while neighbouring ones are no more alike than any."""
    if not column.whole or not 8 <= len(column.counts) <= len(column.known) / 20:
        return False
    if column.tapers() or np.median(column.counts) < 10 or column.is_named_as_amount():
        return False
    y = y[~column.table.missing(column.name)]
    levels, counts = np.unique(column.known, return_inverse=True)[1], column.counts
    means = np.column_stack([np.bincount(levels, own) for own in y.T]) / counts[:, None]
    # Both are in units of what chance alone would give, and are equal if order means nothing.
    overall = (counts[:, None] * (means - y.mean(0)) ** 2).mean()
    between = (np.diff(means, axis=0) ** 2 / (1 / counts[1:] + 1 / counts[:-1])[:, None]).mean()
    return bool(overall > 5 and between > 0.7 * overall)


def has_special_values(column: Facts, y: Floats, levels: int) -> bool:
    """Whether single whole numbers matter to `y` far beyond the thermometer steps they lie in."""
    if not column.whole or not 2 * levels < len(column.counts) <= min(len(column.known) / 20, 1000):
        return False
    x, y = column.known, y[~column.table.missing(column.name)]
    values = np.unique(x, return_inverse=True)[1]
    steps = values * levels // len(column.counts)
    # A soft step is a slope, so what a line within each step explains is no news either.
    within = x - (np.bincount(steps, x) / np.bincount(steps))[steps]
    spreads = _or_one(np.bincount(steps, within * within).astype(np.float64))
    slopes = [(np.bincount(steps, within * own) ** 2 / spreads).sum() for own in y.T]
    fine, coarse = _explained(values, y), _explained(steps, y) + slopes
    chance = ((y * y).sum(axis=0) - fine) / (len(x) - values.max())
    freedoms = len(column.counts) - levels - np.count_nonzero(np.bincount(steps, within != 0))
    return bool(((fine - coarse) / freedoms > 5 * chance + 1e-9).any())


def relation(column: Facts, y: Floats) -> float:
    """How much `y` differs between the tenths of a number's rows; chance gives about 1."""
    x = np.nan_to_num(column.table.numbers(column.name), nan=-np.inf)
    edges = np.sort(x)[np.arange(10) * len(x) // 10]
    tenths = edges.searchsorted(x)
    filled = int(np.count_nonzero(np.bincount(tenths)))
    return float(_explained(tenths, y).max() / max(filled - 1, 1))


def telling(columns: list[Facts], y: Floats) -> list[str]:
    """The numbers that bear on `y` by more than chance would among so many, strongest first."""
    found = {column.name: relation(column, y) for column in columns}
    bar = 2 + np.log(len(columns)) / 4.5
    return sorted((name for name in found if found[name] > bar), key=lambda n: (-found[n], n))


def gains_from_log(train: Table, target: str, offset: float, inputs: list[Facts]) -> bool:
    """Whether a linear model errs less, in the target's own units, if it learns the logarithm."""
    known = ~train.missing(target)
    y = train.numbers(target)[known]
    columns = [np.ones((len(y), 1))]
    for column in inputs[:100]:
        if column.kind == "number":
            x = np.nan_to_num(train.numbers(column.name)[known], nan=np.median(column.few))
            columns.append(_standardised(np.c_[x, signed_log(x)]).clip(-4, 4))
        elif column.kind == "category":
            labels = train.categories(column.name)
            columns.append(labels.codes[known, None] == np.argsort(-labels.counts())[:50])
    matrix = np.hstack(columns)[:, :500]
    inverse = np.linalg.inv(matrix.T @ matrix + 1e-2 * np.eye(matrix.shape[1]))
    leverage = ((matrix @ inverse) * matrix).sum(axis=1)

    def left_out(y: Floats) -> Floats:
        """Each row's prediction by the model that is fitted to the others."""
        errors = y - matrix @ (inverse @ (matrix.T @ y))
        return (y - errors / (1 - leverage)).clip(y.min(), y.max())

    restored = np.exp(left_out(np.log(y + offset))) - offset
    return bool(np.linalg.norm(restored - y) < 0.9 * np.linalg.norm(left_out(y) - y))


def _explained(groups: Ints, y: Floats) -> Floats:
    """The sum of squares of each column of `y` that the means of the groups account for."""
    counts = np.bincount(groups).clip(1)
    return np.array([(np.bincount(groups, own) ** 2 / counts).sum() for own in y.T])


def _standardised(x: Floats) -> Floats:
    x = x / _or_one(np.abs(x).max(axis=0))
    return (x - x.mean(axis=0)) / _or_one(x.std(axis=0))


def _or_one(scales: Floats) -> Floats:
    return np.where(scales > 0, scales, 1)
