"""The codes of numbers and times."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from one_column import Fit, plain, table_of
from pydantic import ValidationError
from sklearn.preprocessing import KBinsDiscretizer, SplineTransformer

from nnflow.contract import DataError, SpecError
from nnflow.stages.encode.bins import Bins
from nnflow.stages.encode.calendar import Calendar
from nnflow.stages.encode.cyclic import Cyclic
from nnflow.stages.encode.fuzzy import Fuzzy
from nnflow.stages.encode.thermometer import Thermometer

SKEWED = np.random.default_rng(0).lognormal(size=200)


def test_a_thermometer_lights_the_steps_that_a_value_has_entered():
    fit = Fit(Thermometer(range=(0, 100)), [0, 30, 35, 100, -5, 900, np.nan])
    assert_array_equal(fit().sum(axis=1), [0, 3, 4, 10, 0, 10, np.nan])
    assert_array_equal(fit([30])[0], [1] * 3 + [0] * 7)
    assert fit.labels[:2] == [">0", ">10"]
    assert not fit.stage.learns


@pytest.mark.parametrize("start", [0, 1, 7, -13])
def test_a_decimal_on_an_edge_has_not_passed_it(start):
    x = [(start + i) / 10 for i in range(11)]
    assert_array_equal(Fit(Thermometer(range=(x[0], x[-1])), x)().sum(axis=1), range(11))


def test_a_soft_thermometer_fills_the_current_step():
    fit = Fit(Thermometer(levels=4, range=(0, 100), soft=True, low=-1), [37.5])
    assert_allclose(fit(), [[1, 0, -1, -1]])


def test_quantile_steps_hold_equal_shares():
    lit = Fit(Thermometer(levels=4, spacing="quantile"), SKEWED)().sum(axis=0)
    assert_array_equal(lit, [199, 150, 100, 50])


def test_mixed_steps_resolve_a_sparse_tail_and_waste_no_unit():
    sparse = [0] * 1000 + list(range(1, 101))
    assert len(Fit(Thermometer(levels=8, spacing="quantile"), sparse).labels) == 1
    mixed = Thermometer(levels=8, spacing="mixed")
    assert Fit(mixed, sparse).labels == [">0", ">12", ">38", ">62", ">88"]
    assert len(Fit(mixed, SKEWED).labels) == 8
    assert Fit(mixed, [0, 1, 1]).labels == [">0"]


def test_a_hard_thermometer_decodes_to_what_its_step_held():
    assert_allclose(Fit(Thermometer(levels=4), [1, 2, 3, 4, 5], "target").decode(), [1, 2, 3, 4, 5])
    assert_allclose(Fit(Thermometer(range=(0, 100)), [0, 32], "target").decode(), [0, 35])


def test_a_code_too_large_for_memory_is_refused():
    with pytest.raises(DataError, match=r'"x".*limit'):
        Fit(Thermometer(levels=2000), np.arange(600_000.0))()


def test_triangles_follow_the_worked_case():
    fit = Fit(Fuzzy(peaks=[0, 5, 10]), [2.5, -4, 99, np.nan])
    assert_allclose(fit(), [[0.5, 0.5, 0], [1, 0, 0], [0, 0, 1], [np.nan] * 3])
    assert fit.labels == ["low", "medium", "high"]
    assert_allclose(fit.decode([[0.2, 0.2, 0], [0, 0, 0], [-1, 1, 0]]), [2.5, 5, 5])
    assert not fit.stage.learns


@pytest.mark.parametrize("spacing", ["quantile", "uniform"])
def test_learned_triangles_are_linear_splines(spacing):
    expected = SplineTransformer(4, 1, knots=spacing).fit_transform(SKEWED[:, None])
    assert_allclose(Fit(Fuzzy(labels=list("abcd"), spacing=spacing), SKEWED)(), expected, atol=1e-6)


def test_bells_cross_at_a_half():
    code = Fit(Fuzzy(peaks=[0, 2, 10], shape="gaussian"), [1, 2, 6])()
    assert_allclose(code[:, 1], [0.5, 1, 0.5])


def test_each_decade_has_its_own_labels():
    decades = [1970] * 3 + [2000] * 3
    fit = Fit(Fuzzy(by="decade"), [100, 200, 400, 400, 800, 1600], decade=decades)
    assert_array_equal(fit([400, 400], decade=[1970, 2000]), [[0, 0, 1], [1, 0, 0]])
    assert np.isnan(fit([400], decade=[np.nan])).all()
    assert_allclose(fit.decode(), plain(fit.train))
    assert fit.planned.sources["x"].columns == ("x", "decade")
    with pytest.raises(DataError, match='"2010" in 1 row'):
        fit([400], decade=[2010])
    early, late = fit.stage.figures(fit.state)
    assert early.title.endswith("decade 1970")
    assert np.interp(400, early.x, early.series["high"]) == 1
    assert np.interp(400, late.x, late.series["low"]) == 1


def test_stated_peaks_may_differ_by_group():
    stage = Fuzzy(labels=["low", "high"], by="era", peaks={"1": [0, 10], "2": [0, 20]})
    assert_allclose(Fit(stage, [5, 5], era=[1, 2])()[:, 1], [0.5, 0.25])


def test_the_grouping_column_is_not_coded_and_may_not_be_a_target():
    table = table_of([1], era=[1])
    assert list(Fuzzy(by="era").bound(table.schema).columns) == ["x"]
    schema = table.with_role(["era"], "target").schema
    with pytest.raises(SpecError, match="reveal"):
        Fuzzy(by="era").bound(schema).plan(schema)


@pytest.mark.parametrize(
    "stage",
    [
        Thermometer(soft=True),
        Thermometer(soft=True, spacing="mixed", low=-1),
        Fuzzy(),
        Fuzzy(shape="gaussian"),
        Cyclic(period=50),
    ],
)
def test_a_number_decodes_to_itself(stage):
    x = np.append(SKEWED, [0, np.nan])
    assert_allclose(Fit(stage, x, "target").decode(), x, atol=1e-3)


@pytest.mark.parametrize("stage", [Thermometer(), Thermometer(soft=True), Fuzzy()])
@pytest.mark.parametrize("train", [[np.nan], [5, 5], [1e20], [0, 0, 0, 1], [1, np.inf]])
def test_odd_training_columns_still_give_finite_codes(stage, train):
    assert np.isfinite(Fit(stage, train)([7, np.inf])).all()


@pytest.mark.parametrize("spacing", ["quantile", "uniform"])
def test_learned_bins_agree_with_scikit_learn(spacing):
    peer = KBinsDiscretizer(4, encode="ordinal", strategy=spacing, quantile_method="linear")
    found = Fit(Bins(labels=list("0123"), spacing=spacing), SKEWED)()
    assert_array_equal(np.array(found, float), peer.fit_transform(SKEWED[:, None])[:, 0])


@pytest.mark.parametrize("copies", [1, 20])
def test_a_value_on_an_edge_goes_in_the_upper_bin(copies):
    found = Fit(Bins(edges=[18, 65]), [3, 18, 65, np.nan] * copies)()
    assert found == ["1 (under 18)", "2 (18 to 65)", "3 (65 and over)", None] * copies


@pytest.mark.parametrize(
    ("x", "edges"),
    [([0] * 9 + [1], [1]), ([0] * 90 + list(range(1, 11)), [1]), ([*range(9), *[9] * 90], [9])],
)
def test_ties_never_leave_everything_in_one_bin(x, edges):
    fit = Fit(Bins(), x)
    assert_array_equal(fit.state["x"]["edges"], edges)
    assert "too many equal values" in fit.ctx.warnings[0]


def test_the_hours_around_midnight_are_neighbours():
    fit = Fit(Cyclic(period=24), [0, 6, 23, 47])
    step = 2 * np.pi / 24
    before = [-np.sin(step), np.cos(step)]
    assert_allclose(fit(), [[0, 1], [1, 0], before, before], atol=1e-6)
    assert_allclose(Fit(Cyclic(period=24), ["6", None])(), [[1, 0], [np.nan] * 2], atol=1e-6)
    with pytest.raises(DataError, match='"May" in 1 row'):
        Fit(Cyclic(period=12), ["May"])()


def test_a_cyclic_target_must_lie_where_it_can_be_predicted():
    with pytest.raises(DataError, match="Set `start`"):
        Fit(Cyclic(period=12), [1, 12], "target")()
    assert_allclose(Fit(Cyclic(period=12, start=1), [1, 12], "target").decode(), [1, 12], rtol=1e-6)


def test_calendar_parts_agree_with_the_standard_library():
    times = [datetime(1965, 12, 25) + i * timedelta(days=11, minutes=437) for i in range(2000)]
    parts = {
        "year": lambda t: t.year,
        "quarter": lambda t: (t.month + 2) // 3,
        "month": lambda t: t.month,
        "week": lambda t: t.isocalendar().week,
        "day": lambda t: t.day,
        "yearday": lambda t: t.timetuple().tm_yday,
        "weekday": lambda t: t.isoweekday(),
        "weekend": lambda t: "yes" if t.isoweekday() > 5 else "no",
        "hour": lambda t: t.hour,
        "minute": lambda t: t.minute,
    }
    fit = Fit(Calendar(parts=list(parts)), np.array([None, *times], "M8[us]"))
    table = fit.table()
    for part, expected in parts.items():
        assert plain(table, f"x_{part}") == [None, *(str(expected(time)) for time in times)]
    assert plain(fit.table(np.array([None], "M8[us]")), "x_month") == [None]


def test_the_calendar_takes_the_time_column_and_replaces_a_time_input(run):
    data = {"day": ["2024-02-29", "2024-03-01"], "born": ["1990-05-17", "1985-11-30"]}
    table = run([{"use": "encode.calendar", "parts": ["month"]}], data, time="day").raw("encode")
    assert table.schema.names() == ["day", "day_month", "born_month"]
    assert plain(table, "born_month") == ["5", "11"]


@pytest.mark.parametrize(
    ("stage", "options"),
    [
        (Thermometer, {"range": (1, 1)}),
        (Thermometer, {"levels": 10**9}),
        (Thermometer, {"low": 1}),
        (Fuzzy, {"peaks": [0, 1]}),
        (Fuzzy, {"peaks": [0, 2, 1]}),
        (Fuzzy, {"peaks": {"a": [0, 1, 2]}}),
        (Fuzzy, {"labels": ["a", "a"]}),
        (Bins, {"edges": [1], "bins": 3}),
        (Bins, {"edges": [1], "labels": ["a", "b", "c"]}),
        (Cyclic, {"period": 0}),
    ],
)
def test_impossible_options_are_refused(stage, options):
    with pytest.raises(ValidationError):
        stage(**options)
