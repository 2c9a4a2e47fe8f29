"""The stages and commands on tables of awkward shapes, and on a tenth of each.

A stage is timed through the Python API, with those before it cached, so its time includes
planning and storing. Only the slowest are listed, and any that grow faster than their input.
"""

import json
import logging
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
from measure import NNFLOW, Row, command, scaled

import nnflow

Stages = list[dict[str, Any]]


class Shape(NamedTuple):
    rows: int
    columns: int = 5
    labels: int = 5
    series: int = 2
    stages: int = 0


# What is large, a table with it, and one with a tenth of it.
SHAPES = {
    "100 rows": (Shape(100), Shape(100)),
    "3 million rows": (Shape(scaled(3_000_000)), Shape(scaled(300_000))),
    "5,000 columns": (Shape(1000, scaled(5000)), Shape(1000, scaled(500))),
    "50,000 labels": tuple(Shape(4 * n, labels=n) for n in (scaled(50_000), scaled(5000))),
    "10,000 series": tuple(Shape(20 * n, series=n) for n in (scaled(10_000), scaled(1000))),
    "200 stages": (Shape(1000, stages=scaled(200)), Shape(1000, stages=scaled(20))),
}
COMMANDS = [
    "init data.csv --target y -o new.yaml",
    "check spec.json",
    "run spec.json --force",
    "run spec.json",
    "show spec.json impute -o table.csv",
    "export spec.json -o model.nnflow",
    "export spec.json -o model.onnx",
    "predict model.nnflow data.csv -o predicted.csv",
    "report spec.json",
    "sweep spec.json",
    "graph spec.json",
    "runs spec.json",
    "diff spec.json",
    "cache verify",
]


def write(folder: Path, shape: Shape) -> Path:
    rng, row = np.random.default_rng(0), np.arange(shape.rows)
    x = rng.lognormal(size=(shape.columns, shape.rows)).round(3)
    columns = {f"x{i}": pa.array(own, mask=rng.random(len(own)) < 0.01) for i, own in enumerate(x)}
    labels = pa.array([f"label{i}" for i in range(shape.labels)])
    columns |= {
        "c": labels.take(rng.integers(shape.labels, size=shape.rows)),
        "y": (x[0] + x[1]).round(3),
        "k": np.where(x[0] > 1, "high", "low"),
        "part": np.where(row % 5, "train", "test"),
        "id": row,
        "s": row % shape.series,
        "t": np.datetime64("2000-01-01T00:00:00") + row // shape.series * 3600,
    }
    folder.mkdir()
    pyarrow.csv.write_csv(pa.table(columns), folder / "data.csv")
    return folder


def use(name: str, /, **options: Any) -> dict[str, Any]:
    return {"use": name, **options}


def chains(folder: Path, shape: Shape) -> dict[str, Stages]:
    """For each stage, a spec that ends with it. The stages before it come earlier in the list."""
    found: dict[str, Stages] = {}

    def after(before: Stages, *names: str, **options: Any) -> Stages:
        for name in names:
            chain = [*before, use(name, **options)]
            found[name if name not in found else f"{name}, step {len(found) + 1}"] = chain
        return chain

    read = {"path": str(folder / "data.csv"), "inputs": ["x*", "c"]}
    numbers = after([], "read.csv", target="y", **read)
    numbers = numbers + [use("scale.divide", by=1.01)] * shape.stages
    ready = after(numbers, "split.random")
    for name in "impute.mean", "scale.standard", "encode.onehot":
        ready = after(ready, name)
    net = after(ready, "train.bpn", hidden=[8], epochs=1)
    after(net, "evaluate.regression")
    if shape.stages:
        return found
    after(net, "prune.sensitivity", keep=3)
    after(net, "prune.obd", rounds=1, epochs=1)
    # Only train.bpn takes one-hot inputs as codes. The other learners would refuse 50,000 units.
    after(after(ready, "train.som", columns="x*", rows=4, cols=4, epochs=1), "evaluate.map")
    after(ready, "train.mirmax", columns="x*", classes=4)
    after(ready, "train.neat", columns="x*", generations=1, population=10)
    after(numbers, "split.column", column="part")
    lookup = [*numbers, use("read.csv", id="other", path=read["path"], inputs="k")]
    after(lookup, "join.lookup", on="id", **{"from": ["read", "other"]})

    split = after(after([], "read.csv", target="k", **read), "split.random")
    after(split, *(f"impute.{n}" for n in ("median", "mode", "constant")))
    after(split, "impute.drop", columns=["x0", "x1"])
    after(split, *(f"scale.{n}" for n in ("robust", "quantile", "log", "clip")))
    after(split, *(f"encode.{n}" for n in ("thermometer", "binary", "bins")))
    after(split, "encode.ordinal", columns="part")
    after(split, "encode.cyclic", columns="x*", period=24)
    after(split, "encode.calendar", columns="t")
    after(split, "select.columns", drop="x0")
    after(split, "select.rows", where="x0 > 1")
    after(split, "derive.formula", name="ratio", formula="x0 / x1")
    after(split, "derive.map", columns="c", values={"label0": "first"})
    after(split, "derive.extract", columns="c", name="digit", pattern=r"(\d)")
    after(split, "resolve.drop", "resolve.merge", "augment.balance", "audit.exemplars")
    after(split, "resolve.expand", by="part")
    unit = after(after(after(split, "impute.mean"), "scale.range"), "encode.onehot")
    after(unit, "join.columns", **{"from": ["impute", "encode"]})
    after(unit, "augment.null")
    after(unit, "train.art", columns="x*", vigilance=0.1, epochs=1)
    after(unit, "train.tiling", columns="x*", max_units=2, epochs=1)
    after(after(unit, "train.perceptron", columns="x*", epochs=1), "evaluate.classification")
    fuzzy = after(after(unit, "encode.fuzzy"), "train.bpn", hidden=[8], epochs=1)
    after(fuzzy, "explain.rules")

    series = after(after([], "read.csv", time="t", series="s", **read), "split.time")
    after(series, "impute.forward", "time.change")
    after(series, "time.window", size=3)
    ahead = after(after(series, "time.lead", columns="x0"), "impute.mean")
    after(ahead, "train.recurrent", columns={"kind": "number"}, epochs=1)
    return found


def stage_times(folder: Path, shape: Shape) -> dict[str, float]:
    times = {}
    for name, stages in chains(folder, shape).items():
        start = time.perf_counter()
        nnflow.run({"stages": stages}, cache=folder / "api")
        times[name] = time.perf_counter() - start
    return times


def command_times(folder: Path, shape: Shape) -> dict[str, float]:
    spec = {"stages": chains(folder, shape)["evaluate.regression"], "sweep": {"folds": 2}}
    (folder / "spec.json").write_text(json.dumps(spec))
    return {line: command(NNFLOW, *line.split(), folder=folder).seconds for line in COMMANDS}


def rows() -> Iterator[Row]:
    logging.getLogger("nnflow").setLevel("ERROR")
    for title, shapes in SHAPES.items():
        with TemporaryDirectory() as name:
            jobs = [(write(Path(name, str(i)), shape), shape) for i, shape in enumerate(shapes)]
            for timed in stage_times, command_times:
                large, small = (timed(*job) for job in jobs)
                if shapes[0] == shapes[1]:  # the first pass only compiled
                    large = small
                for place, work in enumerate(sorted(large, key=large.__getitem__, reverse=True)):
                    # Sorting and the processor's caches cost a little more than in proportion.
                    allowed = 15 * small[work]
                    if place < 3 and large is small:  # nothing grew, so there is no target
                        yield Row(f"`{work}`, {title}", "none", large[work], large[work], 0)
                    elif place < 3 or large[work] > allowed:
                        grown = f"{large[work] / small[work]:.1f}x the time"
                        peer = "15x our time on a tenth"
                        yield Row(f"`{work}`, {title}", peer, large[work], allowed, 1, grown)
