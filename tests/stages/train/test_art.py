import pyarrow as pa
import pytest

import nnflow

ART = {"id": "art", "use": "train.art"}
BITS = {"a": [1, 1, 0], "b": [1, 1, 0], "c": [0, 1, 1], "d": [0, 0, 1]}


@pytest.mark.parametrize(
    ("data", "vigilance", "units"),
    [
        ({"x": [0.1, 0.3, 0.8, 0.5]}, 0.75, [0, 0, 1, 2]),
        (BITS, 0.6, [0, 0, 1]),
        (BITS, 0.7, [0, 1, 2]),
    ],
)
def test_the_worked_cases(run, data, vigilance, units):
    table = run([ART | {"vigilance": vigilance}], data).table("art")
    assert table["unit"].to_pylist() == units
    assert not any(table["unit_novel"].to_pylist())


def test_a_row_that_resonates_with_nothing_is_novel(run, tmp_path):
    data = {"x": [10, 12, 28, 30], "t": ["low", "low", "high", "high"]}
    run([{"use": "scale.range"}, ART], data, target="t").model().save(tmp_path / "art.nnflow")
    found = nnflow.load(tmp_path / "art.nnflow").predict(pa.table({"x": [11, 19, 31, 90, None]}))
    assert found["unit_novel"].to_pylist() == [False, True, False, True, None]
    assert found["t_predicted"].to_pylist() == ["low", "low", "high", "high", None]


def test_one_hot_categories_are_binary_inputs(run):
    result = run([{"use": "encode.onehot"}, ART], {"tree": ["oak", "elm", "oak"]})
    assert result.table("art")["unit"].to_pylist() == [0, 1, 0]
    assert result.model().predict(pa.table({"tree": ["ash"]}))["unit_novel"].to_pylist() == [True]


def test_a_prototype_shows_no_category_where_its_rows_differ(run):
    data = {"tree": ["oak", "oak"], "soil": ["clay", "sand"]}
    shown = run([{"use": "encode.onehot"}, ART | {"vigilance": 0.5}], data).state_table("art")
    assert (shown["tree"].to_pylist(), shown["soil"].to_pylist()) == (["oak"], [None])


def test_categories_that_have_not_settled_bring_a_warning(run):
    result = run([ART | {"rate": 0.1, "epochs": 2}], {"x": [0.1, 0.3]})
    assert "still changing" in result.warnings[0]


@pytest.mark.parametrize(
    ("options", "x", "words"),
    [
        ({"kind": "art1"}, [0, 0.5], '"x" has the value 0.5.*\n.*encode.thermometer'),
        ({}, [0, 7], '"x" has the value 7.*\n.*scale.range'),
        ({}, [0, None, 1], "impute.mean"),
        ({"max_categories": 2, "vigilance": 0.9}, [0, 0.5, 1], "Lower `vigilance`"),
    ],
)
def test_input_that_it_cannot_take_names_the_fix(run, options, x, words):
    with pytest.raises(nnflow.DataError, match=words):
        run([ART | options], {"x": x, "y": [1] * len(x)})
