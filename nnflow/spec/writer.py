"""Writing a spec back as YAML, with its overrides in place."""

import os
from contextlib import suppress
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from nnflow.contract import options
from nnflow.spec.document import Item
from nnflow.spec.loader import Spec
from nnflow.spec.model import WIRING_KEYS
from nnflow.store.files import replacing


def write_spec(spec: Spec, path: Path) -> None:
    """Without its `sweep`, and with paths that work from where the file is put."""
    folder = path.absolute().parent
    root = _written(spec.root.without("sweep"), spec.folder, folder, set())
    if plugins := [bundle.path for bundle in spec.registry.bundles]:
        root["plugins"] = [_way_as_given(plugin, folder) for plugin in plugins]
    root["stages"] = []
    for declared in spec.stages:
        stage = CommentedMap()
        for key in sorted(declared.item.value, key=lambda key: key not in WIRING_KEYS):
            paths = set(options.found(getattr(declared.stage, key, None), Path))
            stage[key] = _written(declared.item.value[key], spec.folder, folder, paths)
        stage.fa.set_flow_style()
        root["stages"].append(stage)
    yaml, text = YAML(), StringIO()
    yaml.width = 1000
    yaml.indent(sequence=4, offset=2)
    yaml.dump(root, text)
    with replacing(path) as partial:
        partial.write_text(text.getvalue(), encoding="utf-8")


def _written(item: Item, old: Path, new: Path, paths: set[Path]) -> Any:
    value = item.value
    if isinstance(value, dict):
        return {key: _written(inner, old, new, paths) for key, inner in value.items()}
    if isinstance(value, list):
        return [_written(inner, old, new, paths) for inner in value]
    if paths and old / (text := item.text or str(value)) in paths:
        return text if Path(text).is_absolute() else _way_as_given(old / text, new)
    if isinstance(value, int | float) and item.text and item.text != str(value):
        # As it was typed, since an option that wants text takes 007 for what it looks like.
        return YAML().load(item.text)
    return value if value is None or isinstance(value, int | float) else str(value)


def way(path: Path, folder: Path) -> str:
    """A path that leads from `folder`, even if that lies behind a link."""
    real = path.expanduser().parent.resolve() / path.name
    with suppress(ValueError):  # on another drive
        if (relative := Path(os.path.relpath(real, folder.resolve())).as_posix())[0] != "~":
            return relative
    return real.as_posix()


def _way_as_given(path: Path, folder: Path) -> str:
    """Through the links that the user named, unless a `..` would then lead somewhere else."""
    plain = Path(os.path.relpath(path, folder))
    return plain.as_posix() if (folder / plain).resolve() == path.resolve() else way(path, folder)
