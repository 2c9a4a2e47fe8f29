"""What came of a run: its stages, metrics, tables, states and models."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import nnflow
from nnflow.contract import Score, SpecError, State, Table, suggest
from nnflow.engine.advice import advise
from nnflow.engine.flat import flat, shown
from nnflow.engine.inversion import state_in_original_units
from nnflow.engine.model import Model
from nnflow.engine.model_plan import default_model, model_of
from nnflow.engine.node import explained
from nnflow.engine.records import Reasons
from nnflow.engine.schedule import Done
from nnflow.engine.session import Session, announce
from nnflow.engine.step import Step
from nnflow.store.cache import Store


class Run:
    """The results of a spec. Tables and states are read from the cache when asked for."""

    def __init__(self, current: Session, done: Mapping[str, Done]) -> None:
        self.session = current
        self.steps = steps = {name: step for name, step in done.items() if isinstance(step, Step)}
        self.warnings = announce(steps.values())
        reasons = Reasons(current.history)
        self.stages = [self._summary(name, step, reasons) for name, step in steps.items()]
        """For each stage: id, use, status, reason, seconds, rows, digest, state and files."""

        self.metrics = [m for name, s in steps.items() for m in metrics_of(name, s, current.store)]
        """Each with its stage, target, split, metric and value."""

    @cached_property
    def advice(self) -> list[dict[str, Any]]:
        """Each with its code, stage, column and message."""
        return advise(self.session, self.steps)

    def __repr__(self) -> str:
        ran = sum(stage["status"] == "ran" for stage in self.stages)
        return f"<nnflow.Run: {ran} ran, {len(self.stages) - ran} cached>"

    def metric(
        self, name: str, split: str = "test", stage: str | None = None, target: str | None = None
    ) -> float:
        """The value of one metric; name the `stage` or `target` if there are several."""
        found = [
            m
            for m in self.metrics
            if (m["metric"], m["split"]) == (name, split)
            and stage in (None, m["stage"])
            and target in (None, m["target"])
        ]
        if len(found) != 1:
            known = dict.fromkeys(m["metric"] for m in self.metrics if m["split"] == split)
            hint = "Name the stage or the target." if found else suggest(name, known)
            raise SpecError(f'There are {len(found)} {split} values of "{name}". {hint}')
        return float(found[0]["value"])

    def table(self, id: str, columns: Iterable[str] | None = None) -> pa.Table:
        """A stage's output in plain columns, in the order of the source, without skipped rows."""
        return shown(self.raw(id), columns)

    def raw(self, id: str) -> Table:
        """A stage's output as the next stage gets it."""
        return self.session.store.table(self._step(id).done.result)

    def state(self, id: str) -> State:
        """What a stage learned."""
        return self.session.store.state(self._step(id).done.own)

    def state_table(self, id: str) -> pa.Table:
        """What a stage learned, as its own table or else as rows of `name` and `value`."""
        step, state = self._step(id), self.state(id)
        with explained(step.node.where, step.node.entry):
            own = step.stage.tabulate(state)
        if own is not None:
            return flat(state_in_original_units(step, own, self.session.store))
        leaves = dict(_leaves(state, ""))
        columns = {"name": list(leaves), "value": list(leaves.values())}
        return pa.table({name: pa.array(values, pa.string()) for name, values in columns.items()})

    def model(self, id: str | None = None) -> Model:
        """What predicts as a stage did; by default the only trainer that no other follows."""
        step = self._step(default_model(self.steps) if id is None else id)
        return model_of(step, self.session.store, self.session.spec.registry)

    def sources(self) -> list[Path]:
        """The files that the run read: its spec, plugins and data."""
        stamps = self.session.spec.stamps.seen | self.session.worker.stamps.seen
        return [Path(path) for path, stamp in stamps.items() if stamp and Path(path).is_file()]

    def _step(self, id: str) -> Step:
        return self.steps[known_id(id, self.steps)]

    def _summary(self, name: str, step: Step, reasons: Reasons) -> dict[str, Any]:
        done, worker = step.done, self.session.worker
        reason = "unchanged"
        if done.ran:
            asked = "verified" if worker.verify else "forced" if worker.force else ""
            reason = asked or reasons(name, done.key, step.node.inputs)
        files = dict.fromkeys([*done.result.files, *filter(None, [done.own.state])])
        return {
            "id": name,
            "use": step.node.entry.use,
            "status": "ran" if done.ran else "cached",
            "reason": reason,
            "seconds": round(done.seconds, 4),
            "rows": done.result.rows,
            "digest": done.result.digest,
            "state": done.own.state,
            "files": [str(worker.store.object_path(file)) for file in files],
        }

    def record(self, error: str | None = None) -> dict[str, Any]:
        """What the history keeps."""
        stages = [
            {part: value for part, value in stage.items() if part != "files"}
            | {"from": step.node.inputs, "key": step.done.key}
            for stage, step in zip(self.stages, self.steps.values(), strict=True)
        ]
        spec = json.loads(json.dumps(self.session.spec.root.plain(), default=str))
        heading = {"nnflow": nnflow.__version__, "error": error, "spec": spec}
        return heading | {"stages": stages, "metrics": self.metrics}


def metrics_of(name: str, step: Step, store: Store) -> list[dict[str, Any]]:
    """The overall figures of any summary that has the columns of an evaluator."""
    fields = Score._fields[:4]
    if step.stage.row_use != "summary" or not all(field in step.schema for field in fields):
        return []
    table = store.table(step.done.result)
    keep = np.isfinite(table.numbers("value"))
    keep &= table.missing("label") if "label" in table else True
    columns = [table.categories(field).texts()[keep] for field in fields[:3]]
    rows = zip(*columns, table.numbers("value")[keep].tolist(), strict=True)
    return [{"stage": name, **dict(zip(fields, row, strict=True))} for row in rows]


def known_id(id: str, ids: Iterable[str]) -> str:
    if id not in ids:
        raise SpecError(f'There is no stage "{id}". {suggest(id, ids)}')
    return id


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and any(isinstance(v, Mapping | np.ndarray) for v in value):
        for number, item in enumerate(value):
            yield from _leaves(item, f"{path}[{number}]")
    else:
        plain = value.tolist() if isinstance(value, np.ndarray) else value
        yield path, plain if isinstance(plain, str) else json.dumps(plain, default=str)
