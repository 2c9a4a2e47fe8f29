"""Give each column of a file its name and its role."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from nnflow.contract import NULL, ROW, SKIP, SPLIT, Column, Role, Schema, Selector, SpecError, Table
from nnflow.stages.read.cells import Cells
from nnflow.stages.read.kinds import File, Reading, Type

ENGINE_NAMES = (ROW, SPLIT, SKIP, NULL)


def named_as(cells: Cells, names: Iterable[str]) -> Cells:
    """Spell columns as the spec or the model does, where only case or spaces differ."""
    names = list(names)
    exact = set(names).intersection(cells.columns)
    renames = {own: f"{own[1:]}_in_file" for own in ENGINE_NAMES if own in cells.columns}
    for name in names:
        if name not in exact and (own := cells.find(name)) and own not in exact:
            renames.setdefault(own, name.strip())
    if not renames:
        return cells
    return replace(
        cells,
        columns={renames.get(own, own): column for own, column in cells.columns.items()},
        unnamed=cells.unnamed.union(renames[own] for own in ENGINE_NAMES if own in renames),
    )


def assign_roles(
    file: File,
    types: Mapping[str, Type],
    time: Sequence[str],
    series: Selector,
    target: Selector,
    inputs: Selector,
    ignore: Selector,
) -> dict[str, Role]:
    cells = file.cells
    if any(selector.kind for selector in (series, target, inputs, ignore)):
        read = {name: Reading(file, name, "meta").read(types.get(name)) for name in cells.columns}
        schema = Table.of(read).schema
    else:
        schema = Schema(Column(name, "number") for name in cells.columns)
    claims: dict[str, str] = {}

    def claim(option: str, selector: Selector) -> list[str]:
        names = select(cells, schema, option, selector, claims)
        for name in names:
            if claims.setdefault(name, option) != option:
                raise SpecError(f'"{name}" is named in both `{claims[name]}` and `{option}`.')
        return names

    clock = select(cells, schema, "time", Selector(tuple(time)), {})
    claim("time", Selector(tuple(clock[:1])))
    claim("series", series)
    claim("target", target)
    ignored = select(cells, schema, "ignore", ignore, claims)
    for name in ignored:
        if claims.setdefault(name, "ignore") == "target":
            raise SpecError(f'"{name}" is named in both `target` and `ignore`.')
    chosen = claim("inputs", inputs)
    if inputs.names is None:
        chosen = [name for name in chosen if name not in cells.unnamed and name not in clock]
    roles: dict[str, Role] = dict.fromkeys(cells.columns, "meta")
    roles |= dict.fromkeys(chosen, "input")
    for role in ("time", "series", "target"):
        roles |= {name: role for name, option in claims.items() if option == role}
    return roles


def select(
    cells: Cells, schema: Schema, option: str, selector: Selector, taken: Mapping[str, str]
) -> list[str]:
    """The columns that a selector names. Globs and defaults pass over those already taken."""
    try:
        names = list(selector.resolve(schema))
    except SpecError as error:
        advice = "\nThe file seems to have no header; if it has, set `header: true`."
        raise SpecError(
            f"`{option}` does not fit {cells.source}. {error}{advice if cells.headerless else ''}"
        ) from error
    spelled_out = {schema.find(name) for name in selector}
    return [name for name in names if name not in taken or name in spelled_out]
