"""How large a network, and how wide a code, a table can pay for."""

from typing import Any

from nnflow.contract import Table
from nnflow.profile.draft import Draft

LARGE = 100_000  # rows, from which one set of validation rows is steady enough to stop on

_CELLS = 200_000_000  # of thermometer code in memory
_UNITS = 600  # of thermometer code in a row


def thermometer(rows: int, numbers: int) -> dict[str, Any] | None:
    """The options of the code, or None if there is no room for it."""
    levels = min(24, _UNITS // max(numbers, 1), _CELLS // max(rows * numbers, 1))
    return {"levels": levels, "low": -0.3, "high": 0.3} if numbers and levels >= 4 else None


def add_network(draft: Draft, rows: int, width: int, *, folds: bool) -> None:
    ensemble = 8 if folds else 2
    why = f"The mean of {ensemble} networks is steadier than any one. Each stops learning "
    why += "on its own share of the training rows." if folds else "on the validation rows."
    draft.add(
        why,
        "train.bpn",
        id="net",
        hidden=[128, 64],
        ensemble=ensemble,
        stop_on="folds" if folds else None,
        dropout=0.15,
    )


def add_forecaster(draft: Draft, rows: int) -> None:
    draft.add(
        "The mean of several networks is steadier than any one. They stop learning when the "
        "validation rows gain no more.",
        "train.bpn",
        id="net",
        hidden=[32] if rows < 5000 else [128, 64],
        ensemble=8 if rows < LARGE else 2,
    )


def add_evaluators(draft: Draft, targets: Table, baseline: str | None = None) -> None:
    kinds = {targets.schema[name].kind for name in targets.schema.names(role="target")}
    if "category" in kinds:
        why = "Accuracy and log loss, beside always answering the commonest class."
        draft.add(why, "evaluate.classification")
    if kinds - {"category"}:
        why = f"Errors in the target's own units, beside always answering {baseline or 'the mean'}."
        draft.add(why, "evaluate.regression")


def add_map(draft: Draft, rows: int) -> None:
    side = min(max(round((5 * rows**0.5) ** 0.5), 2), 30)
    draft.add(
        "With no target, a map lays the rows out so that neighbours are alike. It has about five "
        "units for each square root of the rows.",
        "train.som",
        id="map",
        rows=side,
        cols=side,
        grid="hexagonal",
    )
    why = "How closely the units fit the rows, and how smooth the map is."
    draft.add(why, "evaluate.map")
