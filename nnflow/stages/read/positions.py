"""Find the columns of a file without a header by where they stood in training."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nnflow.contract import DataError, Role, Schema, quoted
from nnflow.stages.read.cells import Cells


def describe(cells: Cells, roles: Mapping[str, Role]) -> dict[str, dict[str, Any]]:
    """For each column's `info`: its place by the file's width, with and without the targets."""
    if not cells.by_position:
        return {}
    others = [name for name in roles if roles[name] != "target"]
    places = {name: {str(len(roles)): place} for place, name in enumerate(roles)}
    for place, name in enumerate(others):
        places[name][str(len(others))] = place
    info: dict[str, dict[str, Any]] = {name: {"place": place} for name, place in places.items()}
    for name, written in zip(roles, cells.replaced_header, strict=False):
        info[name]["header"] = written
    return info


def by_old_header(cells: Cells, columns: Schema) -> Cells:
    """Rename the columns of a file that has the header which `names` replaced in training."""
    old = {c.name: cells.find(c.info["header"]) for c in columns if "header" in c.info}
    if sum(map(bool, old.values())) <= sum(bool(cells.find(name)) for name in old):
        return cells
    return replace(cells, columns={name: cells.columns[own] for name, own in old.items() if own})


def known(columns: Schema) -> bool:
    return any("place" in column.info for column in columns)


def restore(cells: Cells, columns: Schema) -> Cells:
    """Name the columns of a file to predict from."""
    places = {column.name: column.info["place"] for column in columns if "place" in column.info}
    if not places:
        raise DataError(
            f"{cells.source} has no header, and the training file had one.\n"
            f"Add a first row that names its columns, such as {quoted(columns.names())}."
        )
    found = [*cells.columns.values(), *cells.spare]
    widths = sorted({int(width) for place in places.values() for width in place})
    readings = [
        {name: place[str(width)] for name, place in places.items() if str(width) in place}
        for width in widths
        if len(cells.columns) <= width <= len(found)
    ]
    if not readings:
        raise DataError(
            f"{cells.source} has {len(cells.columns)} columns and no header.\nIt needs the "
            f"{widths[-1]} columns of the training file, or all of them but the target."
        )
    if not readings[0].items() <= readings[-1].items():
        raise DataError(
            f"{cells.source} has no header and its last column is empty, so it is not clear "
            "whether the target is there.\nAdd a header, or write NA for a missing value."
        )
    return replace(cells, columns={name: found[place] for name, place in readings[0].items()})
