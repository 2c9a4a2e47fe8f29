"""Mistakes in a stage's class that would otherwise show late, or as a stale result."""

import re
from typing import Any, get_args

from nnflow.contract import ColumnStage, RowUse, SpecError, Stage, quoted
from nnflow.contract.schema import KINDS
from nnflow.contract.stage import Need

_ENGINE_KEYS = ("use", "id", "from")
_NAMES_A_FILE = re.compile(r"(.*_)?(path|file|filename|folder|directory|dir)s?")


def vet(target: Any) -> type[Stage]:
    """The class, if it can serve as a stage."""
    if not (isinstance(target, type) and issubclass(target, Stage)):
        given = "an instance; give the class" if isinstance(target, Stage) else "something else"
        raise SpecError(f"A stage must be a subclass of nnflow.Stage, and this is {given}.")
    target.model_rebuild()
    if mistake := _in_methods(target) or _in_options(target) or _in_settings(target):
        raise SpecError(f"The class {target.__name__} {mistake}")
    return target


def _in_methods(stage: type[Stage]) -> str | None:
    if missing := stage.__abstractmethods__:
        return f"must define {', '.join(f'`{name}`' for name in sorted(missing))}."
    if "__init__" in vars(stage):
        return "defines `__init__`.\nDeclare each option as a field instead: `size: int = 3`."
    if issubclass(stage, ColumnStage):
        own = any(stage.overrides(method, ColumnStage) for method in ("apply", "apply_column"))
        return None if own or hasattr(stage, "forward") else "must define `forward(self, x)`."
    if hasattr(stage, "learn") and not stage.overrides("fit"):
        return "defines `learn`, which nothing would call.\nDefine `fit(self, train, ctx)`."
    for method in ("forward", "transform"):
        if hasattr(stage, method) and not stage.overrides("apply"):
            return (
                f"defines `{method}`, which nothing would call.\nDefine `apply(self, table, "
                "state, ctx)`, or subclass ColumnStage and define `forward(self, x)`."
            )
    return None


def _in_options(stage: type[Stage]) -> str | None:
    for name, field in stage.model_fields.items():
        if (field.alias or name) in _ENGINE_KEYS:
            return (
                f"has an option `{field.alias or name}`, a key that the engine keeps.\nRename it."
            )
        if _NAMES_A_FILE.fullmatch(name) and field.annotation in (str, str | None, list[str]):
            return (
                f"declares `{name}` as text, so a change to that file would go unnoticed.\n"
                "Give it the type `pathlib.Path`, or another name if it is no file."
            )
    return None


def _in_settings(stage: type[Stage]) -> str | None:
    if stage.row_use not in get_args(RowUse):
        return f"has the `row_use` {stage.row_use!r}.\nChoose from {quoted(get_args(RowUse))}."
    for name, valid in (("kinds", KINDS), ("needs", get_args(Need))):
        if not set(value := getattr(stage, name)) <= set(valid):
            return f"has the `{name}` {value!r}.\nGive a tuple of some of {quoted(valid)}."
    return None
