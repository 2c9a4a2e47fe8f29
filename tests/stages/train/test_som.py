import numpy as np
import pyarrow as pa
import pytest

import nnflow
from nnflow.contract import Context, Table
from nnflow.contract.figures import Heatmap, Pictures
from nnflow.stages.train.som import Som

SOM = {"id": "map", "use": "train.som"}
# A bubble this small pulls only the winner, so each unit ends on the mean of its rows.
PAIR = SOM | {"rows": 1, "cols": 2, "neighbourhood": "bubble", "radius": 0.5}
CORNERS = {"x": [0, 0, 10, 10], "y": [0, 0, 10, 10]}


def fitted(table, **options):
    stage = Som(**options).bound(table.schema)
    return stage, stage.fit(table, Context())


def test_the_worked_batch_step(run):
    stage = SOM | {"rows": 1, "cols": 2, "radius": 1, "epochs": 1}
    prototypes = run([stage], {"x": [0, 1, 9, 10]}).state("map")["prototypes"]
    np.testing.assert_allclose(prototypes.ravel(), [3.897866, 6.102134], atol=1e-6)


@pytest.mark.parametrize("mode", ["batch", "online"])
def test_a_row_with_a_gap_goes_to_the_unit_nearest_in_what_it_has(run, mode):
    result = run([PAIR | {"mode": mode}], {"x": [0, 0, 10, 10, None], "y": [0, 0, 10, 10, 10]})
    np.testing.assert_allclose(result.state("map")["prototypes"], [[0, 0], [10, 10]], atol=0.1)
    found = result.model().predict(pa.table({"x": [None, None], "y": [9.0, None]}))
    assert found.column_names == ["unit", "unit_row", "unit_col", "unit_distance"]
    assert found["unit"].to_pylist() == found["unit_col"].to_pylist() == [1, None]
    assert found["unit_distance"][0].as_py() == pytest.approx(np.sqrt(2), abs=0.1)


def test_an_input_that_training_never_saw_is_ignored_with_a_warning():
    table = Table.of({"u": np.array([4.0, 6]), "v": np.full(2, np.nan)})
    stage, ctx = Som(rows=1, cols=2, radius=0.01).bound(table.schema), Context()
    state = stage.fit(table, ctx)
    assert '"v"' in ctx.warnings[0]
    new = Table.of({"u": np.array([6.0]), "v": np.array([700.0])})
    assert stage.apply(new, state, ctx).numbers("unit_distance") == pytest.approx([0])


def test_an_infinite_input_is_an_error_in_a_run_and_gets_no_unit_in_prediction():
    stage, state = fitted(Table.of({"x": np.arange(5.0)}))
    table = Table.of({"x": np.array([1, np.inf])})
    with pytest.raises(nnflow.DataError, match=r"scale\.clip"):
        stage.apply(table, state, Context())
    predicted = stage.apply(table, state, Context(predicting=True))
    assert predicted.missing("unit").tolist() == [False, True]


def test_the_table_of_prototypes_is_in_original_units(run):
    data = {"x": [200, 200, 400, 400], "price": [5, 7, 9, 9]}
    scale = {"use": "scale.standard", "columns": ["x", "price"]}
    shown = run([scale, PAIR], data, target="price").state_table("map").to_pydict()
    assert (shown["x"], shown["price_predicted"]) == (
        pytest.approx([200, 400]),
        pytest.approx([6, 9]),
    )


def test_a_threshold_marks_novel_rows_even_with_one_class(run):
    model = run([PAIR | {"threshold": 2}], CORNERS | {"t": ["good"] * 4}, target="t").model()
    found = model.predict(pa.table({"x": [1, 5], "y": [1, 4]}))
    assert found["unit_novel"].to_pylist() == [False, True]


def test_a_threshold_may_be_a_quantile_of_the_training_distances(run):
    data = {"x": np.random.default_rng(0).normal(size=200).tolist()}
    table = run([PAIR | {"threshold_quantile": 0.9}], data).table("map")
    assert sum(table["unit_novel"].to_pylist()) == 20


def test_a_number_is_predicted_in_its_original_units_also_from_a_model_file(run, tmp_path):
    data = CORNERS | {"price": [500, 700, 900, None]}
    result = run(
        [{"use": "scale.range", "columns": ["x", "y", "price"]}, PAIR], data, target="price"
    )
    assert result.table("map")["price_predicted"].to_pylist() == pytest.approx([600, 600, 900, 900])
    result.model().save(tmp_path / "map.nnflow")
    found = nnflow.load(tmp_path / "map.nnflow").predict(pa.table({"y": [9], "x": [8]}))
    assert found["price_predicted"].to_pylist() == pytest.approx([900])


def test_a_unit_without_labelled_rows_takes_the_label_of_the_nearest(run):
    data = {"x": [0, 0, 0, 7, 7, 10, 10], "t": ["a", "a", "b", None, None, "c", "c"]}
    table = run([PAIR | {"cols": 3}], data, target="t").table("map")
    assert table["unit"].to_pylist() == [0, 0, 0, 1, 1, 2, 2]
    assert table["t_predicted"].to_pylist() == list("aaacccc")
    assert table["t_probability[a]"][0].as_py() == pytest.approx((2 + 2 / 5) / (3 + 1))


@pytest.mark.parametrize("mode", ["batch", "online"])
@pytest.mark.parametrize("init", ["pca", "sample", "random"])
def test_a_chain_orders_itself_along_a_line_from_any_start(mode, init):
    table = Table.of({"x": np.linspace(0, 1, 200)})
    steps = np.diff(fitted(table, rows=1, cols=8, mode=mode, init=init)[1]["prototypes"].ravel())
    assert (steps > 0).all() or (steps < 0).all()


@pytest.mark.parametrize("mode", ["batch", "online"])
def test_a_toroidal_chain_closes_around_a_circle(mode):
    angle = np.linspace(0, 2 * np.pi, 300, endpoint=False)
    table = Table.of({"x": np.cos(angle), "y": np.sin(angle)})
    ring = fitted(table, rows=1, cols=12, toroidal=True, mode=mode)[1]["prototypes"] @ [1, 1j]
    np.testing.assert_allclose(np.abs(np.angle(ring / np.roll(ring, 1), deg=True)), 30, atol=8)


def test_the_order_of_the_columns_changes_nothing():
    a, b = np.random.default_rng(0).random((2, 50))
    one, other = (fitted(Table.of(c), mode="online") for c in ({"a": a, "b": b}, {"b": b, "a": a}))
    assert one[1]["prototypes"].tobytes() == other[1]["prototypes"].tobytes()


def test_the_figures_and_the_table_of_prototypes():
    x = np.array([0.0, 0, 3, 7, 7, 7])
    table = Table.of({"x": x, "t": np.array(list("aabccc"))}, target="t")
    stage, state = fitted(table, rows=1, cols=3, radius=0.01)
    u_matrix, hits, labels, plane = stage.figures(state)
    assert all(isinstance(figure, Heatmap) for figure in (u_matrix, hits, labels, plane))
    np.testing.assert_allclose(u_matrix.values, [[3, 3.5, 4]], atol=1e-5)
    np.testing.assert_allclose(plane.values, [[0, 3, 7]], atol=1e-5)
    assert (hits.text, labels.text) == ([["2", "1", "3"]], [["a", "b", "c"]])
    shown = stage.tabulate(state)
    assert shown.schema.names(role="input") == ["x"]
    assert shown.numbers("unit_hits").tolist() == [2, 1, 3]


def test_prototypes_of_images_are_images():
    pixels = np.random.default_rng(0).random((20, 4, 5))
    stage, state = fitted(Table.of({"image": pixels}), rows=2, cols=3)
    (mosaic,) = next(f for f in stage.figures(state) if isinstance(f, Pictures)).images
    np.testing.assert_allclose(mosaic[4:, 5:10], stage.tabulate(state).images("image")[4], 1e-6)


@pytest.mark.parametrize(
    ("options", "x", "words"),
    [
        ({}, ["a", "b"], "encode.onehot"),
        ({}, [1.0, 1e20], '"x".*too large.*\n.*scale.clip'),
        ({"rows": 2000, "cols": 2000}, [1, 2], "4,000,000 map units"),
        ({"grid": "hexagonal", "toroidal": True, "rows": 5}, [1, 2], "even number"),
        ({"radius": 1, "final_radius": 2}, [1, 2], "final_radius"),
    ],
)
def test_what_cannot_work_is_explained(run, options, x, words):
    with pytest.raises((nnflow.SpecError, nnflow.DataError), match=words):
        run([SOM | options], {"x": x})


def test_too_many_weights_are_refused():
    with pytest.raises(nnflow.DataError, match="250,000,000 weights"):
        fitted(Table.of({"x": np.zeros((2, 1000))}), rows=500, cols=500)


@pytest.mark.parametrize("shape", [(4,), (4, 3), (0, 1)])
def test_a_state_of_the_wrong_shape_is_refused(shape):
    table = Table.of({"x": np.arange(5.0)})
    stage, state = fitted(table, rows=2, cols=2)
    with pytest.raises(nnflow.DataError, match="shape"):
        stage.apply(table, {**state, "prototypes": np.zeros(shape)}, Context())


@pytest.mark.parametrize("mode", ["batch", "online"])
def test_a_map_labels_the_optical_digits(run, shared_data, mode):
    files = {"train": "optdigits.tra", "test": "optdigits.tes"}
    result = run(
        [
            {
                "use": "read.csv",
                "path": {split: str(shared_data / "tables" / f) for split, f in files.items()},
                "header": False,
                "target": "c65",
                "types": {"c65": "category"},
            },
            {"use": "scale.divide", "by": 16},
            SOM | {"rows": 15, "cols": 15, "mode": mode},
            {"use": "evaluate.map"},
            {"use": "evaluate.classification"},
        ]
    )
    assert result.metric("accuracy") >= 0.92
    assert result.metric("topographic_error") < 0.15
