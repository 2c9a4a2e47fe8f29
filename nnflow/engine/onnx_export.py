"""A model as one ONNX graph: the fitted stages are replayed on tensors instead of rows."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from nnflow.contract import SKIP, Context, Join, Schema, SpecError, Stage, State, Table
from nnflow.contract.onnx import Builder, Labels, Untraceable
from nnflow.contract.onnx.nodes import Node
from nnflow.contract.onnx.tensor import Tensor
from nnflow.engine.compute import stamped
from nnflow.engine.inversion import Undo, with_target_undone
from nnflow.engine.model import Model
from nnflow.engine.replay import Replay
from nnflow.spec.problems import located

_INSTEAD = "Export a .nnflow file instead, or leave the stage out."


def save(model: Model, path: Path) -> None:
    """Write nothing unless every stage has its part."""
    try:
        from nnflow.engine.onnx_file import write
    except ModuleNotFoundError as error:
        raise SpecError(
            f"Writing {path.name} needs the package {error.name}.\n"
            "Install nnflow with its `onnx` extra, or: pip install onnx"
        ) from None

    reader, *rest = replays = list(model.replays.values())
    for replay in reversed(rest):
        with _refusing(replay):
            if len(set(replay.inputs)) > 1 and not replay.stage.overrides("onnx_join", Join):
                raise Untraceable("it takes rows from another table")
            if replay.stage.looks_along_time and (replay.takes or replay.blanks):
                raise Untraceable("it looks along time, and a graph takes each row by itself")
    with _refusing(reader):
        inputs, given = _read(reader)
    tables = {reader.id: given}
    with np.errstate(all="ignore"):
        for replay in rest:
            tables[replay.id] = _replayed(replay, model, tables)
        with _refusing(replays[-1]):
            outputs = dict(_outputs(tables[replays[-1].id], replays[-1].gives, model.outputs))
    write(path, inputs, outputs)


@contextmanager
def _refusing(replay: Replay) -> Iterator[None]:
    try:
        yield
    except (Untraceable, Exception) as error:
        if isinstance(error, _Refusal):
            raise
        why = error if isinstance(error, Untraceable) else f"its code cannot be traced ({error!r})"
        advice = _INSTEAD + " A plugin can supply `onnx`." * bool(replay.entry.fingerprint)
        message = f"It cannot be exported to ONNX: {why}.\n{advice}"
        raise _Refusal(located(replay.where, message)) from error


class _Refusal(SpecError):
    """Names the stage at fault, which need not be the one that is being replayed."""


def _read(reader: Replay) -> tuple[list[Node], Builder]:
    columns = [column for column in reader.gives if column.name not in reader.gives.optional]
    inputs, data = [], {}
    for column in columns:
        if column.kind == "image":
            raise Untraceable(f'"{column.name}" holds images')
        text, vector = column.kind == "category", column.kind == "vector"
        shape = (None, len(column.labels)) if vector else (None,)
        inputs.append(Node("Input", (), object if text else np.float64, shape, name=column.name))
        tensor = Tensor(inputs[-1])
        data[column.name] = Labels.of(tensor) if text else tensor
    return inputs, Builder(Schema(columns), data, Context())


def _replayed(replay: Replay, model: Model, tables: Mapping[str, Builder]) -> Builder:
    ctx = replay.context(model.seed)
    with _refusing(replay):
        if not replay.inputs:
            raise Untraceable("a graph has only one table")
        given = [tables[name].within(ctx) for name in replay.inputs]
        table: Table = given[0]
        if replay.takes is not None:
            stage = replay.narrowed
            if isinstance(stage, Join):
                table = stage.onnx_join(given)
            elif stage.traces("apply", "onnx"):
                table = stage.apply(table, replay.state, ctx)
            else:
                table = stage.onnx(given[0], replay.state)
        if ctx.drew:
            raise Untraceable("it draws random numbers")
        if not isinstance(table, Builder):
            raise Untraceable("it does not return the table that it is given")
        for target, hops in replay.undo.items():
            steps = [(model.replays[name], own) for name, own in hops]
            undos = [
                Undo(cast(Stage, _Inverse(r)), r.state, tables[r.inputs[0]], own)
                for r, own in steps
            ]
            table = with_target_undone(table, target, undos)
        return cast(Builder, stamped(table, replay.gives))


class _Inverse(NamedTuple):
    """Stands for a stage while predictions go back through it."""

    replay: Replay

    def invert(self, predictions: Builder, before: Builder, state: State) -> Table:
        stage = self.replay.stage
        with _refusing(self.replay):
            invert = stage.invert if stage.traces("invert", "onnx_invert") else stage.onnx_invert
            return invert(predictions, before, state)


def _outputs(table: Builder, trained: Schema, names: tuple[str, ...]) -> Iterator[tuple[str, Node]]:
    """As `predict` gives them: flat, and empty throughout a row that has no prediction."""
    empty: Any = table.skipped if SKIP in table else None
    if trained[names[0]].role == "prediction":
        empty = table.skipped | table.missing(names[0])
    for name in names:
        category = table.schema[name].kind == "category"
        if category:
            x = table.labels(name).texts()
        else:
            x = table.held(name) if table.schema[name].kind == "time" else table.numbers(name)
            x = x.astype(np.float64)
        if empty is not None:
            x[empty] = "" if category else np.nan
        if x.ndim == 1:
            yield name, x.node
        for i, label in enumerate(trained[name].labels if x.ndim > 1 else ()):
            yield f"{name}[{label}]", x[:, i].node
