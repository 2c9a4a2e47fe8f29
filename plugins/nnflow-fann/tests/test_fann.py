import gzip
from pathlib import Path

import pytest

import nnflow
from nnflow.testing import check_stage

XOR = "4 2 1\n-1 -1\n-1\n-1 1\n1\n1 -1\n1\n1 1\n-1\n"
PROBEN = (
    "bool_in=1\nreal_in=1\nbool_out=3\nreal_out=0\n"
    "training_examples=2\nvalidation_examples=1\ntest_examples=1\n"
    "1 0.5 1 0 0\n0 .25 0 0 1\n 1 -2 0 1 0\n0 1e-3 1 0 0\n"
)
PROBEN1 = Path(__file__).resolve().parents[4] / "shared" / "data" / "proben1"


@pytest.fixture
def run(tmp_path):
    def run(text, *stages, name="data.txt", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        reader = {"id": "read", "use": "fann.read", "path": str(tmp_path / name), **options}
        return nnflow.run({"stages": [reader, *stages]}, cache=tmp_path / "cache")

    return run


def columns(run):
    return run.table("read").drop_columns("_row").to_pydict()


def test_a_fann_file_gives_numbers_to_train_on(run):
    result = run(XOR)
    assert columns(result) == {
        "x1": [-1, -1, 1, 1],
        "x2": [-1, 1, -1, 1],
        "y1": [-1, 1, 1, -1],
        "_split": ["train"] * 4,
    }
    assert result.raw("read").schema.names(role="target") == ["y1"]


def test_a_proben1_file_gives_classes_and_its_split(run):
    assert columns(run(PROBEN)) == {
        "x1": [1, 0, 1, 0],
        "x2": [0.5, 0.25, -2, 0.001],
        "class": ["1", "3", "2", "1"],
        "_split": ["train", "train", "validation", "test"],
    }


def test_outputs_may_be_taken_the_other_way(run):
    assert columns(run(XOR, outputs="class"))["class"] == ["-1", "1", "1", "-1"]
    assert columns(run(PROBEN, outputs="numbers"))["y3"] == [0, 1, 0, 0]


@pytest.mark.parametrize("clean", [XOR, PROBEN], ids=["fann", "proben1"])
def test_the_way_a_file_was_saved_changes_nothing(run, clean):
    saved = "\ufeff\n" + clean.replace(" ", "\t").replace("\n", " \r\n\r\n")
    assert columns(run(saved)) == columns(run(clean))
    assert columns(run(gzip.compress(clean.encode()), name="data.gz")) == columns(run(clean))


def test_several_files_set_the_split(run, tmp_path):
    (tmp_path / "held").write_text("1 2 1\n5 6\n7\n")
    path = {"test": str(tmp_path / "held"), "train": str(tmp_path / "data.txt")}
    found = columns(run(XOR, path=path))
    assert (found["x1"][-1], found["_split"]) == (5, ["train"] * 4 + ["test"])
    (tmp_path / "held").write_text("1 1 1\n5\n7\n")
    with pytest.raises(nnflow.DataError, match="held has 1 inputs"):
        run(XOR, path=path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (XOR[:-3], "announces 4 patterns of 2 . 1 numbers, and 11 numbers follow"),
        (XOR.replace("1 -1\n1\n", "1 0,5\n1\n"), 'data.txt:6: "0,5" is not a number'),
        ("a,b\n1,2\n", "neither FANN's header"),
        ("0 2 1\n", "no patterns"),
        (PROBEN.replace("real_in=1\n", ""), "lacks `real_in`"),
        (PROBEN.replace("0 0 1", "1 0 1"), "Pattern 2 has no one output"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(run, text, cause):
    with pytest.raises(nnflow.DataError, match=cause):
        run(text)


def test_a_model_file_predicts_from_files_and_frames(run, tmp_path):
    net = {"use": "train.bpn", "hidden": [16], "epochs": 300, "rate": 0.02}
    run(XOR, net, outputs="class").model().save(tmp_path / "xor.nnflow")
    model = nnflow.load(tmp_path / "xor.nnflow")
    (new := tmp_path / "new.txt").write_text("2 2 0\n1 -1\n1 1\n")
    for data in (new, {"x2": [-1, 1], "x1": [1, 1]}):
        assert model.predict(data)["class_predicted"].to_pylist() == ["1", "-1"]
    new.write_text("1 3 0\n1 1 1\n")
    with pytest.raises(nnflow.DataError, match="3 inputs, and training had 2"):
        model.predict(new)


@pytest.mark.parametrize("text", [XOR, PROBEN], ids=["fann", "proben1"])
def test_it_conforms(text, tmp_path):
    (tmp_path / "data").write_text(text)
    check_stage({"use": "fann.read", "path": tmp_path / "data"})


@pytest.mark.skipif(not PROBEN1.is_dir(), reason="the Proben1 files are not here")
@pytest.mark.parametrize(
    ("name", "sizes", "inputs", "targets"),
    [
        ("cancer/cancer1.dt", [350, 175, 174], 9, ["class"]),
        ("building/building2.dt.gz", [2104, 1052, 1052], 14, ["y1", "y2", "y3"]),
    ],
)
def test_the_real_files_have_their_published_sizes(run, name, sizes, inputs, targets):
    table = run("", path=str(PROBEN1 / name)).raw("read")
    assert [table.rows_in(split).sum() for split in range(3)] == sizes
    assert len(table.schema.names(role="input")) == inputs
    assert table.schema.names(role="target") == targets
