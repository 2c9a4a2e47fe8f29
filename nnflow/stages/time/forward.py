"""Gaps filled from the past."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from nnflow.contract import (
    Column,
    Context,
    Schema,
    Source,
    State,
    Table,
    Timeline,
    Values,
    counted,
)
from nnflow.stages.guards import refuse_clashes, refuse_leaks
from nnflow.stages.impute import flag_name
from nnflow.stages.time.history import LooksBack, Periods


class Forward(LooksBack):
    """Fill a missing value with the last known one of its series, never a later one.

    Values before the first known one stay missing, for another impute stage to fill.

        {use: impute.forward, limit: 3}
    """

    keeps_units: ClassVar[bool] = True

    limit: Periods | None = Field(
        default=None, description="Carry a value at most this many periods; by default any number."
    )
    flag: bool = Field(
        default=False, description="Add the input C_missing: 1 where C was missing, else 0."
    )

    def handles(self, column: Column) -> bool:
        return super().handles(column) and column.kind != "image"

    def plan(self, schema: Schema) -> Schema:
        written = [(column, Source((column.name,))) for column in self.chosen(schema)]
        if self.flag:
            refuse_clashes(schema, map(flag_name, self.columns))
            written += [
                (Column(flag_name(name), "number"), Source((name,))) for name in self.columns
            ]
        return refuse_leaks(schema, schema.with_columns(written))

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        timeline = Timeline(table, ctx)
        gaps = {name: table.missing(name) for name in self.columns}
        names = [name for name in self.columns if gaps[name].any()]
        filled = table.with_columns({name: self._filled(table, name, timeline) for name in names})
        for name in () if ctx.predicting else names:
            if left := int((filled.missing(name) & ~table.skipped).sum()):
                ctx.warn(
                    f'Column "{name}" is still missing in {counted(left, "row")}, for want of an '
                    "earlier value."
                )
        flags = {flag_name(name): gaps[name].astype(np.float64) for name in gaps if self.flag}
        return filled.with_columns(flags)

    def _filled(self, table: Table, name: str, timeline: Timeline) -> Values:
        own = np.arange(len(table))
        if table.schema[name].kind != "vector" or table.onehot(name) is not None:
            rows = timeline.latest(~table.missing(name), self.limit)
            return table.select([name]).take(np.where(rows < 0, own, rows)).values(name)
        values = table.numbers(name)
        for element in values.T:
            if (gaps := np.isnan(element)).any():
                rows = timeline.latest(~gaps, self.limit)
                element[:] = element[np.where(rows < 0, own, rows)]
        return values
