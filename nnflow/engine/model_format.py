"""A model as the JSON and Arrow of a `.nnflow` file, and back.

A file names its stages, and only the registry turns a name into code.
"""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
from pydantic import BaseModel, ConfigDict

import nnflow
from nnflow.contract import Column, DataError, Reader, Schema, Source, options
from nnflow.contract.schema import describe
from nnflow.engine.model import Model
from nnflow.engine.replay import Replay
from nnflow.registry.catalogue import Entry, Registry, UnknownStage
from nnflow.spec.loader import read_plugin
from nnflow.stamps import Stamps
from nnflow.store import model_file, states

log = logging.getLogger("nnflow")


class _Stored(BaseModel):
    model_config = ConfigDict(defer_build=True)


class _Plugin(_Stored):
    kind: Literal["package", "file"]
    name: str
    code: str


class _Stage(_Stored):
    id: str
    use: str
    plugin: _Plugin | None
    options: dict[str, Any]
    state: str | None
    inputs: tuple[str, ...]
    gives: list[Column]
    optional: list[str]
    sources: dict[str, Source]
    takes: tuple[str, ...] | None
    blanks: tuple[Column, ...]
    undo: dict[str, list[tuple[str, str]]]


class _Description(_Stored):
    seed: int
    carried: tuple[str, ...]
    outputs: tuple[str, ...]
    stages: list[_Stage]


def save(model: Model, path: Path) -> None:
    members, stages = {}, []
    for number, replay in enumerate(model.replays.values()):
        state = f"state-{number}.arrow" if replay.state else None
        if state:
            members[state] = states.encode(replay.state)
        stages.append(_described(replay, state))
    heading = {"nnflow": nnflow.__version__, "seed": model.seed}
    names = {"carried": model.carried, "outputs": model.outputs}
    model_file.write(path, heading | names | {"stages": stages}, members)


def _described(replay: Replay, state: str | None) -> dict[str, Any]:
    entry = replay.entry
    stage = options.replaced(replay.stage, Path, lambda path: Path(path.name))
    return {
        "id": replay.id,
        "use": entry.use,
        "plugin": entry.fingerprint and {**entry.plugin._asdict(), "code": entry.fingerprint.code},
        "options": stage.model_dump(mode="json", by_alias=True, round_trip=True, warnings=False),
        "state": state,
        "inputs": replay.inputs,
        "gives": [describe(column) for column in replay.gives],
        "optional": sorted(replay.gives.optional),
        "sources": replay.gives.sources,
        "takes": replay.takes,
        "blanks": [describe(column) for column in replay.blanks],
        "undo": replay.undo,
    }


def load(path: str | os.PathLike[str], *, plugins: Iterable[str | os.PathLike[str]] = ()) -> Model:
    """Read a `.nnflow` file. It runs no code but nnflow's, installed plugins' and `plugins`."""
    return restored(Path(path), Registry(read_plugin(Path(file), Stamps()) for file in plugins))


def restored(path: Path, registry: Registry) -> Model:
    description, members = model_file.read(path)
    try:
        stored = _Description.model_validate(description)
        replays: dict[str, Replay] = {}
        for stage in stored.stages:
            replay = _replay(stage, _entry(stage, registry, path), members, path)
            named = [*replay.inputs, *(name for hops in replay.undo.values() for name, _ in hops)]
            reads = isinstance(replay.stage, Reader)
            if reads == bool(replay.inputs) or replay.id in replays or set(named) - set(replays):
                raise ValueError(f'the stage "{replay.id}" is out of place')
            replays[replay.id] = replay
        last = replays[stored.stages[-1].id]
        if not (stored.outputs and set(stored.outputs) <= last.gives.columns.keys()):
            raise ValueError("its last stage does not give its outputs")
    except (
        ValueError,
        LookupError,
        TypeError,
        RecursionError,
        OSError,
        pa.ArrowException,
    ) as error:
        raise model_file.damaged(path, error) from error
    return Model(replays, stored.carried, stored.outputs, stored.seed)


def _replay(stored: _Stage, entry: Entry, members: dict[str, bytes], path: Path) -> Replay:
    stage = entry.stage.model_validate(stored.options)
    return Replay(
        stored.id,
        entry,
        options.replaced(stage, Path, lambda named: path.absolute().parent / named.name),
        states.decode(members[stored.state]) if stored.state else {},
        stored.inputs,
        Schema(stored.gives, stored.sources, frozenset(stored.optional)),
        stored.takes,
        stored.blanks,
        stored.undo,
    )


def _entry(stored: _Stage, registry: Registry, path: Path) -> Entry:
    try:
        entry = registry[stored.use]
    except UnknownStage as error:
        needs = f'{path.name} needs the stage "{stored.use}"'
        if stored.plugin is None:
            raise DataError(f"{needs}, which this nnflow does not have.\nUpgrade it.") from error
        name = stored.plugin.name
        fix = f"Give it with `--plugin {name}`." if stored.plugin.kind == "file" else "Install it."
        raise DataError(f"{needs} of the plugin {name}.\n{fix}") from error
    if stored.plugin and entry.fingerprint and entry.fingerprint.code != stored.plugin.code:
        log.warning(
            f'The code of "{stored.use}", in {entry.plugin}, has changed since {path.name} was '
            "exported, so predictions may differ."
        )
    return entry
