"""Running one stage on tables in memory, and holding it to its plan."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nnflow.contract import (
    ROW,
    SKIP,
    SPLIT,
    TEST,
    TRAIN,
    VALIDATION,
    Column,
    Context,
    DataError,
    Ints,
    Join,
    Reader,
    Schema,
    Split,
    Stage,
    State,
    Table,
    quoted,
    with_period,
)
from nnflow.numerics.threads import one_blas_thread
from nnflow.store import states


def compute(stage: Stage, tables: Sequence[Table], ctx: Context) -> tuple[Table, bytes | None]:
    """A bound stage's output, and its state as stored."""
    with one_blas_thread, np.errstate(all="ignore"):
        if isinstance(stage, Reader):
            return _numbered(_a_table(stage.read(ctx), "read")), None
        learned = fitted(stage, tables[0], ctx) if stage.overrides("fit") else {}
        # By way of storage, so that `apply` never sees anything that a later run would not.
        stored = states.encode(learned) if learned != {} else None
        output = applied(stage, tables, states.decode(stored) if stored else {}, ctx)
    return _as_planned(stage, output, tables[0], ctx.planned), stored


def applied(stage: Stage, tables: Sequence[Table], state: State, ctx: Context) -> Table:
    if isinstance(stage, Join):
        return _a_table(stage.join(tables, ctx), "join")
    return _a_table(stage.apply(tables[0], state, ctx), "apply")


def _a_table(output: object, method: str) -> Table:
    if not isinstance(output, Table):
        raise DataError(
            f"Its `{method}` must return a Table, and returned {type(output).__name__}."
        )
    return output


def fitted(stage: Stage, table: Table, ctx: Context) -> State:
    trains = any(ctx.planned[name].role == "prediction" for name in ctx.planned.sources)
    train = table.take(table.rows_in(TRAIN, null_patterns=trains))
    if stage.learns and not len(train):
        raise DataError("There is no training row left to learn from.")
    if "validation" in stage.needs:
        ctx.validation = table.take(table.rows_in(VALIDATION)) or None
    try:
        return stage.fit(train, ctx)
    finally:
        ctx.validation = None


def _numbered(table: Table) -> Table:
    """A reader's table with the engine's columns, in the order of series and time."""
    if not len(table):
        raise DataError("The data has no rows.")
    split = table.split
    if ((split < TRAIN) | (split > TEST)).any():
        raise DataError(f'"{SPLIT}" may hold only train, validation and test.')
    table = table.without([ROW, SPLIT, SKIP])
    table = table.with_column(ROW, np.arange(len(table)), role="engine")
    table = table.with_split(split).skipping(np.zeros(len(table), np.bool_))
    order = time_order(table)
    return with_period(table if order is None else table.take(order))


def time_order(table: Table) -> Ints | None:
    """The rows by series and time, so that their order in a file changes nothing; None if so."""
    keys = [table.times(name) for name in table.schema.names(role="time")[:1]]
    keys += [table.series] if table.schema.names(role="series") else []
    if not keys:
        return None
    order = np.lexsort(keys)
    return None if (order[1:] > order[:-1]).all() else order


def _as_planned(stage: Stage, output: Table, given: Table, planned: Schema) -> Table:
    if stage.row_use == "summary":
        # A summary with no plan of its own may return whatever it likes.
        return stamped(output, planned) if stage.overrides("plan") else output
    if len(output) < len(given) or (len(output) > len(given) and stage.row_use != "training"):
        raise DataError(
            f"It was given {len(given):,} rows and returned {len(output):,}.\n"
            "A stage keeps every row: mark those to leave out with `table.skipping(rows)`."
        )
    _check_rows(stage, output, given)
    known = planned.columns.keys() | given.schema.columns.keys()
    if extra := [name for name in output.schema.names() if name not in known]:
        raise DataError(
            f"It wrote {quoted(extra)}, which its `plan` does not declare.\n"
            f'Return `schema.with_column("{extra[0]}", kind=..., source=[...])` from `plan`.'
        )
    return stamped(output, planned)


def _check_rows(stage: Stage, output: Table, given: Table) -> None:
    def kept(name: str, values: Callable[[Table], Any]) -> bool:
        if name not in output or name not in given or output.cells(name) is given.cells(name):
            return True
        return np.array_equal(values(output)[: len(given)], values(given), equal_nan=True)

    if not kept(ROW, lambda table: table.numbers(ROW)):
        raise DataError("It changed the order of the rows, which every stage must keep.")
    if not (isinstance(stage, Split) or kept(SPLIT, lambda table: table.split)):
        raise DataError(
            "It changed the split, where no check for leaks can see it.\n"
            "Subclass `Split`, and write `assign`."
        )


def stamped(output: Table, planned: Schema) -> Table:
    """Exactly the planned columns and the engine's own, with the planned roles."""
    made, columns = output.schema.columns, []
    for plan in planned:
        if (column := made.get(plan.name)) is not None:
            columns.append(column if column is plan else _as(column, plan))
        elif plan.name not in planned.optional:
            raise DataError(f'Its `plan` has the column "{plan.name}", and its output does not.')
    columns += [c for c in made.values() if c.role == "engine" and c.name not in planned]
    return output.described_by(columns)


def _as(column: Column, plan: Column) -> Column:
    if column.kind != plan.kind:
        raise DataError(
            f'Column "{plan.name}" should be of kind {plan.kind}, and is of kind {column.kind}.'
        )
    if column.role == plan.role and column.code == plan.code:
        return column
    return Column(column.name, column.kind, plan.role, plan.code, column.labels, column.info)
