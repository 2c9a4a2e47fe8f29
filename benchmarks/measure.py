"""How every benchmark times things: side by side, in turns, and by the median."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("NNFLOW_DATA", ROOT.parent / "shared" / "data")).absolute()
# The command of an environment that holds nnflow alone: pyarrow imports pandas where it finds it.
NNFLOW = os.environ.get("BENCHMARK_NNFLOW", "nnflow")
QUICK = "BENCHMARK_QUICK" in os.environ

Timed = TypeVar("Timed", bound=tuple[Any, ...])  # seconds come first

HEADER = "| Work | Peer | nnflow | Peer's | Ratio | Target | Quality |\n" + "|---" * 7 + "|"


@dataclass(frozen=True)
class Row:
    """One line of the results. `ours` and `theirs` are costs: lower is better."""

    work: str
    peer: str
    ours: float
    theirs: float
    target: float | None  # the least that theirs / ours should be
    quality: str = ""  # the figures of both sides
    equal: bool = True  # whether our quality is as good as the peer's
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    def __str__(self) -> str:
        target = ""
        if self.target:
            verdict = "met" if self.ratio >= self.target else "missed"
            target = f"{self.target:.3g}x, {verdict if self.equal else 'quality differs'}"
        costs = self._cost(self.ours), self._cost(self.theirs)
        cells = self.work, self.peer, *costs, f"{self.ratio:.2f}x", target, self.quality
        return f"| {' | '.join(cells)} |"

    def _cost(self, value: float) -> str:
        value, unit = (
            (value * 1e3, "ms") if self.unit == "s" and value < 0.1 else (value, self.unit)
        )
        return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def scaled(size: int) -> int:
    """`size`, or a small part of it when the benchmarks are only being tried."""
    return max(1, size // 20) if QUICK else size


def race(*sides: Callable[[], object], repeats: int = 3, warm: bool = True) -> list[float]:
    """Median seconds for each side. A first, untimed call leaves compilation out."""
    if warm:
        for side in sides:
            side()
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(1 if QUICK else repeats):
        for side, own in zip(sides, times, strict=True):
            start = time.perf_counter()
            side()
            own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in times]


class Finished(NamedTuple):
    seconds: float
    megabytes: float  # at the peak; Linux counts no less than the caller's own, so keep that small
    out: str
    err: str


def command(*words: object, folder: Path, **environment: str) -> Finished:
    """Run a program, which must succeed."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, words)), cwd=folder, env=os.environ | environment, stdout=out, stderr=err
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0)
        err.seek(0)
        if process.returncode:
            raise RuntimeError(f"{words} failed:\n{err.read()}")
        return Finished(seconds, usage.ru_maxrss * 1024 / 1e6, out.read(), err.read())


def in_turns(*sides: Callable[[], Timed], repeats: int = 3) -> list[Timed]:
    """For each side, its run of median time."""
    rounds = [[side() for side in sides] for _ in range(1 if QUICK else repeats)]
    return [statistics.median_low(own) for own in zip(*rounds, strict=True)]
