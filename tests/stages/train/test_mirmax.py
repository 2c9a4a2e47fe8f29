import pyarrow as pa
import pytest

import nnflow

MIRMAX = {"id": "map", "use": "train.mirmax"}
EVALUATE = {"use": "evaluate.map"}


@pytest.mark.parametrize("classes", [2, 3, 16])
def test_the_worked_classes_carry_two_bits_however_many_are_asked_for(run, classes):
    result = run([MIRMAX | {"classes": classes}, EVALUATE], {"a": [0, 0, 1, 1], "b": [0, 0, 1, 1]})
    assert result.metric("information", "train") == pytest.approx(2)
    units = result.table("map")["unit"].to_pylist()
    assert units[0] == units[1] != units[2] == units[3]
    assert any("only 2 of the" in warning for warning in result.warnings) == (classes > 2)


@pytest.mark.parametrize(("cols", "r"), [(3, 0.866025), (4, 1)])
def test_the_worked_layouts(run, cols, r):
    result = run([MIRMAX | {"classes": 3, "rows": 1, "cols": cols}, EVALUATE], {"x": [0, 1, 3]})
    assert result.metric("map_correlation", "train") == pytest.approx(r, abs=1e-6)
    first, _, last = result.table("map")["unit_col"].to_pylist()
    assert abs(first - last) == cols - 1


def test_new_rows_join_the_class_of_their_levels(run, tmp_path):
    data = {"x": [1, 2, 3, 11, 12, 13], "y": [9, 8, 7, 3, 2, 1], "t": list("aaabbb")}
    result = run([MIRMAX | {"classes": 2, "levels": 2}], data, target="t")
    result.model().save(tmp_path / "map.nnflow")
    found = nnflow.load(tmp_path / "map.nnflow").predict(pa.table({"x": [99, 2], "y": [0, 11]}))
    assert found["t_predicted"].to_pylist() == ["b", "a"]
    assert found["unit_distance"][1].as_py() == pytest.approx(3)


def test_the_classes_must_fit_the_map(run):
    with pytest.raises(nnflow.SpecError, match="10 classes do not fit a map of 3x3"):
        run([MIRMAX | {"classes": 10, "rows": 3, "cols": 3}], {"x": [0, 1]})
