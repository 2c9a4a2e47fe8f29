"""How every benchmark times things: side by side, in turns, and by the median."""

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("NNFLOW_DATA", ROOT.parent / "shared" / "data"))


@dataclass(frozen=True)
class Row:
    """One line of the results. `ours` and `theirs` are costs: lower is better."""

    work: str
    peer: str
    ours: float
    theirs: float
    target: float  # the least that theirs / ours should be
    quality: str = ""  # the figures of both sides
    equal: bool = True  # whether our quality is as good as the peer's
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    def __str__(self) -> str:
        verdict = "met" if self.ratio >= self.target else "missed"
        cells = (
            self.work,
            self.peer,
            f"{self.ours:.3g} {self.unit}",
            f"{self.theirs:.3g} {self.unit}",
            f"{self.ratio:.2f}x",
            f"{self.target:.3g}x, {verdict if self.equal else 'quality differs'}",
            self.quality,
        )
        return f"| {' | '.join(cells)} |"


HEADER = "| Work | Peer | nnflow | Peer | Ratio | Target | Quality |\n" + "|---" * 7 + "|"


def race(*sides: Callable[[], object], repeats: int = 3, warm: bool = True) -> list[float]:
    """Median seconds for each side. A first, untimed call leaves compilation out."""
    if warm:
        for side in sides:
            side()
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(repeats):
        for side, own in zip(sides, times, strict=True):
            start = time.perf_counter()
            side()
            own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in times]
