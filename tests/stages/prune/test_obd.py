from pathlib import Path

import numpy as np
import pytest

import nnflow
from nnflow.contract import Categories, Context, Fitted, SpecError, Table
from nnflow.stages.prune.obd import Obd
from nnflow.stages.train.bpn import Bpn


def digits(path, skip=0):
    rows = np.loadtxt(path, delimiter=",", skiprows=skip)
    return Table.of({"x": rows[:, :-1] / 16, "y": Categories.of_numbers(rows[:, -1])}, target="y")


def fit(stage, table, model=None, seed=0):
    """On the first four fifths of the rows, stopping on the rest."""
    stage, first = stage.bound(table.schema), np.arange(len(table)) < 0.8 * len(table)
    ctx = Context(seed=seed, validation=table.take(~first), model=model)
    return Fitted(stage, stage.fit(table.take(first), ctx))


def accuracy(model, table):
    found = model.stage.apply(table, model.state, Context()).categories("y_predicted")
    return np.mean(found.texts() == table.categories("y").texts())


def weights(model):
    return sum(np.count_nonzero(layer[:, 1:]) for layer in model.state["model"]["layers"])


@pytest.fixture(scope="module")
def small():
    return digits(Path(__file__).parents[3] / "pipelines" / "data" / "digits.csv", skip=1)


def test_optical_digits_lose_most_weights_and_little_accuracy(shared_data):
    train, test = (digits(shared_data / "tables" / f"optdigits.{end}") for end in ("tra", "tes"))
    scores = []
    for seed in range(5):
        net = fit(Bpn(hidden=[32]), train, seed=seed)
        ways = [{}, {"rounds": 1, "epochs": 0}, {"rounds": 1, "epochs": 0, "by": "magnitude"}]
        pruned = [fit(Obd(fraction=0.6, **way), train, net, seed) for way in ways]
        assert weights(pruned[0]) <= 0.4 * (64 * 32 + 32 * 10)
        scores.append([accuracy(model, test) for model in (net, *pruned)])
    whole, retrained, by_saliency, by_size = np.mean(scores, axis=0)
    assert whole - retrained < 0.01
    assert by_saliency > by_size


def test_each_member_of_an_ensemble_is_pruned_and_dead_units_go(small):
    net = fit(Bpn(hidden=[48], ensemble=2, epochs=20), small)
    pruned = fit(Obd(fraction=0.95, rounds=5), small, net)
    rounds = pruned.stage.tabulate(pruned.state).numbers("weights")
    np.testing.assert_allclose(rounds, weights(net) * np.linspace(1, 0.05, 6), atol=2)
    assert pruned.state["model"]["layers"][0].shape[2] < 48
    assert accuracy(pruned, small) > 0.9
    assert list(pruned.stage.figures(pruned.state)[0].series) == ["train", "validation"]
    assert weights(fit(Obd(epochs=1), small, pruned)) <= weights(pruned) / 2


def test_it_needs_a_network_of_the_same_inputs(small):
    with pytest.raises(SpecError, match="no network to prune"):
        fit(Obd(), small)
    net = fit(Bpn(epochs=1), small)
    with pytest.raises(SpecError, match="same `columns`"):
        fit(Obd(), small.with_column("more", np.zeros(len(small))), net)
    with pytest.raises(SpecError, match="have changed"):
        fit(Obd(), small.with_column("x", np.zeros((len(small), 3))), net)


@pytest.mark.parametrize(
    ("trainer", "pruner", "cause"),
    [
        ({"use": "train.perceptron"}, "prune.obd", "no network to prune"),
        ({"use": "train.bpn", "columns": "a"}, "prune.obd", "same `columns`"),
        ({"use": "train.som"}, "prune.sensitivity", "no supervised trainer"),
    ],
)
def test_a_model_that_cannot_be_pruned_is_refused_before_training(
    write_spec, trainer, pruner, cause
):
    data = {"a": [1, 2, 3, 4], "b": [4, 1, 3, 2], "y": list("ppqq")}
    with pytest.raises(SpecError, match=cause):
        nnflow.check(write_spec([trainer, {"use": pruner}], data, target="y"))
