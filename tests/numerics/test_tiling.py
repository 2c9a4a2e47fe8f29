from itertools import product

import numpy as np
import pytest

from nnflow.numerics import tiling


def parity(bits):
    x = np.array(list(product([0, 1], repeat=bits)), np.float32)
    return x, x.sum(axis=1) % 2 == 1


def answers(layers, x):
    for layer in layers:
        x = np.where(x @ layer[:, :-1].T + layer[:, -1] > 0, 1, -1)
    return x[:, 0] > 0


@pytest.mark.parametrize("bits", range(2, 9))
def test_parity_is_fitted_and_the_masters_errors_fall_strictly(bits):
    x, odd = parity(bits)
    layers, errors = tiling.grow(x, odd, 200, 2000, np.random.default_rng(0))
    assert (answers(layers, x) == odd).all()
    assert errors[-1] == 0
    assert (np.diff(errors) < 0).all()


@pytest.mark.parametrize("seed", range(5))
def test_it_converges_on_random_labels_however_poor_the_pocket(seed):
    rng = np.random.default_rng(seed)
    x, wanted = rng.normal(size=(60, 2)).astype(np.float32), rng.random(60) < 0.3
    layers, errors = tiling.grow(x, wanted, 1, 5000, rng)
    assert (answers(layers, x) == wanted).all()
    assert (np.diff(errors) < 0).all()


@pytest.mark.parametrize("most", [1, 2, 3, 5, 9])
def test_growth_stops_at_the_limit_with_a_working_network(most):
    x, odd = parity(8)
    layers, errors = tiling.grow(x, odd, 5, most, np.random.default_rng(0))
    assert sum(map(len, layers)) <= most
    assert (answers(layers, x) != odd).sum() == errors[-1] > 0


def test_contradictions_are_counted_whatever_the_sign_of_zero():
    x = np.array([[0.0], [-0.0], [1.0], [1.0]], np.float32)
    assert tiling.contradicted(x, np.array([0, 1, 1, 1])) == 2
