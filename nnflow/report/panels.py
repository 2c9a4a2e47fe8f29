"""From a stage's figures to what the page shows of them. A figure that fails costs only itself."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from typing import Any

import numpy as np

from nnflow.contract import NnflowError
from nnflow.contract.figures import Bars, Figure, Heatmap, Lines, Listing, Pictures, Scatter
from nnflow.engine.flat import shown
from nnflow.engine.run_results import metrics_of
from nnflow.engine.step import Step
from nnflow.registry.blame import blame
from nnflow.report import heatmaps, pictures, plots
from nnflow.report.canvas import Plot
from nnflow.report.wording import cell, first, is_number, short
from nnflow.store.cache import Store

log = logging.getLogger("nnflow")

OF_A_STAGE, OF_THE_PAGE = 24, 60  # figures
_BARS, _ROWS, _CELLS, _PICTURES = 40, 100, 20, 24


@dataclass(frozen=True)
class Panel:
    kind: str  # the macro that shows it
    title: str
    parts: Mapping[str, Any] = field(default_factory=dict)
    note: str = ""
    wide: bool = False


@dataclass
class Gallery:
    panels: list[Panel] = field(default_factory=list)
    left_out: int = 0


def galleries(steps: Mapping[str, Step], store: Store) -> dict[str, Gallery]:
    """The figures of each stage. Where there are too many, every stage's first come first."""
    found = {name: Gallery() for name in steps}
    offered = {name: _offered(step, store, found[name]) for name, step in steps.items()}
    turns = sorted(
        (rank, -place, name)  # the later a stage, the nearer to the result
        for place, (name, figures) in enumerate(offered.items())
        for rank in range(min(len(figures), OF_A_STAGE))
    )
    for name, figures in offered.items():
        found[name].left_out = len(figures)
    for rank, _, name in turns[:OF_THE_PAGE]:
        found[name].panels.append(panel(offered[name][rank], f'stage "{name}"'))
        found[name].left_out -= 1
    return found


def _offered(step: Step, store: Store, gallery: Gallery) -> list[Figure]:
    stage, own = step.stage, step.done.own

    def illustrated() -> Iterable[Figure]:
        after = store.table(step.done.result)
        before = store.table(step.parents[0].done.result) if step.parents else after.select([])
        return stage.illustrate(before, after, store.state(own))

    methods: dict[str, Callable[[], Iterable[Figure]]] = {
        "figures": lambda: stage.figures(store.state(own)),
        "illustrate": illustrated,
    }
    figures: list[Figure] = []
    drawing = list(filter(stage.overrides, methods))
    for method in drawing:
        try:
            with np.errstate(all="ignore"):
                figures.extend(methods[method]())
        except (Exception, SystemExit) as error:
            cause = blame(error, step.node.entry.files)
            cause = str(error) if isinstance(error, NnflowError) else cause
            gallery.panels.append(_failed(f"Its `{method}`", cause, f'stage "{step.node.id}"'))
    if stage.row_use == "summary" and not drawing and not metrics_of("", step, store):
        table = shown(store.table(step.done.result).take(np.arange(min(own.rows, _ROWS))))
        rows = list(zip(*(column.to_pylist() for column in table.columns[:_CELLS]), strict=True))
        title = first(own.rows, _ROWS, "rows").rstrip(".") or "Its table"
        figures.append(Listing(title, table.column_names, rows))
    return figures


def panel(figure: Figure, owner: str) -> Panel:
    try:
        with np.errstate(all="ignore"):
            return _drawn(figure)
    except Exception as error:
        subject = f'The figure "{figure.title}"' if isinstance(figure, Figure) else "A figure"
        return _failed(subject, f"{type(error).__name__}: {error}", owner)


def _failed(subject: str, cause: str, owner: str) -> Panel:
    log.warning(f"{owner}: {subject} failed, and the report goes without it.\n{cause}")
    return Panel("failed", f"{subject} failed", {"cause": cause}, wide=True)


def _drawn(figure: Figure) -> Panel:
    match figure:
        case Lines():
            return _plot(figure, plots.lines(figure))
        case Scatter():
            return _plot(figure, plots.scatter(figure))
        case Heatmap():
            return _plot(figure, heatmaps.heatmap(figure))
        case Bars():
            return _bars(figure)
        case Pictures():
            return _pictures(figure)
        case Listing():
            return _listing(figure)
    raise TypeError(f"{type(figure).__name__} is none of the kinds in nnflow.figures")


def _plot(figure: Figure, plot: Plot) -> Panel:
    parts = {"address": pictures.address("image/svg+xml", plot.svg.encode()), "legend": plot.legend}
    return Panel("plot", figure.title, parts, plot.note, plot.wide)


def _bars(figure: Bars) -> Panel:
    values = np.asarray(figure.values, np.float64)
    if values.shape != (len(figure.labels),):
        raise ValueError(f"it has {len(figure.labels):,} labels and {values.size:,} values")
    sizes = np.where(np.isfinite(values), values, 0)
    largest = np.sort(np.argsort(-abs(sizes), kind="stable")[:_BARS])
    low, high = sizes.min(initial=0), sizes.max(initial=0)
    starts, lengths = np.array([sizes.clip(max=0) - low, abs(sizes)]) / (high - low or 1) * 100
    bars = [(figure.labels[i], values[i], starts[i], lengths[i]) for i in largest.tolist()]
    note = f"The {_BARS} largest of {len(values):,}." if len(values) > _BARS else ""
    return Panel("bars", figure.title, {"bars": bars, "unit": str(figure.value_label)}, note)


def _pictures(figure: Pictures) -> Panel:
    images = pictures.addresses(figure.images[:_PICTURES])
    pairs = list(zip_longest(images, figure.captions[: len(images)], fillvalue=""))
    note = first(len(figure.images), _PICTURES, "pictures")
    return Panel("pictures", figure.title, {"pictures": pairs}, note, wide=len(pairs) > 1)


def _listing(figure: Listing) -> Panel:
    header = [short(name) for name in figure.header[:_CELLS]]
    rows = [list(islice(row, len(header))) for row in islice(figure.rows, _ROWS)]
    numeric = {place for row in rows for place, value in enumerate(row) if is_number(value)}
    notes = [
        first(len(figure.rows), _ROWS, "rows"),
        first(len(figure.header), _CELLS, "columns"),
    ]
    parts = {"header": header, "rows": [list(map(cell, row)) for row in rows], "numeric": numeric}
    return Panel("listing", figure.title, parts, " ".join(notes).strip(), wide=True)
