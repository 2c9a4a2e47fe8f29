from collections import Counter

import pytest

from nnflow import SpecError

DATA = {
    "x": list(range(16)),
    "y": list("aaaaaaaabbbcaaab"),
    "part": ["train"] * 12 + ["test"] * 4,
}


def balanced(run, **options):
    stages = [{"use": "split.column", "column": "part"}, {"use": "augment.balance", **options}]
    table = run(stages, DATA, target="y", ignore="part").raw("augment")
    assert table.take(table.rows_in(2)).numbers("x").tolist() == [12, 13, 14, 15]
    return table.take(table.rows_in(0))


@pytest.mark.parametrize(
    ("how", "ratio", "sizes"),
    [("over", 1, [8, 8, 8]), ("over", 0.25, [8, 3, 2]), ("under", 1, [1, 1, 1])],
)
def test_training_classes_are_evened_out(run, how, ratio, sizes):
    assert balanced(run, how=how, ratio=ratio).categories("y").counts().tolist() == sizes


def test_the_rows_of_a_class_are_repeated_about_equally(run):
    copies = Counter(balanced(run).numbers("x").tolist())
    assert sorted(copies[x] for x in (8, 9, 10)) == [2, 3, 3]
    assert max(copies) == 11


def test_a_number_has_no_classes(run):
    with pytest.raises(SpecError, match="types"):
        run([{"use": "augment.balance"}], DATA, target="x")
