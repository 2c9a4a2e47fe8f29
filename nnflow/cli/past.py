"""`runs` and `diff`."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from nnflow.cli.shared import Cache, Json, SpecPath
from nnflow.cli.terminal import as_json, cell, columns, say
from nnflow.store.history import History


def runs(
    spec: SpecPath,
    last: Annotated[int, Option(min=1, help="How many of the latest runs to list.")] = 50,
    cache: Cache = None,
    json: Json = False,
) -> None:
    """List a spec's runs, oldest first."""
    records: list[Any] = list(islice(_history(spec, cache).newest_first(), last))[::-1]
    if json:
        say(as_json(records))
    elif records:
        say(columns(("run", "time (UTC)", "ran", "cached", "result"), map(_row, records)))
    else:
        say(f"{spec} has not been run.")


def _row(record: dict[str, Any]) -> tuple[Any, ...]:
    if cause := record.get("unreadable"):
        return record["run"], "", None, None, f"the record is {cause}"
    ran = sum(stage["status"] == "ran" for stage in record["stages"])
    # The first figure of each evaluator, on the last split that it has.
    firsts: dict[str, Any] = {}
    for m in record["metrics"]:
        first = firsts.setdefault(m["stage"], m)
        if (m["metric"], m["target"]) == (first["metric"], first["target"]):
            firsts[m["stage"]] = m
    result = "; ".join(f"{m['split']} {m['metric']} {cell(m['value'])}" for m in firsts.values())
    if record["error"]:
        result = f"failed: {' '.join(record['error'].split())[:100]}"
    when = record["time"].replace("T", " ").rstrip("Z")
    return record["run"], when, ran, len(record["stages"]) - ran, result


def diff(
    spec: SpecPath,
    numbers: Annotated[
        list[int] | None, Argument(metavar="[RUN RUN]", help="By default the last two.")
    ] = None,
    cache: Cache = None,
    json: Json = False,
) -> None:
    """Say what changed between two runs, and how the metrics moved."""
    from nnflow.engine.records import compare, pick

    found = compare(*pick(_history(spec, cache), numbers or ()))
    if json:
        say(as_json(found))
        return
    old, new = (f"run {number}" for number in found["runs"])
    changes = [(stage["id"], "; ".join(stage["changes"])) for stage in found["stages"]]
    say(
        columns(("stage", f"{old} -> {new}"), changes)
        if changes
        else f"No stage differs between {old} and {new}."
    )
    moved = [
        (m["stage"], m["target"], m["split"], m["metric"], m["old"], m["new"], _change(m))
        for m in found["metrics"]
        if m["old"] != m["new"]
    ]
    header = ("stage", "target", "split", "metric", old, new, "change")
    say("\n" + (columns(header, moved) if moved else "The metrics are the same."))


def _change(metric: dict[str, Any]) -> float | None:
    return None if None in (metric["old"], metric["new"]) else metric["new"] - metric["old"]


def _history(spec: Path, cache: Path | None) -> History:
    from nnflow.contract import SpecError
    from nnflow.store.cache import cache_folder

    history = History.of(cache_folder(cache, spec.absolute().parent), spec)
    if not (spec.is_file() or Path(history.folder).is_dir()):
        raise SpecError(f"There is no spec {spec}.")
    return history
