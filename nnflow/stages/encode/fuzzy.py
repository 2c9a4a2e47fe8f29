"""A number as its membership in labels such as low, medium and high."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nnflow.contract import (
    Column,
    ColumnName,
    Context,
    DataError,
    Floats,
    Ints,
    Mask,
    Schema,
    SpecError,
    State,
    Table,
    Values,
    Vector,
    figures,
    onnx,
    quoted,
)
from nnflow.stages.encode import steps
from nnflow.stages.encode.base import Encoder, Labels, Rising, dense
from nnflow.stages.encode.classes import by_row, describe, lookup
from nnflow.stages.guards import gives_away

_MOST_FIGURES = 12


class Fuzzy(Encoder):
    """Code a number by how well each of some labels describes it.

    With peaks at 0, 5 and 10, the value 2.5 is half low and half medium. The outer labels stay at
    1 beyond their peaks. A predicted target is the centroid of its memberships.

        {use: encode.fuzzy, columns: [wage], labels: [low, fair, good], by: decade}
    """

    code: ClassVar[str] = "fuzzy"

    labels: Labels = Field(
        default=["low", "medium", "high"], description="The labels, from the lowest values up."
    )
    shape: Literal["triangular", "gaussian"] = Field(
        default="triangular", description="Either way, neighbouring labels cross at a half."
    )
    peaks: Rising | dict[str, Rising] | None = Field(
        default=None,
        description="Where each label is fully true, or with `by` a list for each group, as in "
        "`{1970: [50, 100, 400]}`. By default they are learned.",
    )
    spacing: Literal["quantile", "uniform"] = Field(
        default="quantile",
        description="Learned peaks run from the least training value to the greatest, by equal "
        "shares of rows (unless ties make two coincide) or by equal distances.",
    )
    by: ColumnName | None = Field(
        default=None, description="A column, such as a decade, whose groups each have own peaks."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.peaks is None:
            return self
        if isinstance(self.peaks, dict) != (self.by is not None):
            raise ValueError("`peaks` is a list for each group with `by`, and one list without")
        for peaks in self.peaks.values() if isinstance(self.peaks, dict) else [self.peaks]:
            if len(peaks) != len(self.labels):
                raise ValueError(f"there are {len(self.labels)} labels and {len(peaks)} peaks")
        return self

    @property
    def learns(self) -> bool:
        return self.peaks is None

    def handles(self, column: Column) -> bool:
        return super().handles(column) and column.name != self.by

    def sources(self, name: str) -> tuple[str, ...]:
        return (name,) if self.by is None else (name, str(self.by))

    def plan(self, schema: Schema) -> Schema:
        if self.by is not None:
            if schema[self.by].kind not in ("category", "number"):
                raise SpecError(
                    f'`by` needs a category or a number, and "{self.by}" is of kind '
                    f"{schema[self.by].kind}.\nPut this stage before any that encodes that column; "
                    "encode.calendar makes categories of a time."
                )
            if gives_away(schema, self.by):
                raise SpecError(
                    f'"{self.by}" tells a target, so `by` would reveal it to the network.'
                )
        return super().plan(schema)

    def fit_column(self, train: Table, name: str, ctx: Context) -> State:
        """`peaks` is (labels, groups)."""
        peaks: Mapping[str, Any]
        if self.peaks is not None:
            peaks = self.peaks if isinstance(self.peaks, dict) else {"": self.peaks}
        elif self.by is None:
            peaks = {"": self._peaks(steps.training_values(train, name, ctx))}
        else:
            x, groups = train.numbers(name, copy=False), train.categories(self.by)
            rows = (np.isfinite(x) & (groups.codes >= 0)).nonzero()[0]
            codes = groups.codes[rows].astype(np.min_scalar_type(len(groups.labels)))
            ends = np.bincount(codes).cumsum()
            parts = np.split(x[rows[codes.argsort(kind="stable")]], ends[:-1])
            found = zip(groups.labels, parts, strict=False)
            peaks = {group: self._peaks(part) for group, part in found if len(part)}
        if not peaks:
            raise DataError(f'It has no peaks for any "{self.by}".')
        return {"groups": list(peaks), "peaks": np.array(list(peaks.values())).T.copy()}

    def _peaks(self, x: Floats) -> Floats:
        gaps = len(self.labels) - 1
        for spacing in (self.spacing, "uniform"):
            if len(peaks := steps.edges_of(x, gaps, spacing)) > gaps:
                return peaks
        return np.asarray(x[0] + np.linspace(-1, 1, gaps + 1) * max(abs(x[0]), 1))

    def _groups(self, table: Table, name: str, learned: State) -> tuple[Floats, Ints]:
        """The peaks, with a last group of NaN for rows that have none, and each row's group."""
        peaks = np.column_stack((learned["peaks"], np.full(len(self.labels), np.nan)))
        if isinstance(table, onnx.Builder):
            return peaks, table.labels(str(self.by)).codes_in(learned["groups"])
        x, places = lookup(table, str(self.by), learned["groups"])
        groups = by_row(x, places, -1)
        if (unseen := (groups < 0) & (x.codes >= 0)).any() and (
            unseen := unseen & ~table.skipped & ~table.invented
        ).any():
            raise DataError(
                f'"{name}" has no peaks where "{self.by}" is {describe(x, unseen)}; it has them '
                f"for {quoted(learned['groups'])}.\nState `peaks` for every group, or train on "
                "rows of each."
            )
        return peaks, groups

    def onnx_errors(self, builder: onnx.Builder, name: str, learned: State) -> Mask | None:
        if self.by is None:
            return None
        return (self._groups(builder, name, learned)[1] < 0) & ~builder.missing(self.by)

    def _memberships(self, places: Floats) -> Floats:
        """(labels, rows), from each row's place on a scale where label i peaks at i."""
        distances: Floats = places - np.arange(len(self.labels), dtype=places.dtype)[:, None]
        if self.shape == "gaussian":
            return np.exp2(-4 * np.minimum(distances * distances, 25))
        return np.maximum(1 - np.abs(distances), 0)

    def encode(self, table: Table, name: str, learned: State, ctx: Context) -> Values:
        x = table.numbers(name, copy=False)
        peaks, groups = self._groups(table, name, learned) if self.by else (learned["peaks"], None)

        def units(rows: slice) -> Floats:
            own = peaks if groups is None else onnx.take(peaks, groups[rows], axis=1)
            return self._memberships(steps.filled(x[rows], own).sum(axis=0))

        return Vector(dense(x, len(self.labels), units), self.labels)

    def invert_column(
        self, predictions: Table, before: Table, name: str, learned: State
    ) -> Mapping[str, Values]:
        peaks = learned["peaks"]
        if self.by:
            peaks, groups = self._groups(before, name, learned)
            peaks = onnx.take(peaks, groups, axis=1)
        # With no label on, all count alike.
        weights = predictions.numbers(name, copy=False).T.astype(np.float64).clip(1e-12, None)
        if self.shape == "gaussian":
            # A bell's tails pull the centroid inwards. Undo that, so codes decode to their values.
            scale = np.arange(len(self.labels), dtype=np.float64)
            places = np.linspace(0, scale[-1], 256 * len(scale))
            pulled = _centroid(self._memberships(places), scale[:, None])
            own = np.interp(_centroid(weights, scale[:, None]), pulled, places)
            weights = np.maximum(1 - np.abs(own - scale[:, None]), 0)
        return {name: _centroid(weights, peaks)}

    def figures(self, state: State) -> Sequence[figures.Figure]:
        shown = [
            (name, group, peaks, learned["peaks"])
            for name, learned in state.items()
            for group, peaks in zip(learned["groups"], learned["peaks"].T, strict=True)
        ]
        drawn = []
        for name, group, peaks, every in shown[:_MOST_FIGURES]:
            # One axis for all the groups shows how their labels move.
            margin = (every.max() - every.min()) / 20
            x = np.linspace(every.min() - margin, every.max() + margin, 200)
            x = np.union1d(x, np.linspace(peaks[:-1], peaks[1:], 20))
            curves = self._memberships(steps.filled(x, peaks[:, None]).sum(axis=0))
            title = f"Fuzzy labels: {name}" + (f", {self.by} {group}" if self.by else "")
            series = dict(zip(self.labels, curves, strict=True))
            drawn.append(figures.Lines(title, x, series, name, "membership"))
        return drawn


def _centroid(weights: Floats, places: Floats) -> Floats:
    return (weights * places).sum(axis=0) / weights.sum(axis=0)
