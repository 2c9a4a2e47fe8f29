import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from one_column import Fit
from pydantic import ValidationError
from sklearn import preprocessing

import nnflow
from nnflow.contract import DataError
from nnflow.stages.scale import Clip, Divide, Log, Quantile, Range, Robust, Standard

INVERTIBLE = [
    Standard(),
    Range(low=0.1, high=0.9),
    Robust(),
    Quantile(),
    Quantile(output="normal"),
    Log(),
    Log(offset=100),
    Divide(by=255),
]
LEARNING = [Standard(), Range(), Robust(), Quantile(), Clip()]


class NumpyRanks:
    """In place of QuantileTransformer, whose rule for quantiles differs between its versions."""

    shares = np.linspace(0, 1, 20)

    def fit(self, x):
        self.knots = np.nanquantile(x, self.shares, axis=0)
        return self

    def transform(self, x):
        pairs = zip(x.T, self.knots.T, strict=True)
        return np.column_stack([np.interp(values, knots, self.shares) for values, knots in pairs])


@pytest.mark.parametrize(
    ("stage", "peer"),
    [
        (Standard(), preprocessing.StandardScaler()),
        (Range(low=-1), preprocessing.MinMaxScaler((-1, 1))),
        (Range(clip=True), preprocessing.MinMaxScaler(clip=True)),
        (Robust(), preprocessing.RobustScaler()),
        (Robust(quantiles=(0.1, 0.8)), preprocessing.RobustScaler(quantile_range=(10, 80))),
        (Quantile(points=20), NumpyRanks()),
    ],
)
@pytest.mark.parametrize("shape", [(), (4,), (2, 3)], ids=["number", "vector", "image"])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_scalers_agree_with_scikit_learn(stage, peer, shape, gaps):
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=(2, 100, *shape))
    train, new = np.where(rng.random(x.shape) < gaps, np.nan, x)
    expected = peer.fit(train.reshape(100, -1)).transform(new.reshape(100, -1))
    fit = Fit(stage, train)
    assert_allclose(fit(new).reshape(100, -1), expected, rtol=1e-5, atol=1e-5)
    assert fit.table().schema["x"] == fit.train.schema["x"]


@pytest.mark.parametrize("stage", INVERTIBLE)
@pytest.mark.parametrize("shape", [(), (3,)], ids=["number", "vector"])
def test_a_target_comes_back_in_its_own_units(stage, shape):
    x = np.random.default_rng(0).normal(3, 10, (50, *shape)).round()
    x[7] = np.nan
    assert_allclose(Fit(stage, x, "target").decode(), x, atol=1e-4)


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([0.1, 0.1, 0.1], [0, 0, 0]),
        ([0.3, 0.1 + 0.2, 0.3], [0, 0, 0]),
        ([1e-12, 2e-12, 3e-12], [-1.2247, 0, 1.2247]),
        ([1e12 + 1, 1e12 + 2, 1e12 + 3], [-1.2247, 0, 1.2247]),
    ],
)
def test_standardising_tells_rounding_from_small_differences(x, expected):
    assert_allclose(Fit(Standard(), x)(), expected, atol=1e-4)


def test_a_long_column_is_summed_in_blocks_without_loss():
    x = np.random.default_rng(0).normal(1e6, 1, 100_000)
    assert_allclose(Fit(Standard(), x)(), (x - x.mean()) / x.std(), atol=1e-8)


@pytest.mark.parametrize("stage", LEARNING)
@pytest.mark.parametrize("train", [[np.nan, np.nan], [5], [5, 5], [1, np.inf, 3, -np.inf]])
def test_odd_training_columns_still_give_finite_numbers(stage, train):
    assert np.isfinite(Fit(stage, train)([7])).all()
    assert np.isnan(Fit(stage, train)([np.nan])).all()
    assert np.isfinite(Fit(stage, np.array([train, train]).T)(np.array([[7.0, 8]]))).all()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_numbers_too_large_to_square_are_refused_by_name():
    with pytest.raises(DataError, match=r'"x".*too large'):
        Fit(Standard(), [0, 1e200])


def test_a_mostly_zero_column_is_still_scaled_robustly():
    x = np.array([0] * 9 + [5000.0])
    assert_allclose(Fit(Robust(), x)(), x / x.std())


def test_equal_values_share_their_middle_rank():
    assert_allclose(Fit(Quantile(), [1, 2, 2, 2, 9])([0, 2, 99]), [0, 0.5, 1])


def test_normal_ranks_have_the_moments_of_a_normal():
    y = Fit(Quantile(output="normal"), np.random.default_rng(0).lognormal(size=5000))()
    assert_allclose([y.mean(), y.std()], [0, 1], atol=0.01)


def test_logarithms():
    assert_allclose(Fit(Log(), [0, np.e - 1, 1 - np.e])(), [0, 1, -1])
    assert_allclose(Fit(Log(offset=0), [1, np.e])(), [0, 1])


def test_a_value_with_no_logarithm_is_an_error_unless_its_row_is_skipped():
    fit = Fit(Log(offset=0), [1, 0])
    with pytest.raises(DataError, match=r'"x".*0 has no logarithm'):
        fit()
    fit.train = fit.train.skipping(np.array([False, True]))
    assert_array_equal(fit(), [0, np.nan])


def test_clipping():
    x = np.arange(101.0)
    assert_array_equal(Fit(Clip(low=-5, high=5), x)([-9, 1, 9]), [-5, 1, 5])
    assert_array_equal(Fit(Clip(high=5), x)([-9, 9]), [-9, 5])
    assert_allclose(Fit(Clip(), x)([-9, 200]), [1, 99])
    assert_allclose(Fit(Clip(quantiles=(0.1, 1)), x)([-9, 200]), [10, 100])
    assert_array_equal(Fit(Clip(high=5), x, "target").decode([9]), [9])


def test_clipping_does_not_erase_a_rare_flag():
    assert Fit(Clip(), [0] * 999 + [1])([1]) == [1]


def test_only_scalers_that_look_at_rows_must_follow_the_split():
    assert all(stage.learns for stage in LEARNING)
    assert not any(stage.learns for stage in (Clip(low=0), Log(), Divide(by=2)))


@pytest.mark.parametrize(
    ("stage", "options"),
    [
        (Range, {"low": 1}),
        (Robust, {"quantiles": (0.5, 0.5)}),
        (Clip, {"low": 1, "high": 0}),
        (Clip, {"low": 1, "quantiles": (0.1, 0.9)}),
        (Divide, {"by": 0}),
        (Divide, {"by": np.inf}),
    ],
)
def test_impossible_options_are_refused(stage, options):
    with pytest.raises(ValidationError):
        stage(**options)


def test_a_run_a_prediction_and_a_model_file_scale_alike(run, tmp_path):
    stages = [{"use": "split.column", "column": "part"}, {"use": "scale.range"}]
    result = run(stages, {"x": [200, 400, 300], "part": ["train", "train", "test"]})
    assert result.table("scale")["x"].to_pylist() == [0, 1, 0.5]
    result.model().save(tmp_path / "model.nnflow")
    for model in result.model(), nnflow.load(tmp_path / "model.nnflow"):
        assert model.predict(pa.table({"x": [300]}))["x"].to_pylist() == [0.5]


def test_a_logistic_output_of_a_half_is_reported_in_original_units(run):
    scale = {"use": "scale.range", "columns": "y", "low": 0.1, "high": 0.9}
    # With nothing to go by, the network learns the mean output.
    net = {"use": "train.bpn", "hidden": [], "output": "logistic", "optimizer": "rprop"}
    data = {"x": [0, 0, 0], "y": [500, 700, 900]}
    result = run([scale, net, {"use": "evaluate.regression"}], data, target="y")
    found = result.model().predict(pa.table({"x": [0]}))
    assert found["y_predicted"][0].as_py() == pytest.approx(700, abs=1)
    assert result.metric("rmse", "train") == pytest.approx(np.std(data["y"]), abs=1)
