"""The first run after installing, when Numba has compiled nothing yet."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import NNFLOW, ROOT, Finished, Row, command, in_turns


def first_run() -> Finished:
    with TemporaryDirectory() as name:
        words = NNFLOW, "run", ROOT / "pipelines" / "penguins.yaml", "--cache", "results"
        return command(*words, folder=Path(name), NUMBA_CACHE_DIR=f"{name}/code")


def rows() -> Iterator[Row]:
    (run,) = in_turns(first_run)
    told = "Compiling" in run.err
    said = "it says that it is compiling" if told else "it does not say why it is slow"
    yield Row("First run after installing, penguins", "a limit", run.seconds, 15, 1, said, told)
