"""Taking predictions back to original units."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nnflow.contract import (
    Context,
    Stage,
    State,
    Table,
    actual,
    baseline,
    predicted,
    probability,
)
from nnflow.engine.node import explained
from nnflow.engine.step import Step
from nnflow.engine.trail import Hop, Trail, trail, trails
from nnflow.store.cache import Store
from nnflow.store.digests import digest_json
from nnflow.store.result import Result


class Undo(NamedTuple):
    stage: Stage
    state: State
    before: Table
    name: str


def undone(values: Table, name: str, undos: Iterable[Undo]) -> Table:
    """`values` holds the column `name`, and perhaps its probabilities; so does the result."""
    current = name
    for undo in undos:
        values, current = _called(values, current, undo.name), undo.name
        values = undo.stage.invert(values, undo.before, undo.state)
    return _called(values, current, name)


def _called(values: Table, old: str, new: str) -> Table:
    if old == new:
        return values
    names = {old: new, probability(old): probability(new)}
    return values.renamed({old: new for old, new in names.items() if old in values})


def with_target_undone(table: Table, target: str, undos: Iterable[Undo]) -> Table:
    """`table` with its predictions of one target in original units."""
    own = [name for name in (predicted(target), probability(target)) if name in table]
    values = undone(table.select(own).renamed({predicted(target): target}), target, undos)
    values = values.renamed({target: predicted(target)})
    return table.beside(values.with_role(values.schema.columns, "prediction"))


def finished(step: Step, own: Result, store: Store, *, force: bool) -> Result:
    """A trainer's result in original units, with the true targets beside it.

    It has a key of its own: doubling a target leaves its scaled table, and so the trainer's
    result, the same, and must still double the predictions.
    """
    if not (ways := trails(step)):
        return own
    parts: list[object] = [own.key, own.digest]
    for way in ways.values():
        parts += [(hop.step.done.own.key, hop.step.done.own.state, hop.name) for hop in way.hops]
        parts.append(_fingerprint(way))
        if way.made_of:
            parts.append(_fingerprint(way.made_of[1]))
    key = digest_json(parts)
    if not force and (result := store.lookup(key)):
        return result

    table = store.table(own)
    earlier = [(own, table)]
    for target, way in ways.items():
        if way.hops:
            table = with_target_undone(table, target, _stored(way.hops, len(table), store))
        earlier.append((way.origin.done.result, origin := store.table(way.origin.done.result)))
        origin = _remade(way, *way.made_of, store) if way.made_of else origin
        names = dict(zip(way.truths, (actual(target), baseline(target)), strict=False))
        truth = _padded(origin.select(names), len(table)).renamed(names)
        table = table.without([baseline(target)]).beside(truth.with_role(names.values(), "engine"))
    return store.save(key, table, None, (), earlier)


def _fingerprint(way: Trail) -> list[tuple[str, str]]:
    origin = way.origin.done.result
    return [(origin.places[n].digest, repr(origin.schema[n])) for n in way.truths]


def _remade(way: Trail, source: str, earlier: Trail, store: Store) -> Table:
    """What the stage that made a target would have made of its source as it was read."""
    step = way.origin
    before = store.table(step.parents[0].done.result)
    as_read = store.table(earlier.origin.done.result).select([earlier.name])
    before = before.with_column(source, _padded(as_read, len(before)).values(earlier.name))
    ctx = Context(step.node.entry.use, step.node.seed, step.planned)
    return step.stage.apply(before, store.state(step.done.own), ctx)


def state_in_original_units(step: Step, table: Table, store: Store) -> Table:
    """A stage's own view of its state, such as a map's prototypes, in the units that were read."""
    sources = {name: name for name in table.schema.names(role="input")}
    sources |= {predicted(target): target for target in step.targets}
    for name, source in sources.items():
        if name in table and source in step.before:
            hops = trail(step.parents[0], source, plain=True).hops
            blank = np.full(len(table), -1)
            undos = [u._replace(before=u.before.take(blank)) for u in _stored(hops, 0, store)]
            with explained(step.node.where, step.node.entry):
                table = table.beside(undone(table.select([name]), name, undos).select([name]))
    return table


def _stored(hops: Iterable[Hop], rows: int, store: Store) -> list[Undo]:
    return [
        Undo(
            hop.step.stage,
            store.state(hop.step.done.own),
            _padded(store.table(hop.step.parents[0].done.result), rows),
            hop.name,
        )
        for hop in hops
    ]


def _padded(table: Table, rows: int) -> Table:
    """With missing values for the rows that were invented later, which come last."""
    if len(table) >= rows:
        return table
    places = np.arange(rows)
    return table.take(np.where(places < len(table), places, -1))
