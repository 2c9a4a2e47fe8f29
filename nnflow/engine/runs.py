"""Running a spec: all of it, or what one stage needs."""

from collections.abc import Mapping
from typing import Unpack

from nnflow.contract import DataError, NnflowError, quoted
from nnflow.engine.model_plan import default_model
from nnflow.engine.planner import Plan
from nnflow.engine.run_results import Run, known_id
from nnflow.engine.schedule import Done, Failure, Task
from nnflow.engine.session import Options, Session, session
from nnflow.spec.loader import SpecSource


def run(
    spec: SpecSource,
    *,
    force: bool = False,
    verify: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    **options: Unpack[Options],
) -> Run:
    """Run what is out of date in a spec, given as a path or as a dict.

    `force` runs everything. `verify` does too, and fails if a result differs from the cached one.
    `jobs` is how many branches may run at once, and `scheduler` the address of a Dask cluster.
    """
    with session(spec, options, force=force, verify=verify) as current:
        try:
            plan = current.planner.plan(current.spec)
            done = carry_out(current, plan, plan.graph.order, jobs, scheduler)
        except DataError as early:  # from a reader, or the cluster
            done = {"": Failure(early)}
        result = Run(current, done)
        error = _failure_among(done) or _instability(result)
        try:
            current.history.add(result.record(str(error) if error else None))
        except OSError as cause:
            error = error or DataError(f"Could not write the run's record: {cause.strerror}.")
    if error:
        raise error
    return result


def run_until(spec: SpecSource, id: str | None, **options: Unpack[Options]) -> Run:
    """Run only what one stage needs, by default the model, and leave no record."""
    with session(spec, options) as current:
        plan = current.planner.plan(current.spec)
        last = default_model(plan.steps) if id is None else known_id(id, plan.steps)
        return complete(current, carry_out(current, plan, [*plan.graph.upstream(last), last]))


def carry_out(
    current: Session, plan: Plan, ids: list[str], jobs: int = 1, scheduler: str | None = None
) -> dict[str, Done]:
    readers = {name: plan.steps[name] for name in ids if plan.steps[name].outcome}
    nodes = [plan.graph.nodes[name] for name in ids if name not in readers]
    done = current.execute({n.id: Task(n, n.inputs) for n in nodes}, readers, jobs, scheduler)
    return {name: done[name] for name in ids}


def complete(current: Session, done: Mapping[str, Done]) -> Run:
    result = Run(current, done)
    if error := _failure_among(done):
        raise error
    return result


def _failure_among(done: Mapping[str, Done]) -> NnflowError | None:
    errors = {str(step.error): step.error for step in done.values() if isinstance(step, Failure)}
    if len(errors) > 1:
        return DataError("\n\n".join(errors))
    return next(iter(errors.values()), None)


def _instability(result: Run) -> DataError | None:
    if unstable := [name for name, step in result.steps.items() if step.done.unstable]:
        return DataError(
            f"Computed again from the same input, the result of {quoted(unstable, 50)} differs.\n"
            "A stage must take random numbers from `ctx.rng`, and name every file that it reads."
        )
    return None
