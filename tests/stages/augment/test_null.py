import numpy as np
import pyarrow as pa
import pytest

from nnflow import DataError, SpecError

NULL = {"use": "augment.null"}
ONEHOT = {"use": "encode.onehot", "columns": "y", "low": 0.1, "high": 0.9}


def clusters():
    points = np.random.default_rng(0).normal(0, 0.03, (200, 2)) + np.tile([[0], [1]], (100, 1))
    return {"u": points[:, 0].tolist(), "v": points[:, 1].tolist(), "y": list("ab") * 100}


def nulls_and_real(result):
    table = result.raw("augment")
    return table.take(table.null_patterns), table.take(~table.null_patterns)


def test_patterns_cover_the_space_and_keep_off_real_rows(run):
    nulls, real = nulls_and_real(run([NULL | {"ratio": 2}], clusters(), target="y"))
    made, known = (np.column_stack([t.numbers("u"), t.numbers("v")]) for t in (nulls, real))
    assert len(made) == 400
    assert np.linalg.norm(made[:, None] - known, axis=2).min() > 0.01
    assert np.histogram2d(*made.T, bins=3)[0].min() > 0
    assert nulls.missing("y").all()
    assert nulls.invented.all()


def test_test_rows_do_not_shape_the_patterns(run):
    def patterns(last):
        data = {"u": [0, 0.1, 1, last], "y": list("aabb"), "part": ["train"] * 3 + ["test"]}
        stages = [{"use": "split.column", "column": "part"}, NULL]
        return nulls_and_real(run(stages, data, target="y", ignore="part"))[0].numbers("u").tolist()

    assert patterns(0.5) == patterns(1000)


def test_categories_are_combined_in_ways_that_no_real_row_is(run):
    data = {"p": list("aab"), "q": list("cdc"), "y": list("xyz")}
    nulls, _ = nulls_and_real(run([NULL], data, target="y"))
    assert (nulls.array("p").to_pylist(), nulls.array("q").to_pylist()) == (["b"] * 3, ["d"] * 3)
    with pytest.raises(DataError, match="no room"):
        run([NULL], {"p": list("ab"), "y": list("xy")}, target="y")


@pytest.mark.parametrize("before", [[], [ONEHOT]])
def test_a_label_is_a_class_of_its_own(run, before):
    net = {"use": "train.bpn", "rate": 0.02, "epochs": 60, "patience": None}
    model = run([*before, NULL | {"label": "junk"}, net], clusters(), target="y").model()
    new = pa.table({"u": [0, 1, 0], "v": [0, 1, 1]})
    assert model.predict(new)["y_predicted"].to_pylist() == ["a", "b", "junk"]


def test_a_number_cannot_take_a_label(run):
    with pytest.raises(SpecError, match="label: zeros"):
        run([NULL | {"label": "junk"}], clusters(), target="u")


def test_digits_are_read_and_unseen_garbage_is_rejected(example):
    result = example("digits")
    assert result.metric("accuracy") >= 0.93
    table = result.raw("split")
    names = table.schema.names(role="input")
    digits = np.column_stack([table.numbers(name) for name in names])[table.rows_in(2)]
    rng = np.random.default_rng(1)
    for garbage in (rng.uniform(0, 16, digits.shape), rng.permuted(digits, axis=1)):
        answers = result.model().predict(pa.table(list(garbage.T), names=names))
        assert np.mean(answers["digit_rejected"].to_numpy()) >= 0.9


def test_a_label_that_a_later_encoder_would_lose_is_refused(run):
    with pytest.raises(DataError, match=r"Put augment\.null after"):
        run([NULL | {"label": "junk"}, ONEHOT], clusters(), target="y")
