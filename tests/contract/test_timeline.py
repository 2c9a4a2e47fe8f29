import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nnflow import Context, DataError, Table, Timeline, period_of, with_period


def dated(times, every=None):
    table = Table.of({"t": np.array(times, "datetime64[us]")}, time="t")
    return table.with_column("t", table.times("t"), info={"every": every}) if every else table


def back(table, **context):
    return Timeline(table, Context(**context)).rows_at(-1).tolist()


ROWS = st.lists(
    st.tuples(st.sampled_from("abc"), st.integers(0, 9), st.integers(0, 2), st.booleans()),
    min_size=1,
    max_size=16,
    unique_by=lambda row: row[:2],
)


@settings(max_examples=150)
@given(ROWS, st.integers(-4, 4), st.booleans())
def test_lookups_agree_with_a_search_through_every_row(rows, periods, in_order):
    rows = sorted(rows) if in_order else rows
    series, times, splits, known = map(np.array, zip(*rows, strict=True))
    table = Table.of({"s": series}, series="s").with_split(splits)
    table = table.with_column("t", times * 1.0, role="time", info={"every": 1})
    timeline = Timeline(table, Context())
    found, latest = timeline.rows_at(periods), timeline.latest(known, 3)
    for row in range(len(rows)):
        allowed = np.flatnonzero((series == series[row]) & (splits <= splits[row]))
        assert found[row] == next((i for i in allowed if times[i] == times[row] + periods), -1)
        near = [i for i in allowed if known[i] and 0 <= times[row] - times[i] <= 3]
        assert latest[row] == max(near, key=lambda i: times[i], default=-1)
        assert timeline.age[row] == times[row] - times[series == series[row]].min()


@pytest.mark.parametrize(
    ("times", "every"),
    [
        (["2023-12-31", "2024-01-31", "2024-02-29", "2024-04-30"], "1mo"),
        (["2023-01-01", "2023-04-01", "2023-07-01", "2024-01-01"], "3mo"),
        (["2019", "2020", "2021", "2023"], "1y"),
        (["2024-03-29T23", "2024-03-30T23", "2024-03-31T22", "2024-04-02T22"], "1d"),
        ([f"2024-01-01T10:{t}" for t in ("00:01", "15:00", "30:02", "59:59")], "15min"),
    ],
)
def test_periods_allow_for_short_months_summer_time_and_late_clocks(times, every):
    assert back(dated(times, every)) == [-1, 0, 1, -1]
    assert with_period(dated(times[:3])).schema["t"].info == {"every": every}


def test_rows_are_found_across_a_very_long_hole():
    table = dated(["1900-01-01T00:00:00", "2024-01-01T00:00:00", "2024-01-01T00:00:01"], "1s")
    assert back(table) == [-1, -1, 1]


def test_trading_days_count_rows():
    days = np.busday_offset("2024-12-16", np.arange(14), holidays=["2024-12-25", "2025-01-01"])
    assert back(dated(days)) == list(range(-1, 13))
    assert not with_period(dated(days)).schema["t"].info


def test_irregular_events_count_rows():
    times = np.random.default_rng(0).exponential(1e9, 50).cumsum().astype(np.int64)
    assert back(dated(times)) == list(range(-1, 49))


@pytest.mark.parametrize("length", [6, 60])
def test_a_hole_in_regular_times_asks_for_every(length):
    days = np.delete(np.datetime64("2024-01-01") + np.arange(length), 3)
    with pytest.raises(DataError, match=r"(?s)t 2024-01-03 is the last row.*every: 1d"):
        back(dated(days))
    assert back(dated(days, "row"))[3] == 2
    assert back(dated(days, "1d"))[3] == -1


def test_times_off_the_grid_are_refused():
    with pytest.raises(DataError, match=r"2024-01-01T02:30 comes 1\.5 periods of 1h"):
        back(dated(["2024-01-01T00:00", "2024-01-01T01:00", "2024-01-01T02:30"], "1h"))


def test_a_time_that_occurs_twice_is_named():
    table = Table.of({"t": np.array([1.0, 2, 2]), "s": np.array(list("abb"))}, time="t", series="s")
    with pytest.raises(DataError, match='t 2 of series "b" has more than one row'):
        back(table)
    assert not with_period(table).schema["t"].info


def test_a_missing_time_is_an_error_in_training_and_has_no_place_in_prediction():
    table = dated(["2024-01-01", "NaT", "2024-01-02"])
    with pytest.raises(DataError, match='"t" is missing in 1 row'):
        back(table)
    assert back(table, predicting=True) == [-1, -1, 0]


def test_skipped_rows_are_history_and_invented_rows_are_not():
    table = Table.of({"_row": np.arange(3)}, engine="_row").skipping(np.array([0, 1, 0], bool))
    assert back(table.inventing(table.take(np.array([0])))) == [-1, 0, 1, -1]


@pytest.mark.parametrize("every", ["1m", "0d", "daily", -1, float("inf")])
def test_what_is_no_period_is_refused(every):
    with pytest.raises(ValueError, match="a period such as 1h"):
        period_of(every)
