"""A node in its place: bound to the columns of its inputs, planned, and perhaps done."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from nnflow.contract import (
    ROW,
    SPLIT,
    Branch,
    Join,
    Reader,
    Schema,
    Source,
    SpecError,
    Split,
    Stage,
    predicted,
)
from nnflow.contract.schema import ENGINE_COLUMNS
from nnflow.engine.node import Node, option_values
from nnflow.store.digests import digest_json
from nnflow.store.result import Result

INVENTED = "_invented"  # not a column: the mark of whatever may have added rows


@dataclass(frozen=True)
class Outcome:
    result: Result  # with any predictions in original units
    own: Result  # as the stage left it
    key: Mapping[str, Any]
    ran: bool
    seconds: float = 0.0
    unstable: bool = False  # computing it again gave something else


@dataclass(frozen=True, eq=False)
class Step:
    node: Node
    parents: tuple["Step", ...]
    stage: Stage  # with its selectors resolved
    planned: Schema
    schema: Schema  # what flows on
    written: Mapping[str, Source]  # the columns that it adds or changes, and from what
    makers: Mapping[str, str] = field(default_factory=dict)  # see `Branch.makers`
    outcome: Outcome | None = None

    @property
    def done(self) -> Outcome:
        assert self.outcome, "only planned"
        return self.outcome

    @property
    def before(self) -> Schema:
        return self.parents[0].schema if self.parents else Schema()

    @property
    def predicts(self) -> bool:
        return any(self.planned[name].role == "prediction" for name in self.planned.sources)

    @property
    def trained(self) -> set[str]:
        """The predictions that it makes from scratch, and not by copying or changing others."""
        earlier = set(self.before.names(role="prediction"))
        return {
            name
            for name, source in self.planned.sources.items()
            if self.planned[name].role == "prediction"
            and not source.copied
            and earlier.isdisjoint(source.columns)
        }

    @property
    def targets(self) -> list[str]:
        """Those that it predicts from scratch, and so in the units that it found them in."""
        trained = self.trained
        return [name for name in self.before.names(role="target") if predicted(name) in trained]

    @property
    def opaque(self) -> bool:
        """Whether it changes rows without a `plan` that says how."""
        stage = self.stage
        if isinstance(stage, Split | Join | Reader) or stage.row_use in ("training", "summary"):
            return False
        return stage.overrides("apply") and not stage.overrides("plan")

    def reads(self) -> list[str]:
        """What must be assumed of a stage that has not declared its sources."""
        return self.stage.named() or self.before.names(role="input")

    def upstream(self) -> Iterator["Step"]:
        """Every step before this one, nearest first."""
        seen, waiting = set(), list(self.parents)
        for step in waiting:
            if step not in seen:
                seen.add(step)
                waiting += step.parents
                yield step

    def lineage(self) -> list["Step"]:
        """This step and all before it, each after its inputs."""
        order: dict[Step, None] = {}
        stack = [self]
        while stack:
            if waiting := [parent for parent in stack[-1].parents if parent not in order]:
                stack.append(waiting[0])
            else:
                order[stack.pop()] = None
        return list(order)

    def model(self) -> "Step | None":
        """The nearest upstream step that predicts, if this one asks for it."""
        if "model" not in self.stage.needs:
            return None
        return next((step for step in self.upstream() if step.trained), None)


def plan_step(node: Node, parents: Sequence[Step], *, strict: bool) -> Step:
    """Bind and plan. Unless `strict`, selectors pass over the columns that a pruner dropped."""
    if not parents:
        return Step(node, (), node.stage, Schema(), Schema(), {})
    schemas = [Schema(dict(parent.schema.columns)) for parent in parents]
    stage = node.stage.bound(schemas[0], strict=strict)
    if isinstance(stage, Join):
        _check_branches(parents)
        branches = zip(node.inputs, schemas, (parent.makers for parent in parents), strict=True)
        planned = stage.plan_join([Branch(*branch) for branch in branches])
    else:
        planned = stage.plan(schemas[0])
    if not isinstance(planned, Schema):
        raise SpecError(f"Its `plan` must return a schema, and returned {type(planned).__name__}.")
    for name, source in planned.sources.items():
        if name in ENGINE_COLUMNS and planned[name].role != "engine":
            raise SpecError(f'The column name "{name}" belongs to nnflow. Choose another.')
        if lost := [column for column in source.columns if column not in schemas[source.branch]]:
            raise SpecError(f'"{name}" is made from "{lost[0]}", and there is no such column.')
    step = Step(node, tuple(parents), stage, planned, planned, planned.sources)
    _check_model(step)
    return replace(step, makers=_makers(step))


def with_reader_columns(step: Step, schema: Schema) -> Step:
    makers = dict.fromkeys([*schema.columns, ROW, SPLIT, INVENTED], step.node.id)
    return replace(step, planned=schema, schema=schema, makers=makers)


def _makers(step: Step) -> dict[str, str]:
    """Two branches that did the same to the same column still hold equal values."""
    stage, earlier = step.stage, step.parents[0].makers
    marks = [sorted(set(parent.makers.values())) for parent in step.parents]
    own = digest_json([step.node.entry.use, option_values(stage), marks])
    makers = dict(earlier)
    for name, source in step.written.items():
        origin = step.parents[source.branch].makers
        makers[name] = origin.get(source.columns[0], own) if source.copied else own
    if step.opaque:
        makers |= dict.fromkeys(step.reads(), own)
    if isinstance(stage, Split):
        makers[SPLIT] = own
    if stage.row_use == "training" and stage.learns:
        makers[INVENTED] = own
    return makers


def _check_branches(parents: Sequence[Step]) -> None:
    first = parents[0]
    for other in parents[1:]:
        if other.makers[ROW] != first.makers[ROW]:
            for step in other.lineage():
                if step.stage.row_use == "training":
                    raise SpecError(
                        f'"{step.node.id}" chooses rows for training, which means nothing in a '
                        "table that is only looked up.\nLeave those rows out of its file."
                    )
        elif other.makers[SPLIT] != first.makers[SPLIT]:
            raise SpecError(
                f'"{first.node.id}" and "{other.node.id}" are split differently, so one would have '
                "learned from the other's test rows.\nSplit once, before the branches part."
            )


def _check_model(step: Step) -> None:
    model = step.model()
    if "model" in step.stage.needs:
        step.stage.check_model(model.stage if model else None)
    if model and step.stage.overrides("fit"):
        then, now = model.parents[0].makers, step.parents[0].makers
        for name in (*model.stage.named(), *model.targets):
            if name in step.before and then.get(name) != now.get(name):
                raise SpecError(
                    f'Column "{name}" has changed since "{model.node.id}" was trained on it.\n'
                    f'Put this stage right after "{model.node.id}".'
                )
