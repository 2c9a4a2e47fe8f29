"""The parts of a time, as categories."""

from collections.abc import Iterable, Mapping
from typing import ClassVar, Literal

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from nnflow.contract import (
    Categories,
    Column,
    ColumnStage,
    Context,
    Kind,
    Schema,
    Selector,
    Source,
    State,
    Table,
    Values,
)
from nnflow.stages.encode.base import refuse_clashes

Part = Literal[
    "year", "quarter", "month", "week", "day", "yearday", "weekday", "weekend", "hour", "minute"
]

_ARROW_NAMES = {
    "week": "iso_week",
    "yearday": "day_of_year",
    "weekday": "day_of_week",
    "weekend": "day_of_week",
}


class Calendar(ColumnStage):
    """Add the month, weekday and hour of a time `C`, as the categories `C_month` and so on.

    Weekdays run from 1 for Monday to 7, and weeks are those of ISO 8601. Follow it with
    encode.onehot or encode.cyclic.

        {use: encode.calendar, parts: [month, weekend]}
    """

    kinds: ClassVar[tuple[Kind, ...]] = ("time",)
    derives: ClassVar[bool] = True

    columns: Selector = Field(
        default=Selector(role=("time", "input")),
        description="By default the reader's `time` column, and every input that is a time.",
    )
    parts: list[Part] = Field(
        default=["month", "weekday", "hour"], min_length=1, description="The parts to add."
    )
    keep: bool = Field(
        default=False,
        description="Keep a time that is an input or target, though no trainer takes one.",
    )

    def plan(self, schema: Schema) -> Schema:
        refuse_clashes((f"{name}_{part}" for name in self.columns for part in self.parts), schema)
        replaced = [name for name in self.columns if schema[name].role in ("input", "target")]
        return super().plan(schema).without([] if self.keep else replaced)

    def plan_column(self, column: Column) -> Iterable[tuple[Column, Source]]:
        for part in self.parts:
            name, target = f"{column.name}_{part}", column.role == "target"
            yield Column(name, "category", "target" if target else "input"), Source((column.name,))

    def apply_column(
        self, table: Table, name: str, learned: State, ctx: Context
    ) -> Mapping[str, Values]:
        times = table.array(name).cast(pa.timestamp("us"), safe=False)
        return {f"{name}_{part}": _part(times, part) for part in self.parts}


def _part(times: pa.Array, part: Part) -> Categories:
    numbers = getattr(pc, _ARROW_NAMES.get(part, part))(times)
    if part == "weekend":
        return Categories.of(pc.if_else(pc.greater(numbers, 4), "yes", "no"))
    found = Categories.of(numbers.dictionary_encode())
    # Arrow counts weekdays from 0.
    return Categories(found.codes, [str(int(n) + (part == "weekday")) for n in found.labels])
