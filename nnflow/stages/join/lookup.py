"""Columns of another table, matched by keys."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BeforeValidator, Field, model_validator

from nnflow.contract import (
    Branch,
    Categories,
    ColumnName,
    Context,
    DataError,
    Ints,
    Join,
    Schema,
    Selector,
    Source,
    SpecError,
    Table,
    counted,
    quoted,
    suggest,
)
from nnflow.stages.guards import gives_away, refuse_clashes


def _listed(value: Any) -> Any:
    return value if value is None or isinstance(value, list | tuple) else [value]


_OneOrMore = BeforeValidator(_listed, json_schema_input_type=str | list[str])
_OneOrMoreOrNone = BeforeValidator(_listed, json_schema_input_type=str | list[str] | None)


class Lookup(Join):
    """Add the columns of a second table to the rows of the first whose keys they match.

    The first table keeps its rows and its split, and a row with no match gets missing values. A
    column whose name is taken becomes `ID.name`. To predict, give the second table anew with
    `--data ID=FILE`, where ID is its reader's.

        {use: join.lookup, from: [flights, weather], on: [origin, time_hour]}
    """

    on: Annotated[list[ColumnName], _OneOrMore] = Field(
        min_length=1, description="The key columns. No two rows of the second table may share keys."
    )
    other_on: Annotated[list[str] | None, _OneOrMoreOrNone] = Field(
        default=None, description="The keys' names in the second table, if they differ."
    )
    bring: Annotated[list[str] | None, _OneOrMoreOrNone] = Field(
        default=None,
        description="Names or globs of the columns to add as inputs; by default every input of "
        "the second table but its keys.",
    )

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if self.other_on is not None and len(self.other_on) != len(self.on):
            raise ValueError("`other_on` needs one name for each in `on`")
        return self

    def plan_join(self, branches: Sequence[Branch]) -> Schema:
        if len(branches) != 2:
            raise SpecError("A lookup takes two tables: `from: [ROWS, OTHER]`.")
        own, other = (branch.schema for branch in branches)
        keys = self._other_keys(other)
        for name, key in zip(self.on, keys, strict=True):
            _check_key(branches, name, key)
        wanted = Selector(None if self.bring is None else tuple(self.bring)).resolve(other)
        names = [name for name in wanted if name not in keys]
        if not names:
            raise SpecError(f'"{branches[1].id}" has no input to bring.\nName some in `bring`.')
        if targets := [name for name in names if other[name].role == "target"]:
            raise SpecError(f"The target {quoted(targets)} cannot be brought in as an input.")
        new = {name: f"{branches[1].id}.{name}" if name in own else name for name in names}
        refuse_clashes(own, new.values())
        planned = own.with_columns(
            (replace(other[name], name=new[name], role="input"), Source((name, *keys), branch=1))
            for name in names
        )
        return planned.may_drop(new[name] for name in names if name in other.optional)

    def join(self, tables: Sequence[Table], ctx: Context) -> Table:
        table, other = tables
        rows = self._matches(table, other)
        if not ctx.predicting:  # the other table may hold test rows of its own
            rows[np.append(other.split, 0)[rows] > table.split] = -1
        wanted = ~table.skipped & ~table.invented
        if unmatched := int((lost := wanted & (rows < 0)).sum()):
            example = _shown(table, self.on, int(lost.argmax()))
            if unmatched == wanted.sum() and not ctx.predicting:
                raise DataError(
                    f"No row has a match in the other table.\nThe first has {example}; "
                    "check that both tables write their keys alike."
                )
            ctx.warn(
                f"No match in the other table for {counted(unmatched, 'row')} of "
                f"{wanted.sum():,}, such as {example}."
            )
        names = {
            source.columns[0]: name
            for name, source in ctx.planned.sources.items()
            if source.branch == 1 and source.columns[0] in other
        }
        return table.beside(other.select(names).take(rows).renamed(names))

    def _other_keys(self, schema: Schema) -> list[str]:
        keys = []
        for name in self.other_on or self.on:
            if (key := schema.find(name)) is None:
                raise SpecError(
                    f'The second table has no column "{name}". {suggest(name, schema.names())}\n'
                    "If its keys have other names, list them in `other_on`."
                )
            keys.append(key)
        return keys

    def _matches(self, table: Table, other: Table) -> Ints:
        """For each row, the row of `other` with its keys, or -1. A missing key matches nothing."""
        keys = self._other_keys(other.schema)
        usable = ~np.any([other.invented, other.skipped, *map(other.missing, keys)], axis=0)
        rows = np.flatnonzero(usable)
        other = other.take(rows)
        # A row's keys so far are known by the first row of `other` that has them.
        own: Ints = np.zeros(len(table), np.int64)
        theirs: Ints = np.zeros(len(other), np.int64)
        for name, key in zip(self.on, keys, strict=True):
            own_key, their_key = _key_codes(table, name, other, key)
            own = np.where((own < 0) | (own_key < 0), -1, own * len(other) + own_key)
            own, theirs = _places(pa.array(own), pa.array(theirs * len(other) + their_key))
        if (repeats := theirs != np.arange(len(other))).any():
            raise DataError(
                f"The other table repeats the keys of an earlier row in "
                f"{counted(int(repeats.sum()), 'row')}, first with "
                f"{_shown(other, keys, int(repeats.argmax()))}.\n"
                "Add a key to `on` that tells them apart, or remove the repeats."
            )
        return np.append(rows, -1)[own]


def _check_key(branches: Sequence[Branch], name: str, key: str) -> None:
    own, other = branches[0].schema[name], branches[1].schema[key]
    if gives_away(branches[0].schema, name):
        raise SpecError(f'"{name}" tells a target, so what is looked up by it would give it away.')
    for column in (own, other):
        if column.kind in ("vector", "image"):
            raise SpecError(
                f'The key "{column.name}" is of kind {column.kind}.\nJoin before it is encoded.'
            )
    if own.kind != other.kind:
        raise SpecError(
            f'The key "{name}" is a {own.kind} in "{branches[0].id}" and a {other.kind} in '
            f'"{branches[1].id}".\nMake them agree with the readers\' `types`.'
        )


def _key_codes(table: Table, name: str, other: Table, key: str) -> tuple[Ints, Ints]:
    """One key of both tables as codes below `len(other)`; -1 where `other` lacks the value."""
    kind = table.schema[name].kind
    if kind == "category":
        theirs = Categories.of(other.array(key))
        return Categories.of(table.array(name)).codes_in(theirs.labels), theirs.codes
    if kind == "time":
        return _places(pa.array(table.times(name)), pa.array(other.times(key)))
    # Adding zero makes -0 and 0 one key.
    return _places(pa.array(table.numbers(name) + 0.0), pa.array(other.numbers(key) + 0.0))


def _places(own: pa.Array, theirs: pa.Array) -> tuple[Ints, Ints]:
    """Where each value of both first occurs in `theirs`, or -1."""
    first, second = (
        pc.index_in(values, value_set=theirs).fill_null(-1).to_numpy().astype(np.int64)
        for values in (own, theirs)
    )
    return first, second


def _shown(table: Table, keys: Sequence[str], row: int) -> str:
    one = table.take(np.array([row]))

    def value(key: str) -> object:
        if one.missing(key)[0]:
            return "missing"
        if one.schema[key].kind == "time":
            return np.datetime_as_string(one.times(key)[0], unit="auto")
        return f'"{one.categories(key).labels[0]}"'

    return ", ".join(f"{key} {value(key)}" for key in keys)
