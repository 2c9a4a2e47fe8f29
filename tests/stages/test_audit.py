import pytest

from nnflow.stages.audit import samples_needed

DATA = """x,tree,y,part
1,oak,a,train
2,oak,a,train
1,oak,b,train
2,oak,a,train
3,elm,b,train
2,oak,b,test
9,ash,c,test
"""


def findings(result, check, *names):
    rows = result.table("audit").to_pylist()
    return [tuple(row[name] for name in names) for row in rows if row["check"] == check]


@pytest.fixture
def audited(run):
    stages = [{"use": "split.column", "column": "part"}, {"use": "audit.exemplars"}]
    return run(stages, DATA, target="y", ignore="part")


@pytest.mark.parametrize(("weights", "accuracy", "rows"), [(60, 0.95, 1200), (100, 0.9, 1000)])
def test_samples_needed(weights, accuracy, rows):
    assert samples_needed(weights, accuracy) == rows


def test_a_10_4_1_network_has_49_weights(run):
    data = {f"x{i}": [0, 1, i] for i in range(10)} | {"y": [1, 2, 3]}
    stages = [{"use": "train.bpn", "hidden": [4], "epochs": 1}, {"use": "audit.exemplars"}]
    result = run(stages, data, target="y")
    assert findings(result, "weights", "value") == [(49,)]
    assert findings(result, "samples_needed", "value") == [(490,)]
    assert any("need 490 training rows" in warning for warning in result.warnings)


def test_conflicts_and_duplicates_come_with_their_source_rows(audited):
    assert findings(audited, "conflict", "value", "rows") == [(2, "1, 3")]
    assert findings(audited, "duplicates", "split", "rows") == [("train", "4"), ("test", None)]
    assert findings(audited, "also_in_train", "split", "value", "rows") == [("test", 1, "6")]


def test_classes_are_counted_in_each_split(audited):
    counts = findings(audited, "class", "detail", "value")
    assert counts == [("a", 3), ("b", 2), ("c", 0), ("a", 0), ("b", 1), ("c", 1)]


def test_values_that_training_does_not_cover_are_named(audited):
    assert findings(audited, "outside_training", "column", "detail", "rows") == [
        ("x", "training covers 1 to 3", "7"),
        ("tree", '"ash" not in training', "7"),
        ("y", '"c" not in training', "7"),
    ]


def test_source_rows_are_those_of_the_file_though_time_sorts_them(run):
    data = "t,x,y\n3,0,a\n2,1,a\n1,0,b\n0,2,b\n"
    result = run([{"use": "audit.exemplars"}], data, target="y", time="t")
    assert findings(result, "conflict", "rows") == [("1, 3",)]


def test_made_up_rows_are_not_duplicates(run):
    stages = [{"use": "augment.balance"}, {"use": "audit.exemplars"}]
    result = run(stages, {"x": [1, 2, 3, 4], "y": list("aaab")}, target="y")
    assert findings(result, "duplicates", "value") == [(0,)]


def test_a_trend_that_leaves_the_training_range_gets_a_warning(run):
    data = {"trend": list(range(100)), "cycle": [0, 1] * 50, "y": list(range(0, -100, -1))}
    result = run([{"use": "split.time"}, {"use": "audit.exemplars"}], data, target="y")
    assert result.warnings[-1].endswith('beyond what training covers in "trend", "y".')
