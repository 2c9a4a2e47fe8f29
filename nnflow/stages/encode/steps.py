"""Cutting a number's range into steps."""

from typing import Literal

import numpy as np

from nnflow.contract import Context, Floats, Table
from nnflow.numerics import summaries

Spacing = Literal["uniform", "quantile", "mixed"]


def training_values(train: Table, name: str, ctx: Context) -> Floats:
    """The finite values to learn steps from; never none."""
    x = summaries.finite(train.numbers(name, copy=False))
    if len(x):
        return x
    ctx.warn(f'Column "{name}" has no value in the training rows.')
    return np.zeros(1)


def edges_of(x: Floats, steps: int, spacing: Spacing) -> Floats:
    """Rising edges from the least of `x` to the greatest. Edges that coincide become one."""
    shares = np.arange(steps + 1) / steps
    edges: Floats
    if spacing == "uniform":
        edges = x.min() + (x.max() - x.min()) * shares
        # A value typed as 0.3 should meet the edge 0.3, not 0.29999999999999993.
        edges[1:] = [*(float(f"{edge:.15g}") for edge in edges[1:-1].tolist()), float(x.max())]
    elif spacing == "quantile":
        edges = summaries.quantiles(x, shares)
    else:
        ordered = np.sort(x)
        edges = distinct = _distinct(ordered)
        if len(distinct) > len(shares):
            # In turns, or the two halves would coincide where no value repeats.
            edges = ordered[np.rint(shares * (len(ordered) - 1)).astype(np.intp)]
            edges[1::2] = distinct[np.rint(shares[1::2] * (len(distinct) - 1)).astype(np.intp)]
    return _distinct(np.sort(edges))


def filled(x: Floats, edges: Floats) -> Floats:
    """How far each value fills each step: (steps, rows), from edges (steps + 1, 1 or rows)."""
    shares: Floats = x - edges[:-1]
    shares /= edges[1:] - edges[:-1]
    return shares.clip(0, 1, out=shares)


def spelled(edges: Floats) -> list[str]:
    """Edges for labels: short, unless that would make two alike."""
    short = [f"{edge:.6g}" for edge in edges.tolist()]
    return short if len(set(short)) == len(short) else list(map(str, edges.tolist()))


def _distinct(ordered: Floats) -> Floats:
    return ordered[np.concatenate(([True], ordered[1:] > ordered[:-1]))]
