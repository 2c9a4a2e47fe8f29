"""What a stage did to the columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nnflow.contract import SKIP, SPLIT, SPLITS, Column, Floats, Ints, Role, Table
from nnflow.engine.step import Step
from nnflow.report.wording import cell, short
from nnflow.store.cache import Store
from nnflow.store.result import Result

DESCRIBED = 12  # columns of one stage
_SAMPLE = 20_000  # values behind a histogram
_CELLS = 1_000_000  # values behind the range of a vector or image
_BINS, _WIDTH, _HEIGHT = 20, 100, 16
_FIRST: tuple[Role, ...] = ("target", "prediction", "time", "series")


class Look(NamedTuple):
    """One column at one point of the pipeline."""

    form: str
    role: str
    detail: str
    missing: int
    histogram: str  # an SVG path


@dataclass(frozen=True)
class Changes:
    described: list[tuple[str, Look | None, Look | None]]  # name, before and after
    others: list[str]  # changed too
    kept: list[str]
    rows: dict[str, int]  # in each split; empty if the stage left that as it was


class Columns:
    """Looks at each distinct column once, however many stages it passes through."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._looks: dict[object, Look] = {}

    def changes(self, step: Step) -> Changes:
        after, earlier = step.done.result, [parent.done.result for parent in step.parents]
        before = earlier[0] if earlier else None
        names = dict.fromkeys([*after.schema.names(), *(before.schema.names() if before else ())])
        same = {name: _identity(before, name) == _identity(after, name) for name in names}
        changed = [name for name in names if not same[name]]
        leading = {name for role in _FIRST for name in after.schema.names(role=role)}
        changed.sort(key=lambda name: name not in leading)
        old, new = (self.store.table(result) if result else None for result in (before, after))
        described = [
            (name, self._look(before, old, name), self._look(after, new, name))
            for name in changed[:DESCRIBED]
        ]
        moved = any(_identity(before, name) != _identity(after, name) for name in (SPLIT, SKIP))
        rows = _rows(new) if new and moved else {}
        return Changes(described, changed[DESCRIBED:], [n for n in names if same[n]], rows)

    def _look(self, result: Result | None, table: Table | None, name: str) -> Look | None:
        if table is None or name not in table:
            return None
        key = repr([_identity(result, name), _identity(result, SKIP)])
        if key not in self._looks:
            skipped, own = table.skipped, table.select([name])
            self._looks[key] = _look(own.take(~skipped) if skipped.any() else own, name)
        return self._looks[key]


def _identity(result: Result | None, name: str) -> tuple[Column, str] | None:
    if result is None or name not in result.places:
        return None
    return result.schema[name], result.places[name].digest


def _rows(table: Table) -> dict[str, int]:
    skipped = table.skipped
    counts = np.bincount(table.split[~skipped], minlength=len(SPLITS)).tolist()
    rows = dict(zip(SPLITS, counts, strict=True)) | {"skipped": int(skipped.sum())}
    return {name: count for name, count in rows.items() if count}


def _look_of_many(table: Table, column: Column) -> Look:
    """Vectors and images can be large, so their range is that of some rows."""
    shape = column.info.get("shape") or ([len(column.labels)] if column.labels else [])
    size = "×".join(f"{side:,}" for side in shape)
    form = f"{column.code or column.kind} of {size}" if size else column.kind
    if not shape or not len(table) or "onehot" in column.info:
        return Look(form, column.role, _some(column.labels), 0, "")
    count = min(len(table), math.ceil(_CELLS / math.prod(shape)))
    rows = np.linspace(0, len(table) - 1, count).astype(int)
    values = table.take(rows).numbers(column.name, copy=False).ravel()
    extent = _range(values)
    parts = [_some(column.labels), f"about {extent}" if extent and count < len(table) else extent]
    return Look(form, column.role, " · ".join(filter(None, parts)), 0, _histogram(values))


def _look(table: Table, name: str) -> Look:
    column = table.schema[name]
    if column.kind in ("vector", "image"):
        return _look_of_many(table, column)
    form, detail, histogram = str(column.kind), "", ""
    gaps = table.missing(name)
    if gaps.all():
        pass
    elif column.kind == "category":
        found = table.categories(name)
        form, detail = f"category of {len(found.labels):,}", _some(found.labels)
        counts = np.bincount(found.codes[~gaps])
        histogram = _bars(counts if len(counts) <= _BINS else np.sort(counts)[::-1][:_BINS])
    elif column.kind == "time":
        times = table.times(name)[~gaps]
        ends = np.datetime_as_string(np.array([times.min(), times.max()]), unit="auto")
        detail = " to ".join(ends).replace("T", " ")
    else:
        values = table.numbers(name, copy=False)
        detail, histogram = _range(values), _histogram(values)
    return Look(form, column.role, detail, int(gaps.sum()), histogram)


def _range(values: Floats) -> str:
    low, high = cell(np.fmin.reduce(values)), cell(np.fmax.reduce(values))
    return low if low == high else f"{low} to {high}"


def _some(labels: Sequence[str]) -> str:
    shown = labels if len(labels) <= 4 else (*labels[:2], "…", labels[-1])
    return ", ".join(short(label, 24) for label in shown)


def _histogram(values: Floats) -> str:
    if len(values) > _SAMPLE:
        values = values[np.random.default_rng(0).integers(len(values), size=_SAMPLE)]
    # Halved, so that even the widest range of floats has a finite width.
    values = values[np.isfinite(values)].astype(np.float64) / 2
    if not len(values) or not (width := np.ptp(values)):
        return ""
    bins = ((values - values.min()) / width * _BINS).astype(int).clip(max=_BINS - 1)
    return _bars(np.bincount(bins, minlength=_BINS))


def _bars(counts: Ints) -> str:
    step = _WIDTH // max(len(counts), 4)
    heights = np.ceil(counts / counts.max() * _HEIGHT).astype(int).tolist()
    return "".join(f"M{i * step} {_HEIGHT}v-{h}h{step - 1}v{h}" for i, h in enumerate(heights) if h)
