"""The parts of a time, as categories."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Literal

import numpy as np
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
    onnx,
)
from nnflow.stages.encode.onnx_calendar import part_of
from nnflow.stages.guards import refuse_clashes, refuse_leaks

Part = Literal[
    "year", "quarter", "month", "week", "day", "yearday", "weekday", "weekend", "hour", "minute"
]

_WEEKEND = ("no", "yes")


def _count(times: Any, unit: str) -> Any:
    """Whole units since 1970."""
    return times.astype(f"M8[{unit}]").view(np.int64)


def _days_into(days: Any, unit: str) -> Any:
    return (days - days.astype(f"M8[{unit}]")).view(np.int64)


def _since_monday(days: Any) -> Any:
    return (days.view(np.int64) + 3) % 7  # 1970 began on a Thursday


_PARTS: dict[Part, Callable[[Any, Any], Any]] = {
    "year": lambda times, days: _count(days, "Y") + 1970,
    "quarter": lambda times, days: _count(days, "M") % 12 // 3 + 1,
    "month": lambda times, days: _count(days, "M") % 12 + 1,
    # A week belongs to the year of its Thursday.
    "week": lambda times, days: _days_into(days + (3 - _since_monday(days)), "Y") // 7 + 1,
    "day": lambda times, days: _days_into(days, "M") + 1,
    "yearday": lambda times, days: _days_into(days, "Y") + 1,
    "weekday": lambda times, days: _since_monday(days) + 1,
    "weekend": lambda times, days: _since_monday(days) > 4,
    "hour": lambda times, days: _count(times, "h") % 24,
    "minute": lambda times, days: _count(times, "m") % 60,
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
        refuse_clashes(schema, (f"{name}_{part}" for name in self.columns for part in self.parts))
        replaced = [name for name in self.columns if schema[name].role in ("input", "target")]
        return refuse_leaks(schema, super().plan(schema)).without([] if self.keep else replaced)

    def plan_column(self, column: Column) -> Iterable[tuple[Column, Source]]:
        for part in self.parts:
            name, target = f"{column.name}_{part}", column.role == "target"
            yield Column(name, "category", "target" if target else "input"), Source((column.name,))

    def apply_column(
        self, table: Table, name: str, learned: State, ctx: Context
    ) -> Mapping[str, Values]:
        times = table.times(name)
        gaps = np.isnat(times)
        times[gaps] = times[gaps.argmin()] if not gaps.all() else 0
        days = times.astype("M8[D]")
        written: dict[str, Values] = {}
        for part in self.parts:
            numbers = _PARTS[part](times, days).astype(np.int32)
            first, last = (int(numbers.min()), int(numbers.max())) if len(numbers) else (0, 0)
            numbers -= first
            numbers[gaps] = -1
            labels = [_WEEKEND[n] if part == "weekend" else str(n) for n in range(first, last + 1)]
            written[f"{name}_{part}"] = Categories(numbers, labels)
        return written

    def onnx_column(self, builder: onnx.Builder, name: str, learned: State) -> Mapping[str, Any]:
        written = {}
        for part in self.parts:
            numbers = part_of(builder.seconds(name), part)
            labels = onnx.Labels.of(numbers)
            if part == "weekend":
                labels = onnx.Labels(labels.codes_in(["0", "1"]), _WEEKEND)
            written[f"{name}_{part}"] = labels
        return written
