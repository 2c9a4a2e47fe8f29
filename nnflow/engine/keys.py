"""Cache keys in named parts, and what the difference between two of them says."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from nnflow.contract import DataError, Join, matching
from nnflow.engine.node import Node, option_values
from nnflow.engine.step import Step
from nnflow.numerics.threads import parallel
from nnflow.registry import fingerprint
from nnflow.stamps import Stamps
from nnflow.store.digests import digest_file, digest_json

Key = dict[str, Any]


def key_of(step: Step, files: list[dict[str, str]]) -> Key:
    """Without the seed, which is added once the stage turns out to draw random numbers."""
    node = step.node
    key: Key = {
        "stage": node.entry.use,
        "options": option_values(node.stage),
        "files": files,
        "inputs": [parent.done.result.digest for parent in step.parents],
        **provenance(node),
    }
    if model := step.model():
        about = {**model.done.key, "inputs": None, "state": model.done.own.state}
        key["model"] = digest_json([about, model.stage.named()])
    if isinstance(step.stage, Join):
        key["columns"] = digest_json([list(step.planned.columns), step.planned.sources])
    if node.fold:
        key["fold"] = list(node.fold)
    return key


def provenance(node: Node) -> Key:
    own = fingerprint.of_nnflow()
    if plugin := node.entry.fingerprint:
        libraries = {**own.libraries, **plugin.libraries}
        return {"code": own.code, "plugin": plugin.code, "libraries": libraries}
    return {"code": own.code, "libraries": own.libraries}


def file_digests(node: Node, cache: Path, stamps: Stamps) -> list[dict[str, str]]:
    """For each file, folder or glob of a stage, the content of its files.

    Their names count too, as a suffix says the format and a folder may be a label. They are taken
    from the spec's folder, so that a move of the project keeps them.
    """
    found = []
    for given in map(Path.absolute, node.stage.files()):
        base = next(parent for parent in given.parents if parent.exists())
        if not given.exists():  # a glob: what it matches depends on the listings below its base
            depth = None if "**" in given.parts else len(given.relative_to(base).parts)
            list(_below(base, cache, stamps, depth))
        start = node.folder if given.is_relative_to(node.folder) else base.parent
        files: list[Path] = []
        for match in matching(given):
            files += _below(match, cache, stamps) if match.is_dir() else [match]
        for file in files:
            stamps.add(file)
        names = [file.relative_to(start).as_posix() for file in files]
        found.append(dict(zip(names, parallel(_content, files), strict=True)))
    return found


def _below(folder: Path, cache: Path, stamps: Stamps, depth: int | None = None) -> Iterator[Path]:
    seen = {cache.resolve()}
    for top, folders, files in os.walk(folder, followlinks=True):
        here = Path(top)
        stamps.add(here)
        seen.add(here.resolve())
        deep = depth is not None and len(here.relative_to(folder).parts) + 1 >= depth
        folders[:] = [
            name
            for name in sorted(folders)
            if not deep and name not in (".git", ".nnflow") and (here / name).resolve() not in seen
        ]
        yield from (here / name for name in sorted(files))


def _content(file: Path) -> str:
    if not file.exists():
        return "a broken link"
    if not file.is_file():
        raise DataError(f"{file} is not an ordinary file, so its content cannot be cached.")
    try:
        return digest_file(file)
    except OSError as error:
        raise DataError(f"Could not read {file}: {error.strerror}.") from error


def files_in(key: Mapping[str, Any]) -> dict[str, str]:
    """The digest of each file that a key names."""
    return {name: content for files in key["files"] for name, content in files.items()}


def differences(old: Mapping[str, Any], new: Mapping[str, Any], inputs: Iterable[str]) -> list[str]:
    """Why `new` is another key than `old`. `inputs` are the ids of the stage's inputs."""
    if old["stage"] != new["stage"]:
        return [f"stage: {old['stage']} -> {new['stage']}"]
    found = [
        f"option {name}: {_shown(was)} -> {_shown(now)}"
        for name, was, now in _changed(old["options"], new["options"])
    ]
    files = [
        f"file {name} {'added' if not was else 'changed' if now else 'removed'}"
        for name, was, now in _changed(files_in(old), files_in(new))
    ]
    if not files and old["files"] != new["files"]:
        files = ["its files are arranged differently"]
    found += files if len(files) < 4 else [f"{files[0]}, and {len(files) - 1:,} more"]
    if "seed" in old and "seed" in new and old["seed"] != new["seed"]:
        found.append(f"seed: {old['seed']} -> {new['seed']}")
    pairs = zip(inputs, new["inputs"], [*old["inputs"], *[None] * len(new["inputs"])], strict=False)
    found += [f"input {name} changed" for name, now, was in pairs if now != was]
    plain = {
        "model": "the upstream model changed",
        "columns": "the joined columns changed",
        "plugin": "plugin code changed",
        "code": "nnflow's code changed",
    }
    found += [text for part, text in plain.items() if old.get(part) != new.get(part)]
    return found + [
        f"library {name}: {was or 'none'} -> {now or 'none'}"
        for name, was, now in _changed(old["libraries"], new["libraries"])
    ]


def _changed(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[tuple[str, Any, Any]]:
    both = [(name, old.get(name), new.get(name)) for name in {**old, **new}]
    return [(name, was, now) for name, was, now in both if json.dumps(was) != json.dumps(now)]


def _shown(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "default" if text == "{}" else text if len(text) <= 60 else f"{text[:57]}..."
