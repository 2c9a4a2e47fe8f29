import numpy as np
import pytest

from nnflow import Context, DataError, Selector, SpecError, Table, Vector
from nnflow.stages.time.change import Change
from nnflow.stages.time.forward import Forward
from nnflow.stages.time.window import Window

nan = np.nan
SHOPS = {"shop": list("BAABA"), "day": [2, 3, 1, 1, 2], "x": [80, 3, 1, 70, 2]}


def last(run, stages, data, **reader):
    stages = [*stages[:-1], stages[-1] | {"id": "last"}]
    return run(stages, data, **reader).table("last").to_pydict()


def applied(stage, values, **options):
    return stage(columns=Selector(("x",)), **options).apply(Table.of({"x": values}), {}, Context())


def test_a_window_follows_time_and_never_crosses_a_series(run):
    table = last(run, [{"use": "time.window", "size": 2}], SHOPS, time="day", series="shop")
    assert (table["x[t]"], table["x[t-1]"]) == ([80, 3, 2], [70, 2, 1])


@pytest.mark.parametrize(
    ("options", "labels", "row"),
    [
        ({"size": 3, "step": 2}, ("t", "t-2", "t-4"), [9, 7, 5]),
        ({"lags": [1, 4]}, ("t-1", "t-4"), [8, 5]),
    ],
)
def test_a_window_takes_steps_or_chosen_lags(options, labels, row):
    table = applied(Window, np.arange(10.0), **options)
    assert table.schema["x"].labels == labels
    assert table.numbers("x")[9].tolist() == row
    assert table.skipped.tolist() == [True] * 4 + [False] * 6


def test_two_frames_become_200_inputs():
    frames = np.random.default_rng(0).integers(0, 256, (4, 10, 10), np.uint8)
    window = applied(Window, frames, size=2).numbers("x")
    np.testing.assert_array_equal(window[3], np.r_[frames[3].ravel(), frames[2].ravel()])
    moved = applied(Change, frames).images("x")[3]
    np.testing.assert_array_equal(moved, frames[3].astype(int) - frames[2])


def test_a_window_of_vectors_labels_each_element():
    table = applied(Window, Vector(np.eye(2), ["a", "b"]), size=2)
    assert table.schema["x"].labels == ("t,a", "t,b", "t-1,a", "t-1,b")


def test_an_absent_period_is_a_missing_value(run):
    data = {"t": [1, 2, 4, 5], "x": [10, 20, 40, 50]}
    table = last(run, [{"use": "time.window", "size": 2}], data, time="t", every=1)
    np.testing.assert_array_equal(np.array(table["x[t-1]"], float), [10, nan, 40])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [nan, 10, -5, 30]),
        ({"lag": 2}, [nan, nan, 5, 25]),
        ({"as": "percent"}, [nan, 100, -25, 200]),
        ({"as": "log"}, [nan, np.log(2), np.log(0.75), np.log(3)]),
        ({"over": 2}, [nan, nan, 0, 27.5]),
    ],
)
def test_changes(options, expected):
    table = applied(Change, np.array([10.0, 20, 15, 45]), **options)
    np.testing.assert_allclose(np.where(table.skipped, nan, table.numbers("x")), expected)


def test_a_percent_change_keeps_its_sign_and_is_missing_from_zero(run):
    result = run([{"use": "time.change", "as": "percent", "keep": True}], {"x": [-4, -2, 0, 5]})
    table = result.table("time").to_pydict()
    assert (table["x"], table["x_change"]) == ([-2, 0, 5], [50, 100, None])
    assert "starts from 0" in result.warnings[0]


@pytest.mark.parametrize(
    "between", [{"use": "impute.mean"}, {"use": "derive.formula", "name": "x", "formula": "x * 1"}]
)
def test_the_history_that_stages_need_adds_up(run, between):
    stages = [{"use": "time.change"}, between, {"use": "time.window", "size": 2}]
    assert last(run, stages, {"x": [1, 2, 4, 8, 16]})["x[t-1]"] == [1, 2, 4]


def test_windows_of_two_columns_need_no_more_history_than_the_longer(run):
    stages = [{"use": "time.window", "columns": name, "size": 3} for name in "xy"]
    assert last(run, stages, {"x": [1, 2, 3], "y": [4, 5, 6]})["y[t-2]"] == [4]


def test_rows_that_were_not_selected_are_still_history(run):
    stages = [{"use": "select.rows", "where": "x % 2 == 0"}, {"use": "time.window", "size": 2}]
    assert last(run, stages, {"x": [1, 2, 3, 4]})["x[t-1]"] == [1, 3]


def test_a_series_shorter_than_its_window_is_named(run):
    with pytest.raises(DataError, match='series "B" spans 2 periods, and one row needs 3'):
        run([{"use": "time.window"}], SHOPS, time="day", series="shop")
    stages = [{"use": "time.window", "short_series": "skip"}]
    assert last(run, stages, SHOPS, time="day", series="shop")["shop"] == ["A"]


def test_a_window_past_the_limits_is_refused():
    with pytest.raises(DataError, match="the limit is 1,000,000"):
        applied(Window, np.zeros((200, 10_000), np.float32), size=101)


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ({"use": "time.window", "columns": "y"}, "put time.lead first"),
        ({"use": "impute.forward", "columns": "y"}, '"y" is a target'),
        ({"use": "time.change", "columns": "t"}, "orders the rows"),
        ({"use": "time.window", "size": 5, "lags": [1]}, "either `lags`"),
        ({"use": "time.window", "size": 10**12}, "size"),
        ({"use": "time.window", "lags": [-1]}, "lags"),
    ],
)
def test_plan_errors(run, stage, message):
    with pytest.raises(SpecError, match=message):
        run([stage], {"t": [1, 2, 3], "x": [1, 2, 3], "y": [1, 2, 3]}, time="t", target="y")


def test_invented_rows_are_refused(run):
    data = {"x": [1, 2, 3, 4], "y": list("aaab")}
    with pytest.raises(DataError, match="after the time stages"):
        run([{"use": "augment.balance"}, {"use": "time.window", "size": 2}], data, target="y")


def test_gaps_are_filled_from_the_past_of_their_own_series(run):
    data = "s,t,x,k\na,1,1,u\na,3,,\na,2,,v\nb,1,,\nb,2,7,w\n"
    result = run([{"use": "impute.forward", "flag": True}], data, time="t", series="s")
    table = result.table("impute").to_pydict()
    assert table["x"] == [1, 1, 1, None, 7]
    assert table["k"] == ["u", "v", "v", None, "w"]
    assert table["x_missing"] == [0, 1, 1, 1, 0]
    assert any('"x" is still missing in 1 row' in warning for warning in result.warnings)


def test_a_vector_is_filled_element_by_element_up_to_the_limit():
    values = np.array([[1, 2], [nan, 3], [nan, nan]])
    filled = applied(Forward, values, limit=1).numbers("x")
    np.testing.assert_array_equal(filled, [[1, 2], [1, 3], [nan, 3]])


def test_a_training_row_gets_nothing_from_an_earlier_test_row(run):
    data = {"part": ["train", "test", "train", "train"], "x": [1, 99, None, 4]}
    stages = [{"use": "split.column", "column": "part"}, {"use": "impute.forward", "columns": "x"}]
    assert last(run, stages, data)["x"] == [1, 99, 1, 4]
