"""Lines and scatters."""

import math
from typing import Any

import numpy as np
from matplotlib import dates, ticker
from numpy.typing import NDArray

from nnflow.contract import SPLITS
from nnflow.contract.figures import Lines, Scatter
from nnflow.report.canvas import COLOURS, INK, OUTLINED, Plot, canvas, svg_of
from nnflow.report.wording import first

_BUCKETS = 600  # more than a line has pixels to show
_POINTS = 10_000  # of a scatter


def _coloured(names: list[str]) -> list[tuple[str, str]]:
    """A split has the same colour all over the page."""
    if set(names) <= set(SPLITS):
        return [(name, COLOURS[SPLITS.index(name)]) for name in names]
    return list(zip(names, COLOURS, strict=False))


def lines(figure: Lines) -> Plot:
    x = np.asarray(figure.x)
    legend = _coloured(list(figure.series))
    with canvas(4.6, 2.9, figure) as axes:
        for name, colour in legend:
            y = np.asarray(figure.series[name], np.float64)
            if y.shape != x.shape:
                raise ValueError(f'"{name}" has {y.size:,} values, and x has {x.size:,}')
            kept = _extremes(y)
            dots = {"marker": "o", "markersize": 3.5} if len(x) <= 30 else {}
            width = 1.5 if len(x) <= 300 else 1.1
            axes.plot(x[kept], y[kept], color=colour, linewidth=width, **dots)
        _scale(axes.xaxis, x)
        if figure.log_y:
            _logarithmic(axes)
        else:
            _scale(axes.yaxis, np.concatenate([line.get_ydata() for line in axes.lines] or [[]]))
        axes.grid(axis="y")
        return Plot(svg_of(axes), legend, first(len(figure.series), len(legend), "lines"))


def _extremes(y: NDArray[Any]) -> NDArray[np.intp]:
    """Where each stretch is lowest and highest, so that thinning hides no peak."""
    if len(y) <= 2 * _BUCKETS:
        return np.arange(len(y))
    size = math.ceil(len(y) / _BUCKETS)
    stretches = np.pad(y, (0, -len(y) % size), constant_values=np.nan).reshape(-1, size)
    gaps, starts = np.isnan(stretches), np.arange(len(stretches)) * size
    low = np.where(gaps, np.inf, stretches).argmin(axis=1)
    high = np.where(gaps, -np.inf, stretches).argmax(axis=1)
    return np.unique([0, *(starts + low), *(starts + high), len(y) - 1])


def _scale(axis: Any, values: NDArray[Any]) -> None:
    if values.dtype.kind == "M":
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    elif values.dtype.kind in "iuf":
        whole = not (values % 1 > 0).any()
        axis.set_major_locator(
            ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1)
        )


def _logarithmic(axes: Any) -> None:
    """With plain numbers: Matplotlib's own labels for powers of ten are mathtext."""
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    if high / low < 5:
        axes.yaxis.set_major_locator(ticker.MaxNLocator(5))
    elif high / low < 300:
        axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_locator(ticker.NullLocator())


def scatter(figure: Scatter) -> Plot:
    legend = _coloured(list(figure.groups))
    groups = [[np.asarray(part).ravel() for part in figure.groups[name]] for name, _ in legend]
    total = sum(len(x) for x, _ in groups)
    note = first(len(figure.groups), len(legend), "groups")
    with canvas(4.6, 3.4, figure) as axes:
        for (x, y), (name, colour) in zip(groups, legend, strict=True):
            if len(x) != len(y):
                raise ValueError(f'"{name}" has {len(x):,} x and {len(y):,} y')
            share = math.ceil(len(x) * min(1, _POINTS / max(total, 1)))
            some = np.random.default_rng(0).choice(len(x), share, replace=False)
            many = total > OUTLINED
            look = {"markersize": 2.6 if many else 4.2, "alpha": 0.5 if many else 0.75}
            axes.plot(x[some], y[some], "o", color=colour, mew=0, rasterized=many, **look)
            _scale(axes.xaxis, x[some])
        if figure.diagonal:
            ends = (*axes.get_xlim(), *axes.get_ylim())
            both = (min(ends), max(ends))
            axes.plot(both, both, color=INK, linewidth=0.8, linestyle=(0, (4, 3)))
            axes.set(xlim=both, ylim=both)
        axes.grid()
        if total > _POINTS:
            note += f" A sample of {_POINTS:,} of {total:,} points."
        return Plot(svg_of(axes), legend, note)
