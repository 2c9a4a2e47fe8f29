"""`report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nnflow.cli.shared import Cache, Sets, SpecPath, working
from nnflow.cli.terminal import tell


def report(
    spec: SpecPath,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="By default the spec's name with .html."),
    ] = None,
    sets: Sets = None,
    cache: Cache = None,
) -> None:
    """Write one HTML page of metrics, advice and figures. It runs whatever is out of date."""
    from nnflow.engine.runs import carry_out, complete
    from nnflow.engine.session import session
    from nnflow.report.page import check_name, write_report

    output = output or Path(f"{spec.stem}.html")
    check_name(output)
    with working(sets, cache) as options, session(spec, options) as current:
        plan = current.planner.plan(current.spec)
        run = complete(current, carry_out(current, plan, plan.graph.order))
        write_report(run, output)
        # Only looking is no run: `nnflow diff` should still compare the last two real ones.
        if any(stage["status"] == "ran" for stage in run.stages):
            current.history.add(run.record())
    tell(f"Wrote {output}.")
