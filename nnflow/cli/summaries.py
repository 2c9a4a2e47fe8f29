"""How runs and sweeps read in the terminal."""

from collections.abc import Sequence
from textwrap import indent
from typing import Any

from nnflow.cli.terminal import cell, columns
from nnflow.engine.scorecards import scorecards

Rows = Sequence[dict[str, Any]]


def of_run(stages: Rows, metrics: Rows, advice: Rows) -> str:
    rows = [
        (s["id"], s["use"], s["status"], s["rows"], _seconds(s), s["reason"] if _ran(s) else "")
        for s in stages
    ]
    header = ("stage", "use", "status", "rows", "time", "why")
    shown = len(header) if any(map(_ran, stages)) else 4
    table = columns(header[:shown], [row[:shown] for row in rows])
    return "\n\n".join(filter(None, [table, of_metrics(metrics), of_advice(advice)]))


def _ran(stage: dict[str, Any]) -> bool:
    return bool(stage["status"] == "ran")


def _seconds(stage: dict[str, Any]) -> str:
    return f"{stage['seconds']:.2f} s" if _ran(stage) else ""


def of_metrics(metrics: Rows) -> str:
    """A table for each evaluator and target, with a column for each split."""
    tables = []
    for card in scorecards(metrics):
        title = f"{card.stage}: {card.target}" if card.target else card.stage
        rows = [(name, *map(row.get, card.splits)) for name, row in card.metrics.items()]
        tables.append(columns((title, *card.splits), rows))
    return "\n\n".join(tables)


def of_advice(advice: Rows) -> str:
    return "\n\n".join(
        f'advice [{a["code"]}] on stage "{a["stage"]}"\n{indent(a["message"], "  ")}'
        for a in advice
    )


def of_trials(trials: Rows, metric: str, scored_on: str, most: int = 25) -> str:
    keys = list(trials[0]["set"])
    rows = [
        (
            rank,
            *(cell(trial["set"][key]) for key in keys),
            trial["mean"],
            trial["std"],
            _failed(trial),
        )
        for rank, trial in enumerate(trials[:most], 1)
    ]
    table = columns(("", *keys, f"{metric} ({scored_on})", "spread", ""), rows)
    return table + (
        f"\n... and {len(trials) - most:,} more; --json lists all" * (len(trials) > most)
    )


def _failed(trial: dict[str, Any]) -> str:
    lines = trial.get("error", "").splitlines()
    return f"failed: {lines[min(1, len(lines) - 1)].strip()[:100]}" if lines else ""
