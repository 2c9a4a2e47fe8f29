"""The rules that make prediction agree with the run."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from nnflow.contract import ROW, TRAIN, Ints, NnflowError, Reader, Schema, Table, Timeline, quoted
from nnflow.engine.flat import flat
from nnflow.engine.model import Model
from nnflow.engine.model_format import restored
from nnflow.engine.model_plan import model_of
from nnflow.engine.node import option_values
from nnflow.engine.step import Step
from nnflow.testing.case import Case
from nnflow.testing.comparison import plain, require, require_same

_MOST_COLUMNS = 8  # that are replayed each by itself


def rows(case: Case) -> None:
    """A row's output depends on no other row than `row_use` allows."""
    table = case.table
    if case.stage.row_use == "training":
        names = case.output.schema.names(role="input")
        require(
            all(name in table for name in names),
            "A `training` stage is left out at prediction, so it may add no input.",
        )
        require_same(
            flat(table.select(names).take(table.split > TRAIN)),
            flat(case.output.select(names).take(case.output.split > TRAIN)),
            "A `training` stage is left out at prediction, so it may change no held-out row.",
        )
    if not case.replayed:
        return
    real = np.flatnonzero(~table.invented)
    whole = case.predicted(table, real)
    names = [name for name in case.written if name in whole]
    for part, breach in _parts(case, table.take(real)):
        require_same(
            plain(whole.take(part), names),
            plain(case.predicted(table, real[part]), names),
            breach,
            exact=False,
        )


def _parts(case: Case, table: Table) -> Iterator[tuple[Ints, str]]:
    """Sets of rows that must come out the same without the rest."""
    if case.stage.row_use == "each":
        breach = (
            "A row's output depends on the other rows. Take statistics in `fit` or `learn`; to "
            'look back in time, set `row_use = "past"`.'
        )
        yield np.random.default_rng(0).permutation(len(table))[: len(table) // 2], breach
        yield np.array([len(table) - 1]), breach
        return
    timeline = Timeline(table, case.context(predicting=True))
    series = np.split(timeline.order, timeline.bounds[1:-1])
    for one in (series[0], series[-1]):
        yield one, "A row's output depends on another series. `Timeline` keeps them apart."
    if case.stage.row_use == "past":
        for share in (0.5, 0.75):
            early = np.concatenate([one[: round(share * len(one))] for one in series])
            yield early, "A row's output depends on later rows."


def model(case: Case) -> None:
    """A model file holds its options, and predicts what the run gave."""
    if case.stage.row_use == "summary":
        return
    made, path = _model_of(case, case.step), case.pipeline.folder / "model.nnflow"
    made.save(path)
    for replay in made.replays.values():  # a model looks beside itself for files that options name
        for file in replay.stage.files() if replay.inputs else ():
            if file.is_file():
                shutil.copyfile(file, path.with_name(file.name))
    loaded = replace(restored(path, case.pipeline.registry), defaults=made.defaults)
    for name, replay in made.replays.items():
        then, now = option_values(replay.stage), option_values(loaded.replays[name].stage)
        changed = [option for option in then if json.dumps(then[option]) != json.dumps(now[option])]
        require(not changed, f"Written as JSON and validated again, {quoted(changed)} changed.")
    if not isinstance(case.stage, Reader) or own_file(case.stage):
        _require_agreement(case, loaded, "Prediction differs from the run.")


def sources(case: Case) -> None:
    """The sources that `plan` declares for a column are all that is needed to make it."""
    if not case.replayed:
        return
    schema = case.step.schema
    clock = [column for column in schema if column.role in ("time", "series")]
    made = [schema[name] for name in case.written if schema[name].role in ("input", "meta")]
    for column in made[:_MOST_COLUMNS]:
        alone = replace(case.step, schema=Schema([*clock, replace(column, role="input")]))
        breach = f'Given only the sources that `plan` declares for it, "{column.name}"'
        try:
            _require_agreement(case, _model_of(case, alone), f"{breach} comes out differently.")
        except NnflowError as error:
            raise AssertionError(f"{breach} cannot be made.\n{error}") from error


def own_file(reader: Reader) -> Path | None:
    """The one file that a reader reads, and so must be able to read as new data."""
    path = getattr(reader, "path", None)
    return path if isinstance(path, Path) and path.exists() else None


def _model_of(case: Case, step: Step) -> Model:
    return model_of(step, case.pipeline.store, case.pipeline.registry)


def _require_agreement(case: Case, made: Model, breach: str) -> None:
    run = case.pipeline.table(case.step)
    compared = ~run.skipped & ~run.invented
    if isinstance(case.stage, Reader):
        found = made.predict(own_file(case.stage))
    else:
        found = made.predict(pa.table({}))
        compared &= run.split > TRAIN  # training rows may get noise, or values from other folds
    expected = flat(run.select(made.outputs).take(compared))
    found = found.take(run.numbers(ROW)[compared].astype(np.int64))
    carried = [name for name in made.carried if name not in made.outputs]
    found = found.drop_columns([name for name in carried if name in found.column_names])
    require_same(expected, found, breach, exact=False)
