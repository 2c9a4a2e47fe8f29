import numpy as np
import pyarrow as pa
import pytest

import nnflow

SPLIT = {"use": "split.time", "validation": 0.15, "test": 0.25}
BITS = np.random.default_rng(0).integers(2, size=1200)
DELAYED_XOR = {"x": BITS.tolist(), "y": ["ft"[b] for b in np.diff(BITS, prepend=0) % 2]}


def net(**options):
    return {"id": "net", "use": "train.recurrent", **options}


def test_an_elman_network_predicts_this_bit_xor_the_last(run):
    result = run(
        [SPLIT, net(epochs=60), {"use": "evaluate.classification"}], DELAYED_XOR, target="y"
    )
    assert result.metric("accuracy") >= 0.98


def test_a_jordan_network_trained_on_eight_steps_keeps_parity_for_a_thousand(example):
    result = example("jordan")
    assert np.bincount(result.raw("net").split).tolist() == [1600, 0, 1000]
    assert result.metric("accuracy") >= 0.98


def test_memory_takes_the_error_on_xor_triples_to_a_sixth_and_no_lower(run):
    a, b = np.random.default_rng(0).integers(2, size=(2, 3000))
    stages = [SPLIT, {"use": "time.lead", "columns": "bit"}, net(), {"use": "evaluate.regression"}]
    result = run(stages, {"bit": np.column_stack([a, b, a ^ b]).ravel().tolist()})
    # Without memory the best is 1/4. Clearly under 1/6 would mean that the future leaked.
    assert 1 / 6 - 0.005 < result.metric("rmse") ** 2 < 1 / 6 + 0.02


def test_test_rows_change_nothing_that_is_learned(run):
    changed = DELAYED_XOR | {"x": [*DELAYED_XOR["x"][:-300], *[5] * 300]}
    states = [
        run([SPLIT, net(epochs=3)], d, target="y").state("net") for d in (DELAYED_XOR, changed)
    ]
    for one, other in zip(*(state["model"]["weights"] for state in states), strict=True):
        assert np.array_equal(one, other)


@pytest.mark.parametrize("kind", ["elman", "jordan"])
def test_a_row_depends_on_the_past_of_its_own_series_alone(run, kind):
    rng = np.random.default_rng(0)
    data = {"shop": list("ab") * 30, "day": np.arange(60) // 2, "x": rng.normal(size=60)}
    data["y"] = np.roll(data["x"], 2)
    columns = {name: list(np.asarray(values).tolist()) for name, values in data.items()}
    result = run([SPLIT, net(kind=kind, epochs=5)], columns, target="y", time="day", series="shop")
    in_run = result.table("net")["y_predicted"].to_numpy()
    early_b = rng.permutation(np.arange(1, 40, 2))
    predict, table = result.model().predict, pa.table(columns)
    assert predict(table.take(early_b))["y_predicted"].to_numpy() == pytest.approx(in_run[early_b])
    assert predict(table.take([39]))["y_predicted"][0].as_py() != pytest.approx(in_run[39])


def test_skipped_rows_are_remembered_as_they_are_at_prediction(run, tmp_path):
    stages = [{"use": "select.rows", "where": "x > 0"}, net(epochs=2)]
    result = run(stages, {"x": BITS[:50].tolist(), "y": list(range(50))}, target="y")
    predicted = result.model().predict(tmp_path / "data.csv")["y_predicted"].to_numpy()
    assert predicted[BITS[:50] > 0] == pytest.approx(result.table("net")["y_predicted"].to_numpy())


def test_invented_rows_are_refused(run):
    with pytest.raises(nnflow.DataError, match="no place in time"):
        run([{"use": "augment.balance"}, net()], DELAYED_XOR, target="y")


def test_divergence_is_an_error(run):
    stage = net(optimizer="sgd", rate=1000, clip=None, activation="relu")
    with pytest.raises(nnflow.DataError, match="diverged"):
        run([stage], {"x": BITS.tolist(), "y": list(range(1200))}, target="y")
