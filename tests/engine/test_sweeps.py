import json

import numpy as np
import pytest
from samples import NET, PREPARE, REGRESSION, SPLIT, houses, plugin

import nnflow

GRID = {"net.hidden": [[2], [6]]}
SCORE = {"use": "evaluate.regression"}
# Writes down which source rows each fit, each stop and each score was given.
SPY = plugin("""
import json, os, pathlib
class It(Evaluator):
    metrics = {"luck": "high"}
    def apply(self, table, state, ctx):
        rows = {name: table.numbers("_row")[mask].tolist() for name, mask in self.splits(table)}
        file = pathlib.Path(__file__).with_name(f"seen-{os.urandom(8).hex()}.json")
        file.write_text(json.dumps(rows))
        return self.table([Score(None, name, "luck", 1.0) for name in rows])
""")
# A built-in evaluator that is given, and insists on, the predictions of training rows too.
WHOLE = """
from nnflow.stages.evaluate.%s import %s as BuiltIn
class It(BuiltIn):
    scores_apart = False
    def apply(self, table, state, ctx):
        assert not table.missing("price_predicted")[table.rows_in(TRAIN)].any()
        return super().apply(table, state, ctx)
"""


@pytest.fixture
def sweep(write_spec):
    def call(plan, stages=REGRESSION, data=None, reader=None, plugins=(), **options):
        reader = {"target": "price"} if reader is None else reader
        path = write_spec(stages, data or houses(), sweep=plan, plugins=plugins, **reader)
        return nnflow.sweep(path, **options)

    return call


@pytest.fixture
def folds(sweep, tmp_path):
    """The rows of each fold, and those of the spec's own split."""

    def call(stages, data, reader, **plan):
        (tmp_path / "spy.py").write_text(SPY)
        # One at a time, as the times of the files tell the folds apart.
        sweep({"folds": 4} | plan, [*stages, {"use": "acme.it"}], data, reader, ["spy.py"], jobs=1)
        files = sorted(tmp_path.glob("seen-*"), key=lambda file: file.stat().st_mtime_ns)
        seen = [{k: set(map(int, v)) for k, v in json.loads(f.read_text()).items()} for f in files]
        return seen[:-1], seen[-1]

    return call


def test_shared_stages_run_once_and_a_new_value_runs_only_what_is_new(sweep):
    first = sweep({"grid": GRID})
    assert (first.ran, first.cached) == (5 + 2 * 2, 0)
    more = sweep({"grid": {"net.hidden": [[2], [6], [3]]}})
    assert (more.ran, more.cached) == (2, 9)


def test_every_learning_stage_is_fitted_again_in_each_fold(sweep):
    result = sweep({"grid": GRID, "folds": 5})
    split_to_encode, trials, winner = 4, 2 * 2, 4 + 2
    assert result.ran == 1 + 5 * (split_to_encode + trials) + winner
    assert len(set(result.trials[0]["scores"])) == 5


@pytest.mark.parametrize("evaluator", ["Regression", "Classification"])
def test_predicting_only_the_held_out_rows_changes_no_score(sweep, tmp_path, evaluator):
    (tmp_path / "whole.py").write_text(plugin(WHOLE % (evaluator.lower(), evaluator)))
    data = houses()
    if evaluator == "Classification":
        data["price"] = np.where(data["price"] > np.median(data["price"]), "high", "low")
    scores = [
        sweep({"folds": 3}, [*REGRESSION[:-1], {"use": use}], data, plugins=["whole.py"]).trials
        for use in (f"evaluate.{evaluator.lower()}", "acme.it")
    ]
    assert scores[0] == scores[1]


def test_repeats_share_all_that_draws_nothing(sweep):
    result = sweep(
        {"repeats": 3},
        [{"use": "split.random"}, *REGRESSION[1:]],
        reader={"target": "price", "ignore": "part"},
    )
    assert result.ran == 5 + 3 * 2
    assert len(set(result.best["scores"])) == 3
    assert result.best["std"] == pytest.approx(np.std(result.best["scores"], ddof=1))


@pytest.mark.parametrize(("metric", "sign"), [("rmse", 1), ("r2", -1)])
def test_ranking_runs_in_the_metrics_direction(sweep, metric, sign):
    result = sweep({"grid": {"net.epochs": [1, 200, 10]}, "metric": metric})
    means = [sign * trial["mean"] for trial in result.trials]
    assert means == sorted(means)
    assert result.best["set"] == {"net.epochs": 200}
    assert result.best["mean"] == result.run.metric(metric, "validation")


@pytest.mark.parametrize("plan", [{"folds": 3}, {}])
def test_test_rows_have_no_say_in_the_ranking(sweep, plan):
    data = houses()
    first = sweep({"grid": GRID} | plan, data=data)
    test = data["part"] == "test"
    data["price"][test], data["size"][test] = 0, 1e4
    second = sweep({"grid": GRID} | plan, data=data)
    assert second.trials == first.trials
    assert second.run.metric("rmse") != first.run.metric("rmse")


def test_folds_cover_the_other_rows_once_stratified_and_apart_from_validation(folds):
    data = houses(200)
    seen, own = folds([{"use": "split.random"}], data, {"target": "tree"})
    assert sorted(row for fold in seen for row in fold["test"]) == sorted(
        own["train"] | own["validation"]
    )
    for fold in seen:
        assert fold["validation"]
        assert fold["train"] | fold["validation"] | fold["test"] == own["train"] | own["validation"]
        oaks = np.mean(data["tree"][list(fold["test"])] == "oak")
        assert oaks == pytest.approx(np.mean(data["tree"] == "oak"), abs=0.03)


def test_grouped_folds_keep_groups_whole(folds):
    data = houses(200) | {"street": np.arange(200) // 5}
    seen, _ = folds([{"use": "split.random", "group": "street"}], data, {})
    for fold in seen:
        streets = [{row // 5 for row in rows} for rows in fold.values()]
        assert sum(map(len, streets)) == len(set().union(*streets))


def test_folds_in_time_go_forward(folds):
    data = {"day": np.arange(200), "x": np.arange(200)}
    seen, own = folds([{"use": "split.time"}], data, {"time": "day"})
    assert len(seen) == 4
    for fold in seen:
        assert (
            max(fold["train"])
            < min(fold["validation"])
            <= max(fold["validation"])
            < min(fold["test"])
        )
        assert max(fold["test"]) < min(own["test"])


def test_a_forecasts_folds_take_no_target_from_the_test_rows(sweep):
    data = {"day": np.arange(200), "x": np.sin(np.arange(200.0))}
    stages = [
        {"use": "split.time"},
        {"use": "time.lead", "columns": "x"},
        {"use": "time.window", "size": 2},
        NET,
        SCORE,
    ]
    first = sweep({"folds": 3}, stages, data, {"time": "day"})
    data["x"][170:] = 50
    assert sweep({"folds": 3}, stages, data, {"time": "day"}).trials == first.trials


def test_a_spec_with_no_split_can_be_cross_validated(folds):
    seen, own = folds([], houses(40), {})
    assert [len(fold["test"]) for fold in seen] == [10] * 4
    assert set(own) == {"train"}


def test_train_size_holds_in_every_fold(folds):
    seen, own = folds([SPLIT | {"train_size": 17}], houses(), {})
    assert {len(fold["train"]) for fold in (*seen, own)} == {17}


def test_shuffled_labels_score_at_chance_even_with_pruning(sweep):
    rng = np.random.default_rng(0)
    data = {f"x{i}": rng.normal(size=300) for i in range(30)} | {
        "y": rng.permutation(["a", "b"] * 150)
    }
    stages = [
        {"use": "split.random", "validation": 0.3},
        NET,
        {"use": "prune.sensitivity", "keep": 3},
        NET | {"id": "again"},
        {"use": "evaluate.classification"},
    ]
    plan = {"grid": {"prune.keep": [2, 5]}, "folds": 5, "metric": "accuracy"}
    result = sweep(plan, stages, data, {"target": "y"})
    standard_error = (0.25 / 240) ** 0.5
    assert all(abs(trial["mean"] - 0.5) < 3 * standard_error for trial in result.trials)


def test_a_whole_stage_may_vary(sweep):
    codes = [{"use": "encode.thermometer", "levels": 4}, {"use": "encode.fuzzy"}]
    stages = [SPLIT, *PREPARE, {"id": "coded", "use": "scale.range"}, NET, SCORE]
    result = sweep({"grid": {"coded": codes}}, stages)
    assert sorted(trial["set"]["coded"]["use"] for trial in result.trials) == [
        "encode.fuzzy",
        "encode.thermometer",
    ]
    assert result.trials[0]["mean"] != result.trials[1]["mean"]


def test_a_failed_trial_is_reported_and_the_others_go_on(sweep):
    result = sweep({"grid": {"net.optimizer": ["sgd"], "net.rate": [1e6, 0.01]}})
    assert result.best["set"]["net.rate"] == 0.01
    assert "diverge" in result.trials[1]["error"]


def test_samples_are_a_seeded_part_of_the_grid(sweep):
    grid = {"net.hidden": [[n] for n in range(1, 30)], "net.epochs": list(range(1, 30))}
    three, four = ([t["set"] for t in sweep({"grid": grid, "samples": n}).trials] for n in (3, 4))
    assert len(three) == 3
    assert all(point in four for point in three)


def test_the_winning_spec_runs_from_elsewhere_as_the_winner_did(sweep, tmp_path):
    result = sweep({"grid": GRID, "folds": 2})
    (tmp_path / "out").mkdir()
    result.save(tmp_path / "out" / "best.yaml")
    assert "sweep" not in (tmp_path / "out" / "best.yaml").read_text()
    assert nnflow.run(tmp_path / "out" / "best.yaml").metrics == result.run.metrics


def test_the_winning_spec_finds_its_data_from_a_linked_folder(sweep, tmp_path):
    result = sweep({"grid": GRID})
    (tmp_path / "far" / "away").mkdir(parents=True)
    (tmp_path / "out").symlink_to(tmp_path / "far" / "away")
    result.save(tmp_path / "out" / "best.yaml")
    assert nnflow.run(tmp_path / "out" / "best.yaml").metrics == result.run.metrics


def test_jobs_changes_no_figure(sweep, tmp_path):
    one, two = (sweep({"grid": GRID, "folds": 2}, jobs=n, cache=tmp_path / str(n)) for n in (1, 2))
    assert (one.trials, one.ran) == (two.trials, two.ran)


def test_run_ignores_the_sweep(write_spec):
    assert nnflow.run(
        write_spec(REGRESSION, houses(), sweep={"nonsense": 1}, target="price")
    ).metrics


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"grid": {"nett.hidden": [[1]]}}, 'Did you mean "net"'),
        ({"grid": {"net.hiden": [[1]]}}, 'Did you mean "hidden"'),
        ({"grid": {"net.epochs": [1, -1]}}, "`epochs`"),
        ({"metric": "rsme"}, 'Did you mean "rmse"'),
        ({"folds": 1}, "`folds`"),
        ({"grid": {"seed": [1, 2]}}, "use `repeats`"),
        ({"target": "prize"}, 'Did you mean "price"'),
        ({"grid": {f"net.o{i}": list(range(10)) for i in range(30)}}, "the limit is"),
    ],
)
def test_a_bad_sweep_is_a_spec_error(sweep, plan, message):
    with pytest.raises(nnflow.SpecError, match=message):
        sweep(plan)


def test_the_specs_own_errors_stop_a_sweep(sweep):
    with pytest.raises(nnflow.SpecError, match=r'(?s)"nett".*"tset"'):
        sweep({"grid": GRID}, set={"nett.rate": 1, "split.tset": 1})


def test_a_grid_may_come_from_numpy_and_supply_a_required_option(sweep, tmp_path):
    stages = [SPLIT, *PREPARE, {"id": "by", "use": "scale.divide"}, NET, SCORE]
    result = sweep({"folds": 2}, stages, set={"sweep.grid.by.by": np.logspace(0, 1, 2)})
    assert sorted(trial["set"]["by.by"] for trial in result.trials) == [1, 10]
    result.save(tmp_path / "best.yaml")


def test_folds_need_a_single_split(sweep):
    stages = [SPLIT, {"use": "split.random"}, *REGRESSION[1:]]
    with pytest.raises(nnflow.SpecError, match="Split once"):
        sweep({"folds": 2}, stages)


def test_folds_in_time_work_when_a_whole_series_is_the_test_set(folds):
    data = {"day": [*range(50)] * 2, "shop": np.repeat(["a", "b"], 50), "x": range(100)}
    split = {"use": "split.column", "column": "shop", "values": {"a": "train", "b": "test"}}
    data["part"] = data["shop"]
    seen, _ = folds([split | {"column": "part"}], data, {"time": "day", "series": "shop"})
    assert [fold["test"] for fold in seen] == [set(range(n, n + 10)) for n in (10, 20, 30, 40)]
