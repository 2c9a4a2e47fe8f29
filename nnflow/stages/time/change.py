"""How far a value has moved."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from nnflow.contract import Context, Floats, Table, Timeline, Values, Vector, counted
from nnflow.stages.time.history import NeedsHistory, Periods, gathered

Measure = Literal["difference", "percent", "log"]


def change(base: Floats, value: Floats, measure: Measure, name: str, ctx: Context) -> Floats:
    """From `base` to `value`; missing, with a warning, where the measure does not exist."""
    if measure == "difference":
        return value - base
    with np.errstate(divide="ignore", invalid="ignore"):
        if measure == "percent":
            moved, undefined = (value - base) / np.abs(base) * 100, base == 0
        else:
            moved, undefined = np.log(value / base), (base <= 0) | (value <= 0)
    if count := int((undefined & ~np.isnan(base + value)).sum()):
        cause = "starts from 0" if measure == "percent" else "starts or ends at 0 or less"
        ctx.warn(
            f'The {measure} change of "{name}" is missing in {counted(count, "case")} where it '
            f"{cause}. `as: difference` has no such gaps."
        )
    moved[undefined] = np.nan
    return moved


def changed(base: Floats, moved: Floats, measure: Measure) -> Floats:
    """The value that lies `moved` from `base`."""
    if measure == "log":
        return base * np.exp(moved)
    return base + (moved if measure == "difference" else moved / 100 * np.abs(base))


class Change(NeedsHistory):
    """Replace a column by its change from an earlier value, or from the mean of several.

    A price may leave the range that training saw, while its changes stay within theirs.

        {use: time.change, columns: Close, as: percent}
        {use: time.change, columns: sales, over: 12, keep: true}
    """

    suffix: ClassVar[str] = "change"

    lag: Periods = Field(default=1, description="How many periods back the earlier value lies.")
    over: int = Field(
        default=1,
        ge=1,
        le=100_000,
        description="Compare with the mean of the values known in this many periods, the latest "
        "of which lies `lag` back.",
    )
    as_: Measure = Field(
        default="difference",
        alias="as",
        description="New minus old; that as a percentage of the old; or the log of the ratio.",
    )

    @property
    def offsets(self) -> range:
        return range(self.lag, self.lag + self.over)

    def make(self, table: Table, name: str, timeline: Timeline, ctx: Context) -> Values:
        values = table.numbers(name, copy=False)
        moved = change(self._base(values, timeline, ctx), values, self.as_, name, ctx)
        column = table.schema[name]
        if column.kind == "image":
            return moved.reshape(len(table), *table.images(name).shape)
        return Vector(moved, column.labels) if column.kind == "vector" else moved

    def _base(self, values: Floats, timeline: Timeline, ctx: Context) -> Floats:
        if self.over == 1:
            return gathered(values, timeline.rows_at(-self.lag))
        # A running sum would be quicker, but its last bits depend on how much history is given.
        total, count = np.zeros_like(values), np.zeros_like(values)
        for done, offset in enumerate(self.offsets):
            ctx.progress(done, self.over)
            earlier = gathered(values, timeline.rows_at(-offset))
            known = ~np.isnan(earlier)
            np.add(total, earlier, out=total, where=known)
            count += known
        with np.errstate(invalid="ignore"):
            return total / count
