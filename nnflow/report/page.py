"""Putting the page together, and writing it."""

import inspect
import os
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

import nnflow
from nnflow.contract import SpecError
from nnflow.engine.keys import files_in
from nnflow.engine.run_results import Run
from nnflow.engine.scorecards import scorecards
from nnflow.engine.step import Step
from nnflow.report import dag, wording
from nnflow.report.columns import Columns
from nnflow.report.panels import galleries
from nnflow.report.sweep import sweep_results
from nnflow.store.files import check_output, replacing

_LOOK_BACK = 200  # runs, for the time that a cached stage took


def write_report(run: Run, path: str | os.PathLike[str]) -> None:
    """Write one HTML page about a run. It needs no network and no JavaScript."""
    path = Path(path)
    check_name(path)
    check_output(path, run.sources())
    with run.session.store.locks.lease():
        page = _page(run)
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8")


def check_name(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise SpecError(f"Cannot write {path}: the name must end in .html.")


def _page(run: Run) -> str:
    templates = Environment(
        loader=PackageLoader("nnflow.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    shared = (wording.cell, wording.score, wording.short, wording.written, wording.duration)
    templates.filters |= {function.__name__: function for function in shared}
    spec, keys = run.session.spec, [step.done.key for step in run.steps.values()]
    page = templates.get_template("page.html").render(
        title=spec.path.name if spec.path else "nnflow report",
        written_at=time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime()),
        version=nnflow.__version__,
        seed=spec.seed,
        scorecards=scorecards(run.metrics),
        advice=run.advice,
        sweep=sweep_results(run),
        stages={stage["id"]: stage for stage in _stages(run)},
        dag=dag.lay_out({name: step.node.inputs for name, step in run.steps.items()}),
        row_height=dag.ROW,
        code=keys[0]["code"],
        libraries={name: version for key in keys for name, version in key["libraries"].items()},
    )
    return wording.printable(page)


def _stages(run: Run) -> Iterator[dict[str, Any]]:
    store, seconds = run.session.store, _seconds(run)
    columns, figures = Columns(store), galleries(run.steps, store)
    declared = {stage.id: stage.item for stage in run.session.spec.stages}
    for number, stage in enumerate(run.stages, 1):
        name = stage["id"]
        step = run.steps[name]
        yield stage | {
            "anchor": f"stage-{number}",
            "seconds": seconds.get(name),
            "about": _about(step),
            "inputs": step.node.inputs,
            "options": declared[name].without("use", "id", "from").plain(),
            "warnings": step.done.own.warnings,
            "columns": None if step.stage.row_use == "summary" else columns.changes(step),
            "gallery": figures[name],
            "plugin": step.done.key.get("plugin"),
            "data": files_in(step.done.key),
        }


def _about(step: Step) -> str:
    return inspect.cleandoc(type(step.stage).__doc__ or "").split("\n\n")[0]


def _seconds(run: Run) -> dict[str, float]:
    """How long each stage took when it made this very result, now or in an earlier run."""

    def result(stage: dict[str, Any]) -> tuple[Any, ...]:
        return stage["use"], stage["digest"], stage["state"]

    found = {stage["id"]: stage["seconds"] for stage in run.stages if stage["status"] == "ran"}
    earlier: dict[tuple[Any, ...], float] = {}
    records: Iterator[Any] = islice(run.session.history.newest_first(), _LOOK_BACK)
    for stage in run.stages:
        if stage["id"] in found:
            continue
        while result(stage) not in earlier and (record := next(records, None)):
            ran = [past for past in record.get("stages", ()) if past["status"] == "ran"]
            earlier = {result(past): past["seconds"] for past in ran} | earlier
        if result(stage) in earlier:
            found[stage["id"]] = earlier[result(stage)]
    return found
