"""Predicting from new data by replaying the fitted stages."""

import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from nnflow.contract import (
    Column,
    Context,
    DataError,
    Ints,
    Mask,
    Reader,
    Schema,
    SpecError,
    Table,
    counted,
    quoted,
    suggest,
)
from nnflow.engine.compute import applied, stamped, time_order
from nnflow.engine.flat import flat
from nnflow.engine.inversion import Undo, with_target_undone
from nnflow.engine.node import explained
from nnflow.engine.replay import Replay
from nnflow.numerics.threads import one_blas_thread
from nnflow.spec.document import Item
from nnflow.spec.problems import Problems
from nnflow.spec.validation import validate

log = logging.getLogger("nnflow")


@dataclass(frozen=True)
class Model:
    """The fitted stages that one prediction needs. It holds no code and no training rows."""

    replays: Mapping[str, Replay]  # each after its inputs; the reader of the main data first
    carried: tuple[str, ...]  # columns of the data that are passed through, if it has them
    outputs: tuple[str, ...]
    seed: int
    defaults: Mapping[str, Callable[[], Table]] = field(default_factory=dict)  # of other readers

    def __repr__(self) -> str:
        return f"<nnflow.Model: {quoted(self.inputs)} -> {quoted(self.outputs)}>"

    @property
    def inputs(self) -> list[str]:
        """The columns that new data must have."""
        wanted = next(iter(self.replays.values())).gives
        return [name for name in wanted.names() if name not in wanted.optional]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.nnflow` file, which `nnflow.load` reads, or an `.onnx` one."""
        from nnflow.engine import model_format, onnx_export

        form = onnx_export if model_suffix(Path(path)) == ".onnx" else model_format
        form.save(self, Path(path))

    def reading(self, changes: Mapping[str, Any]) -> "Model":
        """The same model with other reader options for new data, such as `{"decimal": ","}`."""
        reader, problems = next(iter(self.replays.values())), Problems()
        given = {key: Item.of(value, "the options for new data") for key, value in changes.items()}
        item = Item.of(reader.stage.model_dump(by_alias=True, warnings=False), reader.where)
        stage = validate(type(reader.stage), item.with_entries(given), Path.cwd(), problems)
        problems.raise_any()
        assert stage
        return replace(self, replays={**self.replays, reader.id: replace(reader, stage=stage)})

    def predict(
        self, data: Any, *, others: Mapping[str, Any] | None = None, last: bool = False
    ) -> pa.Table:
        """One row for each row of `data`: a path, a dict of columns, or any Arrow-ready frame.

        `others` gives the tables of further readers, by id. `last` keeps only the latest
        forecast of each series.
        """
        others, ids = others or {}, list(self.replays)
        main, final = ids[0], ids[-1]
        if others:
            readers = [name for name, r in self.replays.items() if not r.inputs and name != main]
            for name in others.keys() - set(readers):
                raise SpecError(f'The model has no other reader "{name}". {suggest(name, readers)}')
        tables: dict[str, Table] = {}
        with one_blas_thread, np.errstate(all="ignore"):
            given = self._read(self.replays[main], data)
            order = time_order(given) if self._in_time or last else None
            tables[main] = given if order is None else given.take(order)
            for name, replay in self.replays.items():
                if replay.inputs:
                    tables[name] = self._replayed(replay, tables)
                elif name != main:
                    tables[name] = self._other(replay, others)
        made = tables[final].select(self.outputs)
        empty = tables[final].skipped
        if made.schema.names(role="prediction"):
            empty |= made.missing(self.outputs[0])
        rows = _latest(tables[main], empty & self._reads_ahead) if last else np.arange(len(made))
        if count := int(empty[rows].sum()):
            cause = "an input is missing" + (", or its history is short" if self._in_time else "")
            log.warning(f"{counted(count, 'row')} of {len(rows):,} got no prediction: {cause}.")
        if order is not None:
            rows = rows[np.argsort(order[rows])]
        carried = tables[main].select(n for n in self.carried if n in given and n not in made)
        if count:
            made = made.take(np.where(empty, -1, np.arange(len(made))))
        result = carried.beside(made)
        return flat(result.take(rows) if last or order is not None else result)

    @cached_property
    def _in_time(self) -> bool:
        return any(r.stage.looks_along_time for r in self.replays.values())

    @cached_property
    def _reads_ahead(self) -> bool:
        """Whether the data ends in rows of the future, which bring only inputs known in advance."""
        return any(r.stage.row_use == "future" and r.takes for r in self.replays.values())

    def _other(self, reader: Replay, others: Mapping[str, Any]) -> Table:
        if reader.id in others:
            table = self._read(reader, others[reader.id])
            return table if (order := time_order(table)) is None else table.take(order)
        if reader.id in self.defaults:
            return self.defaults[reader.id]()
        raise SpecError(
            f'The model also needs the table of "{reader.id}".\n'
            f'Give it with `--data {reader.id}=FILE`, or `others={{"{reader.id}": ...}}`.'
        )

    def _read(self, reader: Replay, data: Any) -> Table:
        wanted, ctx = reader.gives, reader.context(self.seed)
        with explained(reader.where, reader.entry):
            assert isinstance(reader.stage, Reader)
            table = reader.stage.read_new(_as_data(data), wanted, ctx)
            if lost := [n for n in wanted.columns if n not in table and n not in wanted.optional]:
                raise DataError(f"The data lacks {quoted(lost)}, which the model needs.")
            columns = [
                _as_trained(table.schema[c.name], c, wanted) for c in wanted if c.name in table
            ]
        _announce(reader, ctx)
        return table.described_by(columns)

    def _replayed(self, replay: Replay, tables: Mapping[str, Table]) -> Table:
        inputs, ctx = [tables[name] for name in replay.inputs], replay.context(self.seed)
        with explained(replay.where, replay.entry):
            table = inputs[0]
            if replay.takes is not None:
                inputs[0] = table if replay.stage.columnwise else replay.before(tables)
                table = applied(replay.narrowed, inputs, replay.state, ctx)
            for target, hops in replay.undo.items():
                steps = [(self.replays[name], own) for name, own in hops]
                undos = [Undo(r.stage, r.state, r.before(tables), own) for r, own in steps]
                table = with_target_undone(table, target, undos)
            table = stamped(table, replay.gives)
            for name in replay.gives.sources:
                _check_size(table.schema[name], replay.gives[name])
        _announce(replay, ctx)
        return table


def model_suffix(path: Path) -> str:
    if path.suffix.lower() not in (".nnflow", ".onnx"):
        raise SpecError(f"Cannot write {path.name}: the name must end in .nnflow or .onnx.")
    return path.suffix.lower()


def _announce(replay: Replay, ctx: Context) -> None:
    for warning in ctx.warnings:
        log.warning(f'stage "{replay.id}": {warning}')


def _as_data(data: Any) -> Path | pa.Table:
    if isinstance(data, str | os.PathLike):
        if not Path(data).exists():
            raise DataError(f"There is no file {data}.")
        return Path(data).absolute()
    if isinstance(data, pa.Table):
        return data
    if not (isinstance(data, Mapping) or hasattr(data, "__arrow_c_stream__")):
        raise DataError(f"Give a path, a frame or a dict of columns, not {type(data).__name__}.")
    return pa.table(data)


def _as_trained(column: Column, trained: Column, wanted: Schema) -> Column:
    if column is trained:
        return column
    if column.name in wanted.optional:
        return Column(column.name, column.kind, trained.role, None, column.labels, column.info)
    if column.kind != trained.kind:
        raise DataError(
            f'Column "{column.name}" is of kind {column.kind}, and was {trained.kind} in training.'
        )
    _check_size(column, trained)
    if column.kind in ("vector", "image"):  # these may be stored in another form
        return Column(
            column.name, column.kind, trained.role, trained.code, trained.labels, column.info
        )
    return trained


def _check_size(column: Column, trained: Column) -> None:
    if column.kind not in ("vector", "image"):
        return
    now, then = (c.info.get("shape") or [len(c.labels)] for c in (column, trained))
    if now != then and now != [0] and then != [0]:
        sizes = ["x".join(map(str, size)) for size in (now, then)]
        raise DataError(
            f'Column "{column.name}" has the size {sizes[0]}, and had {sizes[1]} in training.'
        )


def _latest(table: Table, ahead: Mask) -> Ints:
    """Of rows in order, the last of each series, but for those that lie `ahead`."""
    first, rows = np.flatnonzero(np.diff(table.series, prepend=-1)), np.arange(len(table))
    if not len(first):
        return first
    answered = np.maximum.reduceat(np.where(ahead, -1, rows), first)
    return np.where(answered < 0, np.maximum.reduceat(rows, first), answered)
