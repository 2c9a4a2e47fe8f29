"""What the report shows of a set of units."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nnflow.contract import Block, Floats, Ints, State
from nnflow.contract.figures import Bars, Figure, Heatmap, Pictures
from nnflow.numerics.grid import Grid
from nnflow.numerics.threads import blocks
from nnflow.stages.train.units.inputs import Part, stored_parts

PLANES = 12  # the inputs that vary most over the units
LISTED = 30  # the units with the most rows
MOSAIC = 4_000_000  # pixels


def map_figures(grid: Grid, state: State) -> Iterator[Figure]:
    """The U-matrix, hits, labels and component planes."""
    prototypes, cells = state["prototypes"], state["cells"]

    def on_grid(values: Floats) -> Floats:
        full = np.full((grid.units, *values.shape[1:]), np.nan)
        full[cells] = values
        return full.reshape(grid.rows, grid.cols, *values.shape[1:])

    def plane(title: str, values: Floats) -> Heatmap:
        return Heatmap(title, on_grid(values), hexagonal=grid.hexagonal)

    def written(figure: Heatmap, texts: list[str]) -> Heatmap:
        text = np.full(grid.units, "", object)
        text[cells] = texts
        return replace(figure, text=text.reshape(grid.rows, grid.cols).tolist())

    yield plane("U-matrix: mean distance to the neighbours", u_matrix(grid, prototypes, cells))
    yield written(plane("Hits: training rows won", state["hits"]), [*map(str, state["hits"])])
    for labelling in state["labels"]:
        block, outputs = Block(*labelling["block"]), labelling["outputs"]
        if block.form == "number":
            yield plane(f"Mean {block.name}", outputs[:, 0])
        else:
            codes = outputs.argmax(axis=1)
            figure = replace(plane(f"Labels: {block.name}", codes), categorical=True)
            yield written(figure, [block.labels[code] for code in codes])
    parts = stored_parts(state)
    for part in parts:
        if part.shape and grid.units * (part.stop - part.start) <= MOSAIC:
            tiles = on_grid(part.of(prototypes).reshape(-1, *part.shape)).swapaxes(1, 2)
            mosaic = tiles.reshape(grid.rows * part.shape[0], -1, *part.shape[2:])
            yield Pictures(f"Prototypes: {part.name}", [np.nan_to_num(mosaic)])
    for title, values in _components(prototypes, [p for p in parts if not p.shape], PLANES):
        yield plane(f"Component plane: {title}", values)


def unit_figures(state: State) -> Iterator[Figure]:
    """For units with no map: the largest, and their prototypes."""
    largest = np.argsort(-state["hits"], kind="stable")[:LISTED]
    names = [str(unit) for unit in largest]
    for labelling in state["labels"]:
        if (block := Block(*labelling["block"])).classes:
            codes = labelling["outputs"][largest].argmax(axis=1)
            names = [f"{name} {block.labels[c]}" for name, c in zip(names, codes, strict=True)]
    yield Bars("The largest units", names, state["hits"][largest], "training rows")
    parts = stored_parts(state)
    titles, values = zip(*_components(state["prototypes"][largest], parts, LISTED), strict=True)
    yield Heatmap("Their prototypes", np.transpose(values), row_labels=names, column_labels=titles)


def u_matrix(grid: Grid, prototypes: Floats, cells: Ints) -> Floats:
    """Each unit's mean distance to the units beside it; NaN if it has none."""
    unit_at = np.full(grid.units, -1)
    unit_at[cells] = np.arange(len(cells))
    pairs = unit_at[np.array(grid.links())]
    a, b = pairs[:, (pairs >= 0).all(axis=0)]
    gaps = np.empty(len(a))
    for block in blocks(len(a), 1024):
        gaps[block] = np.sqrt(np.nansum((prototypes[a[block]] - prototypes[b[block]]) ** 2, axis=1))
    ends = np.concatenate([a, b])
    with np.errstate(invalid="ignore"):
        total = np.bincount(ends, np.tile(gaps, 2), len(cells))
        return np.asarray(total / np.bincount(ends, minlength=len(cells)))


def _components(prototypes: Floats, parts: list[Part], most: int) -> list[tuple[str, Floats]]:
    named = [pair for p in parts for pair in zip(p.titles(), p.of(prototypes).T, strict=True)]
    named = [(title, values) for title, values in named if not np.isnan(values[0])]
    widest = np.argsort([-values.std() for _, values in named], kind="stable")[:most]
    return [named[i] for i in sorted(widest)]
