"""Asserting that two tables agree, and saying where they do not."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from nnflow.contract import SKIP, Table, quoted
from nnflow.engine.flat import flat

_ROUNDING = 1e-4  # of a column's largest value: float32 sums taken in another order


def require(condition: object, breach: str) -> None:
    """`assert`, but `python -O` does not remove it."""
    if not condition:
        raise AssertionError(breach)


def plain(table: Table, names: Iterable[str] | None = None) -> pa.Table:
    """Some columns and the marks of skipped rows, as users would get them."""
    table = table.skipping(table.skipped)
    return flat(table if names is None else table.select(dict.fromkeys([*names, SKIP])))


def difference(expected: pa.Table, found: pa.Table, *, exact: bool) -> str | None:
    if odd := set(expected.column_names) ^ set(found.column_names):
        return f"Only one of the two has {quoted(sorted(odd))}."
    if len(expected) != len(found):
        return f"There are {len(found)} rows instead of {len(expected)}."
    for name in expected.column_names:
        if expected[name].equals(found[name]):
            continue
        one, other = (table[name].to_numpy() for table in (expected, found))
        if one.dtype.kind in "iuf" and other.dtype.kind in "iuf":
            slack = 0 if exact else _ROUNDING * np.abs(one[np.isfinite(one)]).max(initial=0)
            same = np.isclose(one, other, rtol=0, atol=slack, equal_nan=True)
        else:
            same = np.equal(*(np.array(t[name].to_pylist(), object) for t in (expected, found)))
        if not same.all():
            return f'Column "{name}" has {other[same.argmin()]} in place of {one[same.argmin()]}.'
    return None


def require_same(expected: pa.Table, found: pa.Table, breach: str, *, exact: bool = True) -> None:
    where = difference(expected, found, exact=exact)
    require(where is None, f"{breach}\n{where}")
