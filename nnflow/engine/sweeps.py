"""Trying many variants of a spec, and ranking them without the test rows."""

import logging
import os
import statistics
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from nnflow.contract import DataError, NnflowError, SpecError
from nnflow.engine.planner import Plan
from nnflow.engine.run_results import Run, metrics_of
from nnflow.engine.runs import carry_out, complete
from nnflow.engine.schedule import Done, Failure, cached_steps
from nnflow.engine.session import Options, Session, session
from nnflow.engine.step import Step
from nnflow.engine.trials import TrialGraph, grid_points, judge_of
from nnflow.numerics.threads import cores
from nnflow.spec.loader import Spec, SpecSource
from nnflow.spec.model import SweepPlan
from nnflow.spec.problems import Problems, located
from nnflow.spec.validation import validate
from nnflow.spec.writer import write_spec
from nnflow.store.files import check_output

log = logging.getLogger("nnflow")


@dataclass(frozen=True)
class Sweep:
    metric: str
    scored_on: str  # "folds" or "validation"
    trials: list[dict[str, Any]]
    """Best first: `set`, `mean`, `std` and `scores`. One that failed comes last, with `error`."""

    run: Run  # of the best trial, on the spec's own split
    ran: int  # stages, over all trials
    cached: int

    @property
    def best(self) -> dict[str, Any]:
        """The first trial, with its `metrics`: the only test figures that a sweep gives."""
        return self.trials[0] | {"metrics": self.run.metrics}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the spec of the best trial."""
        check_output(Path(path), self.run.sources())
        write_spec(self.run.session.spec, Path(path))


class _Trial(NamedTuple):
    changes: dict[str, Any]
    spec: Spec
    plan: Plan | NnflowError
    judge: str = ""
    evaluations: Sequence[str] = ()


@dataclass
class _Study:
    settings: SweepPlan
    metric: str
    higher: bool
    trials: list[_Trial]
    graph: TrialGraph


def sweep(
    spec: SpecSource,
    *,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[Options],
) -> Sweep:
    """Run the trials under a spec's `sweep` key, by default in a process for each core."""
    with session(spec, options, force=force) as current:
        study, jobs = _study(current), cores() if jobs is None else jobs
        done = current.execute(study.graph.tasks, study.graph.given, jobs, scheduler, trials=True)
        ranked = _ranked(study, done, current)
        winner, figures = ranked[0]
        errors = dict.fromkeys(figures["error"] for _, figures in ranked if "error" in figures)
        if "error" in figures:
            raise DataError("Every trial failed.\n\n" + "\n\n".join(list(errors)[:5]))
        if failed := sum("error" in figures for _, figures in ranked):
            log.warning(
                f"{failed:,} of {len(ranked):,} trials failed. The first:\n{next(iter(errors))}"
            )
        assert isinstance(winner.plan, Plan)
        ids = [*winner.plan.graph.upstream(winner.judge), winner.judge]
        final = carry_out(current, winner.plan, ids, jobs, scheduler)
        run = complete(replace(current, spec=winner.spec), final)
    outcomes = [step.done for step in (*done.values(), *final.values()) if isinstance(step, Step)]
    ran = {outcome.own.key for outcome in outcomes if outcome.ran}
    cached = {outcome.own.key for outcome in outcomes} - ran
    scored_on = "folds" if study.settings.folds else "validation"
    return Sweep(study.metric, scored_on, [f for _, f in ranked], run, len(ran), len(cached))


def cached_trials(current: Session) -> tuple[str, list[dict[str, Any]]] | None:
    """The metric and the ranked trials, if the spec's sweep has been run as it stands now."""
    if "sweep" not in current.spec.root.value:
        return None
    study = _study(current)
    absent = Failure(DataError("It failed, or has not been run."))
    found = cached_steps(study.graph.tasks, study.graph.given, current.worker)
    done = dict.fromkeys(study.graph.tasks, absent) | found
    ranked = [figures for _, figures in _ranked(study, done, current)]
    return None if "error" in ranked[0] else (study.metric, ranked)


def _study(current: Session) -> _Study:
    spec = current.spec
    if (item := spec.root.value.get("sweep")) is None:
        raise SpecError(located(spec.root.where, "This spec has no `sweep` key."))
    problems = Problems()
    settings = validate(SweepPlan, item, spec.folder, problems, "sweep")
    problems.raise_any()
    assert settings
    with _about(item.where):
        points = grid_points(settings, item, spec.seed)
    # A mistake in how a value is written is the spec's, and should not wait for the other trials.
    specs = [spec.varied(point) for point in points]
    problems.found = [problem for variant in specs for problem in variant.problems.found]
    problems.raise_any()

    graph, trials, ranking = TrialGraph(), [], set()
    for point, variant in zip(points, specs, strict=True):
        changes = {key: value.plain() for key, value in point.items()}
        try:
            plan = current.planner.plan(variant)
        except NnflowError as error:
            trials.append(_Trial(changes, variant, error))
            continue
        with _about(item.where):
            judge, *by = judge_of(plan, settings)
            trials.append(_Trial(changes, variant, plan, judge, graph.add(plan, judge, settings)))
        ranking.add(tuple(by))
    if not ranking:
        assert isinstance(trials[0].plan, NnflowError)
        raise trials[0].plan
    if len(ranking) > 1:
        raise SpecError(located(item.where, "The trials' evaluators differ.\nName the `metric`."))
    metric, higher = ranking.pop()
    return _Study(settings, str(metric), bool(higher), trials, graph)


@contextmanager
def _about(where: str) -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        raise SpecError(located(f"{where}: sweep", error)) from error


def _ranked(
    study: _Study, done: Mapping[str, Done], current: Session
) -> list[tuple[_Trial, dict[str, Any]]]:
    scored: list[tuple[_Trial, dict[str, Any]]] = []
    for trial in study.trials:
        try:
            if isinstance(trial.plan, NnflowError):
                raise trial.plan
            scores = [_score(study, done[name], current) for name in trial.evaluations]
        except NnflowError as error:
            scored.append(
                (trial, {"set": trial.changes, "mean": None, "std": None, "error": str(error)})
            )
            continue
        spread = statistics.stdev(scores) if len(scores) > 1 else 0.0
        figures = {"mean": statistics.fmean(scores), "std": spread, "scores": scores}
        scored.append((trial, {"set": trial.changes, **figures}))
    sign = -1 if study.higher else 1
    return sorted(scored, key=lambda pair: ("error" in pair[1], sign * (pair[1]["mean"] or 0)))


def _score(study: _Study, evaluation: Done, current: Session) -> float:
    if isinstance(evaluation, Failure):
        raise evaluation.error
    # Inside a fold the held-out rows are called test, and the real test rows are out of reach.
    split = "test" if study.settings.folds else "validation"
    values = [
        metric["value"]
        for metric in metrics_of("", evaluation, current.store)
        if (metric["split"], metric["metric"]) == (split, study.metric)
        and study.settings.target in (None, metric["target"])
    ]
    if not values:
        fix = "" if study.settings.folds else "\nSet `folds`, or split off validation rows."
        rows = "a fold's" if study.settings.folds else "validation"
        raise DataError(
            located(evaluation.node.where, f'It gave no "{study.metric}" on {rows} rows.{fix}')
        )
    return statistics.fmean(values)
