"""A sweep's ranked trials and curve, from the cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nnflow.contract import NnflowError
from nnflow.contract.figures import Lines
from nnflow.engine.run_results import Run
from nnflow.engine.sweeps import cached_trials
from nnflow.report.panels import Panel, panel
from nnflow.report.wording import is_number, written

Trials = Sequence[dict[str, Any]]


@dataclass(frozen=True)
class SweepResults:
    note: str
    metric: str = ""
    trials: Trials = ()  # those with a score, best first
    curve: Panel | None = None


def sweep_results(run: Run) -> SweepResults | None:
    if (settings := run.session.spec.root.value.get("sweep")) is None:
        return None
    try:
        metric, trials = cached_trials(run.session) or ("", [])
    except NnflowError as error:
        return SweepResults(f"The sweep cannot run.\n{error}")
    scored = [trial for trial in trials if "error" not in trial]
    # One trial may be just what `run` computes, which does not make it the best.
    if not scored or len(scored) == 1 < len(trials):
        return SweepResults("It has not been run as the spec stands now: run nnflow sweep first.")
    rows = "held-out folds" if settings.plain().get("folds") else "validation rows"
    note = f"Ranked by {metric} on {rows}, without the test rows."
    if absent := len(trials) - len(scored):
        note += f" {absent:,} of {len(trials):,} trials failed or have not been run."
    curve = _curve(metric, scored)
    return SweepResults(note, metric, scored, panel(curve, "sweep") if curve else None)


def _curve(metric: str, trials: Trials) -> Lines | None:
    """The metric along the numeric option with the most values, a line for each of the rest."""
    tried = {key: [trial["set"][key] for trial in trials] for key in trials[0]["set"]}
    numeric = {key: sorted(set(own)) for key, own in tried.items() if all(map(is_number, own))}
    if not numeric:
        return None
    along = max(numeric, key=lambda key: len(numeric[key]))
    x, series = numeric[along], dict[str, Any]()
    for trial in trials:
        rest = [f"{key}: {written(value)}" for key, value in trial["set"].items() if key != along]
        line = series.setdefault(", ".join(rest) or metric, np.full(len(x), np.nan))
        line[x.index(trial["set"][along])] = trial["mean"]
    # A random sample of a large grid gives scattered points, and no lines.
    if len(x) < 2 or len(series) * len(x) > 2 * len(trials):
        return None
    return Lines(f"{metric} by {along}", x, series, along, metric)
