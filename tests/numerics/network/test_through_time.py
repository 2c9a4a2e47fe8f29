"""Recurrent networks against their definitions, written out in float64."""

import numpy as np
import pytest

from nnflow.numerics.network import recurrent
from nnflow.numerics.network.descent import Settings
from nnflow.numerics.network.layout import Layout
from nnflow.numerics.network.training import untrained

FIRSTS = np.isin(np.arange(14), [0, 6, 7, 11])
ACTIVATIONS = {"tanh": np.tanh, "logistic": lambda z: 1 / (1 + np.exp(-z))}
OUTPUTS = {**ACTIVATIONS, "linear": lambda z: z, "softmax": lambda z: np.exp(z) / np.exp(z).sum()}


def by_definition(layers, x, mu, activation, output):
    first, second = layers
    outputs = []
    for row, begins in zip(x, FIRSTS, strict=True):
        if begins:
            context = np.zeros(len(first) - 1 - len(row))
        hidden = ACTIVATIONS[activation](np.r_[1, row, context] @ first)
        outputs.append(OUTPUTS[output](np.r_[1, hidden] @ second))
        context = hidden if mu is None else mu * context + outputs[-1]
    return np.array(outputs)


def problem(mu, activation="tanh", output="linear", loss="squared"):
    rng = np.random.default_rng(0)
    x, targets = rng.normal(size=(14, 2)), np.eye(3)[rng.integers(3, size=14)]
    targets[4] = np.nan
    layout = Layout(2 + (9 if mu is None else 3), [], [9], activation, [(3, output, loss)])
    return layout, untrained(layout, [rng], 0.7).members[0], x, targets


@pytest.mark.parametrize("mu", [None, 0.0, 0.6], ids=["elman", "jordan", "jordan-decay"])
@pytest.mark.parametrize(
    ("activation", "output", "loss"),
    [
        ("tanh", "linear", "squared"),
        ("logistic", "logistic", "squared"),
        ("tanh", "softmax", "cross_entropy"),
    ],
)
def test_the_gradient_agrees_with_a_numerical_one(mu, activation, output, loss):
    layout, weights, x, targets = problem(mu, activation, output, loss)
    layers = [layer.astype(float) for layer in layout.unpack(weights)]

    def mean_loss():
        y = by_definition(layers, x, mu, activation, output)
        return np.nansum((y - targets) ** 2 / 2 if loss == "squared" else -targets * np.log(y)) / 13

    network = recurrent.Unrolled(layout, mu, x, FIRSTS, targets, steps=6)
    expected = by_definition(layers, x, mu, activation, output)
    assert network.run(weights) == pytest.approx(expected, abs=1e-5)

    # One step of plain descent at rate 1 subtracts the gradient.
    settings = Settings("sgd", 1.0, 1.0, 0.0, batch=14, epochs=1)
    network.train(weights, np.zeros(14, bool), settings, np.inf, np.random.default_rng(0))
    for layer, after in zip(layers, layout.unpack(weights), strict=True):
        numerical = np.empty_like(layer)
        for place in np.ndindex(layer.shape):
            layer[place] += 1e-6
            above = mean_loss()
            layer[place] -= 1e-6
            numerical[place] = (above - mean_loss()) / 1e-6
        assert layer - after == pytest.approx(numerical, abs=5e-5)
        assert np.abs(numerical).max() > 1e-3


def test_a_long_gradient_is_clipped():
    layout, weights, x, targets = problem(None)
    before = weights.copy()
    network = recurrent.Unrolled(layout, None, x, FIRSTS, targets, steps=6)
    settings = Settings("sgd", 1.0, 1.0, 0.0, batch=14, epochs=1)
    network.train(weights, np.zeros(14, bool), settings, 0.01, np.random.default_rng(0))
    assert np.linalg.norm(weights - before) == pytest.approx(0.01, rel=1e-3)


def test_pausing_for_progress_changes_nothing(monkeypatch):
    results = []
    for call in 2**28, 1:
        monkeypatch.setattr(recurrent, "_CALL", call)
        layout, weights, x, targets = problem(None)
        network = recurrent.Unrolled(layout, None, x, FIRSTS, targets, steps=3)
        settings = Settings("adam", 0.01, 0.01, 0.9, batch=1, epochs=3)
        network.train(weights, np.zeros(14, bool), settings, 5.0, np.random.default_rng(0))
        results.append(network.run(weights))
    assert results[0] == pytest.approx(results[1], abs=1e-5)


def test_inputs_of_the_wrong_width_are_refused():
    layout, _, x, _ = problem(None)
    with pytest.raises(ValueError, match="do not fit"):
        recurrent.Unrolled(layout, 0.0, x, FIRSTS)
