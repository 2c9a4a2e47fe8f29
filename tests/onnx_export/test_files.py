"""Exporting as users do: the command, refusals, sizes and real tables."""

import sys

import numpy as np
import onnx
import pytest
from exported import answers, difference
from pyarrow import csv
from samples import NET, PREPARE, REGRESSION, houses

import nnflow


def test_the_command_takes_raw_columns_and_names_outputs_as_predict_does(write_spec, cli, tmp_path):
    spec, path = write_spec(REGRESSION, houses(), target="price"), tmp_path / "houses.onnx"
    assert cli("export", spec, "-o", path)[0] == 0
    graph = onnx.load(path).graph
    types = {end.name: end.type.tensor_type.elem_type for end in [*graph.input, *graph.output]}
    double, text = onnx.TensorProto.DOUBLE, onnx.TensorProto.STRING
    assert types == {"size": double, "age": double, "tree": text, "price_predicted": double}
    for rows in (0, 1):
        found = answers(path, {name: values[:rows] for name, values in houses().items()})
        assert found["price_predicted"].shape == (rows,)


def test_a_loaded_model_gives_the_same_bytes(run, tmp_path):
    model = run(REGRESSION, houses(), target="price").model()
    model.save(tmp_path / "model.nnflow")
    model.save(tmp_path / "first.onnx")
    nnflow.load(tmp_path / "model.nnflow").save(tmp_path / "second.onnx")
    assert (tmp_path / "first.onnx").read_bytes() == (tmp_path / "second.onnx").read_bytes()


@pytest.mark.parametrize(
    "stages",
    [
        [{"use": "impute.forward", "columns": "age"}, *PREPARE, NET],
        [{"use": "derive.extract", "columns": "tree", "pattern": "."}, *PREPARE, NET],
        [{"use": "train.som", "columns": "size"}],
    ],
)
def test_a_stage_without_a_part_is_refused_by_name(write_spec, cli, tmp_path, stages):
    path = tmp_path / "model.onnx"
    path.write_text("earlier")
    status, _, err = cli("export", write_spec(stages, houses(), target="price"), "-o", path)
    assert (status, path.read_text()) == (2, "earlier")
    assert f"({stages[0]['use']})" in err
    assert "cannot be exported to ONNX" in err


def test_without_the_package_it_says_what_to_install(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "nnflow.engine.onnx_file", raising=False)
    with pytest.raises(nnflow.SpecError, match="pip install onnx"):
        run(REGRESSION, houses(), target="price").model().save(tmp_path / "model.onnx")


def test_more_columns_take_no_more_nodes(run, tmp_path):
    stages = [
        {"use": "impute.median", "flag": True},
        {"use": "encode.thermometer", "columns": "_?", "soft": True, "keep": True},
        {"use": "scale.quantile", "columns": "_?", "points": 9},
        NET,
    ]
    sizes = []
    for count in (3, 26):
        columns = np.random.default_rng(0).normal(size=(count + 1, 40))
        # Named as the graph's own values would be.
        data = dict(
            zip(["y", *(f"_{c}" for c in "0123456789abcdefghijklmnop")], columns, strict=False)
        )
        model = run(stages, data, target="y").model()
        data["_1"][::3] = np.nan
        assert difference(model, data, tmp_path / "model.onnx") < 1e-4
        sizes.append(len(onnx.load(tmp_path / "model.onnx").graph.node))
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize(
    ("file", "target"),
    [("titanic.csv", "Survived"), ("california_housing.csv", "median_house_value")],
)
def test_what_init_writes_for_a_real_table(shared_data, tmp_path, file, target):
    path, spec = shared_data / "tables" / file, tmp_path / "spec.yaml"
    (tmp_path / file).write_text("".join(path.read_text().splitlines(True)[:400]))
    nnflow.init(tmp_path / file, target=target, output=spec)
    data = csv.read_csv(path, convert_options=csv.ConvertOptions(strings_can_be_null=True))
    assert difference(nnflow.run(spec).model(), data[:3000], tmp_path / "model.onnx") < 1e-4


def test_many_categories_take_no_more_nodes(run, tmp_path):
    stages, sizes = [{"use": "encode.onehot", "low": -1}, NET | {"epochs": 1, "ensemble": 2}], []
    for count in (100, 3000):
        data = {"item": [f"item {i}" for i in range(count)], "y": np.sin(np.arange(count))}
        model = run(stages, data, target="y").model()
        data["item"][:2] = None, "new"
        assert difference(model, data, tmp_path / "model.onnx") < 1e-4
        sizes.append(len(onnx.load(tmp_path / "model.onnx").graph.node))
    assert sizes[0] == sizes[1]
