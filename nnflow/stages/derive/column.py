"""The rules for a derived column: which names it may take, and which roles."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from pydantic import Field

from nnflow.contract import Column, Kind, Role, Schema, Source, SpecError, Stage, actual, baseline
from nnflow.stages.guards import gives_away


class Derive(Stage):
    derives: ClassVar[bool] = True

    role: Literal["input", "target", "meta"] | None = Field(
        default=None, description="By default an input, or the role of the column it replaces."
    )

    def role_of(self, schema: Schema, name: str) -> Role:
        return self.role or (schema[name].role if name in schema else "input")

    def declare(self, schema: Schema, name: str, kind: Kind, sources: Sequence[str]) -> Schema:
        if name in schema and schema[name].role in ("time", "series", "prediction", "engine"):
            raise SpecError(
                f'"{name}" has the role {schema[name].role}, so it cannot be replaced.\n'
                "Give the result a `name` of its own."
            )
        role = self.role_of(schema, name)
        answers = [source for source in sources if gives_away(schema, source)]
        if answers and role == "input":
            raise SpecError(
                f'The input "{name}" would be made from "{answers[0]}", which gives a target away.'
                "\nLeave that out, or say `role: target` or `role: meta`."
            )
        column = Column(name, kind, role, info={"from_target": True} if answers else {})
        # What a replaced target was scored against no longer holds.
        schema = schema.without([actual(name), baseline(name)])
        return schema.with_columns([(column, Source(tuple(sources)))])
