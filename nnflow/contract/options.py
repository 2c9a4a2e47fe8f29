"""Finding and replacing values anywhere among a stage's options."""

import glob
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

T = TypeVar("T")


def found(value: Any, wanted: type[T]) -> Iterator[T]:
    """Every value of a type, at any depth."""
    if isinstance(value, wanted):
        yield value
    elif isinstance(value, BaseModel):
        yield from found(list(vars(value).values()), wanted)
    elif isinstance(value, dict):
        yield from found(list(value.items()), wanted)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from found(item, wanted)


def replaced(value: Any, wanted: type[T], change: Callable[[T], Any]) -> Any:
    """A copy in which every value of a type, at any depth, has been changed."""
    if isinstance(value, wanted):
        return change(value)
    if isinstance(value, BaseModel):
        return value.model_copy(update=replaced(vars(value), wanted, change))
    if isinstance(value, dict):
        return dict(replaced(list(value.items()), wanted, change))
    if type(value) in (list, tuple):
        return type(value)(replaced(item, wanted, change) for item in value)
    return value


def matching(path: Path) -> list[Path]:
    """What a path or glob names, in order. A name that exists is never read as a glob."""
    if path.exists():
        return [path]
    base = next(parent for parent in path.absolute().parents if parent.exists())
    pattern = str(path.absolute().relative_to(base))
    return sorted(base / name for name in glob.iglob(pattern, root_dir=base, recursive=True))  # noqa: PTH207
