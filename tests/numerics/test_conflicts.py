import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from nnflow.numerics.conflicts import alike, commonest, conflicting, identical, medians

VALUES = st.sampled_from([0.0, -0.0, 0.25, 0.5, 1.0, 1.25, 3.0, np.nan, -np.nan, np.inf])


def leaders_by_all_pairs(codes, numbers, tolerance):
    leaders = []
    for row in range(len(codes)):
        near = (
            other
            for other in sorted(set(leaders))
            if codes[row] == codes[other]
            and np.allclose(numbers[row], numbers[other], 0, tolerance, equal_nan=True)
        )
        leaders.append(next(near, row))
    return leaders


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    arrays(float, st.tuples(st.integers(0, 25), st.integers(2, 4)), elements=VALUES),
    st.sampled_from([0, 0.25, 0.6]),
)
def test_groups_are_those_that_comparing_all_pairs_gives(table, tolerance):
    codes, numbers = table[:, 0] > 1, table[:, 1:]
    found = alike(len(table), [codes], [numbers], tolerance)
    assert found.tolist() == leaders_by_all_pairs(codes, numbers, tolerance)


@pytest.mark.parametrize(
    ("values", "leaders"),
    [
        ([0.0499, 0.0501, 0.0999, 0.1001], [0, 0, 0, 0]),  # rounding would part some of these
        ([1.0, 1.1, 1.2001], [0, 0, 2]),
        ([0, 0.08, 0.16, 0.24, 0.32], [0, 0, 2, 2, 4]),  # and chaining would join all of these
    ],
)
def test_tolerance_is_measured_from_the_first_row_of_a_group(values, leaders):
    assert alike(len(values), [], [np.array(values)], 0.1).tolist() == leaders


def test_a_difference_in_the_last_of_many_values_counts(monkeypatch):
    monkeypatch.setattr("nnflow.numerics.conflicts._CELLS", 1)
    wide = np.ones((3, 100))
    wide[1, -1] = 2
    assert identical(3, [np.zeros(3), wide]).tolist() == [0, 1, 0]


def test_planted_conflicts_are_found_in_a_million_rows():
    rng = np.random.default_rng(0)
    inputs, targets = rng.integers(0, 1000, (1_000_000, 6)), np.zeros(1_000_000)
    inputs[-200:] = inputs[:200]
    targets[-100:] = 1
    disputed = conflicting(alike(len(inputs), [], list(inputs.T)), [targets])
    assert np.flatnonzero(disputed).tolist() == [*range(100, 200), *range(999_900, 1_000_000)]


def test_medians_and_votes_of_runs():
    values, starts = np.array([[9.0], [1], [1], [7], [4], [8], [2]]), np.array([0, 3])
    assert medians(values, starts).tolist() == [[1], [5.5]]
    assert values[commonest(values, starts)].tolist() == [[1], [7]]
