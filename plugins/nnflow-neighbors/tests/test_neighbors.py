import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from sklearn.impute import KNNImputer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import nnflow
from nnflow.testing import check_stage, example_table

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 4))
GAPS = np.where(RNG.random(X.shape) < 0.1, np.nan, X)
Y = X[:, 0] + X[:, 1] ** 2
TRAIN = np.arange(200) % 4 > 0
WEIGHTS = ["uniform", "distance"]


@pytest.fixture
def run(tmp_path):
    def run(x, y, *stages, train=TRAIN):
        data = dict(zip("abcd", np.transpose(x), strict=False))
        data |= {"y": y, "part": np.where(train, "train", "test")}
        pa.parquet.write_table(pa.table(data), tmp_path / "data.parquet")
        read = {"use": "read.parquet", "path": str(tmp_path / "data.parquet"), "target": "y"}
        split = {"use": "split.column", "column": "part"}
        return nnflow.run({"stages": [read, split, *stages]}, cache=tmp_path / "cache")

    return run


def matrix(result, names):
    return np.column_stack([result.raw("neighbors").numbers(name) for name in names])


@pytest.mark.parametrize("weights", WEIGHTS)
def test_imputing_agrees_with_scikit_learn(run, weights):
    x = np.where(np.arange(200)[:, None] == 8, np.nan, GAPS)
    result = run(x, Y, {"use": "neighbors.impute", "weights": weights, "standardize": False})
    expected = KNNImputer(weights=weights).fit(x[TRAIN]).transform(x)
    assert matrix(result, "abcd") == pytest.approx(expected, abs=1e-4)


def test_a_columns_unit_does_not_change_the_neighbours(run):
    units = np.array([1, 1e6, 1e-6, 1])
    plain, scaled = (run(x, Y, {"use": "neighbors.impute"}) for x in (GAPS, GAPS * units))
    assert matrix(scaled, "abcd") / units == pytest.approx(matrix(plain, "abcd"))


def test_a_target_may_not_help_to_fill_inputs(run):
    with pytest.raises(nnflow.SpecError, match='"y" would leak'):
        run(GAPS, Y, {"use": "neighbors.impute", "columns": ["a", "y"]})


@pytest.mark.parametrize("weights", WEIGHTS)
def test_regression_agrees_with_scikit_learn_in_original_units(run, weights):
    stages = [
        {"use": "scale.standard", "columns": "y"},
        {"use": "neighbors.train", "k": 3, "weights": weights},
        {"use": "evaluate.regression"},
    ]
    result = run(X, Y, *stages)
    peer = KNeighborsRegressor(3, weights=weights).fit(X[TRAIN], Y[TRAIN])
    assert matrix(result, ["y_predicted"])[:, 0] == pytest.approx(peer.predict(X), abs=1e-4)
    assert result.metric("r2") == pytest.approx(peer.score(X[~TRAIN], Y[~TRAIN]), abs=1e-4)


def test_classification_agrees_with_scikit_learn(run):
    classes = np.array(["low", "mid", "top"])[np.digitize(Y, [0, 1.5])]
    result = run(X, classes, {"use": "neighbors.train"}, {"use": "evaluate.classification"})
    peer = KNeighborsClassifier().fit(X[TRAIN], classes[TRAIN])
    assert matrix(result, ["y_probability"]) == pytest.approx(peer.predict_proba(X), abs=1e-6)
    assert result.metric("accuracy") == pytest.approx(peer.score(X[~TRAIN], classes[~TRAIN]))


def test_of_equally_near_rows_the_earliest_counts(run):
    x, train = [[1], [3], [7], [5], [2], [4], [6]], np.arange(7) < 4
    result = run(x, [10, 30, 70, 50, 0, 0, 0], {"use": "neighbors.train", "k": 1}, train=train)
    assert matrix(result, ["y_predicted"])[4:, 0].tolist() == [10, 30, 70]


def test_fewer_rows_than_k_are_all_used(run):
    result = run([[1], [2]], [10, 20], {"use": "neighbors.train"}, train=[True, True])
    assert matrix(result, ["y_predicted"])[:, 0].tolist() == [15, 15]
    assert "only 2 rows" in result.warnings[-1]


@pytest.mark.parametrize("weights", WEIGHTS)
def test_both_stages_conform(weights):
    table = example_table()
    gaps = table.with_column("x", np.where(np.arange(len(table)) % 5, table.numbers("x"), np.nan))
    check_stage({"use": "neighbors.impute", "weights": weights}, gaps)
    check_stage({"use": "neighbors.train", "weights": weights})
