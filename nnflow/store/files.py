"""Writing a file so that no one ever sees half of it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from nnflow.contract import DataError, SpecError

PARTIAL = ".nnflow-partial"


@contextmanager
def aside(folder: Path, subject: object) -> Iterator[Path]:
    """A path in `folder` to write to and then rename. It is gone afterwards, whatever happens."""
    partial = folder / f".{os.urandom(8).hex()}{PARTIAL}"
    try:
        yield partial
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise DataError(f"Could not write {subject}: {cause}.") from error
    finally:
        if partial.exists():
            partial.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` if all goes well."""
    with aside(path.parent, path) as partial:
        yield partial
        partial.replace(path)


def check_output(path: Path | None, inputs: Iterable[Path]) -> None:
    """Refuse to write over any of the files that the output was made from."""
    if path and path.is_file() and any(file.exists() and path.samefile(file) for file in inputs):
        raise SpecError(f"{path} is an input, so it will not be replaced.\nChoose another name.")
