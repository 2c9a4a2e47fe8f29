import pyarrow as pa
import pytest

from nnflow import DataError, SpecError

BITS = {"inputs": "x", "target": "y", "types": {"x": "bits", "y": "bits"}}
PATTERNS = "site,x,y\nA,0011,0101\nB,0011,0010\nA,0001,0001\nB,0001,0001\n"
SPLIT = {"use": "split.column", "column": "part"}
NET = {"use": "train.bpn", "hidden": [], "rate": 0.1, "epochs": 200, "patience": None}


def rows(result, *names):
    table = result.raw("resolve")
    table = table.take(~table.skipped)
    return list(zip(*(table.array(name).to_pylist() for name in names), strict=True))


def test_dropping_leaves_duplicates_unlabelled_rows_and_other_splits(run):
    data = "x,y,part\n1,a,train\n1,b,train\n2,a,train\n2,a,train\n2,,train\n1,a,test\n2,b,test\n"
    result = run([SPLIT, {"use": "resolve.drop"}], data, target="y", ignore="part")
    assert rows(result, "_row") == [(2,), (3,), (4,), (5,), (6,)]
    assert "1 conflict among 2 training rows (the first: rows 1, 2)" in result.warnings[-1]


def test_tolerance_is_for_numbers_only(run):
    data = {"x": [1, 1.04, 1.02, 2], "c": list("ppqp"), "y": list("abba")}
    result = run([{"use": "resolve.drop", "tolerance": 0.05}], data, target="y")
    assert rows(result, "x") == [(1.02,), (2,)]


def test_dropping_every_row_is_an_error(run):
    with pytest.raises(DataError, match="leaves none"):
        run([{"use": "resolve.drop"}], {"x": [1, 1], "y": [0, 1]}, target="y")


@pytest.mark.parametrize("stage", [{"use": "resolve.drop"}, {"use": "resolve.merge"}])
def test_resolving_before_the_split_is_refused(run, stage):
    with pytest.raises(SpecError, match="split"):
        run([stage, {"use": "split.random"}], PATTERNS, **BITS)


def test_or_turns_on_every_output_that_any_row_wants(run):
    result = run([{"use": "resolve.merge", "how": "or"}], PATTERNS, **BITS)
    assert rows(result, "x", "y", "_row")[2:] == [([0, 0, 1, 1], [0, 1, 1, 1], None)]


@pytest.mark.parametrize(
    ("how", "merged"), [("auto", 4), ("mean", 4), ("median", 2.5), ("vote", 1)]
)
def test_numbers_merge(run, how, merged):
    data = {"x": [7, 7, 8, 7, 7], "y": [10, 1, 0, 4, 1]}
    result = run([{"use": "resolve.merge", "how": how}], data, target="y")
    assert rows(result, "x", "y") == [(8, 0), (7, merged)]


def test_classes_vote_and_the_network_learns_the_winner(run):
    data = {"x": [0, 0, 0, 1], "y": list("abba")}
    result = run([{"use": "resolve.merge"}, NET], data, target="y")
    assert rows(result, "x", "y") == [(1, "a"), (0, "b")]
    assert result.model().predict(pa.table({"x": [0, 1]}))["y_predicted"].to_pylist() == ["b", "a"]


def test_one_hot_targets_average_into_shares(run):
    stages = [
        {"use": "encode.onehot", "columns": "y"},
        {"use": "resolve.merge", "how": "mean"},
        NET,
    ]
    result = run(stages, {"x": [0, 0, 0, 0, 1], "y": list("abbba")}, target="y")
    assert rows(result, "y") == [([1, 0],), ([0.25, 0.75],)]
    assert result.model().predict(pa.table({"x": [0, 1]}))["y_predicted"].to_pylist() == ["b", "a"]


@pytest.mark.parametrize("targets", [["0101", "0010"], [101, 10]])
def test_or_on_patterns_that_were_not_read_as_bits_says_how_to(run, targets):
    with pytest.raises((SpecError, DataError), match="bits"):
        run([{"use": "resolve.merge", "how": "or"}], {"x": [1, 1], "y": targets}, target="y")


def test_expanding_lets_the_network_tell_rows_apart(run):
    data = {"x": [0, 0, 1, 1], "site": list("ABAB"), "y": list("abab")}
    result = run([{"use": "resolve.expand", "by": "site"}, NET], data, target="y", ignore="site")
    assert not any("conflict" in warning for warning in result.warnings)
    new = pa.table({"site": ["B", "A"], "x": [0, 0]})
    assert result.model().predict(new)["y_predicted"].to_pylist() == ["b", "a"]


def test_expanding_reports_the_conflicts_that_are_left(run):
    result = run([{"use": "resolve.expand", "by": "site"}], PATTERNS + "B,0001,1111\n", **BITS)
    assert "leaves 1 conflict among 2 training rows (the first: rows 4, 5)" in result.warnings[-1]


def test_time_and_series_keep_their_roles_and_gain_inputs(run):
    data = "day,shop,x,y\n2020-01-01,A,0,1\n2020-01-02,A,0,2\n2020-01-05,B,0,3\n"
    stages = [{"use": "resolve.expand", "by": ["day", "shop"]}]
    result = run(stages, data, target="y", time="day", series="shop")
    assert rows(result, "day_input", "shop_input") == [(0, 0), (0.25, 0), (1, 1)]
    assert result.raw("resolve").schema["day"].role == "time"


def test_expanding_by_the_target_is_refused(run):
    with pytest.raises(SpecError, match="role target"):
        run([{"use": "resolve.expand", "by": "y"}], PATTERNS, **BITS)


def test_each_way_of_resolving_makes_the_example_learnable(example):
    result = example("conflicts")
    for stage in ("drop_score", "merge_score", "expand_score"):
        assert result.metric("accuracy", split="train", stage=stage) == 1
