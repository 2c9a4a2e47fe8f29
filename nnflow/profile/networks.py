"""The trainer that suits the data, and its evaluator."""

from typing import Any

from nnflow.contract import Table
from nnflow.profile.draft import Draft

LARGE = 100_000  # rows, from which one set of validation rows is steady enough to stop on


def validation(rows: int) -> float:
    """The share of rows that the network needs to stop on."""
    return 0.05 if rows >= LARGE else 0


def add_network(draft: Draft, rows: int, *, noisy: bool = False) -> None:
    """For a table of so many rows; `noisy` if nearly all of its inputs seem to tell nothing."""
    why = ["The mean of 8 networks is steadier than one. Each stops on its own share of the rows."]
    options: dict[str, Any] = {"ensemble": 8, "stop_on": "folds", "dropout": 0.1}
    if rows >= LARGE:
        why = ["With this many rows, two networks and few epochs do, while the rate falls to 0."]
        options = {"ensemble": 2, "epochs": max(4, 6_000_000 // rows), "final_rate": 0}
    why.append("Sparsity lets the inputs that tell nothing fade out.")
    options |= {"sparsity": 0.1 if noisy else 0.02, "weight_decay": 0}
    draft.add(why, "train.bpn", id="net", hidden=[128, 64], **options)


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
