"""The rules that make a run right: its plan, random numbers, state and inverse, and no leak."""

import random
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa

from nnflow.contract import (
    SPLIT,
    SPLITS,
    TEST,
    TRAIN,
    VALIDATION,
    Evaluator,
    Mask,
    NnflowError,
    Reader,
    Split,
    Table,
    actual,
    quoted,
)
from nnflow.engine.compute import applied
from nnflow.engine.flat import flat
from nnflow.testing.case import Case
from nnflow.testing.comparison import difference, plain, require, require_same
from nnflow.testing.tables import contents, copied, outlandish


def plan(case: Case) -> None:
    """The planned and the real columns agree."""
    stage, step = case.stage, case.step
    if isinstance(stage, Reader) or stage.row_use == "summary":
        return
    unplanned = [name for name in step.written if name not in step.planned.sources]
    require(
        step.opaque or not unplanned,
        f"It changed {quoted(unplanned)}, which `plan` does not declare with `with_column`.",
    )


def seed(case: Case) -> None:
    """The same seed gives the same result."""
    advice = "Take every random number from `ctx.rng`."
    shared, ctx = _shared_generators(), case.context()
    first, state = case.trained(case.table, ctx=ctx)
    require(_shared_generators() == shared, f"It uses a global random generator. {advice}")
    second, state_again = case.trained(case.table)
    require(state == state_again, f"Two runs learned different states. {advice}")
    require_same(plain(first), plain(second), f"Two runs gave different tables. {advice}")


def _shared_generators() -> object:
    return random.getstate(), [np.asarray(part).tolist() for part in np.random.get_state()]


def leak(case: Case) -> None:
    """Test rows affect neither the state nor the rows that are learned from."""
    stage, table = case.stage, case.table
    if isinstance(stage, Reader | Split):  # the promise holds once the split is fixed
        return
    require(table.rows_in(TEST).any(), "The table has no test rows to check this with.")
    splits = (TEST,) if "validation" in stage.needs else (TEST, VALIDATION)
    accepted = _accepted_changes(case, table, splits)
    require(accepted, "It refuses every change to the test rows, so this cannot be checked.")
    # An imputer shows its leak only where training rows have gaps.
    inputs = _fillable(table, table.schema.names(role="input"))
    with suppress(NnflowError):
        _accepted_changes(case, copied(table, inputs, np.arange(len(table)) % 7 == 3, -1), [TEST])


def _accepted_changes(case: Case, table: Table, splits: Iterable[int]) -> int:
    """Change the rows of each split and those after it, and require that nothing else changes."""
    output, state = case.trained(table)
    compared = case.stage.row_use != "summary" or isinstance(case.stage, Evaluator)
    accepted = 0
    for split in splits:
        cause, expected = f"Changing the {SPLITS[split]} rows changed", _before(output, split)
        for changed in _disturbed(table, table.split >= split):
            try:
                other, other_state = case.trained(changed)
            except NnflowError:  # it may well refuse values that it has never seen
                continue
            accepted += 1
            require(state == other_state, f"{cause} what it learned.")
            if compared:
                require_same(
                    expected,
                    _before(other, split),
                    f"{cause} its output for training rows. Take statistics in `fit` or `learn`, "
                    "which see training rows only.",
                )
    return accepted


def _fillable(table: Table, names: Iterable[str]) -> list[str]:
    """Not images: a gap would turn a whole column of pixels from bytes into floats."""
    return [name for name in names if table.schema[name].kind != "image"]


def _disturbed(table: Table, rows: Mask) -> Iterator[Table]:
    names, train = contents(table), np.flatnonzero(table.rows_in(TRAIN))
    yield copied(table, names, rows, np.random.default_rng(0).choice(train[:3], rows.sum()))
    yield copied(table, _fillable(table, names), rows, -1)
    yield outlandish(table, rows, 1000)
    yield outlandish(table, rows, -1000)


def _before(output: Table, split: int) -> pa.Table:
    """The rows, or an evaluator's scores, of the earlier splits."""
    if SPLIT in output:
        return plain(output.take(output.split < split))
    if "split" not in output:
        return pa.table({})
    return plain(output.take(output.categories("split").codes_in(SPLITS[:split]) >= 0))


def state(case: Case) -> None:
    """All that it learned is in its state, which survives storage."""
    stage, table = case.stage, case.table
    if isinstance(stage, Reader):
        return
    stored = case.state

    def output() -> Table:
        return applied(stage, case.inputs(table), stored, case.context())

    first = plain(output())
    fresh = applied(stage, case.inputs(table), case.fresh_state, case.context())
    require_same(
        plain(fresh),
        first,
        "It works differently once its state has been stored. Tuples come back as lists, and NumPy "
        "scalars as Python's.",
    )
    require_same(first, plain(output()), "Applying it changes its state.")
    with suppress(NnflowError):
        case.trained(table, np.arange(len(table))[len(table) // 4 :])
    require_same(
        first,
        plain(output()),
        "Fitting it to other rows changed how the first state works. Return what it learns, and "
        "keep nothing in a class or global variable.",
    )
    stage.tabulate(stored)
    stage.figures(stored)
    stage.illustrate(table, case.output, stored)


def invert(case: Case) -> None:
    """`invert` undoes `apply`, as far as the output still tells what the input was."""
    stage, table, output = case.stage, case.table, case.output
    if not stage.invertible or stage.derives:
        return
    for name in case.written:
        if actual(name) in case.written:
            truth = output.select([actual(name)]).renamed({actual(name): name})
        elif name in table and table.schema[name].kind != "image":  # no trainer predicts one
            truth = table.select([name])
        else:
            continue
        rows = output.rows_in(TRAIN) & ~truth.missing(name) & ~output.missing(name)
        back = stage.invert(output.select([name]), table, case.state).select([name])
        wrong = difference(flat(truth.take(rows)), flat(back.take(rows)), exact=False)
        if wrong and name in table and back.schema[name].kind == table.schema[name].kind:
            # A clipped value cannot come back, but what does must be clipped to the same again.
            again = case.predicted(table.with_column(name, back.values(name)))
            one, other = (flat(t.select([name]).take(rows)) for t in (output, again))
            wrong = difference(one, other, exact=False) and wrong
        require(not wrong, f"Inverting its output does not give back its input.\n{wrong}")
