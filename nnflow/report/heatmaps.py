"""Heatmaps of squares or hexagons."""

import math
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, ListedColormap, Normalize, to_hex
from numpy.typing import NDArray

from nnflow.contract.figures import Heatmap
from nnflow.report.canvas import COLOURS, OUTLINED, Plot, canvas, svg_of
from nnflow.report.wording import first, short

# Neither has white, which is for blank cells.
_ONE_HUE = LinearSegmentedColormap.from_list("", ["#ebf1fc", "#8db3f2", "#2f6fde", "#12295c"])
_TWO_HUES = LinearSegmentedColormap.from_list(
    "", ["#12295c", "#4f88e8", "#e8eaef", "#ec9a2c", "#7a3606"]
)
_SIDE, _TICKS, _WRITTEN = 200, 40, 1000  # cells
_RISE = math.sqrt(3) / 2  # from one row of hexagons to the next
_LETTER = 0.075  # inches


class _Fit(NamedTuple):
    width: float  # inches
    height: float
    points: float  # the size of the text in cells; 0 if there is no room for it
    slanted: bool  # the names of the columns


def heatmap(figure: Heatmap) -> Plot:
    given = np.asarray(figure.values)
    if given.ndim != 2 or not given.size:
        raise ValueError(f"a heatmap needs rows and columns, and its shape is {given.shape}")
    values = np.ma.masked_invalid(given[:_SIDE, :_SIDE].astype(np.float64))
    rows, cols = values.shape
    texts = [[short(text, 14) for text in row[:cols]] for row in figure.text[:rows]]
    down = [short(label, 22) for label in figure.row_labels[:rows]]
    across = [short(label, 22) for label in figure.column_labels[:cols]]
    fit = _fit(rows, cols, texts, down, across)
    values, shades, norm = (_by_class if figure.categorical else _by_size)(values)
    with canvas(fit.width, fit.height, figure) as axes:
        if figure.hexagonal:
            cells = _hexagons(axes, values, cmap=shades, norm=norm)
        else:
            cells = axes.imshow(values, interpolation="none", cmap=shades, norm=norm)
        stretched = down or across or max(rows / cols, cols / rows) > 8
        axes.set_aspect("auto" if stretched else "equal")
        axes.spines[:].set_visible(False)
        _name(axes.xaxis, across, fit.slanted)
        _name(axes.yaxis, down, False)
        if fit.points:
            _write(axes, texts, shades(norm(values)), fit.points, figure.hexagonal)
        elif not figure.categorical:
            axes.figure.colorbar(cells, shrink=0.75, aspect=24, pad=0.03).outline.set_visible(False)
        note = f"{first(len(given), rows, 'rows')} {first(given.shape[1], cols, 'columns')}"
        return Plot(svg_of(axes), _legend(figure, values, shades), note.strip(), fit.width > 5)


def _fit(rows: int, cols: int, texts: list[list[str]], down: list[str], across: list[str]) -> _Fit:
    def longest(names: list[str]) -> int:
        return max(map(len, names), default=0)

    named = bool(down or across)
    width = 8.6 if cols > 14 and (named or texts) else 4.6 if named else 3.6
    wide = (width - 0.2 - named * (0.4 + longest(down) * _LETTER)) / cols  # of a cell
    tall = min(wide, max(2.4 / rows, 0.22), 0.6) if named else 0.88 * wide
    body = float(np.clip(tall * rows, 1.2, 8))
    letters = max(map(longest, texts), default=0)
    points = min(9, 50 * body / rows, 94 * wide / letters) if letters else 0
    slanted = longest(across) * _LETTER > wide * math.ceil(cols / _TICKS)
    below = 0.5 + slanted * 0.7 * _LETTER * longest(across) if named else 0.1
    legible = points >= 5.5 and rows * cols <= _WRITTEN
    return _Fit(width, body + below, points if legible else 0, slanted)


def _by_size(values: Any) -> tuple[Any, Any, Normalize]:
    """One hue, or two around zero for values of both signs."""
    low, high = (values.min(), values.max()) if values.count() else (0, 1)
    if low < 0 < high:
        return values, _TWO_HUES, Normalize(-max(-low, high), max(-low, high))
    if low == high:
        low, high = min(low, 0), max(high, 0) or 1
    return values, _ONE_HUE, Normalize(low, high)


def _by_class(values: Any) -> tuple[Any, Any, Normalize]:
    codes = np.unique(values.compressed())
    ranks = np.ma.array(np.searchsorted(codes, values.data), mask=values.mask)
    shades = ListedColormap(list(islice(cycle(COLOURS), max(len(codes), 1))))
    return ranks, shades, Normalize(-0.5, shades.N - 0.5)


def _hexagons(axes: Any, values: NDArray[Any], **colours: Any) -> PolyCollection:
    row, col = np.indices(values.shape).reshape(2, -1)
    turns = np.arange(6) * np.pi / 3
    corners = np.column_stack([np.sin(turns), np.cos(turns)]) / math.sqrt(3)
    centres = np.column_stack([col + row % 2 / 2, row * _RISE])
    outlines: Any = centres[:, None] + corners * 0.96
    cells = PolyCollection(outlines, array=values.ravel(), linewidths=0, clip_on=False, **colours)
    cells.set_rasterized(values.size > OUTLINED)
    axes.add_collection(cells)
    axes.set(xlim=(-0.5, values.shape[1]), ylim=((len(values) - 1) * _RISE + 0.6, -0.6))
    return cells


def _write(axes: Any, texts: list[list[str]], rgba: Any, points: float, hexagonal: bool) -> None:
    dark = (rgba[..., :3] @ [0.3, 0.59, 0.11] < 0.55) & (rgba[..., 3] > 0)
    look = {"size": points, "ha": "center", "va": "center_baseline", "in_layout": False}
    for r, row in enumerate(texts):
        for c, text in enumerate(row):
            x, y = (c + r % 2 / 2, r * _RISE) if hexagonal else (c, r)
            axes.text(x, y, text, color="white" if dark[r, c] else "#1c2430", **look)


def _name(axis: Any, labels: list[str], slanted: bool) -> None:
    step = math.ceil(len(labels) / _TICKS) or 1
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axis.set_ticks(range(0, len(labels), step), labels[::step], **slant)


def _legend(figure: Heatmap, ranks: Any, shades: Any) -> list[tuple[str, str]]:
    """The text that goes with each colour, as long as no two classes share one."""
    if not figure.categorical or not len(figure.text) or len(COLOURS) < shades.N:
        return []
    places = np.argwhere(~np.ma.getmaskarray(ranks))
    names = {int(ranks[r, c]): figure.text[r][c] for r, c in places}
    return [(names[rank], to_hex(shades(rank))) for rank in sorted(names)]
