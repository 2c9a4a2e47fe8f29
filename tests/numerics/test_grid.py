import numpy as np
import pytest

from nnflow.numerics.grid import Grid


def neighbours(grid):
    return np.bincount(np.concatenate(grid.links()), minlength=grid.units)


@pytest.mark.parametrize(("rows", "cols"), [(3, 5), (5, 3)])
def test_an_inner_hexagonal_unit_has_six_neighbours_at_distance_one(rows, cols):
    grid, units = Grid(rows, cols, hexagonal=True), np.arange(15)
    for inner in units.reshape(rows, cols)[1:-1, 1:-1].ravel():
        assert grid.squared_distances(inner, units)[grid.adjacent(inner, units)].tolist() == [1] * 6
        assert neighbours(grid)[inner] == 6


def test_hexagonal_distances_are_those_between_the_positions():
    units = np.arange(20)
    row, col = np.divmod(units, 5)
    places = col + row % 2 / 2 + 1j * row * np.sqrt(3) / 2
    found = Grid(4, 5, hexagonal=True).squared_distances(units[:, None], units)
    np.testing.assert_allclose(found, np.abs(places[:, None] - places) ** 2)


def test_diagonal_units_are_neighbours_on_a_rectangular_grid():
    assert neighbours(Grid(3, 3)).tolist() == [3, 5, 3, 5, 8, 5, 3, 5, 3]


@pytest.mark.parametrize(
    ("grid", "count"),
    [(Grid(4, 5, False, True), 8), (Grid(4, 5, True, True), 6), (Grid(1, 7, False, True), 2)],
)
def test_a_torus_has_no_edge(grid, count):
    assert set(neighbours(grid)) == {count}
