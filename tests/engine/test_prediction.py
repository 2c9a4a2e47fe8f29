"""Promise 3: prediction agrees with training."""

import logging
import shutil

import numpy as np
import pyarrow as pa
import pytest
from samples import NET, PREPARE, REGRESSION, SPLIT, houses, plugin

import nnflow

INPUTS = ("size", "age", "tree")
RATIO = plugin("""
class It(Stage):
    top: ColumnName
    bottom: ColumnName
    def plan(self, schema):
        return schema.with_column("ratio", kind="number", source=[self.top, self.bottom])
    def fit(self, train, ctx):
        return {"median": np.nanmedian(train.numbers(self.top) / train.numbers(self.bottom))}
    def apply(self, table, state, ctx):
        ratio = table.numbers(self.top) / table.numbers(self.bottom)
        return table.with_column("ratio", ratio / state["median"])
""")


@pytest.fixture
def trained(run):
    return run(REGRESSION, houses(), target="price")


def prices(table):
    return table["price_predicted"].to_numpy()


def test_predictions_are_the_runs_without_the_target_in_any_column_order(trained):
    data = houses()
    new = trained.model().predict({name: data[name] for name in reversed(INPUTS)})
    assert new.column_names == ["price_predicted"]
    assert prices(new) == pytest.approx(prices(trained.table("net")), rel=1e-6)


def test_one_row_alone_gets_the_same(trained):
    one = pa.table({name: houses()[name][5:6] for name in INPUTS})
    assert prices(trained.model().predict(one)) == pytest.approx(prices(trained.table("net"))[5:6])


def test_the_order_of_columns_in_training_changes_nothing(trained, run):
    other = run(REGRESSION, dict(reversed(houses().items())), target="price")
    assert (prices(other.table("net")) == prices(trained.table("net"))).all()


def test_a_missing_input_is_an_error_that_names_it(trained):
    with pytest.raises(nnflow.DataError, match='lacks "age"'):
        trained.model().predict({"size": [1.0], "tree": ["oak"]})


def test_a_model_file_works_alone_in_another_folder(trained, tmp_path, tmp_path_factory, cli):
    away, expected = tmp_path_factory.mktemp("away"), prices(trained.table("net"))
    assert cli("export", tmp_path / "spec.yaml", "-o", away / "m.nnflow")[0] == 0
    shutil.move(tmp_path / "data.csv", away / "new.csv")
    shutil.rmtree(tmp_path)
    assert str(tmp_path).encode() not in (away / "m.nnflow").read_bytes()
    assert prices(nnflow.load(away / "m.nnflow").predict(away / "new.csv")) == pytest.approx(
        expected
    )


def test_the_network_sees_the_training_scale(run, tmp_path):
    result = run([{"use": "scale.range"}], {"x": [200, 400]})
    result.model().save(tmp_path / "m.nnflow")
    for model in (result.model(), nnflow.load(tmp_path / "m.nnflow")):
        assert model.predict({"x": [300]}).to_pydict() == {"x": [0.5]}


def test_a_row_that_cannot_be_predicted_is_empty_and_counted(run, caplog):
    result = run([SPLIT, *PREPARE[1:], NET], houses(), target="price", ignore="age")
    with caplog.at_level(logging.WARNING, "nnflow"):
        new = result.model().predict(
            {"size": [90, None, 100], "tree": ["oak"] * 3, "age": [1, 2, 3]}
        )
    assert new["price_predicted"].is_null().to_pylist() == [False, True, False]
    assert new["age"].to_pylist() == [1, 2, 3]
    assert "1 row of 3 got no prediction" in caplog.text


def test_a_row_with_no_target_is_still_predicted(run):
    data = houses()
    data["price"][:10] = np.nan
    assert np.isfinite(prices(run(REGRESSION, data, target="price").table("net"))).all()


def test_dropped_and_pruned_columns_are_not_needed(run):
    prune = {"use": "prune.sensitivity", "keep": 1}
    result = run(
        [SPLIT, *PREPARE, NET | {"epochs": 100}, prune, NET | {"id": "small"}],
        houses(),
        target="price",
    )
    assert result.model().inputs == ["size"]
    new = result.model().predict({"size": houses()["size"]})
    assert prices(new) == pytest.approx(prices(result.table("small")))


def test_lineage_says_which_columns_a_plugin_needs(run, tmp_path):
    (tmp_path / "ratio.py").write_text(RATIO)
    ratio = {"use": "acme.it", "top": "age", "bottom": "size"}
    stages = [SPLIT, *PREPARE[:1], ratio, NET | {"columns": "ratio"}]
    result = run(stages, houses(), plugins=["ratio.py"], target="price")
    assert result.model().inputs == ["size", "age"]
    assert prices(result.model().predict(houses())) == pytest.approx(prices(result.table("net")))


def test_a_stage_without_a_plan_is_replayed_even_if_it_changed_nothing_in_training(run, tmp_path):
    (tmp_path / "p.py").write_text(
        plugin("""
class It(Stage):
    def apply(self, table, state, ctx):
        return table.with_column("x", np.nan_to_num(table.numbers("x"), nan=-1))
""")
    )
    model = run([{"use": "acme.it"}], {"x": [1.5, 2.5]}, plugins=["p.py"]).model()
    assert model.predict({"x": [None, 3.0]})["x"].to_pylist() == [-1, 3]


def test_several_models_must_be_chosen_from(run):
    result = run(
        [SPLIT, *PREPARE, NET, NET | {"id": "other", "from": "encode"}], houses(), target="price"
    )
    with pytest.raises(nnflow.SpecError, match='"net", "other"'):
        result.model()
    assert len(result.model("other").predict(houses())) == 120


def test_no_rows_give_no_predictions(trained):
    assert trained.model().predict(pa.table(houses()).slice(0, 0)).shape[0] == 0


def test_a_prediction_may_become_an_input(run):
    stages = [
        SPLIT,
        *PREPARE,
        {"use": "train.som", "rows": 2, "cols": 2},
        {"use": "select.columns", "roles": {"unit": "input"}},
        {"use": "encode.onehot", "columns": "unit"},
        NET,
    ]
    result = run(stages, houses(), target="price")
    assert prices(result.model().predict(houses())) == pytest.approx(prices(result.table("net")))


def test_last_never_passes_an_old_forecast_off_as_the_latest(run):
    stages = [{"use": "time.lead", "columns": "x"}, NET]
    model = run(stages, {"t": range(30), "x": np.sin(range(30))}, time="t").model()
    last = model.predict({"t": [1, 2, 3], "x": [0.1, 0.2, None]}, last=True)
    assert last.to_pylist() == [{"t": 3, "x_next_predicted": None}]


def test_a_model_is_saved_only_under_a_models_suffix(trained, tmp_path):
    with pytest.raises(nnflow.SpecError, match="must end in"):
        trained.model().save(tmp_path / "data.csv")
