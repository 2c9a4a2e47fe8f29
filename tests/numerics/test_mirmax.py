import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from nnflow.numerics import threads
from nnflow.numerics.grid import Grid
from nnflow.numerics.mirmax import classes
from nnflow.numerics.mirmax.layout import arrange


def cluster(codes, levels, count):
    return classes.cluster(codes, levels, count, np.random.default_rng(0), restarts=4, epochs=100)


def bits(codes, assigned):
    return sum(mutual_info_score(column, assigned) for column in codes.T) / np.log(2)


def test_the_worked_classes_carry_two_bits():
    counts = cluster(np.array([[0, 0], [0, 0], [1, 1], [1, 1]], np.uint8), 2, 2)
    assert classes.information(counts).sum() == pytest.approx(2)


@pytest.mark.parametrize(("cols", "r"), [(3, 0.866025), (4, 1)])
def test_the_worked_layouts(cols, r):
    centres = np.array([[0.0], [1], [3]])
    _, found = arrange(centres, Grid(1, cols), np.random.default_rng(0), restarts=8)
    assert found == pytest.approx(r, abs=1e-6)


def test_no_single_move_adds_information_after_the_climb():
    codes = np.random.default_rng(1).integers(3, size=(30, 4), dtype=np.uint8)
    counts = cluster(codes, 3, 3)
    assigned, second = classes.best_classes(codes, counts)
    assert (assigned != second).all()
    reached = bits(codes, assigned)
    assert classes.information(counts).sum() == pytest.approx(reached)
    for row in range(30):
        for step in (1, 2):
            moved = (assigned + step * (np.arange(30) == row)) % 3
            assert classes.information(classes.tally(codes, moved, 3, 3)).sum() <= reached + 1e-9


def test_no_swap_betters_the_reported_correlation():
    rng, grid = np.random.default_rng(2), Grid(4, 5, hexagonal=True)
    centres = rng.normal(size=(12, 2))
    cells, r = arrange(centres, grid, rng, restarts=4)
    a, b = np.triu_indices(12, 1)
    in_data = np.linalg.norm(centres[a] - centres[b], axis=1)

    def correlation(cells):
        return np.corrcoef(in_data, np.sqrt(grid.squared_distances(cells[a], cells[b])))[0, 1]

    assert len(set(cells)) == 12
    assert r == pytest.approx(correlation(cells))
    for here in cells:
        for there in range(20):
            swapped = np.select([cells == here, cells == there], [there, here], cells)
            assert correlation(swapped) <= r + 1e-9


def test_levels_share_the_rows_and_a_common_value_takes_only_one():
    x = np.c_[np.arange(12), [0] * 9 + [1, 2, 3], [0, 7] * 6, [0, 1, 2, 3, 4] + [5] * 7]
    codes = classes.to_levels(x, classes.level_edges(x, 3))
    sizes = [np.bincount(column).tolist() for column in codes.T]
    assert sizes == [[4, 4, 4], [9, 1, 2], [6, 6], [4, 1, 7]]


def test_one_core_and_two_give_the_same_classes_and_layout(monkeypatch):
    codes = np.random.default_rng(3).integers(4, size=(500, 6), dtype=np.uint8)
    results = set()
    for cores in (1, 2):
        monkeypatch.setattr(threads, "cores", lambda cores=cores: cores)
        counts = cluster(codes, 4, 9)
        cells, _ = arrange(counts[:, 0].T, Grid(4, 4), np.random.default_rng(0), restarts=4)
        results.add(counts.tobytes() + cells.tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("shape", [(1, 3, 2), (2, 2, 2), (2, 3, 0), (2, 3)])
def test_a_tally_of_the_wrong_shape_never_reaches_a_kernel(shape):
    with pytest.raises(ValueError, match=r"do not fit|more than 2 levels"):
        classes.best_classes(np.array([[0, 2]], np.uint8), np.ones(shape, np.int64))
