"""From data to a spec that runs."""

import json
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nnflow.contract import DataError, SpecError, matching
from nnflow.numerics.threads import one_blas_thread
from nnflow.profile.draft import Draft
from nnflow.profile.forecasts import forecast_spec
from nnflow.profile.pictures import picture_spec, split_folders
from nnflow.profile.source import Source, reader_for, roles
from nnflow.profile.tables import map_spec, network_spec
from nnflow.registry.catalogue import Registry
from nnflow.spec.json_schema import spec_schema
from nnflow.store.cache import Store
from nnflow.store.files import check_output, replacing

Names = str | Sequence[str]

_SCHEMA = ".nnflow/schema.json"

log = logging.getLogger("nnflow")


def init(
    data: str | os.PathLike[str],
    *,
    target: Names = (),
    time: Names = (),
    series: Names = (),
    ignore: Names = (),
    reader: Mapping[str, Any] | None = None,
    output: str | os.PathLike[str] | None = None,
    force: bool = False,
) -> str:
    """Profile a table or a folder of images, and give the text of a commented spec for it.

    `reader` holds further options of the reader, such as `{"encoding": "cp1252"}`. With `output`
    the spec is also written there, over an existing file only if `force` is set. Its paths lead
    from the folder of `output`, or else from the current one.
    """
    data, path = Path(data).expanduser(), None if output is None else Path(output)
    folder = path.parent if path else Path()
    if path:
        _check_free(path, data, force)
    named = {"target": target, "time": time, "series": series, "ignore": ignore}
    listed = {role: [own] if isinstance(own, str) else own for role, own in named.items()}
    options = {"path": data} | split_folders(data) | roles(**listed) | dict(reader or {})
    with one_blas_thread, np.errstate(all="ignore"):
        text = _draft(Source.read(reader_for(data), options, folder)).yaml()
    text = _schema_line(folder) + text
    if path:
        with replacing(path) as partial:
            partial.write_text(text, encoding="utf-8")
    return text


def _draft(source: Source) -> Draft:
    schema = source.table.schema
    if not len(source.table):
        raise DataError("The data has no rows.")
    if source.use == "read.images":
        return picture_spec(source)
    if schema.names(role="time") or schema.names(role="series"):
        return forecast_spec(source)
    return network_spec(source) if schema.names(role="target") else map_spec(source)


def _check_free(path: Path, data: Path, force: bool) -> None:
    check_output(path, matching(data))
    if path.is_dir():
        raise SpecError(f"{path} is a folder.\nName a file, such as {path / 'spec.yaml'}.")
    if os.path.lexists(path) and not force:
        raise SpecError(f"{path} exists.\nChoose another name, or replace it with --force.")


def _schema_line(folder: Path) -> str:
    """Put the JSON Schema where the cache will be, and give the line that points editors to it."""
    try:
        Store((folder / _SCHEMA).parent)
        with replacing(folder / _SCHEMA) as partial:
            partial.write_text(json.dumps(spec_schema(Registry().everything()[0])), "utf-8")
    except DataError:
        log.warning(f"Could not write {folder / _SCHEMA}, so editors get no schema.")
        return ""
    return f"# yaml-language-server: $schema={_SCHEMA}\n"
