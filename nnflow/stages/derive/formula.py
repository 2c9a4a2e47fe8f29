"""A column worked out from others."""

from typing import Literal

from pydantic import Field

from nnflow.contract import Context, Schema, SpecError, State, Table, onnx
from nnflow.stages.derive.column import Derive
from nnflow.stages.derive.expression import KINDS, Expression, FormulaText
from nnflow.stages.derive.onnx_formula import traced_column
from nnflow.stages.derive.operations import NUMBER, TEXT, TRUTH


class Formula(Derive):
    """Add or replace a column by a formula over the other columns of its row.

    Formulas have + - * / // % **, comparisons, `in [...]`, `and`, `or`, `not`, `a if test else b`,
    and abs, sign, sqrt, exp, log, log2, log10, log1p, sin, cos, tan, atan2, floor, ceil, round,
    min, max, clip, missing, coalesce, concat, days, year, month, day, weekday, hour and minute.
    Text goes in quotes, and an awkward column name in backticks. The result is missing where a
    value it needs is, or where it is undefined, as after division by zero.

        {use: derive.formula, name: speed, formula: distance / air_time}
        {use: derive.formula, name: delay, formula: delay > 15}
    """

    name: str = Field(min_length=1, description="The column to add or replace.")
    formula: FormulaText = Field(description="How to work it out.")
    type: Literal["number", "category"] | None = Field(
        default=None,
        description="The kind of the result. By default text is a category, and true or false is "
        "1 or 0 in an input and a category in a target.",
    )

    def plan(self, schema: Schema) -> Schema:
        result, sources = Expression(self.formula).plan(schema)
        if self.type and result not in (NUMBER, TRUTH) and KINDS[result] != self.type:
            raise SpecError(f"The formula gives a {KINDS[result]}, which is no {self.type}.")
        kind = self.type or KINDS.get(result)
        if kind is None:
            kind = "category" if self.role_of(schema, self.name) == "target" else "number"
        return self.declare(schema, self.name, kind, sources)

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        result, kind = Expression(self.formula).run(table), ctx.planned[self.name].kind
        if result.type == TRUTH:
            result = result.cast(NUMBER if kind == "number" else TEXT)
        # time.lead would go on taking the result for a change, whose baseline is 0.
        was_change = self.name in table and "change" in table.schema[self.name].info
        table = table.with_column(self.name, result, info={"change": 0} if was_change else None)
        if kind == "category":
            return table.with_column(self.name, table.categories(self.name))
        return table

    def onnx(self, builder: onnx.Builder, state: State) -> Table:
        kind = builder.ctx.planned[self.name].kind
        return builder.with_column(self.name, traced_column(self.formula, builder, kind))
