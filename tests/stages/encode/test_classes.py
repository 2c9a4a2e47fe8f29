"""The codes of categories: one-hot, binary and ordinal."""

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from one_column import Fit, table_of
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from nnflow.contract import DataError, OneHot, SpecError, limits
from nnflow.stages.encode.binary import Binary
from nnflow.stages.encode.onehot import OneHotCode
from nnflow.stages.encode.ordinal import Ordinal

TREES = ["oak", "elm", "oak"]
LETTERS = np.random.default_rng(0).choice(list("abcde"), 60, p=[0.4, 0.3, 0.2, 0.05, 0.05]).tolist()


def column(values):
    return np.array(values)[:, None]


@pytest.mark.parametrize("least", [1, 8])
def test_one_hot_agrees_with_scikit_learn(least):
    peer = OneHotEncoder(min_frequency=least, handle_unknown="ignore", sparse_output=False)
    fit, new = Fit(OneHotCode(min_count=least), LETTERS), list("edzcba")
    expected = peer.fit(column(LETTERS)).transform(column(new))
    assert_array_equal(fit(new), expected)
    assert_array_equal(np.vstack([fit([letter]) for letter in new]), expected)


def test_an_unseen_category_is_zeros_and_is_counted():
    fit = Fit(OneHotCode(), TREES)
    assert_array_equal(fit(["ash", "elm", "ash"]), [[0, 0], [1, 0], [0, 0]])
    assert '"x" has "ash" in 2 rows' in fit.ctx.warnings[0]


def test_an_unseen_category_may_be_an_error_but_not_in_a_skipped_row():
    fit = Fit(OneHotCode(unknown="error"), TREES)
    with pytest.raises(DataError, match='"ash" in 1 row'):
        fit(["ash"])
    fit.train = table_of(["ash"]).skipping(np.array([True]))
    assert_array_equal(fit(), [[0, 0]])


def test_missing_is_a_category_only_if_training_had_it():
    fit = Fit(OneHotCode(), ["oak", None, "(missing)"])
    assert fit.labels == ["(missing)", "oak", "((missing))"]
    assert_array_equal(fit([None, "oak"]), [[0, 0, 1], [0, 1, 0]])
    assert_array_equal(Fit(OneHotCode(), TREES)([None, "oak"]), [[0, 0], [0, 1]])


def test_a_missing_or_unseen_target_is_missing_and_a_null_pattern_is_all_low():
    fit = Fit(OneHotCode(), [*TREES, None], "target")
    assert fit.labels == ["elm", "oak"]
    fit.train = table_of(["ash", None], "target").inventing(
        table_of([0]).without(["x"]), null_patterns=True
    )
    assert fit.table().onehot("x").codes.tolist() == [OneHot.MISSING, OneHot.MISSING, OneHot.NONE]


def test_numbers_are_coded_in_their_order_and_come_back_as_numbers():
    fit = Fit(OneHotCode(), [10, 2, 1.5], "target")
    assert fit.labels == ["1.5", "2", "10"]
    assert_array_equal(fit.decode(), [10, 2, 1.5])


def test_the_strongest_output_wins_even_under_low():
    fit = Fit(OneHotCode(low=0.1, high=0.9), TREES, "target")
    assert_allclose(fit(["oak"]), [[0.1, 0.9]])
    outputs = [[0.7, 0.3], [0.01, 0.05], [np.nan, np.nan]]
    assert fit.decode(outputs) == ["elm", "oak", None]
    assert_allclose(fit.inverted(outputs).numbers("x_probability")[0], [0.75, 0.25], rtol=1e-6)


def test_a_code_past_the_widest_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "WIDTH", limits.WIDTH._replace(most=4))
    with pytest.raises(DataError, match=r'"x".*limit is 4'):
        Fit(OneHotCode(), LETTERS)


def test_a_kept_column_has_its_code_beside_it():
    fit = Fit(OneHotCode(keep=True), TREES)
    assert (fit(), fit.planned["x_onehot"].code) == (TREES, "onehot")
    with pytest.raises(SpecError, match="x_onehot"):
        Fit(OneHotCode(keep=True), TREES, x_onehot=[1, 2, 3])


def test_a_series_column_stays_and_its_code_is_an_input():
    planned = Fit(OneHotCode(), TREES, "series").planned
    assert [(c.name, c.role) for c in planned] == [("x", "series"), ("x_onehot", "input")]


def test_a_model_keeps_the_training_type_of_a_code(run, tmp_path):
    model = run([{"use": "encode.onehot"}], "k,n\n007,1\nx1,2\n").model()
    (tmp_path / "new.csv").write_text("k,n\n007,1\n")
    found = model.predict(tmp_path / "new.csv").to_pydict()
    assert (found["k[007]"], found["k[x1]"]) == ([1], [0])
    found = model.predict(pa.table({"k": ["ash"], "n": [1]})).to_pydict()
    assert (found["k[007]"], found["k[x1]"]) == ([0], [0])


def test_binary_and_gray_codes():
    letters = list("abcde")
    bits = [[0, 0, 0], [0, 0, 1], [0, 1, 0], [0, 1, 1], [1, 0, 0]]
    gray = [[0, 0, 0], [0, 0, 1], [0, 1, 1], [0, 1, 0], [1, 1, 0]]
    assert_array_equal(Fit(Binary(), letters)(), bits)
    assert_array_equal(Fit(Binary(gray=True), letters)(), gray)
    assert Fit(Binary(), letters[:4]).labels == ["bit1", "bit0"]


def test_an_unseen_category_is_not_taken_for_the_first_binary_code():
    assert_array_equal(Fit(Binary(), list("abc"))(["z"]), [[0.5, 0.5]])


def test_bits_that_spell_no_class_give_the_likeliest_one():
    found = Fit(Binary(), list("abc"), "target").inverted([[0.8, 0.6]])
    assert found.categories("x").texts().tolist() == ["c"]
    joint = np.array([0.2 * 0.4, 0.2 * 0.6, 0.8 * 0.4])
    assert_allclose(found.numbers("x_probability"), [joint / joint.sum()], rtol=1e-5)


def test_ordinal_follows_the_stated_order():
    fit = Fit(Ordinal(order=["X", "empty", "O"]), ["O", "X", "empty", None], "target")
    assert_array_equal(fit(), [1, 0, 0.5, np.nan])
    assert fit.decode([-3, 0.3, 0.8]) == ["X", "empty", "O"]
    assert not fit.stage.learns


@pytest.mark.parametrize("gap", ["", None])
def test_ordinal_can_place_an_empty_cell(gap):
    assert_array_equal(Fit(Ordinal(order=["X", gap, "O"]), ["O", "X", None])(), [1, 0, 0.5])
    with pytest.raises(DataError, match="missing target"):
        Fit(Ordinal(order=["X", gap, "O"]), ["O", "X", None], "target")


def test_ordinal_sorts_the_training_labels_by_default():
    expected = OrdinalEncoder().fit_transform(column(LETTERS))[:, 0]
    assert_allclose(Fit(Ordinal(high=4), LETTERS)(), expected)


def test_a_category_outside_the_order_is_an_error_or_missing():
    with pytest.raises(DataError, match='"oak" in 2 rows'):
        Fit(Ordinal(order=["ash", "elm"]), TREES)()
    fit = Fit(Ordinal(order=["ash", "elm"], unknown="missing"), TREES)
    assert_array_equal(fit(), [np.nan, 1, np.nan])


@pytest.mark.parametrize(
    "stage", [OneHotCode(low=-1), Binary(), Binary(gray=True, low=0.1, high=0.9), Ordinal(low=-1)]
)
def test_a_class_decodes_to_itself_with_full_odds(stage):
    fit = Fit(stage, [*LETTERS, None], "target")
    assert fit.decode() == [*LETTERS, None]
    odds = fit.inverted().numbers("x_probability")[:-1]
    assert_allclose(odds, column(LETTERS) == np.array(list("abcde")), atol=1e-4)
