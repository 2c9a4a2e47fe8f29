"""Mistakes of representation, each with its evidence and the spec line that fixes it.

No rule is ever given a test row.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from nnflow.contract import Trainer, quoted
from nnflow.engine.advice import codes, examples, giveaways, ranges, results
from nnflow.engine.advice.lesson import Finding, Lesson
from nnflow.engine.advice.sample import Tables, Unavailable
from nnflow.engine.session import Session
from nnflow.engine.step import Step
from nnflow.numerics.threads import one_blas_thread
from nnflow.spec.model import AdviceCode

log = logging.getLogger("nnflow.advice")

# What matters most comes first.
RULES: dict[AdviceCode, Callable[[Lesson], Iterable[Finding]]] = {
    "target-leak": giveaways.target_leak,
    "id-as-input": giveaways.id_as_input,
    "month-as-number": codes.month_as_number,
    "code-as-number": codes.code_as_number,
    "unscaled-input": ranges.unscaled_input,
    "unbounded-target": ranges.unbounded_target,
    "uncovered": ranges.uncovered,
    "saturated-target": examples.saturated_target,
    "conflicts": examples.conflicts,
    "too-few-samples": examples.too_few_samples,
    "overfitting": results.overfitting,
    "no-better-than-baseline": results.no_better_than_baseline,
}


def advise(current: Session, steps: Mapping[str, Step]) -> list[dict[str, Any]]:
    """For each trainer among `steps`, which may be done or only planned."""
    tables = Tables(current.store, steps)
    points: dict[tuple[str, ...], dict[str, Finding]] = {}
    with one_blas_thread, np.errstate(all="ignore"):
        for name, step in steps.items():
            # A stage that refines a model has the inputs of that model, and so its advice.
            if not isinstance(step.stage, Trainer) or step.model():
                continue
            with _harmless(name):
                for code, found in _findings(Lesson(current.spec, step, tables)):
                    points.setdefault((code, *found.columns), {})[name] = found
    return [_item(code, by_stage) for (code, *_), by_stage in points.items()]


def _item(code: str, by_stage: dict[str, Finding]) -> dict[str, Any]:
    """One point, made for the first trainer that it applies to."""
    first, *rest = by_stage
    columns, evidence, fix = by_stage[first]
    if rest:
        evidence += f" This goes for {'stages' if rest[1:] else 'stage'} {quoted(rest)} too."
    column = columns[0] if columns else None
    return {"code": code, "stage": first, "column": column, "message": f"{evidence}\n{fix}"}


def _findings(lesson: Lesson) -> Iterator[tuple[str, Finding]]:
    settled = {code for step in lesson.chain for code in step.stage.settles}
    for code, rule in RULES.items():
        if code not in settled and code not in lesson.spec.silence and len(lesson.train):
            with _harmless(code):
                for found in rule(lesson):
                    if code != "unscaled-input":  # the one fix that cures nothing else
                        lesson.blamed.update(found.columns)
                    yield code, found


@contextmanager
def _harmless(subject: str) -> Iterator[None]:
    """Advice never fails a command. A stage that fails on a sample will say why when it runs."""
    try:
        yield
    except Unavailable:
        pass
    except (Exception, SystemExit):
        log.debug("No advice from %s.", subject, exc_info=True)
