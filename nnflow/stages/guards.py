"""What a stage of any family must refuse when it adds columns: taken names, and leaked targets."""

from collections.abc import Iterable

from nnflow.contract import Schema, SpecError, baseline, quoted


def refuse_clashes(
    schema: Schema, added: Iterable[str], advice: str = "Rename or drop that with select.columns."
) -> None:
    if taken := [name for name in added if name in schema]:
        raise SpecError(f"The data already has {quoted(taken)}, which this stage adds.\n{advice}")


def gives_away(schema: Schema, name: str) -> bool:
    """Whether it is a target, was derived from one, or was read from the future."""
    role = schema[name].role
    return role in ("target", "meta") and (schema.from_target(name) or baseline(name) in schema)


def refuse_leaks(schema: Schema, planned: Schema) -> Schema:
    """`planned`, unless it makes an input from a column of `schema` that gives a target away."""
    for name, source in planned.sources.items():
        answers = (old for old in source.columns if gives_away(schema, old))
        if planned[name].role == "input" and (answer := next(answers, None)):
            raise SpecError(
                f'The input "{name}" would be made from "{answer}", which gives a target away.\n'
                "Leave that out of `columns`."
            )
    return planned
