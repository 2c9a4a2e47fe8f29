"""Saying what a run would do, without training anything."""

from dataclasses import dataclass
from typing import Any, Unpack

from nnflow.engine.advice import advise
from nnflow.engine.records import Reasons
from nnflow.engine.session import Options, announce, session
from nnflow.engine.step import Step
from nnflow.spec.loader import SpecSource


@dataclass(frozen=True)
class Check:
    stages: list[dict[str, Any]]  # id, use, from, status and reason
    warnings: list[str]
    advice: list[dict[str, Any]]


def check(spec: SpecSource, **options: Unpack[Options]) -> Check:
    """Validate a spec and plan it against the real columns. Only its readers' results are kept.

    For advice, the preparation is tried on a sample. What needs a model waits until one is cached.
    """
    with session(spec, options) as current:
        plan, reasons = current.planner.plan(current.spec), Reasons(current.history)
        cached: dict[str, Step] = {}
        stages = []
        for name, node in plan.graph.nodes.items():
            status, reason = "cached", "unchanged"
            if waiting := [parent for parent in node.inputs if parent not in cached]:
                own = reasons.of_options(name, node)
                status, reason = "would run" if own else "may run", own or f"after {waiting[0]}"
            elif not node.inputs:
                cached[name] = plan.steps[name]
                if cached[name].done.ran:
                    status, reason = "ran", reasons(name, cached[name].done.key, ())
            elif isinstance(
                found := current.worker.peek(node, [cached[p] for p in node.inputs]), Step
            ):
                cached[name] = found
            else:
                status, reason = "would run", reasons(name, found, node.inputs)
            about = {"id": name, "use": node.entry.use, "from": list(node.inputs)}
            stages.append(about | {"status": status, "reason": reason})
        return Check(stages, announce(cached.values()), advise(current, plan.steps | cached))
