"""One piece of work: a stage, and all that the spec says about it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from nnflow.contract import DataError, Fold, NnflowError, Selector, Stage
from nnflow.registry.blame import blame
from nnflow.registry.catalogue import Entry
from nnflow.spec.problems import located


@dataclass(frozen=True, eq=False)
class Node:
    id: str
    entry: Entry
    stage: Stage
    inputs: tuple[str, ...]
    where: str  # how errors begin: file, line, id and use
    seed: int
    folder: Path = field(default_factory=Path.cwd)  # of the spec
    fold: Fold | None = None


def option_values(stage: BaseModel) -> dict[str, Any]:
    """Every option as plain JSON, defaults included. A path is its last part.

    Not `model_dump`, from which a plugin's serializers could hide a change.
    """
    return {name: _plain(value) for name, value in stage}


def _plain(value: Any) -> Any:
    match value:
        case str() | int() | float() | None:
            return value
        case Path():
            return value.name
        case Selector():
            return value.plain()
        case BaseModel():
            return option_values(value)
        case dict():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case set() | frozenset():
            return sorted(map(_plain, value), key=repr)
    return to_jsonable_python(value, inf_nan_mode="constants", fallback=repr)


@contextmanager
def explained(where: str, entry: Entry) -> Iterator[None]:
    """Say of any failure which stage it happened in, and for a plugin, at which of its lines."""
    try:
        yield
    except NnflowError as error:
        raise type(error)(located(where, error)) from error
    except MemoryError as error:
        raise DataError(located(where, f"There is not enough memory. {error}")) from error
    except (Exception, SystemExit) as error:
        raise DataError(located(where, blame(error, entry.files))) from error
