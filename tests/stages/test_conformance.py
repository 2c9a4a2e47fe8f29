"""Every built-in stage passes the public conformance kit."""

import json

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet
import pytest
from PIL import Image

from nnflow import Table
from nnflow.stages import nnflow_stages
from nnflow.testing import check_stage, example_table

BOTH = {"columns": ["x", "outcome"]}
CLASSES = example_table(target="category")
NUMBERS = example_table(())
ROWS = np.arange(len(NUMBERS))
GAPS = example_table().beside(
    example_table().select(["x", "color"]).take(np.where(ROWS % 9 == 4, -1, ROWS))
)
PARTS = NUMBERS.with_column("part", np.resize(["train", "train", "test"], len(ROWS)), role="meta")
# Few distinct inputs, so that equal rows have different targets.
CONFLICTS = CLASSES.without(["y", "z"]).with_column("x", (CLASSES.numbers("z") * 15).round())
COLORS = Table.of({"color": np.array(["red", "green"]), "warmth": np.array([0.9, 0.4])})
NET = {"use": "train.bpn", "hidden": [3], "epochs": 5}
MAP = {"use": "train.som", "rows": 2, "cols": 3, "epochs": 2}


def case(use, table=None, *, before=(), others=(), **options):
    stage = {"use": use, **options}
    return pytest.param(stage, {"table": table, "before": before, "others": others}, id=use)


CASES = [
    case("split.random"),
    case("split.random", CLASSES, group="color", train_size=0.5),
    case("split.time"),
    case("split.column", PARTS, column="part"),
    case("select.columns", drop=["y"], rename={"x": "width"}, types={"z": "category"}),
    case("select.rows", where="x > 0.2"),
    case("derive.formula", name="ratio", formula="x / y"),
    case("derive.map", CLASSES, columns="color", values={"red": "warm"}, default="cold"),
    case("derive.extract", CLASSES, columns="color", name="initial", pattern="(.)"),
    case("join.columns", others=[[{"use": "scale.standard"}]]),
    case("join.lookup", CLASSES, others=[COLORS], on=["color"]),
    case("impute.mean", GAPS, flag=True),
    case("impute.median", GAPS),
    case("impute.mode", GAPS),
    case("impute.constant", GAPS),
    case("impute.drop", GAPS),
    case("impute.forward", GAPS, flag=True),
    case("scale.range", low=-1),
    case("scale.standard"),
    case("scale.standard", **BOTH),
    case("scale.robust"),
    case("scale.quantile", output="normal"),
    case("scale.log"),
    case("scale.divide", by=255),
    case("scale.clip", quantiles=[0.1, 0.9]),
    case("encode.onehot", GAPS),
    case("encode.onehot", CLASSES, columns=["outcome"], low=0.1, high=0.9),
    case("encode.thermometer", **BOTH),
    case("encode.thermometer", soft=True, keep=True),
    case("encode.fuzzy", **BOTH),
    case("encode.fuzzy", CLASSES, columns=["x"], by="color"),
    case("encode.ordinal", CLASSES, order=["red", "green", "blue"]),
    case("encode.binary", CLASSES, columns=["color", "outcome"]),
    case("encode.cyclic", columns=["x"], period=2),
    case("encode.calendar"),
    case("encode.bins", bins=3),
    case("time.window", size=3),
    case("time.change", over=2),
    case("time.lead", columns=["x"], known=["y"], **{"as": "percent"}),
    case("time.lead", columns=["x"], **{"as": "direction"}),
    case("image.tile", size=2),
    case("image.fft", keep=5),
    case("image.fft", keep=5, **{"as": "complex"}),
    case("image.resize", size=[3, 3]),
    case("resolve.drop", CONFLICTS),
    case("resolve.merge", CONFLICTS, how="vote"),
    case("resolve.expand", CONFLICTS, by=["note"]),
    case("augment.null", example_table((), "category")),
    case("augment.balance", CLASSES),
    case("audit.exemplars"),
    case(**NET, dropout=0.1, ensemble=2),
    case("train.perceptron", epochs=5),
    case("train.recurrent", hidden=3, epochs=2),
    case(**MAP),
    case(**MAP, mode="online", init="sample"),
    case("train.art", epochs=2),
    case("train.mirmax", classes=4, restarts=1, epochs=2),
    case("train.tiling", epochs=10),
    case("train.neat", population=10, generations=2),
    case("prune.sensitivity", keep=2),
    case("prune.obd", rounds=1, epochs=2),
    case("explain.rules", CLASSES, before=[{"use": "encode.fuzzy"}, {"use": "encode.onehot"}, NET]),
    case("evaluate.classification"),
    case("evaluate.regression"),
    case("evaluate.map", example_table((), "category"), before=[MAP]),
]

SAVED = pa.table({"x": [1.5, None, 3, 4], "tree": ["oak", "elm", "oak", None], "y": [1, 2, 3, 4]})


def write_excel(path):
    book = openpyxl.Workbook()
    for row in [SAVED.column_names, *(list(row.values()) for row in SAVED.to_pylist())]:
        book.active.append(row)
    book.save(path)


def write_images(path):
    for number in range(4):
        (folder := path / ("odd" if number % 2 else "even")).mkdir(parents=True, exist_ok=True)
        Image.new("L", (3, 2), 50 * number).save(folder / f"{number}.png")


def write_idx(path):
    path.write_bytes(b"\0\0\x08\x03" + np.array([2, 2, 3], ">u4").tobytes() + bytes(range(12)))


READERS = {
    "read.csv": ("data.csv", lambda path: pa.csv.write_csv(SAVED, path)),
    "read.parquet": ("data.parquet", lambda path: pa.parquet.write_table(SAVED, path)),
    "read.arrow": ("data.arrow", lambda path: pa.feather.write_feather(SAVED, path)),
    "read.jsonl": (
        "data.jsonl",
        lambda path: path.write_text("\n".join(map(json.dumps, SAVED.to_pylist()))),
    ),
    "read.excel": ("data.xlsx", write_excel),
    "read.images": ("photos", write_images),
    "read.idx": ("images.idx", write_idx),
}


def test_every_built_in_stage_has_a_case():
    assert {param.id for param in CASES} | set(READERS) == set(nnflow_stages())


@pytest.mark.parametrize(("stage", "setting"), CASES)
def test_a_stage_conforms(stage, setting):
    check_stage(stage, **setting)


@pytest.mark.parametrize("use", READERS)
def test_a_reader_conforms(use, tmp_path):
    name, write = READERS[use]
    write(tmp_path / name)
    check_stage({"use": use, "images" if use == "read.idx" else "path": tmp_path / name})
