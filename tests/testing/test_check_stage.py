"""The kit passes sound stages, and names the rule that each faulty one breaks."""

from pathlib import Path

import numpy as np
import pytest
from pydantic import Field

from nnflow import (
    TRAIN,
    ColumnName,
    ColumnStage,
    DataError,
    Evaluator,
    Reader,
    Score,
    Stage,
    Table,
    Timeline,
)
from nnflow.testing import check_stage, example_table

REMEMBERED = {}


class Center(ColumnStage):
    def learn(self, x):
        return {"middle": np.nanmean(x)}

    def forward(self, x, middle):
        return x - middle

    def backward(self, y, middle):
        return y + middle


class Product(Stage):
    one: ColumnName = "x"
    other: ColumnName = "y"

    def plan(self, schema):
        return schema.with_column("product", source=[self.one, self.other])

    def apply(self, table, state, ctx):
        return table.with_column("product", table.numbers(self.one) * table.numbers(self.other))


class Jitter(Stage):
    def apply(self, table, state, ctx):
        if ctx.predicting:
            return table
        noise = ctx.rng.normal(0, 0.1, len(table)) * (table.split == TRAIN)
        return table.with_column("x", table.numbers("x") + noise)


class Previous(Stage):
    row_use = "past"

    def earlier(self, table, ctx):
        return Timeline(table, ctx).rows_at(-1)

    def plan(self, schema):
        return schema.with_column("previous", source=["x"])

    def apply(self, table, state, ctx):
        return table.with_column("previous", table.take(self.earlier(table, ctx)).numbers("x"))


class Clip(ColumnStage):
    def forward(self, x):
        return x.clip(0.3, 0.7)

    def backward(self, y):
        return y


class Picky(ColumnStage):
    def forward(self, x):
        if np.isnan(x).any():
            raise DataError("It has gaps.")
        return x


@pytest.mark.parametrize(
    "stage", [Center, Product(one="width", other="height"), Jitter, Previous, Clip, Picky]
)
def test_a_sound_stage_passes(stage):
    check_stage(stage)


class CentersOnAllRows(ColumnStage):
    def forward(self, x):
        return x - np.nanmean(x)


class DividesByLargest(ColumnStage):
    def forward(self, x):
        return x / np.nanmax(x)


class FillsFromAllRows(ColumnStage):
    def forward(self, x):
        return np.where(np.isnan(x), np.nanmean(x), x)


class UsesValidationRows(Stage):
    def apply(self, table, state, ctx):
        x = table.numbers("x")
        return table.with_column("x", x - np.nanmean(x[table.split < 2]))


class ScoresAllRowsAsTraining(Evaluator):
    def apply(self, table, state, ctx):
        return self.table([Score(None, "train", "mean", np.nanmean(table.numbers("x")))])


class Unseeded(Center):
    def learn(self, x):
        return {"middle": np.random.default_rng().normal()}


class UnseededNoise(ColumnStage):
    def forward(self, x):
        return x + np.random.default_rng().normal(size=len(x))


class SeedsNumPy(Center):
    def learn(self, x):
        np.random.seed(len(x))
        middle = np.random.normal()
        np.random.seed()
        return {"middle": middle}


class WritesMore(Product):
    def apply(self, table, state, ctx):
        return super().apply(table, state, ctx).with_column("extra", table.numbers("x"))


class WritesLess(Product):
    def apply(self, table, state, ctx):
        return table


class ChangesMore(Product):
    def apply(self, table, state, ctx):
        return super().apply(table, state, ctx).with_column("z", -table.numbers("z"))


class SortsRows(Stage):
    def apply(self, table, state, ctx):
        return table.take(np.argsort(table.numbers("x")))


class LearnsASet(Stage):
    def fit(self, train, ctx):
        return {"seen": set(train.numbers("x"))}


class IndexesByTuple(ColumnStage):
    def learn(self, x):
        return {"place": (0, 1)}

    def forward(self, x, place):
        return x * np.arange(4).reshape(2, 2)[place].sum()


class LearnsIntoAGlobal(Stage):
    def fit(self, train, ctx):
        REMEMBERED["middle"] = np.nanmean(train.numbers("x"))
        return {}

    def apply(self, table, state, ctx):
        return table.with_column("x", table.numbers("x") - REMEMBERED["middle"])


class NumbersRows(ColumnStage):
    def forward(self, x):
        return x + np.arange(len(x))


class LooksAhead(Previous):
    def earlier(self, table, ctx):
        return Timeline(table, ctx).rows_at(1)


class CrossesSeries(Previous):
    def earlier(self, table, ctx):
        rows = np.arange(len(table)) - 1
        return np.where(table.split[rows] <= table.split, rows, -1)


class RescalesForTrainingOnly(Stage):
    row_use = "training"

    def apply(self, table, state, ctx):
        return table.with_column("x", 2 * table.numbers("x"))


class InvertsWrongly(Center):
    def backward(self, y, middle):
        return y - middle


class HidesASource(Stage):
    def plan(self, schema):
        return schema.with_column("product", source=["x"])

    def apply(self, table, state, ctx):
        return table.with_column("product", table.numbers("x") * table.numbers("y"))


class SumsWhatItFinds(HidesASource):
    def apply(self, table, state, ctx):
        names = table.schema.names(role="input", kind="number")
        return table.with_column("product", sum(map(table.numbers, names)))


class LosesAnOption(ColumnStage):
    factor: float = Field(default=1, exclude=True)

    def forward(self, x):
        return x * self.factor


class PredictsOtherwise(Center):
    def apply(self, table, state, ctx):
        return table if ctx.predicting else super().apply(table, state, ctx)


class SpreadsGaps(Center):
    def learn(self, x):
        return {"middle": x.mean()}


class DividesByZero(ColumnStage):
    def learn(self, x):
        return {"span": np.nanmax(x) - np.nanmin(x)}

    def forward(self, x, span):
        return x / span


class NeedsTwoRows(Center):
    def learn(self, x):
        return {"middle": np.sort(x)[1]}


class NeedsARow(ColumnStage):
    def forward(self, x):
        return x + np.zeros_like(x)[0]


class Crashes(ColumnStage):
    def forward(self, x):
        return x.no_such_method()


@pytest.mark.parametrize(
    ("stage", "rule", "cause"),
    [
        (CentersOnAllRows, "leak", "Changing the test rows changed its output for training rows"),
        (DividesByLargest, "leak", "Changing the test rows"),
        (FillsFromAllRows, "leak", "Changing the test rows"),
        (UsesValidationRows, "leak", "Changing the validation rows"),
        (ScoresAllRowsAsTraining, "leak", 'Column "value"'),
        (Unseeded, "seed", "learned different states"),
        (UnseededNoise, "seed", "gave different tables"),
        (SeedsNumPy, "seed", "global random generator"),
        (WritesMore, "plan", 'wrote "extra"'),
        (WritesLess, "plan", 'has the column "product", and its output does not'),
        (ChangesMore, "plan", 'changed "z"'),
        (SortsRows, "plan", "order of the rows"),
        (LearnsASet, "state", "is a set"),
        (IndexesByTuple, "state", "once its state has been stored"),
        (LearnsIntoAGlobal, "state", "global variable"),
        (NumbersRows, "rows", "depends on the other rows"),
        (LooksAhead, "rows", "depends on later rows"),
        (CrossesSeries, "rows", "depends on another series"),
        (RescalesForTrainingOnly, "rows", "left out at prediction"),
        (InvertsWrongly, "invert", "does not give back its input"),
        (HidesASource, "sources", '"product" cannot be made'),
        (SumsWhatItFinds, "sources", '"product" comes out differently'),
        (LosesAnOption(factor=2), "model", '"factor" changed'),
        (PredictsOtherwise, "sources", "comes out differently"),
        (SpreadsGaps, "edges", "missing values left"),
        (DividesByZero, "edges", 'one row left "x" missing or infinite'),
        (NeedsTwoRows, "edges", "Training on one row crashed"),
        (NeedsARow, "edges", "Predicting from no rows crashed"),
        (Crashes, "runs", r"test_check_stage.py:\d+: return x.no_such_method"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_faulty_stage_is_caught_by_its_rule(stage, rule, cause):
    with pytest.raises(AssertionError, match=f'(?s)breaks the rule "{rule}".*{cause}'):
        check_stage(stage)


def test_a_replay_that_differs_from_the_run_is_caught():
    with pytest.raises(AssertionError, match=r'(?s)rule "model".*Prediction differs'):
        check_stage(PredictsOtherwise, skip=["sources"])


def test_a_state_that_follows_the_test_rows_is_caught(monkeypatch):
    # No stage can bring this about, so the engine is made to hand `fit` every row.
    monkeypatch.setattr(Table, "rows_in", lambda table, split, **_: ~table.skipped)
    with pytest.raises(AssertionError, match="Changing the test rows changed what it learned"):
        check_stage(Center)


def test_a_reader_that_crashes_on_a_bad_file_is_caught(tmp_path):
    class Numbers(Reader):
        path: Path

        def read(self, ctx):
            return Table.of({"x": np.array(self.path.read_text().split(), float)})

    (tmp_path / "x.txt").write_text("1\n2\n3\n")
    with pytest.raises(AssertionError, match="Reading a file of another kind crashed"):
        check_stage(Numbers(path=tmp_path / "x.txt"))


def test_a_rule_can_be_left_out():
    check_stage(InvertsWrongly, skip=["invert"])
    with pytest.raises(ValueError, match='Did you mean "invert"'):
        check_stage(Center, skip=["inverse"])


def test_it_takes_the_users_own_table_or_file(tmp_path):
    class Logarithm(ColumnStage):
        def forward(self, x):
            if (x <= 0).any():
                raise DataError("A value is 0 or less.")
            return np.log(x)

    check_stage(Logarithm, Table.of({"a": np.arange(1.0, 21)}))
    (tmp_path / "a.csv").write_text("a\n" + "\n".join(map(str, range(20))))
    with pytest.raises(AssertionError, match="0 or less"):
        check_stage(Logarithm, before=[{"use": "read.csv", "path": tmp_path / "a.csv"}])
    with pytest.raises(AssertionError, match="0 or less"):
        check_stage(Logarithm, example_table(), before=[{"use": "scale.standard"}])
