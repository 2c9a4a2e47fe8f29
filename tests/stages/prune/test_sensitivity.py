from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

import nnflow
from nnflow.contract import Categories, Context, Fitted, Inputs, Learner, OneHot, Table
from nnflow.stages.prune.sensitivity import Sensitivity
from nnflow.stages.train.bpn import Bpn


class LeastSquares(Learner):
    """A learner as a plugin would write it. Copies of an input share its weight."""

    def learn(self, train, validation, ctx):
        x = np.column_stack([train.inputs.matrix(), np.ones(len(train))]).astype(float)
        return {"line": np.linalg.lstsq(x, train.targets, rcond=1e-2 / len(x) ** 0.5)[0]}

    def outputs(self, inputs, model):
        return inputs.matrix() @ model["line"][:-1] + model["line"][-1]


def pruned(columns, learner=None, **options):
    table, ctx = Table.of(columns, target="y"), Context()
    learner = (learner or LeastSquares()).bound(table.schema)
    model = Fitted(learner, learner.fit(table, ctx))
    state = Sensitivity(**options).bound(table.schema).fit(table, replace(ctx, model=model))
    kept = {name for name, kept in zip(state["inputs"], state["kept"], strict=True) if kept}
    return dict(zip(state["inputs"], state["sensitivity"], strict=True)), kept, model


def normal(count, rows=400):
    return np.random.default_rng(0).normal(size=(count, rows))


def test_the_worked_case():
    x1 = np.array([0.0, 1, 2])
    found, kept, _ = pruned({"x1": x1, "x2": np.array([1.0, -2, 1]), "y": 2 * x1})
    assert found == pytest.approx({"x1": 8 / 3, "x2": 0}, abs=1e-6)
    assert kept == {"x1"}


def test_for_a_least_squares_line_it_is_the_weight_squared_times_the_variance():
    a, b, noise = normal(3)
    columns = {"a": 3 * a + 5, "b": a + b}
    found, _, model = pruned(columns | {"y": a - 2 * b + noise})
    weights = model.state["model"]["line"][:2, 0]
    expected = {name: w**2 * columns[name].var() for name, w in zip("ab", weights, strict=True)}
    assert found == pytest.approx(expected, rel=1e-4)


def test_an_ensembles_shortcut_gives_the_error_of_really_holding_each_input():
    a, b, c = normal(3)
    code = OneHot(np.digitize(c, [-1, 0.3]), list("pqr"), 0.1, 0.9)
    columns = {"a": a, "pair": np.column_stack([b, a * b]), "code": code, "y": a * b + c}
    found, _, (net, state) = pruned(columns, Bpn(hidden=[5, 3], ensemble=2, epochs=30))
    inputs = Inputs.of(Table.of(columns), net.columns)

    def error(x):
        x, layers = x.copy(), state["model"]["layers"]
        x[:, inputs.spans["code"]] -= 0.1  # a network's bias stands for the low value
        for layer in layers:
            x = x @ layer[:, 1:] + layer[:, :1]
            x = x if layer is layers[-1] else x.clip(0)
        outputs = x.mean(axis=0)[:, 0] * columns["y"].std() + columns["y"].mean()
        return np.mean((outputs - columns["y"]) ** 2)

    for name, span in inputs.spans.items():
        held = inputs.matrix()
        held[:, span] = held[:, span].mean(axis=0)
        assert found[name] == pytest.approx(error(held) - error(inputs.matrix()), rel=1e-3)


@pytest.mark.parametrize("blur", [0, 1e-5], ids=["exact", "nearly"])
@pytest.mark.parametrize("rule", [{"keep": 2}, {"drop": 2}, {"threshold": 0.9}], ids=str)
def test_of_two_copies_of_a_needed_input_one_survives(blur, rule):
    a, b, c, noise = normal(4)
    # Alone each copy seems to add 0.56, less than c does; together they add 2.25.
    columns = {"a": a, "twin": a + blur * noise, "b": b, "c": c, "y": 1.5 * a + 2 * b + 0.85 * c}
    _, kept, _ = pruned(columns, **rule)
    assert kept in ({"a", "b"}, {"twin", "b"})


def test_by_default_many_small_inputs_are_not_all_lost():
    *inputs, noise = normal(151, rows=3000)
    columns = {f"x{i}": x for i, x in enumerate(inputs)}
    _, kept, _ = pruned(columns | {"y": 0.09 * sum(inputs) + noise})
    assert len(kept) > 140


def test_two_thousand_inputs():
    inputs = normal(2000, rows=300)
    columns = {f"x{i}": x for i, x in enumerate(inputs)}
    y = Categories((inputs[7] + inputs[1234] > 0).astype(int), ["no", "yes"])
    _, kept, _ = pruned(columns | {"y": y}, Bpn(hidden=[], epochs=30, init_scale=1e-4), keep=2)
    assert kept == {"x7", "x1234"}


@pytest.mark.parametrize(
    "trainer",
    [
        {"use": "train.bpn", "epochs": 100},
        {"use": "train.perceptron"},
        {"use": "train.tiling"},
        {"use": "train.neat", "generations": 30},
        {"use": "train.recurrent", "epochs": 100},
    ],
    ids=lambda trainer: trainer["use"],
)
def test_after_any_trainer_prediction_needs_only_what_was_kept(run, trainer):
    a, b, noise = normal(3, rows=200)
    data = {"a": a.tolist(), "noise": noise.tolist(), "side": np.where(b > 0, "l", "r").tolist()}
    stages = [
        {"use": "split.time"},
        {"use": "encode.onehot"},
        trainer,
        {"use": "prune.sensitivity", "keep": 2},
        trainer,
    ]
    result = run(stages, data | {"y": np.where(a + np.sign(b) > 0, "p", "n").tolist()}, target="y")
    assert result.state("prune")["split"] == "validation"
    new = pa.table({"a": [2.0, -2.0], "side": ["l", "r"]})
    assert result.model().predict(new)["y_predicted"].to_pylist() == ["p", "n"]


def test_noise_is_pruned_from_concrete_and_the_next_network_is_better(run, shared_data):
    data = pyarrow.csv.read_csv(shared_data / "tables" / "concrete.csv").to_pydict()
    target = list(data)[-1]
    data |= {f"noise{i}": x.tolist() for i, x in enumerate(normal(20, len(data[target])))}
    net = {"use": "train.bpn", "ensemble": 5}
    stages = [
        {"use": "split.random", "validation": 0.2, "test": 0.2},
        {"use": "scale.standard"},
        net,
        {"id": "before", "use": "evaluate.regression"},
        {"use": "prune.sensitivity", "keep": 8},
        net,
        {"id": "after", "use": "evaluate.regression"},
    ]
    result = run(stages, data, target=target)
    kept = result.raw("prune").schema.names(role="input")
    assert len(kept) == 8
    assert {"cement", "age", "water"} <= set(kept)
    assert sum(name.startswith("noise") for name in kept) <= 2
    assert result.metric("rmse", stage="after") < result.metric("rmse", stage="before")


@pytest.mark.parametrize("before", [[], [{"use": "train.som", "rows": 2, "cols": 2}]], ids=len)
def test_it_needs_a_supervised_trainer(run, before):
    with pytest.raises(nnflow.SpecError, match=r"train\.bpn"):
        run([*before, {"use": "prune.sensitivity"}], {"x": [1, 2, 3], "y": [1, 2, 4]}, target="y")


def test_it_will_not_drop_every_input():
    a, b = normal(2)
    with pytest.raises(nnflow.DataError, match="leave none"):
        pruned({"a": a, "b": b, "y": a}, drop=2)
    assert pruned({"a": a, "b": b, "y": a}, threshold=100)[1] == {"a"}


def test_a_category_too_large_to_expand_is_measured_as_codes():
    rng, count = np.random.default_rng(0), 200_000
    x = rng.normal(size=6000)
    code = OneHot(rng.integers(count, size=len(x)), list(map(str, range(count))))
    net = Bpn(hidden=[2], activation="tanh", epochs=2, batch=64, rate=0.05)
    assert pruned({"x": x, "code": code, "y": x}, net, keep=1, max_rows=len(x))[1] == {"x"}
