"""Validating one mapping of a spec with pydantic, and saying what is wrong in plain words."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from nnflow.contract import options, suggest
from nnflow.spec.document import Item
from nnflow.spec.problems import Problems

M = TypeVar("M", bound=BaseModel)

_NOT_A_LIST = ("list_type", "tuple_type")
_WRONG_TYPE = ("_type", "_parsing")


def validate(
    model: type[M],
    item: Item,
    folder: Path,
    problems: Problems,
    subject: str = "",
    siblings: tuple[str, ...] = (),
) -> M | None:
    """The model, with its paths taken from `folder`; None once its errors are in `problems`."""
    instead: dict[Item, Any] = {}
    while True:
        try:
            valid = model.model_validate(item.plain(instead))
        except ValidationError as failure:
            errors = failure.errors()
        else:
            placed: M = options.replaced(valid, Path, lambda path: folder / _at_home(path))
            return placed
        if not (retry := _second_readings(errors, item, folder, instead)):
            break
        instead |= retry

    by_option: dict[object, list[ErrorDetails]] = {}
    for error in errors:
        by_option.setdefault(error["loc"][:1], []).append(error)
    for group in by_option.values():
        # Of a union's arms, the one that got furthest is the one that the user meant.
        error = max(group, key=lambda e: (not e["type"].endswith(_WRONG_TYPE), len(e["loc"])))
        where = item.at(error["loc"]).where + (f": {subject}" if subject else "")
        problems.add(where, _message(error, group, model, siblings))
    return None


def _at_home(path: Path) -> Path:
    # Only a plain `~`: Excel's `~$book.xlsx` is nobody's home.
    return path.expanduser() if path.parts[:1] == ("~",) else path


def _second_readings(
    errors: list[ErrorDetails], root: Item, folder: Path, tried: dict[Item, Any]
) -> dict[Item, Any]:
    """Where text is wanted, `007` is taken as written; where a list is, one value is enough."""
    retry: dict[Item, Any] = {}
    for error in errors:
        item = root.at(error["loc"])
        if item in tried or item in retry or isinstance(item.value, dict | list):
            continue
        if error["type"] in ("string_type", "path_type") and item.text is not None:
            retry[item] = item.text
        elif error["type"] in ("path_not_file", "path_not_directory"):
            retry[item] = folder / item.value
        elif error["type"] in _NOT_A_LIST and len(error["loc"]) == 1 and item.value is not None:
            retry[item] = [item.value if item.text is None else item.text]
    return retry


def _message(
    error: ErrorDetails,
    group: list[ErrorDetails],
    model: type[BaseModel],
    siblings: tuple[str, ...],
) -> str:
    path, kind = error["loc"], error["type"]
    if kind == "extra_forbidden" and len(path) == 1:
        known = [field.alias or name for name, field in model.model_fields.items()]
        return f'There is no option "{path[0]}". {suggest(str(path[0]), [*known, *siblings])}'
    if kind == "extra_forbidden":
        return f'`{path[0]}` has no key "{path[-1]}".'
    if kind == "missing":
        field = model.model_fields.get(str(path[0]))
        about = field.description if field and len(path) == 1 else None
        return f"`{path[-1]}` is required. {about or ''}".strip()
    rivals = [e for e in group if len(e["loc"]) == len(path) and e["input"] is error["input"]]
    wanted = dict.fromkeys(e["msg"].removeprefix("Value error, ").rstrip(".") for e in rivals)
    cause = ", or ".join(text.removeprefix("Input should be ") for text in wanted)
    if not path:
        return f"{cause[:1].upper()}{cause[1:]}."
    given = json.dumps(error["input"], default=str, ensure_ascii=False)[:80]
    if not error["msg"].startswith("Input should be "):
        return f"`{path[0]}` cannot be {given}: {cause[:1].lower()}{cause[1:]}."
    message = f"`{path[0]}` should be {cause.partition(', unable to parse')[0]}, not {given}."
    if kind == "literal_error" and isinstance(error["input"], str):
        hint = suggest(error["input"], error["ctx"]["expected"].split("'")[1::2])
        message += f" {hint}" if hint.startswith("Did") else ""
    return message
