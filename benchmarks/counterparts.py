"""The stages that scikit-learn lacks, beside the same work in Polars, on tables in memory.

They have no target: Polars is compiled code on all cores, and shows what the job can cost.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from measure import Row, race, scaled
from scaling import Shape, write

from nnflow.contract import Context, Stage, Table
from nnflow.engine.compute import compute
from nnflow.stages import nnflow_stages

SHAPE = Shape(scaled(3_000_000), labels=scaled(50_000), series=scaled(10_000))
INPUTS = [*(f"x{i}" for i in range(SHAPE.columns)), "c"]
X = pl.col("^x.$")
ANGLE = X * (2 * np.pi / 24)

# A stage, its options, and what Polars adds to a frame that is in order of series and time.
COLUMNS: list[tuple[str, dict[str, Any], Any]] = [
    ("scale.log", {}, X.abs().log1p() * X.sign()),
    ("scale.divide", {"by": 255}, X / 255),
    ("scale.clip", {}, X.clip(X.quantile(0.01), X.quantile(0.99))),
    ("impute.constant", {"columns": "x*"}, X.fill_null(0)),
    ("impute.forward", {"columns": "x*"}, X.forward_fill().over("s")),
    ("encode.cyclic", {"columns": "x*", "period": 24}, [ANGLE.sin().name.suffix("s"), ANGLE.cos()]),
    (
        "encode.calendar",
        {"parts": ["month", "weekday"]},
        [pl.col("t").dt.month().alias("month"), pl.col("t").dt.weekday()],
    ),
    ("derive.formula", {"name": "r", "formula": "x0 / (x1 + 1)"}, pl.col.x0 / (pl.col.x1 + 1)),
    ("derive.map", {"columns": "c", "values": {"label0": "a"}}, pl.col.c.replace("label0", "a")),
    ("derive.extract", {"columns": "c", "pattern": r"(\d)"}, pl.col.c.str.extract(r"(\d)")),
    ("time.change", {"columns": "x*"}, X.diff().over("s")),
    ("time.lead", {"columns": "x0"}, pl.col.x0.shift(-1).over("s")),
    (
        "time.window",
        {"columns": "x*", "size": 7},
        [X.cast(pl.Float32).shift(lag).over("s").name.suffix(f"-{lag}") for lag in range(7)],
    ),
]
FRAMES: list[tuple[str, dict[str, Any], Callable[[pl.DataFrame], Any]]] = [
    ("select.rows", {"where": "x0 > 1"}, lambda frame: frame.filter(pl.col.x0 > 1)),
    ("impute.drop", {}, pl.DataFrame.drop_nulls),
    ("resolve.drop", {}, lambda frame: frame.filter(pl.col.y.n_unique().over(INPUTS) == 1)),
    ("resolve.merge", {"how": "mean"}, lambda frame: frame.group_by(INPUTS).agg(pl.col.y.mean())),
]


def stage(use: str, options: dict[str, Any]) -> Stage:
    return resolve_name(nnflow_stages()[use])(**options)


def ours(unbound: Stage, table: Table) -> Table:
    bound = unbound.bound(table.schema)
    return compute(bound, [table], Context(planned=bound.plan(table.schema)))[0]


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        csv = write(Path(name, "table"), SHAPE) / "data.csv"
        frame = pl.read_csv(csv, try_parse_dates=True)
        frame.write_parquet(parquet := csv.with_suffix(".parquet"))
        frame.write_ndjson(jsonl := csv.with_suffix(".jsonl"))
        roles = {"target": "y", "inputs": ["x*", "c"]}
        for use, path, peer in (
            ("read.csv", csv, partial(pl.read_csv, try_parse_dates=True)),
            ("read.parquet", parquet, pl.read_parquet),
            ("read.jsonl", jsonl, partial(pl.read_ndjson, schema=frame.schema)),
        ):
            own = partial(compute, stage(use, {"path": path, **roles}), [], Context())
            yield Row(
                f"{use}, {SHAPE.rows:,} rows", "Polars", *race(own, partial(peer, path)), None
            )
        reader = stage("read.csv", {"path": csv, "time": "t", "series": "s", **roles})
        table = compute(reader, [], Context())[0]
    frame = frame.sort("s", "t").with_columns(pl.col.s.set_sorted())
    added = [(*job, lambda frame, new=new: frame.with_columns(new)) for *job, new in COLUMNS]
    for use, options, peer in added + FRAMES:
        times = race(partial(ours, stage(use, options), table), partial(peer, frame))
        yield Row(f"{use}, {SHAPE.rows:,} rows", "Polars", *times, None)
