import numpy as np
import pytest

from nnflow.numerics.art import Art, TooManyCategories

BITS = np.array([[1.0, 1, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1]])


def categories(art, x):
    return art.classify(x, art.learn(x, 10, 1000).weights)[0].tolist()


def test_the_worked_fuzzy_case():
    assert categories(Art(True, 0.75), np.array([[0.1], [0.3], [0.8], [0.5]])) == [0, 0, 1, 2]


def test_the_worked_binary_cases():
    assert categories(Art(False, 0.6), BITS) == [0, 0, 1]
    assert categories(Art(False, 0.7), BITS) == [0, 1, 2]


@pytest.mark.parametrize("rate", [1.0, 0.5])
def test_one_pass_equals_the_search_as_published(rate):
    x = np.random.default_rng(0).random((300, 3))
    expected = []
    for row in np.hstack([x, 1 - x]):
        for w in sorted(expected, key=lambda w: -np.minimum(row, w).sum() / (0.001 + w.sum())):
            if np.minimum(row, w).sum() / row.sum() >= 0.9:
                w[:] = rate * np.minimum(row, w) + (1 - rate) * w
                break
        else:
            expected.append(row.copy())
    assert len(expected) > 64  # past the room that learning starts with
    np.testing.assert_allclose(Art(True, 0.9, rate=rate).learn(x, 1, 1000).weights, expected)


def test_every_training_row_resonates_once_learning_settles():
    x = np.random.default_rng(1).integers(2, size=(200, 6)).astype(np.float32)
    x[5] = 0
    art = Art(False, 0.6)
    learned = art.learn(x, 20, 1000)
    assert learned.settled
    assert art.classify(x, learned.weights)[1].all()


def test_a_match_falls_with_the_distance_from_the_box_even_outside_the_unit_range():
    x, point_at_one = np.array([[0.74], [0.75], [1.25], [1.26]]), np.array([[1.0, 0]])
    assert Art(True, 0.75).classify(x, point_at_one)[1].tolist() == [False, True, True, False]


def test_learning_stops_at_the_limit_of_categories():
    with pytest.raises(TooManyCategories):
        Art(False, 0.7).learn(BITS, 1, 2)


@pytest.mark.parametrize("shape", [(2, 4), (0, 8), (8,)])
def test_weights_of_the_wrong_shape_never_reach_a_kernel(shape):
    with pytest.raises(ValueError, match="do not fit"):
        Art(True, 0.5).classify(BITS, np.ones(shape))
