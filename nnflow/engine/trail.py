"""Following a column back through the stages that changed it."""

from typing import NamedTuple

from nnflow.contract import Column, Schema, SpecError, actual, baseline, predicted, probability
from nnflow.engine.step import Step


class Hop(NamedTuple):
    step: Step
    name: str  # what the column is called there


class Trail(NamedTuple):
    """How to take a predicted target back to original units, and where its true values lie."""

    hops: list[Hop]  # latest first
    origin: Step
    name: str  # at the origin
    made: bool = False  # the origin made the target, and keeps the truth in `actual(name)`
    made_of: "tuple[str, Trail] | None" = None  # the column it used, if that was not as read

    @property
    def truths(self) -> list[str]:
        """The origin's column of true values and, if it has one, its forecast of no change."""
        if not self.made:
            return [self.name]
        return [of(self.name) for of in (actual, baseline) if of(self.name) in self.origin.schema]

    @property
    def column(self) -> Column:
        return self.origin.schema[self.truths[0]]


def trail(step: Step, name: str, *, plain: bool = False) -> Trail:
    """Of a column of `step`'s output. If `plain`, only through stages that need no other value."""
    hops: list[Hop] = []
    while step.parents:
        if (source := step.written.get(name)) is None:
            step = step.parents[0]
        elif source.copied:
            step, name = step.parents[source.branch], source.columns[0]
        elif actual(name) in step.written and not plain:
            return _made_by(step, name, hops)
        elif step.stage.row_use == "training" or (step.stage.keeps_units and name in step.before):
            step = step.parents[0]
        elif step.stage.derives and name in step.before.names(role="target") and not plain:
            if _as_read(step, name):
                raise SpecError(
                    f'The stage "{step.node.id}" ({step.node.entry.use}) makes the target "{name}" '
                    "from a scaled, clipped or filled-in copy, so it would not be scored on true "
                    "values.\nPut it before the stages that change the target."
                )
            break
        elif (
            step.stage.derives
            or name not in step.before
            or len(step.parents) > 1
            or (plain and (source.columns != (name,) or step.stage.row_use != "each"))
        ):
            break
        elif step.stage.invertible:
            hops.append(Hop(step, name))
            step = step.parents[0]
        elif step.before[name].role == "target" and not plain:
            raise SpecError(
                f'The stage "{step.node.id}" ({step.node.entry.use}) changes the target "{name}" '
                "and cannot undo that, so predictions would be in the wrong units.\n"
                "Leave the target out of it, or give it a `backward` or `invert` method."
            )
        else:
            break
    return Trail(hops, step, name)


def _made_by(step: Step, name: str, hops: list[Hop]) -> Trail:
    """The next value of a price that was scaled, clipped or filled in is still a true price."""
    made = Trail([*hops, Hop(step, name)], step, name, made=True)
    for source in step.written[name].columns[:1]:
        if (earlier := _as_read(step, source)) and earlier.column.kind == step.before[source].kind:
            further = [] if made.column.kind == "category" else earlier.hops
            return made._replace(hops=made.hops + further, made_of=(source, earlier))
    return made


def _as_read(step: Step, name: str) -> Trail | None:
    """The way back from a column of `step`'s input, if it is no longer as read or derived."""
    earlier = trail(step.parents[0], name, plain=True)
    return earlier if earlier.origin.makers[earlier.name] != step.parents[0].makers[name] else None


def trails(step: Step) -> dict[str, Trail]:
    """For each target that `step` predicts."""
    return {name: trail(step.parents[0], name) for name in step.targets}


def in_original_units(step: Step) -> Schema:
    """What a step's planned columns will be once its predictions have been taken back."""
    columns = dict(step.planned.columns)
    for target, way in trails(step).items():
        kind = way.column.kind
        columns[predicted(target)] = Column(predicted(target), kind, "prediction")
        columns[actual(target)] = Column(actual(target), kind, "engine")
        if kind == "category":
            columns[probability(target)] = Column(probability(target), "vector", "prediction")
        columns.pop(baseline(target), None)
        if len(way.truths) > 1:
            columns[baseline(target)] = Column(baseline(target), kind, "engine")
    return Schema(columns)
