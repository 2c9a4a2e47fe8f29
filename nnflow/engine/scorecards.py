"""A run's metrics, arranged for the terminal and the report alike."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Scorecard:
    """What one evaluator says of one target."""

    stage: str
    target: str | None
    metrics: dict[str, dict[str, float]] = field(default_factory=dict)  # by name, then by split

    @property
    def splits(self) -> list[str]:
        return list(dict.fromkeys(split for row in self.metrics.values() for split in row))

    @property
    def headline(self) -> tuple[str, str, float, float | None]:
        """The first metric on the last split that has it: name, split, value and baseline."""
        name, by_split = next(iter(self.metrics.items()))
        split = list(by_split)[-1]
        return name, split, by_split[split], self.metrics.get(f"baseline_{name}", {}).get(split)


def scorecards(metrics: Iterable[Mapping[str, Any]]) -> list[Scorecard]:
    cards: dict[tuple[str, str | None], Scorecard] = {}
    for m in metrics:
        card = cards.setdefault((m["stage"], m["target"]), Scorecard(m["stage"], m["target"]))
        card.metrics.setdefault(m["metric"], {})[m["split"]] = m["value"]
    return list(cards.values())
