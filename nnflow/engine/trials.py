"""The trials of a sweep, as one graph in which equal work appears once."""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from nnflow.contract import (
    DataError,
    Evaluator,
    Fold,
    Learner,
    SpecError,
    Split,
    limits,
    predicted_targets,
    quoted,
    suggest,
)
from nnflow.engine.node import Node, option_values
from nnflow.engine.planner import Plan
from nnflow.engine.schedule import Task
from nnflow.engine.step import Step
from nnflow.registry.catalogue import Entry
from nnflow.registry.offers import BUILT_IN
from nnflow.spec.document import Item
from nnflow.spec.model import Settings, SweepPlan
from nnflow.store.digests import digest_json


def grid_points(sweep: SweepPlan, item: Item, seed: int) -> list[dict[str, Item]]:
    """Every combination of the grid, or a seeded sample of them."""
    if fixed := [key for key in sweep.grid if key in Settings.model_fields]:
        why = "Another seed would move the test rows; use `repeats`." * (fixed[0] == "seed")
        raise SpecError(f"A grid varies stages, and cannot vary `{fixed[0]}`.\n{why}".strip())
    axes = {key: item.at(["grid", key]).value for key in sweep.grid}
    size = math.prod(map(len, axes.values()))
    count = min(sweep.samples or size, size)
    try:
        limits.TRIALS.check(
            count * (sweep.folds or 1) * sweep.repeats, "This sweep", "Set `samples`."
        )
    except DataError as error:
        raise SpecError(str(error)) from error
    # Drawn one by one, so that more samples keep the earlier ones, and a vast grid costs nothing.
    chosen: set[int] = set(range(size)) if count == size else set()
    draws = random.Random(seed)
    while len(chosen) < count:
        chosen.add(draws.randrange(size))
    return [_point(axes, number) for number in sorted(chosen)]


def _point(axes: Mapping[str, list[Item]], number: int) -> dict[str, Item]:
    point = {}
    for key, values in reversed(list(axes.items())):
        number, place = divmod(number, len(values))
        point[key] = values[place]
    return dict(reversed(point.items()))


def judge_of(plan: Plan, sweep: SweepPlan) -> tuple[str, str, bool]:
    """The evaluator's id, the metric, and whether higher is better."""
    judges = {n: s.stage for n, s in plan.steps.items() if isinstance(s.stage, Evaluator)}
    if not judges:
        raise SpecError("A sweep needs an evaluator to rank by.")
    if sweep.stage and sweep.stage not in judges:
        raise SpecError(f'There is no evaluator "{sweep.stage}". {suggest(sweep.stage, judges)}')
    names = [sweep.stage] if sweep.stage else list(judges)
    if sweep.metric:
        known = [metric for name in names for metric in judges[name].metrics]
        if not (names := [name for name in names if sweep.metric in judges[name].metrics]):
            raise SpecError(f'There is no metric "{sweep.metric}". {suggest(sweep.metric, known)}')
    varied = {key.partition(".")[0] for key in sweep.grid} & plan.steps.keys()
    names = [name for name in names if varied <= {name, *plan.graph.upstream(name)}]
    if not names:
        raise SpecError(f"No evaluator to rank by comes after all of {quoted(sorted(varied))}.")
    if len(names) > 1:
        raise SpecError(f"{quoted(names)} could each rank the trials.\nChoose one with `stage`.")
    targets = predicted_targets(plan.steps[names[0]].before)
    if sweep.target and sweep.target not in targets:
        raise SpecError(f'There is no target "{sweep.target}". {suggest(sweep.target, targets)}')
    metrics = judges[names[0]].metrics
    if not metrics:
        raise SpecError(f'"{names[0]}" does not say which of its metrics can rank trials.')
    metric = sweep.metric or next(iter(metrics))
    return names[0], metric, metrics[metric] == "high"


@dataclass
class TrialGraph:
    tasks: dict[str, Task] = field(default_factory=dict)
    given: dict[str, Step] = field(default_factory=dict)  # readers, which planning has run
    _names: dict[tuple[Any, ...], str] = field(default_factory=dict)
    _written: dict[int, str] = field(default_factory=dict)

    def add(self, plan: Plan, judge: str, sweep: SweepPlan) -> list[str]:
        """Add one point of the grid, and return the names of its evaluations."""
        graph = plan.graph
        nodes = [graph.nodes[name] for name in (*graph.upstream(judge), judge)]
        reader = graph.reader_of(judge)
        splits = [node.id for node in nodes if isinstance(node.stage, Split)]
        folds: list[Fold | None] = [None]
        if sweep.folds:
            if len(splits) > 1 or any(graph.reader_of(name) != reader for name in splits):
                raise SpecError(
                    f"Folds take the place of one split of the main table, and here "
                    f"{quoted(splits)} would keep other rows apart.\n"
                    "Split once, or rank without `folds`."
                )
            own = [node for node in nodes if graph.reader_of(node.id) == reader]
            in_time = any(node.stage.looks_along_time for node in own)
            folds = [Fold(number, sweep.folds, in_time) for number in range(sweep.folds)]
        # Repeats keep the same rows.
        steady = set(splits).union(*map(graph.upstream, splits if sweep.repeats > 1 else ()))
        told = {*splits, judge, *_only_scored(plan.steps[judge])}
        evaluations = []
        for repeat, fold in product(range(sweep.repeats), folds):
            names: dict[str, str] = {}
            for node in nodes:
                if node.inputs:
                    after = tuple(names[parent] for parent in node.inputs)
                    seed = node.seed + (0 if node.id in steady else repeat)
                    name = self._task(node, after, seed, fold if node.id in told else None)
                else:
                    name = self._read(plan.steps[node.id])
                    if fold and not splits and node.id == reader:
                        name = self._task(_folding(node), (name,), node.seed, fold)
                names[node.id] = name
            evaluations.append(names[judge])
        return evaluations

    def _read(self, step: Step) -> str:
        name = f"{step.node.id}-{step.done.own.key}"
        self.given.setdefault(name, step)
        return name

    def _task(self, node: Node, after: tuple[str, ...], seed: int, fold: Fold | None) -> str:
        if id(node.stage) not in self._written:
            files = list(map(str, node.stage.files()))
            self._written[id(node.stage)] = digest_json([option_values(node.stage), files])
        same = (node.id, node.entry.use, self._written[id(node.stage)], after, seed, fold)
        if same not in self._names:
            self._names[same] = name = str(len(self._names))
            self.tasks[name] = Task(replace(node, seed=seed, fold=fold), after)
        return self._names[same]


def _only_scored(judge: Step) -> list[str]:
    """The learner that need predict nothing but a fold's held-out rows, if there is one."""
    assert isinstance(judge.stage, Evaluator)
    learners = [step.node.id for step in judge.parents if isinstance(step.stage, Learner)]
    return learners if judge.stage.scores_apart else []


_KEEP = Split()


def _folding(reader: Node) -> Node:
    """Makes the folds of a spec that has no split stage."""
    entry = Entry("folds", Split, BUILT_IN, None)
    return Node("(folds)", entry, _KEEP, (reader.id,), reader.where, reader.seed)
