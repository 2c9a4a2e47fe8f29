import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from one_column import Fit, table_of
from sklearn.impute import SimpleImputer

import nnflow
from nnflow.contract import Context, DataError, OneHot, SpecError
from nnflow.stages.impute import Constant, Drop, Mean, Median, Mode

STRATEGIES = [(Mean(), "mean"), (Median(), "median"), (Mode(), "most_frequent")]


@pytest.mark.parametrize(("stage", "strategy"), STRATEGIES)
@pytest.mark.parametrize("shape", [(), (4,), (2, 3)], ids=["number", "vector", "image"])
def test_fills_agree_with_scikit_learn(stage, strategy, shape):
    rng = np.random.default_rng(0)
    train, new = rng.choice([1, 2, 3, 7, 50, np.nan], (2, 40, *shape))
    expected = SimpleImputer(strategy=strategy).fit(train.reshape(40, -1))
    fit = Fit(stage, train)
    assert_allclose(fit(new).reshape(40, -1), expected.transform(new.reshape(40, -1)), rtol=1e-6)
    assert fit.table().schema["x"] == fit.train.schema["x"]


def test_a_column_with_no_training_value_is_named_and_keeps_its_place(run):
    stages = [{"use": "impute.mean"}, {"use": "scale.standard"}]
    result = run(stages, "u,v\n4,\n6,\n", types={"v": "number"})
    assert any('"v"' in warning for warning in result.warnings)
    found = result.model().predict(pa.table({"u": [5], "v": [7]}))
    assert found.to_pydict() == {"u": [0], "v": [7]}


def test_an_infinite_value_does_not_reach_the_fill():
    assert Fit(Mean(), [1, np.inf, 3])([np.nan]) == [2]


def test_the_flag_is_there_whether_or_not_rows_are_missing():
    fit = Fit(Mean(flag=True), [1, 3])
    assert fit.planned["x_missing"].role == "input"
    assert_array_equal(fit.table().numbers("x_missing"), [0, 0])
    assert_array_equal(fit.table([np.nan, 5]).numbers("x_missing"), [1, 0])


def test_a_flag_may_not_reveal_a_target_or_replace_a_column():
    with pytest.raises(SpecError, match="reveals"):
        Fit(Mean(flag=True), [1, 3], "target")
    with pytest.raises(SpecError, match="x_missing"):
        Fit(Mean(flag=True), [1, 3], x_missing=[0, 1])


def test_categories_take_the_commonest_or_a_stated_label():
    trees = ["oak", "elm", "oak", None]
    assert Fit(Mode(), trees)(["ash", None]) == ["ash", "oak"]
    assert Fit(Constant(), trees)()[-1] == "missing"
    assert Fit(Constant(value="elm"), trees)()[-1] == "elm"
    assert Fit(Constant(value="0"), trees)()[-1] == "0"


@pytest.mark.parametrize(("value", "filled"), [(None, ["x", "c"]), ("9", ["x"]), ("none", ["c"])])
def test_a_constant_fills_the_columns_that_it_suits(value, filled):
    stage = Constant(value=value).bound(table_of([1], c=["a"]).schema)
    assert list(stage.columns) == filled
    assert not stage.learns


def test_a_label_that_looks_like_a_number_keeps_its_spelling(tmp_path):
    (tmp_path / "data.csv").write_text("k,n\nx1,1\n,2\n")
    stages = "[{use: read.csv, path: data.csv}, {use: impute.constant, columns: k, value: 007}]"
    (tmp_path / "spec.yaml").write_text(f"stages: {stages}")
    assert nnflow.run(tmp_path / "spec.yaml").table("impute")["k"].to_pylist() == ["x1", "007"]


def test_text_cannot_fill_a_number():
    with pytest.raises(SpecError, match="is text"):
        Fit(Constant(value="none"), [1])


def test_a_one_hot_column_stays_as_its_codes():
    codes = OneHot(np.array([1, OneHot.MISSING]), ["a", "b"])
    assert_array_equal(Fit(Mean(), codes).table().onehot("x").codes, [1, OneHot.NONE])


def test_codes_with_gaps_are_filled(run):
    stages = [{"use": "encode.thermometer", "levels": 2}, {"use": "impute.mean"}]
    filled = run(stages, {"x": [0, 10, None], "y": [1, 2, 3]}).raw("impute")
    assert_allclose(filled.numbers("x")[2], [0.5, 0.5])


def test_dropping_marks_rows_and_counts_them():
    table, ctx = table_of([1, np.nan, 3], c=["a", "b", None]), Context()
    assert Drop().bound(table.schema).apply(table, {}, ctx).skipped.tolist() == [False, True, True]
    assert ctx.warnings == ['Left out 2 rows with a missing value in "x", "c".']


def test_dropping_every_training_row_is_an_error():
    table = table_of([np.nan, np.nan])
    with pytest.raises(DataError, match="No training row is left"):
        Drop().bound(table.schema).apply(table, {}, Context())


def test_a_dropped_row_of_new_data_gets_no_prediction(run):
    stages = [{"use": "impute.drop"}, {"use": "train.bpn", "hidden": [], "epochs": 1}]
    model = run(stages, {"x": [1, None, 3], "y": [1, 2, 3]}, target="y").model()
    found = model.predict(pa.table({"x": [None, 2.0]}))["y_predicted"]
    assert found.is_null().to_pylist() == [True, False]
