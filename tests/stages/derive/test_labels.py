import pytest

from nnflow import DataError, SpecError

TILES = {"x": [1, 2, 3, 4], "label": ["free", "crack", "fray", None]}
PEOPLE = {"who": ["Ash, Mr. A (41)", "Elm, Miss. B", "Oak", None], "y": [1, 2, 3, 4]}


def derived(run, use, data, column, **options):
    result = run([{"use": use, "columns": column, **options}], data)
    return result.table("derive")[options.get("name", column)].to_pylist()


@pytest.mark.parametrize(
    ("column", "options", "expected"),
    [
        ("label", {"values": {"free": "ok"}, "default": "bad"}, ["ok", "bad", "bad", None]),
        ("label", {"values": {"crack": "fray", "free": None}}, [None, "fray", "fray", None]),
        ("label", {"values": {"free": 0}, "default": 1, "type": "number"}, [0, 1, 1, None]),
        ("x", {"values": {"1.0": "one"}, "name": "word"}, ["one", "2", "3", "4"]),
    ],
)
def test_map(run, column, options, expected):
    assert derived(run, "derive.map", TILES, column, **options) == expected


def test_a_mapped_target_is_predicted_in_its_new_labels(run):
    stage = {"use": "derive.map", "columns": "label", "values": {"free": "ok"}, "default": "bad"}
    result = run([stage, {"use": "train.bpn", "epochs": 2}], TILES, target="label")
    names = result.model().predict({"x": [1]}).column_names
    assert names == ["label_predicted", "label_probability[bad]", "label_probability[ok]"]


def test_a_label_that_never_occurs_is_pointed_out(run):
    result = run([{"use": "derive.map", "columns": "label", "values": {"fre": "ok"}}], TILES)
    assert any('no label "fre". Did you mean "free"?' in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"pattern": r", (\w+)\."}, ["Mr", "Miss", None, None]),
        ({"pattern": r"^\w+", "name": "family"}, ["Ash", "Elm", "Oak", None]),
        ({"pattern": r"(?i)MISS|MR", "default": "none"}, ["Mr", "Miss", "none", None]),
        ({"pattern": r"\d+", "type": "number"}, [41, None, None, None]),
    ],
)
def test_extract(run, options, expected):
    assert derived(run, "derive.extract", PEOPLE, "who", **options) == expected


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"pattern": "a)(b"}, SpecError, "pattern"),
        ({"pattern": "zebra"}, DataError, "matches nothing"),
        ({"pattern": r"\w+", "type": "number"}, DataError, 'not a number in 3 rows, as with "Ash"'),
    ],
)
def test_faulty_patterns(run, options, error, message):
    with pytest.raises(error, match=message):
        derived(run, "derive.extract", PEOPLE, "who", **options)
