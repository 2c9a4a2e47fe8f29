"""Promise 1: test rows change nothing that any stage learned."""

import numpy as np
import pytest
from samples import NET, PREPARE, REGRESSION, SPLIT, by_id, houses, plugin

import nnflow

DAYS = {"day": np.arange(60), "shop": np.repeat(["a", "b", "c"], 20), "sales": np.arange(60) % 7}


def test_changing_test_rows_changes_no_state(run):
    data = houses()
    first = run(REGRESSION, data, target="price")
    test = data["part"] == "test"
    data["size"][test], data["age"][test], data["price"][test] = 1e6, np.nan, -5
    data["tree"][test] = "yew"
    second = run(REGRESSION, data, target="price")
    assert by_id(first, "state") == by_id(second, "state")
    assert all(by_id(first, "state")[name] for name in ("impute", "scale", "encode", "net"))
    assert first.metric("rmse") != second.metric("rmse")


def test_changing_a_training_row_does_change_them(run):
    data = houses()
    first = run(REGRESSION, data, target="price")
    data["size"][0] += 50
    assert (
        by_id(run(REGRESSION, data, target="price"), "state")["net"] != by_id(first, "state")["net"]
    )


def test_fit_gets_no_trace_of_other_rows(run, tmp_path):
    (tmp_path / "spy.py").write_text(
        plugin("""
class It(Stage):
    needs = ("validation",)
    def fit(self, train, ctx):
        labels = train.arrow["tree"].chunk(0).dictionary.to_pylist()
        return {"labels": sorted(labels), "rows": [len(train), len(ctx.validation)]}
""")
    )
    data = houses()
    data["tree"][data["part"] != "train"] = "yew"
    result = run([SPLIT, {"use": "acme.it"}], data, plugins=["spy.py"])
    assert result.state("acme") == {"labels": ["ash", "elm", "oak"], "rows": [72, 24]}


@pytest.mark.parametrize("stage", [*PREPARE, {"use": "augment.balance"}])
def test_learning_before_the_split_is_a_plan_error(run, stage):
    with pytest.raises(nnflow.SpecError, match="Move it after the split"):
        run([stage, {"use": "split.random"}], houses(), target="tree")


def test_a_stage_that_learns_nothing_may_come_before_the_split(run):
    divide = {"use": "scale.divide", "by": 2, "columns": "size"}
    assert (
        run([divide, SPLIT], houses()).table("split")["size"][0].as_py() == houses()["size"][0] / 2
    )


def test_a_lead_before_the_split_is_a_plan_error(run):
    with pytest.raises(nnflow.SpecError, match="looks ahead before"):
        run([{"use": "time.lead", "columns": "sales"}, {"use": "split.time"}], DAYS, time="day")


@pytest.mark.parametrize("order", [1, -1])
def test_random_rows_of_windows_are_a_plan_error(run, order):
    stages = [{"use": "split.random"}, {"use": "time.window", "size": 3, "columns": "sales"}]
    with pytest.raises(nnflow.SpecError, match=r"Use split\.time"):
        run(stages[::order], DAYS, time="day", series="shop")


def test_whole_series_may_be_dealt_out_at_random(run):
    split = {"use": "split.random", "group": "shop", "test": 0.3, "validation": 0}
    table = run([split, {"use": "time.window", "size": 3}], DAYS, time="day", series="shop").table(
        "time"
    )
    assert table.group_by(["shop", "_split"]).aggregate([]).num_rows == 3


def test_a_target_cannot_be_an_input(run):
    with pytest.raises(nnflow.SpecError, match="cannot be an input"):
        run([SPLIT, NET | {"columns": ["size", "price"]}], houses(), target="price")


def test_a_lookup_cannot_bring_back_a_branch_that_left_before_the_split(run):
    everything = {"id": "all", "use": "scale.standard", "columns": "size", "from": "read"}
    lookup = {"use": "join.lookup", "from": ["split", "all"], "on": "id"}
    with pytest.raises(nnflow.SpecError, match="split differently"):
        run([SPLIT, everything, lookup], houses() | {"id": range(120)})


@pytest.mark.parametrize(
    ("row_use", "result", "message"),
    [
        ("training", "table.inventing(table)", "Move it after the split"),
        ("each", "table.with_split(np.arange(len(table)) % 3)", "Subclass `Split`"),
        ("each", "table.take(np.arange(len(table))[::-1])", "order of the rows"),
    ],
)
def test_a_plugin_cannot_move_rows_unseen(run, tmp_path, row_use, result, message):
    body = f"class It(Stage):\n  row_use = {row_use!r}\n  def apply(self, table, state, ctx):"
    (tmp_path / "p.py").write_text(plugin(f"{body} return {result}"))
    with pytest.raises(nnflow.DataError, match=message):
        run([{"use": "acme.it"}, {"use": "split.random"}], houses(), plugins=["p.py"])
