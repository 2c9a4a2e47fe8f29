import pytest

from nnflow import SpecError

DATA = {"a": [1, 2, 3, 5], "b": [10, 20, 30, 50], "y": [2, 4, 6, 10]}
JOIN = {"use": "join.columns", "from": ["left", "right"]}
NET = {"use": "train.bpn", "id": "net", "hidden": [], "epochs": 2}


def branches(left, right):
    return [left | {"id": "left"}, right | {"id": "right", "from": "read"}, JOIN]


def test_identical_columns_are_kept_once_and_others_named_after_their_branch(run):
    halved = {"use": "scale.divide", "columns": "a", "by": 2}
    result = run([*branches(halved, {"use": "scale.range", "columns": "a"}), NET], DATA, target="y")
    assert result.table("join").drop(["_row", "_split"]).to_pydict() == {
        "left.a": [0.5, 1, 1.5, 2.5],
        "right.a": [0, 0.25, 0.5, 1],
        "b": DATA["b"],
        "y": DATA["y"],
    }
    predicted = result.model().predict({"b": DATA["b"], "a": DATA["a"]})["y_predicted"]
    assert predicted.to_pylist() == pytest.approx(result.table("net")["y_predicted"].to_pylist())


def test_a_row_that_either_branch_skips_is_skipped(run):
    stages = branches({"use": "select.rows", "where": "a < 5"}, {"use": "time.change"})
    assert run(stages, DATA, target="y").table("join")["y"].to_pylist() == [4, 6]


def test_columns_scaled_on_different_rows_are_not_identical(run):
    stages = [
        {"use": "select.rows", "where": "a < 5"},
        *branches({"use": "scale.range"}, {"use": "scale.range"}),
    ]
    table = run(stages, DATA, target="y").table("join").to_pydict()
    assert (table["left.a"], table["right.a"]) == ([0, 0.5, 1], [0, 0.25, 0.5])


def test_a_forecast_target_can_come_from_the_second_branch(run):
    lead = {"use": "time.lead", "columns": "a", "as": "percent"}
    stages = [*branches({"use": "scale.range"}, lead), NET, {"use": "evaluate.regression"}]
    result = run(stages, DATA)
    assert result.metric("baseline_mae", "train") == pytest.approx(4 / 3)
    predicted = result.model().predict(DATA)["a_next_predicted"].to_pylist()
    assert predicted == pytest.approx(result.table("net")["a_next_predicted"].to_pylist())


def test_the_predictions_of_two_models_can_be_scored_side_by_side(run):
    stages = [*branches(NET, NET | {"hidden": [2]}), {"use": "evaluate.regression"}]
    assert {row["target"] for row in run(stages, DATA, target="y").metrics} == {"left.y", "right.y"}


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ({"use": "split.random", "validation": 0, "test": 0.25}, "split differently"),
        ({"use": "augment.null"}, "same invented rows"),
        ({"use": "time.lead"}, '"y" is an input in "right" and a target in "left"'),
    ],
)
def test_branches_that_do_not_fit_are_refused(run, right, message):
    with pytest.raises(SpecError, match=message):
        run(branches({"use": "scale.range"}, right), DATA | {"y": list("abab")}, target="y")


def test_branches_of_different_readers_are_refused(run):
    other = {"use": "read.csv", "id": "other", "path": "data.csv"}
    with pytest.raises(SpecError, match=r"use join\.lookup"):
        run([other, JOIN | {"from": ["read", "other"]}], DATA)
