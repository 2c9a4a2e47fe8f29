"""Working out, from the end backwards, which stages and columns a prediction needs."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

from nnflow.contract import SKIP, ColumnStage, Join, Reader, Schema, SpecError, options, quoted
from nnflow.contract.selector import Name
from nnflow.engine.model import Model, Replay
from nnflow.engine.step import Step
from nnflow.engine.trail import trails
from nnflow.registry.catalogue import Registry
from nnflow.store.cache import Store

_RIDING = ("time", "series", "meta")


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
    steps = final.lineage()
    outputs = final.schema.names(role="prediction") or final.schema.names(role="input")
    if not outputs:
        raise SpecError(f'The stage "{final.node.id}" has neither predictions nor inputs to give.')
    needed: defaultdict[Step, set[str]] = defaultdict(set, {final: set(outputs)})
    undone: set[Step] = set()
    replays: dict[Step, Replay] = {}
    for step in reversed(steps):
        if step.parents and (needed[step] or step in undone or step is final):
            replays[step] = _replay(step, needed, undone, store)

    main = steps[0]
    riding = {name for role in _RIDING for name in final.schema.names(role=role)}
    carried = [c.name for c in main.schema if c.role in _RIDING or c.name in riding]
    for step in steps:
        if not step.parents and (step is main or any(step in s.parents for s in replays)):
            spare = carried if step is main else []
            replays[step] = _reader(step, needed[step], spare, registry)

    # A stage that neither works nor changes a role is left out, and its plugin with it.
    names: dict[Step, str] = {}
    kept: dict[str, Replay] = {}
    for step in steps:
        replay = replays.get(step)
        if replay and (replay.takes is not None or step in undone or _recasts(step, replay)):
            inputs = tuple(names[parent] for parent in step.parents[: len(replay.inputs)])
            kept[replay.id] = Replay(**(vars(replay) | {"inputs": inputs}))
            names[step] = replay.id
        elif step.parents and step.parents[0] in names:
            names[step] = names[step.parents[0]]
    defaults = {
        step.node.id: partial(store.table, step.done.result) for step in steps if not step.parents
    }
    return Model(kept, tuple(carried), tuple(outputs), final.node.seed, defaults)


def _replay(
    step: Step, needed: defaultdict[Step, set[str]], undone: set[Step], store: Store
) -> Replay:
    """Note what `step` needs of its inputs. All that is needed of it is known by now."""
    stage, wanted, before = step.stage, needed[step], step.before
    written = step.written if stage.row_use != "training" else {}
    made = {name for name in wanted if name in written}
    undo = {}
    for target, way in (
        trails(step).items()
        if wanted & set(step.schema.names(role="prediction")) and step.predicts
        else ()
    ):
        made |= {name for name in wanted if step.schema[name].role == "prediction"}
        if way.hops:
            undo[target] = [(hop.step.node.id, hop.name) for hop in way.hops]
        for hop in way.hops:
            undone.add(hop.step)
            needed[hop.step.parents[0]] |= _to_undo(hop.step, hop.name)
    passed = wanted - made
    needed[step.parents[0]] |= passed

    # Marking rows, or working without a plan, bears on a prediction without a column to show for it.
    unseen = step.opaque or (SKIP in written and not isinstance(stage, Join))
    works = bool(made) or (unseen and (not stage.columnwise or bool(wanted & set(step.reads()))))
    taken: set[str] = set()
    if works:
        whole = not (stage.columnwise or isinstance(stage, Join))
        for name in written if whole else made & written.keys():
            source = written[name]
            (needed[step.parents[source.branch]] if source.branch else taken).update(source.columns)
        if whole:
            taken |= set(step.reads() if step.opaque else stage.named())
        elif isinstance(stage, ColumnStage | Join):
            keys = set(options.found(stage, Name))
            taken |= keys
            for parent in step.parents[1:]:
                needed[parent] |= keys & parent.schema.columns.keys()
        taken |= _clock(step)
    essential = {n for name in made & written.keys() for n in written[name].columns} | passed
    blanks = [c for c in before if c.name in taken - essential and c.role == "target"]
    needed[step.parents[0]] |= taken - {column.name for column in blanks}

    sources = {name: written[name] for name in written if name in made}
    return Replay(
        step.node.id,
        step.node.entry,
        stage,
        store.state(step.done.own) if works or step in undone else {},
        step.node.inputs if works else step.node.inputs[:1],
        Schema([column for column in step.schema if column.name in wanted], sources),
        tuple(n for n in before.columns if n in taken or (unseen and n in passed))
        if works
        else None,
        tuple(blanks),
        undo,
    )


def _to_undo(step: Step, name: str) -> set[str]:
    """A change is undone with the target's own past; anything else does without the target."""
    sources = set(step.written[name].columns)
    if isinstance(step.stage, ColumnStage):
        sources |= set(options.found(step.stage, Name))
    return (sources if step.stage.row_use == "past" else sources - {name}) | _clock(step)


def _clock(step: Step) -> set[str]:
    if step.stage.row_use not in ("past", "future"):
        return set()
    return {*step.before.names(role="time"), *step.before.names(role="series")}


def _recasts(step: Step, replay: Replay) -> bool:
    """Whether it changes which columns order and group the rows."""
    clock = ("time", "series")
    now = {c.name: c.role for c in step.schema if c.role in clock}
    return bool(replay.gives) and now != {c.name: c.role for c in step.before if c.role in clock}


def _reader(step: Step, needed: set[str], spare: list[str], registry: Registry) -> Replay:
    stage, entry = step.stage, step.node.entry
    assert isinstance(stage, Reader)
    if stand_in := stage.stand_in():
        entry = registry[stand_in["use"]]
        stage = entry.stage.model_validate({k: v for k, v in stand_in.items() if k != "use"})
    columns = [column for column in step.schema if column.name in needed or column.name in spare]
    gives = Schema(columns, optional=frozenset(spare) - needed)
    return Replay(step.node.id, entry, stage, {}, (), gives, ())
