import numpy as np
import pytest
from minisom import MiniSom

from nnflow.numerics import threads
from nnflow.numerics.grid import Grid
from nnflow.numerics.som.batch import train_batch
from nnflow.numerics.som.online import train_online
from nnflow.numerics.som.start import first_weights
from nnflow.numerics.som.winners import winners

GRIDS = [Grid(4, 6), Grid(5, 3, True), Grid(3, 5, False, True), Grid(4, 3, True, True), Grid(1, 5)]
PAIR = np.array([[0.0], [10.0]])


def rows_with_gaps(rng, count=60):
    x = rng.normal(size=(count, 4))
    x[:, 1:][rng.random((count, 3)) < 0.2] = np.nan
    return x


def distances(x, weights):
    return np.sqrt(np.nanmean((x[:, None] - weights) ** 2, axis=2) * x.shape[1])


def influence(grid, winner, radius, bubble):
    gaps = grid.squared_distances(winner[:, None], np.arange(grid.units))
    return 1.0 * (gaps <= radius**2) if bubble else np.exp(-gaps / (2 * radius**2))


def test_the_worked_online_step():
    step = np.array([0]), np.array([1.0]), np.array([0.5])
    weights = train_online(np.array([[1.0]]), PAIR, Grid(1, 2), [step])
    np.testing.assert_allclose(weights.ravel(), [0.5, 7.27061], atol=1e-5)


def test_the_worked_batch_step():
    weights = train_batch(np.array([[0.0], [1], [9], [10]]), PAIR, Grid(1, 2), np.array([1.0]))
    np.testing.assert_allclose(weights.ravel(), [3.897866, 6.102134], atol=1e-6)


@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
def test_online_training_agrees_with_minisom(topology):
    x = np.random.default_rng(0).random((200, 6))
    # MiniSom's first axis runs across, and with an odd number of rows it shifts the rows as we do.
    peer = MiniSom(7, 5, 6, sigma=2, learning_rate=0.5, topology=topology, random_seed=0)
    start = peer.get_weights().transpose(1, 0, 2).reshape(35, 6).copy()
    peer.train_batch(x, 600)
    steps = np.arange(600)
    decay = 1 / (1 + steps / 300)
    lessons = [(s % 200, 2 * decay[s], 0.5 * decay[s]) for s in np.split(steps, [1, 250])]
    grid = Grid(5, 7, topology == "hexagonal")
    weights = train_online(x, start, grid, lessons)
    np.testing.assert_allclose(
        weights, peer.get_weights().transpose(1, 0, 2).reshape(35, 6), atol=1e-5
    )
    found = winners(x, weights)
    assert found.distance.mean() == pytest.approx(peer.quantization_error(x), rel=1e-5)
    apart = ~grid.adjacent(found.first, found.second)
    assert 0 < apart.mean() == pytest.approx(peer.topographic_error(x))


@pytest.mark.parametrize("bubble", [False, True])
@pytest.mark.parametrize("grid", GRIDS)
def test_batch_training_follows_its_definition(grid, bubble):
    rng = np.random.default_rng(1)
    x, start = rows_with_gaps(rng), rng.normal(size=(grid.units, 4))
    h = influence(grid, distances(x, start).argmin(axis=1), 1.5, bubble)
    expected = h.T @ np.nan_to_num(x) / (h.T @ ~np.isnan(x))
    found = train_batch(x, start, grid, np.array([1.5]), bubble=bubble)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("bubble", [False, True])
@pytest.mark.parametrize("grid", GRIDS)
def test_online_training_follows_its_definition(grid, bubble):
    rng = np.random.default_rng(2)
    x, start = rows_with_gaps(rng), rng.normal(size=(grid.units, 4))
    lesson = rng.permutation(60), np.geomspace(3, 0.5, 60), np.geomspace(0.3, 0.05, 60)
    expected = start.copy()
    for row, radius, rate in zip(*lesson, strict=True):
        h = influence(grid, distances(x[[row]], expected).argmin(axis=1), radius, bubble)
        expected += rate * h.T * np.nan_to_num(x[row] - expected)
    found = train_online(x, start, grid, [lesson], bubble=bubble)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_unit_out_of_reach_stays_where_it_is():
    start = np.arange(80.0)[:, None]
    weights = train_batch(np.zeros((3, 1)), start, Grid(1, 80), np.array([0.5]))
    assert (weights[1, 0], weights[79, 0]) == (0, 79)


def test_the_pca_start_lies_in_the_plane_of_the_rows():
    x = np.array([[3.0, 6, 9], [-3, -6, -9], [1, 1, -1], [-1, -1, 1]])
    weights = first_weights(x, Grid(3, 5), "pca", np.random.default_rng(0))
    np.testing.assert_allclose(weights @ [5, -4, 1], 0, atol=1e-9)
    along, down = weights[1] - weights[0], weights[5] - weights[0]
    assert np.linalg.norm(along) > np.linalg.norm(down) > 0.1


@pytest.mark.parametrize("start", ["pca", "sample", "random"])
@pytest.mark.parametrize("x", [[[1.0]], [[1.0, np.nan], [2, np.nan]], [[5.0, 5], [5, 5]]])
def test_every_start_is_finite_on_degenerate_rows(start, x):
    weights = first_weights(np.array(x), Grid(2, 3), start, np.random.default_rng(0))
    assert weights.shape == (6, len(x[0]))
    assert np.isfinite(weights).all()


def test_a_row_with_a_gap_is_matched_on_what_it_has():
    x, start = np.array([[np.nan, 9], [np.nan, np.nan]]), np.array([[0.0, 0], [10, 10]])
    found = winners(x, start)
    assert found.first.tolist() == [1, -1]
    np.testing.assert_allclose(found.distance, [np.sqrt(2), np.nan])
    step = np.array([0]), np.array([0.1]), np.array([0.5])
    online = train_online(x[:1], start, Grid(1, 2), [step])
    np.testing.assert_allclose(online, [[0, 0], [10, 9.5]], atol=1e-6)
    batch = train_batch(x[:1], start, Grid(1, 2), np.array([0.5]), bubble=True)
    np.testing.assert_allclose(batch, [[0, 0], [10, 9]], atol=1e-6)


@pytest.mark.parametrize("scale", [1e-25, 1, 1e25])
def test_winners_are_exact_where_float32_cannot_tell_units_apart(scale):
    rng = np.random.default_rng(3)
    weights = (rng.normal(size=(40, 4)) + rng.choice([-1e5, 1e5], (40, 1))) * scale
    x = (rows_with_gaps(rng, 500) + 1e5) * scale
    found, expected = winners(x, weights), distances(x, weights)
    assert (np.c_[found.first, found.second] == expected.argsort(axis=1)[:, :2]).all()
    np.testing.assert_allclose(found.distance, expected.min(axis=1))
    assert winners(x[7:8], weights).distance[0] == found.distance[7]


def test_one_core_and_two_give_the_same_map(monkeypatch):
    rng = np.random.default_rng(4)
    x, start = rng.normal(size=(9000, 8)), rng.normal(size=(30, 8))
    maps = set()
    for cores in (1, 2, 5):
        monkeypatch.setattr(threads, "cores", lambda cores=cores: cores)
        with threads.one_blas_thread:
            maps.add(train_batch(x, start, Grid(5, 6), np.array([2.0, 1.0])).tobytes())
    assert len(maps) == 1


def test_weights_of_the_wrong_shape_never_reach_a_kernel():
    with pytest.raises(ValueError, match="do not fit"):
        winners(np.zeros((3, 2)), np.zeros((4, 1)))
