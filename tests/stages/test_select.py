import pytest

from nnflow import DataError, SpecError

DATA = {
    "t": [1, 2, 3, 4],
    "a": [1, 2, 3, 4],
    "b": [5, 6, 7, 9],
    "m": [1, 2, 1, 2],
    "y": [2, 4, 6, 8],
}
NET = {"use": "train.bpn", "id": "net", "hidden": [], "epochs": 2}


def selected(run, **options):
    return run([{"use": "select.columns", **options}], DATA, time="t", target="y").raw("select")


@pytest.mark.parametrize(
    ("options", "inputs", "targets"),
    [
        ({"keep": "a"}, ["a"], ["y"]),
        ({"drop": ["[ab]", "y"]}, ["m"], []),
        ({"roles": {"a": "target", "y": "meta"}}, ["b", "m"], ["a"]),
        ({"drop": "b", "rename": {"a": "b", "y": "z"}}, ["b", "m"], ["z"]),
    ],
)
def test_keep_drop_rename_and_roles(run, options, inputs, targets):
    schema = selected(run, **options).schema
    assert (schema.names(role="input"), schema.names(role="target")) == (inputs, targets)
    assert schema.names(role="time") == ["t"]


def test_names_can_be_swapped_or_taken_over(run):
    assert selected(run, rename={"a": "b", "b": "a"}).numbers("a").tolist() == DATA["b"]
    assert selected(run, drop="b", rename={"a": "b"}).numbers("b").tolist() == DATA["a"]


def test_types(run):
    assert list(selected(run, types={"m": "category"}).categories("m").labels) == ["1", "2"]
    stage = {"use": "select.columns", "types": {"k": "number"}}
    assert run([stage], "k\n007\n010\n").table("select")["k"].to_pylist() == [7, 10]
    with pytest.raises(DataError, match='as with "oak"'):
        run([stage], "k\noak\nelm\n")


def test_prediction_needs_only_the_columns_that_the_model_uses(run):
    stage = {
        "use": "select.columns",
        "rename": {"a": "first", "b": "second", "y": "z"},
        "types": {"m": "category"},
    }
    scale = {"use": "scale.range", "columns": "y"}
    result = run([scale, stage, NET | {"columns": "first"}], DATA, target="y")
    predicted = result.model().predict({"a": DATA["a"]})["z_predicted"]
    assert predicted.to_pylist() == pytest.approx(result.table("net")["z_predicted"].to_pylist())


def test_a_renamed_forecast_keeps_its_units_and_baseline(run):
    stages = [
        {"use": "time.lead", "columns": "b", "as": "percent"},
        {"use": "select.columns", "rename": {"b_next": "tomorrow", "t": "day"}},
        {"use": "time.window", "size": 2},
        NET,
        {"use": "evaluate.regression"},
    ]
    result = run(stages, DATA, time="t")
    assert result.metric("baseline_mae", "train", target="tomorrow") == 1.5
    predicted = result.model().predict(DATA)["tomorrow_predicted"].to_pylist()[1:]
    assert predicted == pytest.approx(result.table("net")["tomorrow_predicted"].to_pylist())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rename": {"a": "b"}}, 'two columns would be called "b"'),
        ({"rename": {"aa": "c"}}, 'Did you mean "a"'),
        ({"keep": "a", "types": {"m": "category"}}, "both changed and dropped"),
        ({"drop": "t"}, "orders the rows"),
    ],
)
def test_plan_errors(run, options, message):
    with pytest.raises(SpecError, match=message):
        selected(run, **options)


def test_rows_left_out_are_not_learned_from_but_are_predicted(run):
    stages = [{"use": "select.rows", "where": "m == 1"}, {"use": "scale.range", "columns": "a"}]
    result = run([*stages, NET | {"columns": "a"}], DATA | {"m": [1, 2, 1, None]}, target="y")
    assert result.table("scale")["a"].to_pylist() == [0, 1]
    assert result.model().predict({"a": DATA["a"]})["y_predicted"].null_count == 0


def test_a_condition_that_leaves_no_row_is_an_error(run):
    with pytest.raises(DataError, match="No training row is left where a > 9"):
        run([{"use": "select.rows", "where": "a > 9"}], DATA)
