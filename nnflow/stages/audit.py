"""Looking over the examples before trusting what was learned from them."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import ClassVar, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field, NonNegativeInt, PositiveInt

from nnflow.contract import (
    SPLITS,
    TEST,
    TRAIN,
    Categories,
    Column,
    Context,
    DataError,
    Evaluator,
    Mask,
    OneHot,
    RowUse,
    Schema,
    State,
    Table,
    counted,
    quoted,
)
from nnflow.contract.figures import Bars, Figure, Listing
from nnflow.numerics.conflicts import identical
from nnflow.stages.conflicts import ConflictStage, comparable, is_measured, source_rows


class Finding(NamedTuple):
    check: str
    split: str
    value: float
    column: str | None = None
    detail: str | None = None
    rows: str | None = None


def samples_needed(weights: int, accuracy: float) -> int:
    """W / (1 - a), after Baum and Haussler. In fractions, as 100 / (1 - 0.9) is over 1000."""
    return math.ceil(weights / (1 - Fraction(str(accuracy))))


class Exemplars(ConflictStage):
    """Report conflicts, duplicates, class counts, gaps in coverage and the samples needed.

        {use: audit.exemplars, accuracy: 0.95}

    It changes nothing, and `nnflow show` prints its table. After a trainer, it also weighs the
    number of training rows against the size of the network.
    """

    row_use: ClassVar[RowUse] = "summary"
    needs: ClassVar[tuple[Literal["validation", "model"], ...]] = ("model",)

    accuracy: float = Field(
        default=0.9, gt=0, lt=1, description="The accuracy wanted, for the samples needed."
    )
    weights: PositiveInt | None = Field(
        default=None,
        description="The weights and biases to reckon with; by default those of the nearest "
        "trainer before this stage.",
    )
    listed: NonNegativeInt = Field(
        default=100, description="How many conflicts are listed one by one. All are counted."
    )

    def plan(self, schema: Schema) -> Schema:
        return Schema(
            Column(name, "number" if name == "value" else "category", "meta")
            for name in Finding._fields
        )

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        real = table.take(~(table.skipped | table.invented) & (table.split <= TEST))
        if not (real.split == TRAIN).any():
            raise DataError("There is no training row left to audit.")
        findings = [
            *(Finding("rows", split, int(rows.sum())) for split, rows in Evaluator.splits(real)),
            *self._samples(real, ctx),
            *self._conflicts(table, ctx),
            *self._duplicates(real, ctx),
            *_classes(real),
            *self._coverage(real, ctx),
        ]
        columns = {
            name: np.array(values, np.float64) if name == "value" else pa.array(values, pa.string())
            for name, values in zip(Finding._fields, zip(*findings, strict=True), strict=True)
        }
        return Table.of(columns, meta=Finding._fields)

    def illustrate(self, before: Table, after: Table, state: State) -> Sequence[Figure]:
        columns = [after.array(name).to_pylist() for name in Finding._fields]
        findings = [Finding(*row) for row in zip(*columns, strict=True)]
        others = [finding for finding in findings if finding.check != "class"]
        figures: list[Figure] = [Listing("Findings", Finding._fields, others)]
        trained = [f for f in findings if (f.check, f.split) == ("class", SPLITS[TRAIN])]
        for name in dict.fromkeys(finding.column for finding in trained):
            counts = {str(f.detail): f.value for f in trained if f.column == name}
            figures.append(Bars(f"Classes of {name}", list(counts), list(counts.values()), "rows"))
        return figures

    def _samples(self, real: Table, ctx: Context) -> Iterator[Finding]:
        weights = self.weights
        if weights is None and ctx.model and hasattr(ctx.model.stage, "weight_count"):
            weights = ctx.model.stage.weight_count(ctx.model.state)
        if weights is None:
            return
        needed, have = samples_needed(weights, self.accuracy), int((real.split == TRAIN).sum())
        yield Finding("weights", SPLITS[TRAIN], weights)
        yield Finding("samples_needed", SPLITS[TRAIN], needed, detail=f"accuracy {self.accuracy}")
        if have < needed:
            ctx.warn(
                f"By rule of thumb, {weights:,} weights need {needed:,} training rows for an "
                f"accuracy of {self.accuracy}, and there are {have:,}."
            )

    def _conflicts(self, table: Table, ctx: Context) -> Iterator[Finding]:
        found = self.conflicts(table, self.columns)
        yield Finding("conflicts", SPLITS[TRAIN], len(found.starts))
        yield Finding("conflicting_rows", SPLITS[TRAIN], len(found.rows))
        for start, size in zip(found.starts[: self.listed], found.sizes, strict=False):
            rows = source_rows(table, found.rows[start : start + size])
            yield Finding("conflict", SPLITS[TRAIN], size, rows=rows)
        if len(found.rows):
            ctx.warn(f"Found {found.describe(table)}: the same inputs, and different targets.")

    def _duplicates(self, real: Table, ctx: Context) -> Iterator[Finding]:
        leaders = self.leaders(real, self.columns)
        targets = [comparable(real, name) for name in real.schema.names(role="target")]
        repeats = identical(len(real), [leaders, real.split, *targets]) != np.arange(len(real))
        earlier: dict[str, Mask] = {}
        for split, rows in Evaluator.splits(real):
            yield _about("duplicates", split, real, rows & repeats)
            for other, seen in earlier.items():
                leaked = rows & seen[leaders]
                yield _about(f"also_in_{other}", split, real, leaked)
                if other == SPLITS[TRAIN] and leaked.any():
                    count = counted(int(leaked.sum()), f"{split} row")
                    ctx.warn(f"The inputs of {count} are in the training rows too.")
            earlier[split] = np.bincount(leaders[rows], minlength=len(real)) > 0

    def _coverage(self, real: Table, ctx: Context) -> Iterator[Finding]:
        splits = dict(Evaluator.splits(real))
        train = splits.pop(SPLITS[TRAIN])
        beyond: dict[str, None] = {}
        for name in dict.fromkeys([*self.columns, *real.schema.names(role="target")]):
            if (labelled := _labelled(real, name)) is not None:
                known = np.append(labelled.codes[train], OneHot.MISSING)
                outside = ~np.isin(labelled.codes, known)
            elif is_measured(real, name):
                values = comparable(real, name).reshape(len(real), -1)
                low, high = np.fmin.reduce(values[train]), np.fmax.reduce(values[train])
                outside = ((values < low) | (values > high)).any(axis=1)
            else:
                continue
            for split, rows in splits.items():
                if not (found := rows & outside).any():
                    continue
                detail, by_chance = None, 0.0
                if labelled is not None:
                    codes = np.unique(labelled.codes[found])
                    unseen = [labelled.labels[code] for code in codes[codes >= 0]]
                    detail = f"{quoted(unseen)} not in training" if unseen else "not in training"
                else:
                    # Of n + 1 like values, the last is the least or the greatest 2 times in n + 1.
                    by_chance = 2 + 3 * rows.sum() * len(low) * 2 / (train.sum() + 1)
                    detail = f"training covers {low[0]:g} to {high[0]:g}" if len(low) == 1 else None
                yield _about("outside_training", split, real, found)._replace(
                    column=name, detail=detail
                )
                if found.sum() > by_chance:
                    beyond[name] = None
        if beyond:
            ctx.warn(f"Held-out rows go beyond what training covers in {quoted(beyond)}.")


def _about(check: str, split: str, real: Table, rows: Mask) -> Finding:
    places = np.flatnonzero(rows)
    return Finding(check, split, len(places), rows=source_rows(real, places) or None)


def _labelled(real: Table, name: str) -> OneHot | None:
    """A category or a one-hot vector, as codes."""
    if real.schema[name].kind != "category":
        return real.onehot(name)
    found = real.categories(name)
    return OneHot(np.where(found.codes < 0, OneHot.MISSING, found.codes), found.labels)


def _classes(real: Table) -> Iterator[Finding]:
    for name in real.schema.names(role="target"):
        if (labelled := _labelled(real, name)) is None:
            continue
        for split, rows in Evaluator.splits(real):
            counts = Categories(labelled.codes[rows].clip(-1), labelled.labels).counts()
            for label, count in zip(labelled.labels, counts, strict=True):
                yield Finding("class", split, count, name, label)
