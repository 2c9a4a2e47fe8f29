"""Figures as plain data. A stage says what to show, and the report decides how it looks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Figure:
    title: str


@dataclass(frozen=True)
class Lines(Figure):
    x: ArrayLike  # numbers or times
    series: Mapping[str, ArrayLike]
    x_label: str = ""
    y_label: str = ""
    log_y: bool = False


@dataclass(frozen=True)
class Bars(Figure):
    labels: Sequence[str]
    values: ArrayLike
    value_label: str = ""


@dataclass(frozen=True)
class Scatter(Figure):
    groups: Mapping[str, tuple[ArrayLike, ArrayLike]]  # the x and y of each named group
    x_label: str = ""
    y_label: str = ""
    diagonal: bool = False  # draw y = x


@dataclass(frozen=True)
class Heatmap(Figure):
    values: ArrayLike  # 2-D; NaN is left blank
    text: Sequence[Sequence[str]] = ()  # written in the cells
    row_labels: Sequence[str] = ()
    column_labels: Sequence[str] = ()
    x_label: str = ""
    y_label: str = ""
    hexagonal: bool = False  # odd rows are shifted half a cell to the right
    categorical: bool = False  # the values are codes, so their colours have no order


@dataclass(frozen=True)
class Pictures(Figure):
    images: Sequence[ArrayLike]  # each (height, width) or (height, width, 3)
    captions: Sequence[str] = ()


@dataclass(frozen=True)
class Listing(Figure):
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
