"""Finding and replacing values anywhere among a stage's options."""

import glob
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

T = TypeVar("T")

# Most options are these, and asking whether something is a pydantic model is slow.
_PLAIN = frozenset({str, int, float, bool, type(None)})


def found(value: Any, wanted: type[T]) -> Iterator[T]:
    """Every value of a type, at any depth."""
    if isinstance(value, wanted):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            if type(item) is wanted or type(item) not in _PLAIN:
                yield from found(item, wanted)
    elif isinstance(value, dict):
        yield from found([*value, *value.values()], wanted)
    elif isinstance(value, BaseModel):
        yield from found(list(vars(value).values()), wanted)


def replaced(value: Any, wanted: type[T], change: Callable[[T], Any]) -> Any:
    """A copy in which every value of a type, at any depth, has been changed."""

    def walk(value: Any) -> Any:
        if isinstance(value, wanted):
            return change(value)
        if type(value) in _PLAIN:
            return value
        if type(value) in (list, tuple):
            return type(value)(map(walk, value))
        if isinstance(value, dict):
            return {walk(key): walk(item) for key, item in value.items()}
        if isinstance(value, BaseModel):
            return value.model_copy(update={name: walk(item) for name, item in vars(value).items()})
        return value

    return walk(value)


def matching(path: Path) -> list[Path]:
    """What a path or glob names, in order. A name that exists is never read as a glob."""
    if path.exists():
        return [path]
    base = next(parent for parent in path.absolute().parents if parent.exists())
    pattern = str(path.absolute().relative_to(base))
    return sorted(base / name for name in glob.iglob(pattern, root_dir=base, recursive=True))  # noqa: PTH207
