import numpy as np
import pytest

import nnflow
from nnflow import TEST

ROWS = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def line(rng):
    x = rng.normal(size=ROWS)
    return {"x": x, "y": 2 * x + rng.normal(size=ROWS) * 0.1}


def test_identifiers_text_and_constants_are_set_aside(start, line, rng):
    said = ["the parcel came late and wet", "all was just as it should be"]
    useless = {
        "row": np.arange(ROWS),
        "OrderID": rng.choice(10**7, ROWS, replace=False),
        "email": [f"u{i}@example.org" for i in range(ROWS)],
        "comment": rng.choice(said, ROWS),
        "planet": ["Earth"] * ROWS,
        "blank": [""] * ROWS,
    }
    useful = {"price": rng.choice(10**7, ROWS, replace=False), "tick": ["x", ""] * (ROWS // 2)}
    spec = start(line | useless | useful, target="y")
    assert set(spec.reader["ignore"]) == set(useless)
    assert spec.run().metric("r2") > 0.9


def test_rows_of_one_patient_stay_on_one_side(start, line):
    patients = np.arange(ROWS) // 4
    run = start(line | {"patient_id": patients}, target="y").run()
    tested = run.raw("split").split == TEST
    assert not set(patients[tested]) & set(patients[~tested])


def test_codes_are_found_by_name_or_by_their_effect(start, rng):
    highs = {"month": 12, "zip_code": 30, "a": 30, "b": 30, "months": 12, "hours_per_week": 20}
    data = {name: rng.integers(1, high + 1, 2000) for name, high in highs.items()}
    data["y"] = rng.normal(size=31)[data["a"]] + np.sin(data["b"] / 5) + rng.normal(size=2000)
    assert set(start(data, target="y").reader["types"]) == {"month", "zip_code", "a"}


def test_test_rows_change_no_choice(start, rng):
    data = {"a": rng.integers(30, size=3000), "x": rng.normal(size=3000)}
    data["y"] = np.exp(data["x"] * 1.5 + rng.normal(size=3000) * 0.1)
    spec = start(data, target="y")
    tested = spec.run().raw("split").split == TEST
    data["y"][tested] = 1e3 * (data["a"][tested] % 2)
    assert start(data, target="y").text == spec.text
    data["y"] = 1e3 * (data["a"] % 2) + data["x"]
    assert start(data, target="y").reader["types"] == {"a": "category"}


@pytest.mark.parametrize(
    ("name", "draw", "evaluator"),
    [
        ("y", lambda rng: rng.integers(2, size=ROWS), "classification"),
        ("y", lambda rng: rng.integers(10, size=ROWS), "classification"),
        ("class", lambda rng: rng.choice([100, 205, 990], ROWS), "classification"),
        ("y", lambda rng: rng.poisson(3, ROWS), "regression"),
        ("rating", lambda rng: rng.integers(5, size=ROWS), "regression"),
        ("y", lambda rng: rng.integers(90, size=ROWS), "regression"),
    ],
)
def test_a_target_of_whole_numbers_is_classes_or_a_quantity(start, rng, name, draw, evaluator):
    spec = start({"x": rng.normal(size=ROWS), name: draw(rng)}, target=name)
    assert spec.stages[-1]["use"] == f"evaluate.{evaluator}"


def test_a_stated_type_stands(start, rng):
    data = {"row": np.arange(ROWS), "y": rng.integers(2, size=ROWS)}
    spec = start(data, target="y", reader={"types": {"y": "number", "row": "number"}})
    assert "ignore" not in spec.reader
    assert spec.all("evaluate.regression")


def test_a_skewed_target_is_logged_only_if_that_helps(start, rng):
    x = rng.normal(size=(3, 2000))
    product = np.exp(x.sum(axis=0) + rng.normal(size=2000) * 0.1)
    spec = start({"a": x[0], "b": x[1], "c": x[2], "y": product}, target="y")
    assert [stage["columns"] for stage in spec.all("scale.log")] == ["y"]
    claims = (rng.random(2000) < 0.2) * rng.exponential(100, 2000) * (1 + (x[0] > 0))
    assert not start({"a": x[0], "y": claims}, target="y").all("scale.log")


def test_a_date_gives_its_weekday_and_its_trend(start, rng):
    days = rng.integers(700, size=1000)
    y = days / 200 + 2.0 * (days % 7 == 0)
    spec = start({"sold `on`": np.datetime64("2020-01-01") + days, "y": y}, target="y")
    assert spec.all("encode.calendar")[0]["parts"] == ["month", "weekday"]
    assert spec.run().metric("r2") > 0.95


def test_gaps_in_new_data_and_several_targets_are_provided_for(start, line, tmp_path):
    spec = start(line | {"side": np.where(line["x"] > 0, "up", "down")}, target=["y", "side"])
    run = spec.run()
    assert run.metric("accuracy") > 0.9 < run.metric("r2")
    (tmp_path / "new.csv").write_text("x,other\nNA,1\n")
    assert abs(run.model().predict(tmp_path / "new.csv")["y_predicted"][0].as_py()) < 0.5


def test_names_that_the_stages_would_write_do_not_clash(start, line, rng):
    line["x"][::9] = np.nan
    taken = ["x_missing", "x_thermometer", "y_predicted", "d_month", "unit"]
    data = line | {name: rng.normal(size=ROWS) for name in taken}
    data["d"] = np.datetime64("2020-01-01") + rng.integers(700, size=ROWS)
    assert start(data, target="y").run().metric("r2") > 0.5
    assert start(data).run().metric("quantization_error", "train") > 0


def test_a_wide_table_gets_a_short_spec(start, rng):
    data = {f"gene{i}": rng.lognormal(0, 2, 60) if i % 7 else np.zeros(60) for i in range(300)}
    data |= {f"note_{i}": [f"n{row}" for row in range(60)] for i in range(40)}
    for i in range(1, 300, 3):
        data[f"gene{i}"][i % 60] = np.nan
    spec = start(data | {"y": rng.integers(2, size=60)}, target="y")
    assert spec.reader["ignore"] == ["note_*"]
    assert len(spec.text) < 2000
    assert spec.run().metric("accuracy", "train") > 0.5


def test_no_target_gives_a_map(start, line):
    spec = start(line | {"side": ["a", "b"] * (ROWS // 2)})
    assert spec.all("train.som")[0]["rows"] == 10
    assert spec.run().metric("quantization_error", "train") < 0.5


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"x": [1.5, 2.5] * 10, "y": [1] * 20}, "has one value"),
        ({"x": [1.5, 2.5] * 2, "y": [1.5, 2, 3, 4]}, "Only 4 rows"),
        ({"id": np.arange(40), "y": [0, 1] * 20}, "No column is left"),
        ({"x": [1.5, 2.5] * 20, "y": [f"n{i}" for i in range(40)]}, "40 labels in 40 rows"),
    ],
)
def test_data_that_cannot_teach_is_refused(start, data, cause):
    with pytest.raises(nnflow.DataError, match=cause):
        start(data, target="y")


def test_titanic(start, shared_data):
    spec = start(shared_data / "tables" / "titanic.csv", target="Survived")
    assert spec.reader["ignore"] == ["PassengerId", "Name", "Ticket", "Cabin"]
    assert spec.reader["types"] == {"Survived": "category"}
    assert spec.run().metric("accuracy") > 0.75


def test_among_much_noise_only_telling_numbers_get_a_thermometer(start, rng):
    data = {f"x{i}": rng.normal(size=ROWS) for i in range(30)}
    spec = start(data | {"y": np.abs(data["x3"]) + (data["x17"] > 0)}, target="y")
    assert spec.all("encode.thermometer")[0]["columns"] == ["x3", "x17"]


def test_single_values_that_matter_get_their_own_units(start, rng):
    fee, age = rng.integers(80, size=(2, 3000))
    y = fee / 40 + age / 40 + 3.0 * np.isin(fee, (7, 33, 50, 71)) + rng.normal(size=3000) / 10
    spec = start({"fee": fee, "age": age, "y": y}, target="y")
    assert [stage["columns"] for stage in spec.all("encode.onehot")] == ["fee"]
    assert not start({"fee": fee, "y": y - y // 1 + fee * 9}, target="y").all("encode.onehot")
