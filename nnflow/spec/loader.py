"""Reading a spec: its settings, its plugins, and each stage's options."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from nnflow.contract import DataError, SpecError, Stage, limits
from nnflow.registry.blame import blame
from nnflow.registry.catalogue import Entry, Registry, UnknownStage
from nnflow.registry.local import Bundle
from nnflow.spec.document import Item, parse
from nnflow.spec.model import WIRING_KEYS, Settings, Wiring
from nnflow.spec.overrides import override, stage_ids
from nnflow.spec.problems import Problems, located
from nnflow.spec.validation import validate
from nnflow.stamps import Stamps

SpecSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]


class Declared(NamedTuple):
    """One stage as the spec gives it. `entry` and `stage` are None where it has errors."""

    id: str
    item: Item
    use: str = "?"
    parents: list[str] | None = None
    entry: Entry | None = None
    stage: Stage | None = None

    @property
    def subject(self) -> str:
        return f'stage "{self.id}" ({self.use})'

    def where(self, key: str = "") -> str:
        return f"{self.item.at([key]).where}: {self.subject}"


@dataclass(frozen=True)
class Spec:
    """A spec that may have errors: they wait in `problems` for the planner to add its own."""

    path: Path | None  # None for one given as a dict
    folder: Path
    root: Item
    seed: int
    registry: Registry
    stamps: Stamps  # of the spec and its plugins
    problems: Problems
    own_problems: tuple[str, ...]  # those that lie outside the stages' options
    silence: Sequence[str] = ()
    stages: list[Declared] = field(default_factory=list)

    def varied(self, changes: Mapping[str, Item]) -> "Spec":
        """With other options. Only the stages that are touched or faulty are validated again."""
        problems = Problems()
        problems.found += self.own_problems
        spec = replace(self, root=override(self.root, changes, problems), problems=problems)
        sound = {old.item: old for old in self.stages if old.stage}
        return replace(spec, stages=_declare_all(spec, sound))


def load_spec(source: SpecSource, changes: Mapping[str, Any] | None = None) -> Spec:
    problems, stamps = Problems(), Stamps()
    if isinstance(source, Mapping):
        path, folder, root = None, Path.cwd(), Item.of(source, "spec")
    else:
        path = Path(source).absolute()
        stamps.add(path)
        folder, root = path.parent, parse(_text(Path(source)), os.fspath(source), problems)
    if not isinstance(root.value, dict):
        raise SpecError(located(root.where, "A spec is a mapping with a list under `stages`."))
    items = {key: Item.of(value, f"set {key}") for key, value in (changes or {}).items()}
    root = override(root, items, problems)
    settings = _settings(root, folder, problems)
    registry = Registry()
    for number, plugin in enumerate(settings.plugins):
        try:
            registry.add(read_plugin(plugin, stamps))
        except SpecError as error:
            problems.add(root.at(["plugins", number]).where, error)
    spec = Spec(
        path,
        folder,
        root,
        settings.seed,
        registry,
        stamps,
        problems,
        tuple(problems.found),
        settings.silence,
    )
    return replace(
        spec, stages=_declare_all(spec, {}, len(registry.bundles) < len(settings.plugins))
    )


def read_plugin(path: Path, stamps: Stamps) -> Bundle:
    try:
        return Bundle.read(path.absolute(), stamps)
    except OSError as error:
        raise SpecError(f"Could not read the plugin file {path}: {error.strerror}.") from error


def _text(path: Path) -> str:
    try:
        limits.SPEC_BYTES.check(path.stat().st_size, str(path))
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SpecError(f"Could not read the spec {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise SpecError(f"{path} is not UTF-8 text.\nSave it with the encoding UTF-8.") from error
    except DataError as error:
        raise SpecError(str(error)) from error


def _settings(root: Item, folder: Path, problems: Problems) -> Settings:
    if settings := validate(Settings, root, folder, problems):
        return settings
    # Go on with what is sound, to find the stages' errors as well.
    sound = root.without(*root.value.keys() - {"stages", "plugins"})
    if not (settings := validate(Settings, sound, folder, Problems())):
        problems.raise_any()
    assert settings
    return settings


def _declare_all(
    spec: Spec, known: dict[Item, Declared], plugins_lost: bool = False
) -> list[Declared]:
    listed = spec.root.value["stages"]
    items = listed.value if isinstance(listed.value, list) else [listed]
    return [
        known[item]._replace(id=name) if item in known else _declare(spec, name, item, plugins_lost)
        for name, item in zip(stage_ids(items), items, strict=True)
    ]


def _declare(spec: Spec, name: str, item: Item, plugins_lost: bool) -> Declared:
    declared = Declared(name, item)
    if not isinstance(item.value, dict):
        spec.problems.add(item.where, "A stage is a mapping, such as {use: scale.standard}.")
        return declared
    own = item.without(*item.value.keys() - set(WIRING_KEYS))
    if not (wiring := validate(Wiring, own, spec.folder, spec.problems, f'stage "{name}"')):
        return declared
    declared = declared._replace(use=wiring.use, parents=wiring.parents)
    try:
        entry = spec.registry[wiring.use]
        declared = declared._replace(entry=entry)
        options = item.without(*WIRING_KEYS)
        stage = validate(
            entry.stage, options, spec.folder, spec.problems, declared.subject, WIRING_KEYS
        )
        return declared._replace(stage=stage)
    except (SpecError, DataError) as error:
        if not (plugins_lost and isinstance(error, UnknownStage)):
            spec.problems.add(declared.where("use"), error)
    except Exception as error:  # in a plugin's validator
        spec.problems.add(declared.where(), blame(error))
    return declared
