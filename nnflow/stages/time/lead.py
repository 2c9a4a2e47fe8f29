"""A future value as the target."""

from dataclasses import replace
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from nnflow.contract import (
    Categories,
    Column,
    Context,
    DataError,
    Floats,
    Ints,
    Kind,
    RowUse,
    Schema,
    Selector,
    Source,
    SpecError,
    Stage,
    State,
    Table,
    Timeline,
    Values,
    Vector,
    actual,
    baseline,
    counted,
)
from nnflow.stages.guards import gives_away, refuse_clashes
from nnflow.stages.time.change import change, changed
from nnflow.stages.time.history import Periods, gathered, real_timeline


class Lead(Stage):
    """Add the target `C_next`, the value of a column C some periods ahead. C becomes an input.

    The network may learn the change instead; predictions still come back as values of C. The
    target is missing where it would come from a later split, and in the last rows of a series,
    whose predictions are the forecast.

        {use: time.lead, columns: Close, as: percent}
        {use: time.lead, columns: load, steps: 24, known: [holiday]}
    """

    row_use: ClassVar[RowUse] = "future"
    kinds: ClassVar[tuple[Kind, ...]] = ("number", "category", "vector", "image")
    columnwise: ClassVar[bool] = True

    columns: Selector = Field(
        default=Selector(),
        description="The columns to forecast; by default the targets or, with none, every input.",
    )
    steps: Periods = Field(default=1, description="How many periods ahead.")
    as_: Literal["value", "difference", "percent", "log", "direction"] = Field(
        default="value",
        alias="as",
        description="What the network learns: the value, its change from now, or just the class "
        "`up` or `down` (no change counts as down).",
    )
    known: Selector = Field(
        default=Selector(()),
        description="Inputs that are known in advance, such as a holiday flag. Each K is also "
        "read at the forecast time, as the input K_next.",
    )
    suffix: str = Field(
        default="next",
        min_length=1,
        description="The ending of the new names, to tell several horizons apart.",
    )

    def handles(self, column: Column) -> bool:
        if self.as_ == "direction":
            return column.kind == "number"
        return column.kind in self.kinds and (self.as_ == "value" or column.kind != "category")

    def bound(self, schema: Schema, *, strict: bool = True) -> Self:
        stage = self
        targets = [name for name in schema.names(role="target") if baseline(name) not in schema]
        if self.columns == Selector() and targets:
            stage = self.model_copy(update={"columns": Selector(tuple(targets))})
        return super(Lead, stage).bound(schema, strict=strict)

    def plan(self, schema: Schema) -> Schema:
        self._check(schema)
        written = []
        for name in self.columns:
            target = replace(self._ahead(schema[name]), role="target")
            if self.as_ != "value" or target.kind == "image":
                kind = "category" if self.as_ == "direction" else target.kind
                target = Column(target.name, "vector" if kind == "image" else kind, "target")
            scored = [
                replace(target, name=of(target.name), role="engine") for of in (actual, baseline)
            ]
            written += [(column, Source((name,))) for column in (target, *scored)]
        written += [(self._ahead(schema[name]), Source((name,))) for name in self.known]
        return schema.with_role(self.columns, "input").with_columns(written)

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        timeline = real_timeline(table, ctx)
        rows = timeline.rows_at(self.steps)
        if not ctx.predicting and not (rows >= 0).any():
            raise DataError(
                f"No row has another {counted(self.steps, 'period')} later in its series and "
                "split.\nLower `steps`, or check the reader's `every` and `series`."
            )
        written: dict[str, Values] = {}
        for name in self.columns:
            target = self._name(name)
            written[target], written[actual(target)], written[baseline(target)] = self._target(
                table, name, rows, timeline, ctx
            )
        ahead = table.take(rows)
        written |= {self._name(name): ahead.values(name) for name in self.known}
        table = table.with_columns(written)
        return table.skipping(rows < 0) if self.known else table

    def invert(self, predictions: Table, before: Table, state: State) -> Table:
        if self.as_ in ("value", "direction"):
            return predictions
        for name in self.columns:
            if (target := self._name(name)) in predictions:
                values = changed(before.numbers(name), predictions.numbers(target), self.as_)
                predictions = predictions.with_column(target, values)
        return predictions

    def _target(
        self, table: Table, name: str, rows: Ints, timeline: Timeline, ctx: Context
    ) -> tuple[Values, Values, Values]:
        """What the network learns, what it is scored on, and the forecast of no change."""
        column, latest = table.schema[name], timeline.latest(~table.missing(name))
        if column.info.get("window", 0) >= self.steps:
            raise SpecError(
                f'"{name}" is a window, so its forecast would hold values that are known already.'
                "\nPut this stage before time.window."
            )
        # If nothing moves, a change that lies wholly ahead is 0, and not the last one again.
        from_rest = 0 < column.info.get("change", 0) <= self.steps
        if self.as_ == "value" and column.kind in ("category", "vector") and not from_rest:
            then = table.take(rows).values(name)
            return then, then, table.take(latest).values(name)
        now = table.numbers(name, copy=False)
        later = gathered(now, rows)
        if self.as_ == "direction":
            moves = _directions(later - now)
            past = -now if from_rest else now - gathered(now, timeline.rows_at(-self.steps))
            return moves, moves, _directions(past)

        def labelled(values: Floats) -> Values:
            return Vector(values, column.labels) if column.kind == "vector" else values

        learned = later if self.as_ == "value" else change(now, later, self.as_, name, ctx)
        unmoved = np.zeros_like(now) if from_rest else gathered(now, latest)
        return labelled(learned), labelled(later), labelled(unmoved)

    def _name(self, name: str) -> str:
        return f"{name}_{self.suffix}"

    def _ahead(self, column: Column) -> Column:
        return Column(self._name(column.name), column.kind, "input", column.code)

    def _check(self, schema: Schema) -> None:
        if not self.columns:
            raise SpecError("There is no column to forecast.\nName one: `columns: NAME`.")
        for column in (schema[name] for name in self.columns):
            if baseline(column.name) in schema:
                raise SpecError(
                    f'"{column.name}" lies in the future already, so it cannot become an input.\n'
                    "Name the column it was made from, with more `steps` and another `suffix`."
                )
            if column.role in ("time", "series"):
                raise SpecError(f'"{column.name}" is the {column.role} column: it orders the rows.')
            if column.code:
                raise SpecError(
                    f'"{column.name}" is encoded already, so its forecast could not be decoded.\n'
                    f"Put this stage before encode.{column.code}."
                )
            if not self.handles(column):
                raise SpecError(
                    f'Column "{column.name}" is of kind {column.kind}, which has no {self.as_}.\n'
                    "Use `as: value`."
                )
        for name in self.known:
            if (
                name in self.columns
                or schema[name].role == "prediction"
                or gives_away(schema, name)
            ):
                raise SpecError(
                    f'"{name}" is something to predict, so it is not known in advance.\n'
                    "Leave it out of `known`."
                )
        added = map(self._name, [*self.columns, *self.known])
        refuse_clashes(schema, added, "Choose another `suffix`.")


def _directions(moves: Floats) -> Categories:
    return Categories(np.where(np.isnan(moves), -1, moves > 0).astype(np.int32), ("down", "up"))
