import numpy as np
import pytest
from pydantic import ValidationError

from nnflow.contract import Categories, Context, DataError, OneHot, SpecError, Table, Vector
from nnflow.numerics import threads
from nnflow.numerics.network import passes, training
from nnflow.stages.train.bpn import Bpn

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 2))
SIDE = Categories((X[:, 0] * X[:, 1] > 0).astype(np.int32), ["apart", "together"])
PREPARED = [
    {"use": "split.random", "validation": 0.15, "test": 0.2},
    {"use": "impute.mean"},
    {"use": "scale.standard"},
    {"use": "encode.onehot"},
    {"use": "train.bpn"},
]


def table(**targets):
    return Table.of({"a": X[:, 0], "b": X[:, 1], **targets}, target=list(targets))


def fitted(data, ctx=None, **options):
    """The stage's output on `data`, and its model."""
    stage = Bpn(**options).bound(data.schema)
    stage.plan(data.schema)
    state = stage.fit(data, ctx or Context())
    return stage.apply(data, state, Context()), state["model"]


def accuracy(out, name="y"):
    return np.mean(out.categories(f"{name}_predicted").texts() == out.categories(name).texts())


@pytest.mark.parametrize("optimizer", ["adam", "sgd", "rprop"])
@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_four_rows_of_xor_need_no_options(optimizer, activation):
    columns = {"x": np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), "y": Categories.of(list("nyyn"))}
    out, _ = fitted(Table.of(columns, target="y"), optimizer=optimizer, activation=activation)
    assert accuracy(out) == 1


def test_no_hidden_layer_is_least_squares_in_the_targets_units():
    y = 1e9 + X @ [3, -2] + np.sin(np.arange(300))
    out, _ = fitted(table(y=y), hidden=[], optimizer="rprop", epochs=100, patience=None)
    design = np.c_[X, np.ones(300)]
    best = design @ np.linalg.lstsq(design, y)[0]
    np.testing.assert_allclose(out.numbers("y_predicted"), best, rtol=0, atol=1e-3)


def test_a_constant_target_is_predicted_exactly():
    out, _ = fitted(table(y=np.full(300, 0.1)), epochs=2)
    assert set(out.numbers("y_predicted")) == {0.1}


def test_several_targets_are_learned_from_rows_that_each_have_only_one():
    odd = np.arange(300) % 2 == 1
    side = Categories(np.where(odd, SIDE.codes, -1), SIDE.labels)
    out, _ = fitted(table(y=side, z=np.where(odd, np.nan, 100 * X[:, 0])), epochs=100)
    assert np.mean(out.categories("y_predicted").codes == SIDE.codes) > 0.93
    assert np.std(out.numbers("z_predicted") - 100 * X[:, 0]) < 10


def test_one_hot_inputs_of_any_levels_are_learned():
    codes = np.arange(300) % 4 - 1
    data = Table.of({"c": OneHot(codes, list("abc"), -1, 1), "y": codes**2.0}, target="y")
    out, _ = fitted(data, hidden=[], optimizer="rprop", epochs=200, patience=None)
    np.testing.assert_allclose(out.numbers("y_predicted"), codes**2, atol=1e-3)


@pytest.mark.parametrize(
    ("target", "options", "head"),
    [
        (X[:, 0], {}, (1, "linear", "squared")),
        (X, {}, (2, "linear", "squared")),
        (SIDE, {}, (2, "softmax", "cross_entropy")),
        (SIDE, {"output": "linear"}, (2, "linear", "squared")),
        (SIDE, {"multilabel": True}, (2, "logistic", "cross_entropy")),
        (OneHot(SIDE.codes, SIDE.labels, 0.1, 0.9), {}, (2, "logistic", "cross_entropy")),
        (OneHot(SIDE.codes, SIDE.labels, -1, 1), {}, (2, "linear", "squared")),
        (X > 0, {}, (2, "logistic", "cross_entropy")),
        (SIDE.codes, {"loss": "cross_entropy"}, (1, "logistic", "cross_entropy")),
    ],
)
def test_auto_suits_the_outputs_to_the_target(target, options, head):
    assert fitted(table(y=target), epochs=1, **options)[1]["heads"] == [head]


def test_several_labels_can_be_on_at_once():
    out, _ = fitted(table(y=Vector(X > 0, ["right", "up"])), multilabel=True, epochs=50)
    assert np.mean((out.numbers("y_predicted") > 0.5) == (X > 0)) > 0.98


def test_null_patterns_and_a_threshold_reject_what_is_far_from_any_class():
    garbage = Table.of({"a": X[:, 0] + 10, "b": X[:, 1]})
    data = table(y=SIDE).inventing(garbage, null_patterns=True)
    out, _ = fitted(data, threshold=0.4, epochs=60)
    assert out.numbers("y_rejected")[300:].all()
    assert out.numbers("y_rejected")[:300].mean() < 0.02
    with pytest.raises(DataError, match="null patterns"):
        fitted(data, output="softmax")


@pytest.mark.parametrize("average", [False, True])
def test_it_stops_on_validation_rows_and_restores_the_best_weights(average):
    y = X[:, 0] + np.random.default_rng(1).normal(size=300)
    train, validation = table(y=y).take(np.arange(40)), table(y=y).take(np.arange(40, 300))
    stage = Bpn(patience=20, average=average).bound(train.schema)
    state = stage.fit(train, Context(validation=validation))
    (curve,) = state["model"]["curves"]
    errors = stage.apply(validation, state, Context()).numbers("y_predicted") - y[40:]
    assert np.mean(errors**2) / y[:40].var() / 2 == pytest.approx(min(curve["validation"]), 1e-4)
    assert curve["best_epoch"] < len(curve["train"]) <= curve["best_epoch"] + 20
    assert list(stage.figures(state)[0].series) == ["train", "validation"]
    assert len(stage.tabulate(state)) == len(curve["train"])


def test_a_10_4_1_network_has_49_weights():
    data = Table.of({"x": np.tile(X, 5), "y": X[:, 0]}, target="y")
    stage = Bpn(hidden=[4], ensemble=2, epochs=1).bound(data.schema)
    assert stage.weight_count(stage.fit(data, Context())) == 49


def test_without_patience_every_epoch_runs():
    (curve,) = fitted(table(y=SIDE), epochs=70, patience=None, rate=0.3)[1]["curves"]
    assert len(curve["train"]) == curve["best_epoch"] == 70


def test_an_ensemble_is_the_same_on_any_number_of_cores(monkeypatch):
    def trained(cores):
        for module in threads, training:
            monkeypatch.setattr(module, "cores", lambda: cores)
        return fitted(table(y=SIDE), ensemble=3, stop_on="folds", dropout=0.1, epochs=20)

    monkeypatch.setattr(training, "_TURN", 0.001)
    (one, model), (two, _) = trained(1), trained(2)
    assert one.numbers("y_probability").tobytes() == two.numbers("y_probability").tobytes()
    assert accuracy(one) > 0.95
    assert len({curve["validation"][-1] for curve in model["curves"]}) == 3


def test_no_option_or_size_compiles_a_kernel_again():
    large = table(y=SIDE).take(np.arange(3000) % 300)
    fitted(large, Context(validation=large), epochs=1, dropout=0.1, ensemble=2, threshold=0.5)
    fitted(large, epochs=1, hidden=[], optimizer="sgd", batch=1, momentum=0, stop_on="folds")
    assert len(passes.descend.signatures) == len(passes.infer.signatures) == 1


def test_progress_can_stop_a_run_that_would_never_end():
    def interrupt(done, total):
        assert 0 < done < total
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fitted(
            table(y=SIDE), Context(on_progress=interrupt), epochs=10**9, patience=None, ensemble=3
        )


@pytest.mark.parametrize(
    ("target", "options", "error", "words"),
    [
        (X[:, 0], {"optimizer": "sgd", "rate": 50}, DataError, "diverged.*\nLower `rate`"),
        (
            X[:, 0],
            {"rate": 1000, "weight_decay": 0, "epochs": 3},
            DataError,
            "diverged: the loss rose",
        ),
        (SIDE, {"rate": 1e30}, DataError, "diverged"),
        (X[:, 0], {"output": "logistic"}, DataError, "scale.range"),
        (X[:, 0], {"threshold": 0.5}, SpecError, "every target is a number"),
        (X[:, 0], {"hidden": [100_000] * 2}, DataError, "weights; the limit"),
        (np.full(300, np.inf), {}, DataError, "infinite"),
        (Categories.of(["only"] * 300), {}, DataError, "only one class"),
        (SIDE, {"output": "linear", "loss": "cross_entropy"}, ValidationError, "not linear"),
        (SIDE, {"optimizer": "rprop", "final_rate": 0}, ValidationError, "its own steps"),
    ],
)
def test_what_cannot_work_is_explained(target, options, error, words):
    with pytest.raises(error, match=words):
        fitted(table(y=target), **options)


@pytest.mark.parametrize(
    "damage",
    [
        lambda m: {"layers": m["layers"][:-1]},
        lambda m: {"layers": [layer[:, 1:] for layer in m["layers"]]},
        lambda m: {"layers": [layer[0] for layer in m["layers"]]},
        lambda m: {"layers": [layer.tolist() for layer in m["layers"]]},
        lambda m: {"layers": []},
        lambda m: {"onehots": [[10**12, 1.0]]},
        lambda m: {"onehots": [[-5, 1.0], [5, 1.0]]},
        lambda m: {"onehots": [[1, 1.0]]},
        lambda m: {"heads": [[3, "softmax", "squared"], [-1, "linear", "squared"]]},
        lambda m: {"heads": [[1.5, "linear", "squared"], [0.5, "linear", "squared"]]},
        lambda m: {"activation": "sine"},
        lambda m: {"scaling": {}},
    ],
)
def test_a_damaged_model_reaches_no_kernel(damage):
    data = table(y=SIDE)
    stage = Bpn(epochs=1).bound(data.schema)
    state = stage.fit(data, Context())
    stage.apply(data, state, Context())
    with pytest.raises(DataError, match="stored network"):
        stage.apply(data, {**state, "model": state["model"] | damage(state["model"])}, Context())


def test_adult(shared_data, run):
    reader = {"use": "read.csv", "path": str(shared_data / "tables" / "adult.data.gz")}
    result = run(
        [reader | {"header": False, "target": "c15"}, *PREPARED, {"use": "evaluate.classification"}]
    )
    assert result.metric("accuracy") >= 0.85


def test_california_housing(shared_data, run):
    reader = {"use": "read.csv", "path": str(shared_data / "tables" / "california_housing.csv")}
    result = run(
        [reader | {"target": "median_house_value"}, *PREPARED, {"use": "evaluate.regression"}]
    )
    assert result.metric("rmse") < 57_000


def test_sparsity_fades_the_inputs_that_tell_nothing():
    x = np.random.default_rng(1).normal(size=(200, 20))
    data = Table.of({"x": x, "y": x[:, 0] + x[:, 1] ** 2}, target="y")

    def share_of_noise(sparsity):
        _, model = fitted(data, hidden=[16], epochs=60, patience=None, sparsity=sparsity)
        strengths = (model["layers"][0][0, 1:] ** 2).sum(axis=1)
        return strengths[2:].sum() / strengths.sum()

    assert share_of_noise(0.1) < 0.05 < 0.3 < share_of_noise(0)


def test_the_default_rate_does_not_overshoot_on_thousands_of_inputs():
    x = np.random.default_rng(1).uniform(-1.7, 1.7, (300, 5000))
    _, model = fitted(Table.of({"x": x, "y": x[:, 0]}, target="y"), epochs=3)
    losses = model["curves"][0]["train"]
    assert losses[-1] < losses[0]
