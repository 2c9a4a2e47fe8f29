"""The compiled network against a plain one in float64, and against numerical derivatives."""

import os
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

from nnflow.numerics.network import damage, descent, training
from nnflow.numerics.network.descent import Descent, Settings
from nnflow.numerics.network.lanes import LANES
from nnflow.numerics.network.layout import Layout
from nnflow.numerics.network.network import Network

ACTIVATIONS = {"relu": lambda z: np.maximum(z, 0), "logistic": expit, "tanh": np.tanh}
OUTPUTS = {"linear": lambda z: z, "logistic": expit, "softmax": lambda z: softmax(z, axis=1)}
HEADS = [
    h for h in product(OUTPUTS, ["squared", "cross_entropy"]) if h != ("linear", "cross_entropy")
]


class Case:
    def __init__(self, activation="tanh", heads=((3, "softmax", "cross_entropy"),), hidden=(5, 4),
                 dense=3, onehots=((3, 1.0), (2, 0.8)), count=11):  # fmt: skip
        rng = np.random.default_rng(0)
        self.activation, self.heads, self.count = activation, heads, count
        self.layout = Layout(dense, onehots, hidden, activation, heads)
        x = rng.normal(size=(count, dense)).astype(np.float32)
        codes = np.array([rng.integers(-1, n, count) for n, _ in onehots]).reshape(-1, count).T
        units = [(codes[:, [i]] == np.arange(n)) * high for i, (n, high) in enumerate(onehots)]
        self.x = np.hstack([x, *units])
        self.y = np.hstack([softmax(rng.normal(size=(count, h[0])) * 3, axis=1) for h in heads])
        self.y[0, : heads[0][0]] = np.nan
        self.codes, self.rows = codes, self.layout.rows(x, codes, self.y)
        self.network = training.untrained(self.layout, [rng])
        self.layers = self.current()

    def current(self):
        return [layer[0].astype(np.float64) for layer in self.network.layers()]

    def outputs(self, layers):
        a = self.x
        for layer in layers:
            z = layer[0] + a @ layer[1:]
            a = ACTIVATIONS[self.activation](z)
        parts = np.split(z, np.cumsum([h[0] for h in self.heads]), axis=1)
        return np.hstack([OUTPUTS[h[1]](part) for h, part in zip(self.heads, parts, strict=False)])

    def loss(self, layers):
        total, start, outputs = 0, 0, self.outputs(layers)
        for width, output, loss in self.heads:
            p, t = outputs[:, start : start + width], self.y[:, start : start + width]
            if loss == "squared":
                total += np.nansum((p - t) ** 2) / 2
            else:
                total -= np.nansum(t * np.log(p) + (output == "logistic") * (1 - t) * np.log(1 - p))
            start += width
        return total / self.count

    def differences(self, layers, function, h=1e-5):
        """`function`'s central difference for every weight, in one list."""
        found = []
        for layer in layers:
            for place in np.ndindex(layer.shape):
                layer[place] += h
                above = function(layers)
                layer[place] -= 2 * h
                found.append((above - function(layers)) / (2 * h))
                layer[place] += h
        return np.array(found)

    def descend(self, optimizer="sgd", rate=1.0, momentum=0.0, batch=10**6, epochs=1, *,
                final=None, threads=1, **more):  # fmt: skip
        rule = Settings(
            optimizer, rate, rate if final is None else final, momentum, batch, epochs, **more
        )
        rng, weights = np.random.default_rng(1), self.network.members[0]
        self.descent = Descent(self.layout, weights, self.rows, np.arange(self.count), rule, rng)
        self.descent.scratch = self.descent.scratch._replace(sheets=self.layout.sheets(threads))
        self.descent.team.next = lambda: (threads, False)
        for _ in range(epochs):
            list(self.descent.epoch())
        return flat(self.current())


def flat(layers):
    return np.concatenate([layer.ravel() for layer in layers])


def shaped(weights, like):
    parts = np.split(weights.copy(), np.cumsum([layer.size for layer in like]))
    return [part.reshape(layer.shape) for part, layer in zip(parts, like, strict=False)]


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("head", HEADS)
def test_gradients_agree_with_numerical_ones(activation, head):
    case = Case(activation, [(3, *head), (1, "linear", "squared")])
    gradient = flat(case.layers) - case.descend()
    np.testing.assert_allclose(gradient, case.differences(case.layers, case.loss), atol=2e-6)
    assert case.descent.loss == pytest.approx(case.loss(case.layers), rel=1e-5)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    dense=st.sampled_from([0, 1, 7, 8, 9, 50, 600]),
    hidden=st.lists(st.integers(1, 140), max_size=3),
    outputs=st.integers(2, 20),
    count=st.sampled_from([2, 3, 4, 5, 6, 7, 9, 10, 14, 33, 257, 600]),
)
def test_outputs_and_gradients_are_right_for_any_shape(dense, hidden, outputs, count):
    case = Case("tanh", [(outputs, "softmax", "cross_entropy")], hidden, dense, count=count)
    np.testing.assert_allclose(
        case.network.outputs(case.rows), case.outputs(case.layers), atol=1e-5
    )
    start = flat(case.layers)
    gradient = start - case.descend()
    way = np.random.default_rng(2).normal(size=len(start)) / len(start) ** 0.5
    above, below = (case.loss(shaped(start + h * way, case.layers)) for h in (1e-5, -1e-5))
    assert gradient @ way == pytest.approx((above - below) / 2e-5, abs=2e-6)


@pytest.mark.parametrize("optimizer", ["adam", "sgd", "rprop"])
def test_optimizers_follow_their_definitions(optimizer):
    case = Case(onehots=())
    w, m, v, step = flat(case.layers), 0, 0, 0.05
    decays = flat([np.indices(layer.shape)[0] > 0 for layer in case.layers])
    final = 0.05 if optimizer == "rprop" else 0.01
    for t, rate in enumerate(np.linspace(0.05, final, 6), 1):
        g = case.differences(shaped(w, case.layers), case.loss)
        if optimizer == "adam":
            m, v = 0.8 * m + 0.2 * g, 0.999 * v + 0.001 * g**2
            change = rate * m / (1 - 0.8**t) / np.sqrt(v / (1 - 0.999**t))
        elif optimizer == "sgd":
            m = 0.8 * m + g
            change = rate * m
        else:
            step = step * np.select([m * g > 0, m * g < 0], [1.2, 0.5], 1)
            m = np.where(m * g < 0, 0, g)
            change = step * np.sign(m)
        w = w * (1 - rate * 0.1 * decays) - change
    found = case.descend(optimizer, 0.05, 0.8, epochs=6, final=final, decay=0.1)
    np.testing.assert_allclose(found, w, atol=1e-4)


def test_online_learning_steps_after_each_row():
    case, one = Case(), Case()
    found, w = case.descend(rate=0.3, batch=1), flat(case.layers)
    for row in case.descent.order:
        one.x, one.y, one.count = case.x[[row]], case.y[[row]], 1
        w = w - 0.3 * one.differences(shaped(w, case.layers), one.loss)
    np.testing.assert_allclose(found, w, atol=1e-5)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradients_go_through_the_units_that_dropout_left(activation):
    def loss(layers):
        case.network = Network.from_layers(case.layout, [layer[None] for layer in layers])
        case.descend(rate=1e-12, dropout=0.4)
        return case.descent.loss

    case = Case(activation)
    gradient = flat(case.layers) - case.descend(dropout=0.4)
    assert abs(case.descent.loss - case.loss(case.layers)) > 1e-3
    assert case.descent.scratch.masks.mean() == pytest.approx(1, abs=0.05)
    np.testing.assert_allclose(gradient, case.differences(case.layers, loss, 1e-3), atol=5e-4)


@pytest.mark.parametrize(("count", "batch"), [(5000, 4), (11, 11)])
def test_categories_that_a_batch_lacks_are_not_touched(count, batch):
    case = Case(onehots=[(count, 1.0)])
    case.descend("adam", 0.01, 0.9, batch=batch, epochs=3, decay=0.1)
    moved = np.flatnonzero((case.current()[0] != case.layers[0])[4:].any(axis=1))
    assert set(moved) == set(case.codes[1:, 0]) - {-1}  # the first row has no target
    assert len(moved) < count


@pytest.mark.parametrize("batch", [1, 4])
def test_padding_learns_nothing(batch):
    # A logistic unit with no weights gives 0.5, and a missing category has a row to point at.
    case = Case("logistic", [(2, "softmax", "cross_entropy")], hidden=[5])
    case.descend(batch=batch, epochs=3)
    rebuilt = Network.from_layers(case.layout, case.network.layers())
    assert np.array_equal(rebuilt.members, case.network.members)


@pytest.mark.skipif(LANES == 8, reason="the other tests run on eight lanes here")
def test_it_is_right_on_narrower_registers_too():
    words = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "any_shape or padding or no_bit"]
    ran = subprocess.run(words, env=os.environ | {"NUMBA_ENABLE_AVX": "0"}, capture_output=True)
    assert ran.returncode == 0, ran.stdout.decode()


def test_threads_and_pauses_change_no_bit(monkeypatch):
    def trained(threads):
        case = Case("relu", hidden=(70, 20), dense=100, count=700)
        return case.descend("adam", 0.01, 0.9, 300, 2, threads=threads, dropout=0.2).tobytes()

    alone = trained(1)
    assert trained(2) == trained(3) == alone
    monkeypatch.setattr(descent, "_CALL", 1)
    assert trained(1) == alone


def test_a_rows_outputs_do_not_depend_on_the_others():
    case = Case(hidden=(80, 24), dense=600, count=101)
    dense, codes = case.rows.dense, case.codes
    alone = [case.network.outputs(case.layout.rows(dense[[i]], codes[[i]])) for i in range(101)]
    assert np.vstack(alone).tobytes() == case.network.outputs(case.rows).tobytes()


def test_saliency_of_the_worked_case():
    layout = Layout(2, [], [], "relu", [(1, "linear", "squared")])
    network = Network.from_layers(layout, [np.array([[[0], [0.2], [1]]])])
    rows = layout.rows(np.array([[10, 0], [0, 1]]), np.empty((2, 0)), np.array([[2], [1]]))
    scores, alive = damage.saliencies(network, rows), [np.ones((3, 1), bool)]
    assert scores[0][1:, 0] == pytest.approx([2, 0.5])
    damage.cut(alive, scores, keep=1)
    assert alive[0][:, 0].tolist() == [True, True, False]


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("head", HEADS)
def test_saliency_holds_the_second_derivative_at_a_perfect_fit(activation, head):
    # With one path from a weight to the outputs, the terms that the method leaves out are zero.
    heads, hidden = ([(3, *head)], []) if head[0] == "softmax" else ([(1, *head)], [4])
    case = Case(activation, heads, hidden)
    case.y[1:] = case.outputs(case.layers)[1:]
    w, h = flat(case.layers), 1e-4
    sides = [
        [case.loss(shaped(w + s * e, case.layers)) for s in (h, 0, -h)] for e in np.eye(len(w))
    ]
    second = np.array(sides) @ [1, -2, 1] / h**2 * case.count
    found = flat(damage.saliencies(case.network, case.rows))
    np.testing.assert_allclose(found, second * w**2 / 2, atol=1e-5)


def test_dropping_dead_units_changes_no_output():
    case = Case("logistic")
    first, second, last = case.layers
    first[1:, 0] = 0  # it hears nothing
    second[2:, 1] = 0  # it hears only that unit
    last[1 + 2] = 0  # it tells nothing
    second[1 + 3, [0, 1, 3]] = 0  # it tells only that unit
    network = Network.from_layers(case.layout, [layer[None] for layer in case.layers])
    smaller = damage.without_dead_units(network, case.rows)
    assert [layer.shape for layer in smaller] == [(9, 3), (4, 2), (3, 3)]
    np.testing.assert_allclose(case.outputs(smaller), case.outputs(case.layers), atol=1e-6)
