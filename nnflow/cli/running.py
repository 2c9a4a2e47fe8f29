"""`run`, `check` and `sweep`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

import nnflow
from nnflow.cli import receipt, summaries
from nnflow.cli.shared import Cache, Force, Json, Scheduler, Sets, SpecPath, working
from nnflow.cli.terminal import as_json, columns, harmless, say, tell
from nnflow.stamps import Stamps

if TYPE_CHECKING:
    from nnflow.engine.run_results import Run

_CACHED = {"status": "cached", "reason": "unchanged", "seconds": 0.0}


def run(
    context: Context,
    spec: SpecPath,
    sets: Sets = None,
    force: Force = False,
    verify: Annotated[
        bool, Option("--verify", help="Compute everything again, and name any stage that differs.")
    ] = False,
    jobs: Annotated[int, Option("--jobs", "-j", min=1, help="Branches to run at once.")] = 1,
    scheduler: Scheduler = None,
    cache: Cache = None,
    json: Json = False,
) -> None:
    """Run what is out of date, and print the metrics."""
    with working(sets, cache) as options:
        result = nnflow.run(
            spec, force=force, verify=verify, jobs=jobs, scheduler=scheduler, **options
        )
        advice = result.advice

    def printed(stages: list[dict[str, Any]]) -> str:
        if json:
            return as_json({"stages": stages, "metrics": result.metrics, "advice": advice})
        return harmless(summaries.of_run(stages, result.metrics, advice))

    _leave_receipt(context.obj, result, printed([stage | _CACHED for stage in result.stages]))
    say(printed(result.stages))
    if verify:
        tell("Every stage gave the same result again.")


def _leave_receipt(arguments: list[str], result: "Run", out: str) -> None:
    from nnflow.registry.distributions import imported

    current, stamps = result.session, Stamps()
    for part in (current.spec.stamps, current.worker.stamps, imported):
        stamps.update(part)
    if stamps.doubtful:
        return
    results = [r for step in result.steps.values() for r in (step.done.own, step.done.result)]
    for name in {name for stored in results for name in stored.files}:
        stamps.seen[str(current.store.object_path(name))] = current.store.stamp_when_whole(name)
    manifests = [str(current.store.manifest_path(stored.key)) for stored in results]
    err = "".join(f"{harmless(f'warning: {warning}')}\n" for warning in result.warnings)
    record = result.record()
    record["stages"] = [stage | _CACHED for stage in record["stages"]]
    receipt.write(arguments, stamps.seen, manifests, (f"{out}\n", err), current.history, record)


def check(spec: SpecPath, sets: Sets = None, cache: Cache = None, json: Json = False) -> None:
    """Validate a spec against the real columns, and say what would run and why."""
    with working(sets, cache) as options:
        found = nnflow.check(spec, **options)
    if json:
        say(as_json({"stages": found.stages, "advice": found.advice}))
        return
    rows = [(s["id"], s["use"], s["status"], s["reason"]) for s in found.stages]
    table = columns(("stage", "use", "status", "why"), rows)
    say("\n\n".join(filter(None, [table, summaries.of_advice(found.advice), "The spec is valid."])))


def sweep(
    spec: SpecPath,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the winning spec.")
    ] = None,
    sets: Sets = None,
    force: Force = False,
    jobs: Annotated[
        int | None,
        Option("--jobs", "-j", min=1, help="Processes to use; by default one for each core."),
    ] = None,
    scheduler: Scheduler = None,
    cache: Cache = None,
    json: Json = False,
) -> None:
    """Try the grid, folds and repeats under the spec's `sweep` key, and rank the trials."""
    with working(sets, cache) as options:
        result = nnflow.sweep(spec, force=force, jobs=jobs, scheduler=scheduler, **options)
    if json:
        counts = {"ran": result.ran, "cached": result.cached}
        say(
            as_json(
                {"metric": result.metric, "trials": result.trials, "best": result.best} | counts
            )
        )
    else:
        say(summaries.of_trials(result.trials, result.metric, result.scored_on))
        say(f"\nStages: {result.ran:,} ran, {result.cached:,} cached. The best trial:\n")
        say(summaries.of_metrics(result.run.metrics))
    if output:
        result.save(output)
        tell(f"Wrote {output}.")
