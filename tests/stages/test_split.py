from collections import Counter

import numpy as np
import pytest

import nnflow


def parts(result):
    return np.array(result.table("split")["_split"].to_pylist())


def test_shares_are_exact_and_stratified(run):
    y = np.repeat(["a", "b", "rare", "once"], [700, 279, 20, 1])
    found = parts(
        run(
            [{"use": "split.random", "validation": 0.1}], {"x": np.arange(1000), "y": y}, target="y"
        )
    )
    assert Counter(found) == {"train": 700, "validation": 100, "test": 200}
    assert Counter(y[found == "test"]) == {"a": 140, "b": 56, "rare": 4}
    assert found[-1] == "train"


def test_the_seed_moves_the_split_and_the_validation_share_does_not_move_the_test_rows(run):
    def test_rows(seed, validation):
        return (
            parts(
                run([{"use": "split.random", "validation": validation}], {"x": np.arange(50)}, seed)
            )
            == "test"
        )

    assert (test_rows(0, 0.1) == test_rows(0, 0.3)).all()
    assert (test_rows(0, 0.1) != test_rows(1, 0.1)).any()


def test_groups_stay_together(run):
    patient = np.random.default_rng(0).integers(0, 40, 400)
    found = parts(run([{"use": "split.random", "group": "patient"}], {"patient": patient}))
    assert len(set(zip(patient, found, strict=True))) == 40
    assert np.mean(found == "test") == pytest.approx(0.2, abs=0.03)


def test_test_files_stay_test_when_validation_is_split_off(run, tmp_path):
    for name, rows in (("train", 20), ("test", 7)):
        (tmp_path / f"{name}.csv").write_text("x\n" + "1\n" * rows)
    read = {"use": "read.csv", "path": {"train": "train.csv", "test": "test.csv"}}
    found = parts(run([read, {"use": "split.random", "validation": 0.25}]))
    assert Counter(found[:20]) == {"train": 15, "validation": 5}
    assert set(found[20:]) == {"test"}


def test_one_cut_in_time_serves_all_series(run):
    data = {
        "day": [*range(10, 0, -1), *range(1, 11)],
        "shop": ["a"] * 10 + ["b"] * 10,
        "x": range(20),
    }
    found = parts(
        run(
            [{"use": "split.time", "validation": 0.2, "test": 0.3}], data, time="day", series="shop"
        )
    )
    assert (
        list(found[10:])
        == list(found[:10][::-1])
        == ["train"] * 5 + ["validation"] * 2 + ["test"] * 3
    )


@pytest.mark.parametrize(
    ("cuts", "counts"),
    [
        ({"validation": "2020-01-05", "test": "2020-01-09"}, [4, 4, 2]),
        ({"validation": 0.25, "test": "2020-01-09"}, [6, 2, 2]),
        ({"validation": "2020-01-05", "test": 0.1}, [4, 5, 1]),
    ],
)
def test_cuts_at_dates(run, cuts, counts):
    data = {"day": [f"2020-01-{day:02}" for day in range(1, 11)], "x": range(10)}
    result = run([{"use": "split.time", **cuts}], data, time="day")
    assert list(parts(result)) == list(np.repeat(["train", "validation", "test"], counts))
    assert result.warnings == []


def test_a_cut_after_the_last_row_is_an_error(run):
    with pytest.raises(nnflow.DataError, match="starts after the last"):
        run([{"use": "split.time", "test": 2030}], {"year": [2000, 2001], "x": [1, 2]}, time="year")


def test_a_split_column_with_labels_of_its_own(run):
    stage, data = (
        {"use": "split.column", "column": "p"},
        {"p": ["Train", "hold", "val"], "x": [1, 2, 3]},
    )
    with pytest.raises(nnflow.DataError, match='"hold"'):
        run([stage], data)
    assert list(parts(run([stage | {"values": {"hold": "test"}}], data))) == [
        "train",
        "test",
        "validation",
    ]


def test_smaller_training_sets_lie_within_larger_ones(run):
    def rows(size):
        table = run([{"use": "split.random", "train_size": size}], {"x": np.arange(100)}).table(
            "split"
        )
        return {(row["x"], row["_split"]) for row in table.to_pylist()}

    assert rows(10) < rows(0.5) < rows(1)
    assert Counter(part for _, part in rows(10)) == {"train": 10, "validation": 15, "test": 20}


def test_a_dated_validation_leaves_the_test_file_alone(run, tmp_path):
    for name, years in (("a", range(2000, 2008)), ("b", range(2008, 2010))):
        (tmp_path / f"{name}.csv").write_text("t,x\n" + "".join(f"{year},1\n" for year in years))
    read = {"use": "read.csv", "path": {"train": "a.csv", "test": "b.csv"}, "time": "t"}
    found = parts(run([read, {"use": "split.time", "validation": 2006}]))
    assert list(found) == ["train"] * 6 + ["validation"] * 2 + ["test"] * 2


@pytest.mark.parametrize("where", ["t < 20", "t >= 80"])
def test_shares_in_time_are_of_the_rows_that_are_kept(run, where):
    stages = [{"use": "select.rows", "where": where}, {"use": "split.time"}]
    found = parts(run(stages, {"t": range(100), "x": range(100)}, time="t"))
    assert Counter(found) == {"train": 14, "validation": 3, "test": 3}


def test_without_times_each_series_is_cut_along_its_rows(run):
    data = {"shop": ["a"] * 40, "item": np.repeat(["p", "q"], 20), "x": range(40)}
    found = parts(run([{"use": "split.time"}], data, series=["shop", "item"]))
    assert list(found) == (["train"] * 14 + ["validation"] * 3 + ["test"] * 3) * 2
