"""What all plots share: Matplotlib's axes, one look, and SVG.

Titles and legends are left to the page, which can wrap them.
"""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure

from nnflow.contract.figures import Heatmap, Lines, Scatter
from nnflow.report.wording import short

OUTLINED = 400  # marks; more of them are smaller as pixels than as shapes
COLOURS = (
    *("#2f6fde", "#e8890c", "#14a07a", "#d6455d", "#8659c9", "#8c6d4f"),
    *("#e377c2", "#6b7686", "#a3a820", "#22b4cf", "#1b3a78", "#f2c230"),
)
INK = "#4a5565"
_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "nnflow",
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#c3c9d4",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 7),
    "grid.color": "#e6e9ef",
    "xtick.color": INK,
    "ytick.color": INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "ytick.minor.size": 0,
}
_FONTS = "system-ui, 'Segoe UI', Helvetica, Arial, 'Liberation Sans', sans-serif"


class Plot(NamedTuple):
    svg: str
    legend: list[tuple[str, str]]  # names and colours
    note: str = ""
    wide: bool = False


@contextmanager
def canvas(width: float, height: float, figure: Lines | Scatter | Heatmap) -> Iterator[Any]:
    """Axes to draw on, of a size in inches."""
    # From the defaults, as a user's matplotlibrc may ask for LaTeX.
    with style.context(["default", _STYLE]), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", UserWarning)  # of glyphs that only the browser needs
        axes = Figure((width, height), layout="constrained").add_subplot()
        axes.set(xlabel=short(figure.x_label, 50), ylabel=short(figure.y_label, 36))
        yield axes


def svg_of(axes: Any) -> str:
    text = io.StringIO()
    blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    axes.figure.savefig(text, format="svg", dpi=160, metadata=blank)
    svg = text.getvalue()
    svg = re.sub(r"\s*\n\s*", " ", svg[svg.index("<svg") :])
    # Inside tags only: a label may hold any of this, but never a raw "<".
    svg = re.sub(r"<(path|use) [^>]*", lambda tag: re.sub(r"(\.\d\d)\d+", r"\1", tag[0]), svg)
    return re.sub(r"(<text [^>]*)'DejaVu Sans', sans-serif", rf"\1{_FONTS}", svg)
