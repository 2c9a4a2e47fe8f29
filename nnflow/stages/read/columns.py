"""Read all the columns of a file: for training, or again as training fixed them."""

from collections.abc import Mapping, Sequence

from nnflow.contract import Column, Context, Role, Schema, Table, quoted
from nnflow.contract.values import LONG
from nnflow.numerics.threads import parallel
from nnflow.stages.read import inference, positions
from nnflow.stages.read.kinds import File, Reading, Type


def read_columns(
    file: File, roles: Mapping[str, Role], types: Mapping[str, Type], ctx: Context
) -> Table:
    places = positions.describe(file.cells, roles)
    readings = [Reading(file, name, role) for name, role in roles.items()]
    wanted = [types.get(r.name, "category" if r.role == "series" else None) for r in readings]
    table = _read(readings, wanted, ctx)
    for name, role in roles.items():
        if role != "meta" and name not in types:
            inference.refuse_day_numbers(table, name, file.cells)
    return table.described_by(
        Column(
            reading.name,
            column.kind,
            reading.role,
            "bits" if types.get(reading.name) == "bits" else None,
            column.labels,
            reading.info | places.get(reading.name, {}),
        )
        for reading, column in zip(readings, table.schema, strict=True)
    )


def read_columns_again(file: File, trained: Schema, time_in_parts: bool, ctx: Context) -> Table:
    """Those of the `trained` columns that the file has."""
    present = [column for column in trained if column.name in file.cells.columns]
    readings = [Reading(file, c.name, c.role, c.info, len(c.labels) or None) for c in present]
    wanted = [
        None if time_in_parts and c.role == "time" else _type_of(c, c.name in trained.optional)
        for c in present
    ]
    table = _read(readings, wanted, ctx)
    return table.described_by(
        then if then.kind == now.kind else Column(now.name, now.kind, then.role, info=then.info)
        for then, now in zip(present, table.schema, strict=True)
    )


def _type_of(column: Column, optional: bool) -> Type | None:
    if column.info.get("as_written") or column.kind == "image":
        return "text"
    if column.role == "meta" and optional and column.kind != "category":
        return None  # it only rides along, so it may turn out to be anything
    if column.kind == "vector":
        return "bits" if column.code == "bits" else "vector"
    return column.kind


def _read(readings: Sequence[Reading], wanted: Sequence[Type | None], ctx: Context) -> Table:
    pairs = zip(readings, wanted, strict=True)
    each = parallel if readings and len(readings[0].file.cells) >= LONG else map
    values = list(each(lambda pair: pair[0].read(pair[1]), pairs))
    notes: dict[str, list[str]] = {}
    for reading in readings:
        for note in reading.notes:
            notes.setdefault(note, []).append(reading.name)
    for note, names in notes.items():
        ctx.warn(f"Column{'s' * (len(names) > 1)} {quoted(names)}: {note}")
    return Table.of({reading.name: read for reading, read in zip(readings, values, strict=True)})
