"""Branches of the same rows, side by side."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from nnflow.contract import (
    NULL,
    ROW,
    SKIP,
    SPLIT,
    Branch,
    Column,
    Context,
    Join,
    Schema,
    Source,
    SpecError,
    Table,
    actual,
    baseline,
    onnx,
    predicted,
)


class Columns(Join):
    """Bring together the columns of branches that have the same rows.

    Identical columns are kept once; others that share a name become `ID.name`, after the stage
    that each branch ends in. A row that any branch leaves out is left out.

        {use: join.columns, from: [tiles, spectrum]}
    """

    def plan_join(self, branches: Sequence[Branch]) -> Schema:
        _check_rows(branches)
        first = branches[0].schema
        written = [(c, _copy(c.name, 0)) for c in first if c.name in (ROW, SPLIT, SKIP, NULL)]
        for name in dict.fromkeys(name for branch in branches for name in branch.schema.names()):
            versions: dict[str, list[int]] = {}
            for i, branch in enumerate(branches):
                if name in branch.schema:
                    versions.setdefault(branch.makers[name], []).append(i)
            for holders in versions.values():
                i = _holder(name, holders, branches)
                prefix = f"{branches[holders[0]].id}." if len(versions) > 1 else ""
                written += _brought(branches[i].schema, name, prefix, i)
        made: dict[str, tuple[Column, Source]] = {}
        for column, source in written:
            if column.name in made and column.role != "engine":
                raise SpecError(
                    f'Two columns would be called "{column.name}".\nGive a branch another `id`.'
                )
            made.setdefault(column.name, (column, source))
        sources = {name: s for name, (_, s) in made.items() if s != _copy(name, 0)}
        planned = Schema((column for column, _ in made.values()), sources)
        return planned.may_drop(
            name
            for name, (_, s) in made.items()
            if s.columns[0] in branches[s.branch].schema.optional
        )

    def join(self, tables: Sequence[Table], ctx: Context) -> Table:
        brought = []
        for name, source in ctx.planned.sources.items():
            (old,), table = source.columns, tables[source.branch]
            if old in table:
                brought.append(table.select([old]).renamed({old: name}))
        joined = tables[0].beside(*brought)
        return joined.skipping(reduce(np.logical_or, [table.skipped for table in tables]))

    def onnx_join(self, builders: Sequence[onnx.Builder]) -> Table:
        return self.join(builders, builders[0].ctx)


def _check_rows(branches: Sequence[Branch]) -> None:
    first = branches[0]
    for other in branches[1:]:
        both = f'"{first.id}" and "{other.id}"'
        if first.makers.get(ROW) != other.makers.get(ROW):
            raise SpecError(
                f"{both} come from different readers, so their rows are not the same.\n"
                "To match rows by keys, use join.lookup."
            )
        if first.makers.get("_invented") != other.makers.get("_invented"):
            raise SpecError(
                f"{both} do not have the same invented rows.\n"
                "Put the resolve and augment stages before the branches part, or after the join."
            )


def _holder(name: str, holders: list[int], branches: Sequence[Branch]) -> int:
    """Of the branches that have the same column, the one whose role it keeps."""
    by_role = {branches[i].schema[name].role: i for i in reversed(holders)}
    if "input" in by_role and "target" in by_role:
        raise SpecError(
            f'"{name}" is an input in "{branches[by_role["input"]].id}" and a target in '
            f'"{branches[by_role["target"]].id}".\nDrop one of the two with select.columns.'
        )
    return min((i for role, i in by_role.items() if role != "meta"), default=holders[0])


def _brought(schema: Schema, name: str, prefix: str, branch: int) -> list[tuple[Column, Source]]:
    """A column, and with a target or its prediction what that is scored against."""
    names = {name: prefix + name}
    target = name.removesuffix(predicted("")) if schema[name].role == "prediction" else name
    names |= {of(target): of(prefix + target) for of in (actual, baseline) if of(target) in schema}
    return [(replace(schema[old], name=new), _copy(old, branch)) for old, new in names.items()]


def _copy(name: str, branch: int) -> Source:
    return Source((name,), copied=True, branch=branch)
