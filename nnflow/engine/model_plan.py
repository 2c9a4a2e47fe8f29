"""Working out, from the end backwards, which stages and columns a prediction needs."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from nnflow.contract import SKIP, ColumnStage, Join, Reader, Schema, SpecError, options, quoted
from nnflow.contract.selector import Name
from nnflow.engine.model import Model
from nnflow.engine.replay import Replay
from nnflow.engine.step import Step
from nnflow.engine.trail import trails
from nnflow.registry.catalogue import Registry
from nnflow.store.cache import Store

_CLOCK = ("time", "series")
_RIDING = (*_CLOCK, "meta")


def default_model(steps: Mapping[str, Step]) -> str:
    """The only trainer that no other follows, or the last stage if there is none."""
    trainers = {name: step for name, step in steps.items() if step.predicts}
    followed = {earlier.node.id for step in trainers.values() for earlier in step.upstream()}
    last = [name for name in trainers if name not in followed]
    if len(last) > 1:
        raise SpecError(f"There are several models: {quoted(last, 50)}.\nChoose one with --stage.")
    return last[0] if last else list(steps)[-1]


def model_of(final: Step, store: Store, registry: Registry) -> Model:
    if final.stage.row_use == "summary":
        final = final.parents[0]
    outputs = final.schema.names(role="prediction") or final.schema.names(role="input")
    if not outputs:
        raise SpecError(f'The stage "{final.node.id}" has neither predictions nor inputs to give.')
    steps = final.lineage()
    main = steps[0]
    riding = {column.name for column in final.schema if column.role in _RIDING}
    carried = [c.name for c in main.schema if c.role in _RIDING or c.name in riding]

    needs = _Needs(store)
    needs.steps.add(final)
    needs.columns[final].update(outputs)
    replays: dict[Step, Replay | None] = {}
    for step in reversed(steps):
        if step not in needs.steps:
            continue
        if step.parents:
            replays[step] = needs.replay(step)
        else:
            spare = carried if step is main else []
            replays[step] = _reader(step, needs.columns[step], spare, registry)

    # What follows a stage that was left out takes that stage's input instead.
    names: dict[Step, str] = {}
    kept: dict[str, Replay] = {}
    for step, replay in reversed(replays.items()):
        names[step] = replay.id if replay else names[step.parents[0]]
        if replay:
            inputs = tuple(names[parent] for parent in step.parents[: len(replay.inputs)])
            kept[replay.id] = replace(replay, inputs=inputs)
    tables = {s.node.id: partial(store.table, s.done.result) for s in steps if not s.parents}
    return Model(kept, tuple(carried), tuple(outputs), final.node.seed, tables)


@dataclass
class _Needs:
    """What later stages have asked of each step."""

    store: Store
    steps: set[Step] = field(default_factory=set)
    columns: defaultdict[Step, set[str]] = field(default_factory=lambda: defaultdict(set))
    undone: dict[Step, set[str]] = field(default_factory=dict)  # the targets that each inverts

    def replay(self, step: Step) -> Replay | None:
        """Ask of a step's inputs what it needs. None if it can be left out, and its plugin too."""
        wanted, above = self.columns[step], self.columns[step.parents[0]]
        made = set() if step.stage.row_use == "training" else wanted & step.written.keys()
        if step.predicts:  # inverting may have added a probability
            made |= wanted & set(step.schema.names(role="prediction"))
        passed = wanted - made
        above |= passed
        marks = _acts_unseen(step) and bool(not step.stage.columnwise or wanted & set(step.reads()))
        works = bool(made) or marks
        inputs = step.parents if works else step.parents[:1]
        self.steps.update(inputs)
        if not (works or step in self.undone or _recasts(step, passed)):
            return None

        sources = {name: source for name, source in step.written.items() if name in made}
        taken = self._taken(step, made) if works else set()
        # A stage that worked on a target in training, or inverts one, gets it blank.
        essential = passed.union(*(source.columns for source in sources.values()))
        spare = set(step.before.names(role="target")) & taken - essential
        above |= taken - spare
        spare |= self.undone.get(step, set())
        spare -= above
        taken |= passed if marks else set()
        return Replay(
            step.node.id,
            step.node.entry,
            step.stage,
            self.store.state(step.done.own),
            tuple(parent.node.id for parent in inputs),
            Schema([column for column in step.schema if column.name in wanted], sources),
            tuple(name for name in step.before.columns if name in taken) if works else None,
            tuple(column for column in step.before if column.name in spare),
            self._undo(step) if made else {},
        )

    def _taken(self, step: Step, made: set[str]) -> set[str]:
        """The columns of its first input that it reads. Other inputs are asked for theirs."""
        stage, taken = step.stage, _clock(step)
        whole = not (stage.columnwise or isinstance(stage, Join))
        for name, source in step.written.items():
            if whole or name in made:
                asked = self.columns[step.parents[source.branch]] if source.branch else taken
                asked.update(source.columns)
        if whole:
            return taken | set(step.reads() if step.opaque else stage.named())
        for parent in step.parents[1:]:
            self.columns[parent] |= _keys(step) & parent.schema.columns.keys()
        return taken | _keys(step)

    def _undo(self, step: Step) -> dict[str, list[tuple[str, str]]]:
        ways = {target: way.hops for target, way in trails(step).items() if way.hops}
        for earlier, name in (hop for hops in ways.values() for hop in hops):
            # A change is undone with the target's own past; anything else does without it.
            own = set() if earlier.stage.row_use == "past" else {name}
            sources = {*earlier.written[name].columns, *_keys(earlier), *_clock(earlier)}
            self.columns[earlier.parents[0]] |= sources - own
            self.undone.setdefault(earlier, set()).add(name)
        return {t: [(hop.step.node.id, hop.name) for hop in hops] for t, hops in ways.items()}


def _acts_unseen(step: Step) -> bool:
    """Marking rows, or working without a plan, bears on a prediction with no column to show."""
    marks = SKIP in step.written and step.stage.row_use != "training"
    return step.opaque or (marks and not isinstance(step.stage, Join))


def _keys(step: Step) -> set[str]:
    """The columns that a stage reads whichever others it works on."""
    if isinstance(step.stage, ColumnStage | Join):
        return set(options.found(step.stage, Name))
    return set()


def _clock(step: Step) -> set[str]:
    if not step.stage.looks_along_time:
        return set()
    return {column.name for column in step.before if column.role in _CLOCK}


def _recasts(step: Step, passed: set[str]) -> bool:
    """Whether it changes the role of a column that is needed, or drops a time or series column."""
    now, then = step.schema, step.before
    if any(column.role in _CLOCK and column.name not in now for column in then):
        return True
    return any(now[name].role != then[name].role for name in passed)


def _reader(step: Step, needed: set[str], spare: list[str], registry: Registry) -> Replay:
    stage, entry = step.stage, step.node.entry
    assert isinstance(stage, Reader)
    if stand_in := stage.stand_in():
        entry = registry[stand_in.pop("use")]
        stage = entry.stage.model_validate(stand_in)
    wanted = needed.union(spare)
    columns = [column for column in step.schema if column.name in wanted]
    gives = Schema(columns, optional=frozenset(wanted - needed))
    return Replay(step.node.id, entry, stage, {}, (), gives, ())
