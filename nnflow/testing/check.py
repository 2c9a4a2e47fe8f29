"""Setting a stage up, and taking it through the rules."""

import logging
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import indent

import numpy as np

from nnflow.contract import (
    Evaluator,
    Join,
    NnflowError,
    Reader,
    Split,
    Stage,
    Table,
    Trainer,
    quoted,
    suggest,
)
from nnflow.engine.compute import applied
from nnflow.engine.step import Step
from nnflow.numerics.threads import one_blas_thread
from nnflow.registry.blame import blame
from nnflow.registry.vetting import vet
from nnflow.store import states
from nnflow.testing import edges, prediction, training
from nnflow.testing.case import Case, Described, Fifths, Pipeline, given
from nnflow.testing.tables import example_table

# The seed comes early, since a stage that never repeats itself would break every later rule.
RULES = {
    rule.__name__: rule
    for rule in (
        training.seed,
        training.plan,
        training.state,
        training.leak,
        prediction.rows,
        training.invert,
        prediction.sources,
        prediction.model,
        edges.edges,
    )
}
_SMALL_NET = {"use": "train.bpn", "hidden": [3], "epochs": 5}


def check_stage(
    stage: type[Stage] | Described,
    table: Table | None = None,
    *,
    before: Sequence[Described] = (),
    others: Sequence[Table | Sequence[Described]] = (),
    skip: Collection[str] = (),
) -> None:
    """Raise an `AssertionError` that names the first rule which a stage breaks.

    `stage` is a class, an instance, or a mapping as in a spec. It runs on `table`, by default an
    `example_table` that suits it, after the stages in `before`, which may start with a reader.
    `others` are the further inputs of a join: tables, or the stages of a branch that parts from
    the first input. `skip` names rules to leave out.
    """
    __tracebackhide__ = True
    skipped = {skip} if isinstance(skip, str) else set(skip)
    for name in skipped - RULES.keys():
        raise ValueError(f'There is no rule "{name}". {suggest(name, RULES)}')
    if not isinstance(table, Table | None):
        raise TypeError(
            '`table` must be a Table, such as `Table.of({"x": x, "y": y}, target="y")`.'
        )
    if isinstance(stage, type | Stage):
        vet(stage if isinstance(stage, type) else type(stage))
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder, _quietly():
        pipeline = Pipeline(Path(folder))
        for case in _cases(
            pipeline, stage() if isinstance(stage, type) else stage, table, before, others
        ):
            _start(case)
            for name, rule in RULES.items():
                if name not in skipped:
                    with _rule(case, name):
                        rule(case)


def _cases(
    pipeline: Pipeline,
    described: Described,
    table: Table | None,
    before: Sequence[Described],
    others: Sequence[Table | Sequence[Described]],
) -> list[Case]:
    stage, *earlier = (pipeline.node(one, ()).stage for one in (described, *before))
    if isinstance(stage, Reader):
        return [Case(pipeline, pipeline.node(described, ()), ())]
    if earlier and isinstance(earlier[0], Reader):
        table = pipeline.table(pipeline.chain([earlier.pop(0)]))
    tables = _examples([*earlier, stage]) if table is None else [table]
    if not any(isinstance(one, Split) for one in earlier):
        in_time = any(one.looks_along_time for one in (*earlier, stage))
        earlier.insert(0, Fifths(in_time=in_time))
    trains = _follows_a_model(stage) and not any(isinstance(one, Trainer) for one in earlier)

    def case(table: Table) -> Case:
        first = pipeline.chain([given(table), *earlier, *[_SMALL_NET] * trains])
        branches = others or [[Stage()]] * isinstance(stage, Join)
        parents = [first, *(_branch(pipeline, other, first) for other in branches)]
        return Case(pipeline, pipeline.node(described, parents), parents)

    cases = [case(table) for table in tables]
    if len(cases) > 1:  # a classifier may refuse a numeric target, if it says why
        return [case for case in cases if not _refuses(case)] or cases
    return cases


def _branch(pipeline: Pipeline, other: Table | Sequence[Described], first: Step) -> Step:
    if isinstance(other, Table):
        return pipeline.chain([given(other)])
    return pipeline.chain(other, first)


def _follows_a_model(stage: Stage) -> bool:
    return isinstance(stage, Evaluator) or "model" in stage.needs


def _examples(stages: Sequence[Stage]) -> list[Table]:
    """With the columns that the first stage names, and for a model, with each kind of target."""
    first, last = stages[0], stages[-1]
    known = example_table(("category", "time", "vector", "image")).schema
    named = [name for name in first.named() if not set(name) & set("*?[")]
    extra = {name: first.kinds[0] for name in named if name not in known}
    kinds = {*first.kinds} if first.kinds != Stage.kinds else {"category", "vector"}
    if learns := isinstance(last, Trainer) or _follows_a_model(last):
        kinds = {"vector"} if first is last else kinds
    kinds |= {known[name].kind for name in named if name in known and known[name].role == "input"}
    targets = ("number", "category") if learns else ("number",)
    return [example_table(kinds, target, extra) for target in targets]  # type: ignore[arg-type]


def _refuses(case: Case) -> bool:
    try:
        _start(case)
    except AssertionError as breach:
        return isinstance(breach.__cause__, NnflowError) and '"runs"' in str(breach)
    return False


def _start(case: Case) -> None:
    """Run it once, bit by bit, so that a failure is put down to the right rule."""
    if not case.parents:
        with _rule(case, "runs"):
            _ = case.step
        return
    with _rule(case, "runs"):
        inputs, fresh = case.inputs(case.table), case.fresh_state
        applied(case.stage, inputs, fresh, case.context())
    with _rule(case, "state"):
        applied(case.stage, inputs, states.decode(states.encode(fresh)), case.context())
    with _rule(case, "plan"):
        _ = case.step


@contextmanager
def _rule(case: Case, name: str) -> Iterator[None]:
    __tracebackhide__ = True
    try:
        yield
    except Exception as error:
        about = RULES[name].__doc__ if name in RULES else "It works on the table that it is given."
        cause = str(error) if isinstance(error, AssertionError | NnflowError) else blame(error)
        if name == "runs" and case.parents:
            cause += f"\nThe table has the columns {quoted(case.table.schema.names(), most=20)}."
        heading = f'{case.node.entry.use} breaks the rule "{name}": {about}'
        origin = error.__cause__ if isinstance(error, AssertionError) else error
        raise AssertionError(f"{heading}\n{indent(cause, '  ')}") from origin


@contextmanager
def _quietly() -> Iterator[None]:
    """Awkward data draws warnings, which say nothing about the stage."""

    def mute(record: logging.LogRecord) -> bool:
        return False

    log = logging.getLogger("nnflow")
    log.addFilter(mute)
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"), one_blas_thread:
            warnings.simplefilter("ignore", RuntimeWarning)
            yield
    finally:
        log.removeFilter(mute)
