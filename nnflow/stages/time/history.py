"""What the stages that look back share: which columns they take, and which rows they can serve."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from nnflow.contract import (
    TRAIN,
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
    counted,
)
from nnflow.stages.guards import refuse_clashes

FURTHEST = 10**9
Periods = Annotated[int, Field(ge=1, le=FURTHEST)]


class LooksBack(Stage):
    """Rewrites each selected column from its own past."""

    row_use: ClassVar[RowUse] = "past"
    columnwise: ClassVar[bool] = True

    columns: Selector = Field(
        default=Selector(), description="The columns to work on; by default every input it handles."
    )

    def handles(self, column: Column) -> bool:
        return column.kind in self.kinds and column.role != "target"

    def chosen(self, schema: Schema) -> list[Column]:
        columns = [schema[name] for name in self.columns]
        for column in columns:
            if column.role == "target":
                raise SpecError(
                    f'"{column.name}" is a target, and this stage takes inputs.\nTo forecast a '
                    "column from its own past, put time.lead first: it makes the column an input."
                )
            if column.role in ("time", "series"):
                raise SpecError(
                    f'"{column.name}" is the {column.role} column, which orders the rows.\n'
                    "Work on a copy made with derive.formula."
                )
        return columns


class NeedsHistory(LooksBack):
    """Has no value for a row until its series has run for `reach` periods."""

    kinds: ClassVar[tuple[Kind, ...]] = ("number", "vector", "image")
    suffix: ClassVar[str]
    makes: ClassVar[Kind | None] = None

    keep: bool = Field(
        default=False,
        description="Keep a column C as it is, and add the result as C_window or C_change.",
    )
    short_series: Literal["error", "skip"] = Field(
        default="error", description="What to do with a series too short to give any row."
    )

    @property
    @abstractmethod
    def offsets(self) -> Iterable[int]:
        """How many periods back each value that it reads lies."""

    @abstractmethod
    def make(self, table: Table, name: str, timeline: Timeline, ctx: Context) -> Values: ...

    def written(self, name: str) -> str:
        return f"{name}_{self.suffix}" if self.keep else name

    def plan(self, schema: Schema) -> Schema:
        if self.keep:
            refuse_clashes(schema, map(self.written, self.columns))
        return schema.with_columns(
            (Column(self.written(c.name), self.makes or c.kind, c.role), Source((c.name,)))
            for c in self.chosen(schema)
        )

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        if not self.columns:
            return table
        timeline = real_timeline(table, ctx)
        # Counted through earlier stages, whose own first rows may have been imputed since.
        reach = max(self.offsets)
        needs = {name: reach + table.schema[name].info.get("history", 0) for name in self.columns}
        short = timeline.age < max(needs.values())
        if self.short_series == "error" and not ctx.predicting:
            _refuse_short_series(table, timeline, max(needs.values()))
        result = table
        for done, name in enumerate(self.columns):
            ctx.progress(done, len(self.columns))
            values = self.make(table, name, timeline, ctx)
            info = {"history": needs[name], self.suffix: reach}
            result = result.with_column(self.written(name), values, info=info)
        # A gap for which an earlier stage gave up a row costs the rows that would look at it.
        if (skipped := table.skipped).any():
            lost = skipped & np.any([table.missing(name) for name in self.columns], axis=0)
            if (lost & (timeline.age >= min(needs.values()) - reach)).any():
                lost = np.append(lost, False)
                for offset in self.offsets:
                    short |= lost[timeline.rows_at(-offset)]
        if not ctx.predicting and not result.skipping(short).rows_in(TRAIN).any():
            raise DataError(
                f"No training row has the {counted(max(needs.values()), 'earlier period')} that "
                "it needs.\nLook less far back, or give more rows to training."
            )
        return result.skipping(short)


def real_timeline(table: Table, ctx: Context) -> Timeline:
    if (table.invented & ~table.skipped).any():
        raise DataError(
            "An earlier stage has invented rows, which have no past or future.\n"
            "Put the resolve and augment stages after the time stages."
        )
    return Timeline(table, ctx)


def gathered(values: Floats, rows: Ints) -> Floats:
    """The values of `rows`, missing where a row is -1."""
    taken = values.take(rows, axis=0)
    taken[rows < 0] = np.nan
    return taken


def _refuse_short_series(table: Table, timeline: Timeline, needed: int) -> None:
    if not len(timeline.order):
        return
    last = timeline.order[timeline.bounds[1:] - 1]
    wanted = np.logical_or.reduceat(~table.skipped[timeline.order], timeline.bounds[:-1])
    if not len(short := last[wanted & (timeline.age[last] < needed)]):
        return
    name = timeline.series_of(int(short[0]))
    subject = f'The series "{name}"' if name else "The series"
    others = f" {len(short) - 1:,} more series are too short as well." if len(short) > 1 else ""
    raise DataError(
        f"{subject} spans {counted(int(timeline.age[short[0]]) + 1, 'period')}, and one row needs "
        f"{needed + 1:,}.{others}\nLook less far back"
        + (", or leave such series out with `short_series: skip`." if name else ".")
    )
