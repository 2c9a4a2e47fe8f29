"""The quality figures in docs/learners.md, each over the first few seeds."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from measure import DATA, ROOT

import nnflow

PIPELINES = ROOT / "pipelines"
CLASSIFY = {"use": "evaluate.classification"}


def runs(folder: Path, seeds: int, *stages: dict[str, Any]) -> Iterator[nnflow.Run]:
    for seed in range(seeds):
        spec = {"seed": seed, "plugins": [str(PIPELINES / "puzzles.py")], "stages": list(stages)}
        yield nnflow.run(spec, cache=folder / "cache")


def reader(folder: Path, columns: dict[str, Any], **options: Any) -> dict[str, Any]:
    pyarrow.csv.write_csv(pa.table(columns), folder / "data.csv")
    return {"use": "read.csv", "path": str(folder / "data.csv"), **options}


def spread(values: list[float]) -> str:
    return f"{np.mean(values):.4g} ({min(values):.4g} to {max(values):.4g}, {len(values)} seeds)"


def neat(folder: Path) -> Iterator[str]:
    for options in {}, {"loss": "absolute", "step": 2.5}:
        stages = {"use": "puzzles.parity", "bits": 2}, {"use": "train.neat", **options}
        models = [run.state("train")["model"] for run in runs(folder, 100, *stages)]
        for some in models[:20], models:
            means = {
                k: float(np.mean([m[k] for m in some])) for k in ("evaluations", "hidden", "solved")
            }
            yield f"NEAT {options} on XOR, means of {len(some)} seeds: {means}"


def restaurant(folder: Path) -> Iterator[str]:
    for rows, net in (
        (None, {"use": "train.perceptron"}),
        (100, {"use": "train.bpn", "hidden": [4]}),
    ):
        stages = {"use": "puzzles.restaurant", "rows": rows}, {"use": "encode.onehot"}, net
        found = [run.metric("accuracy", "train") for run in runs(folder, 10, *stages, CLASSIFY)]
        yield f"{net} on {rows or 'all'} restaurant examples: accuracy {spread(found)}"


def tiling(folder: Path) -> Iterator[str]:
    for bits in range(2, 9):
        stages = {"use": "puzzles.parity", "bits": bits}, {"use": "train.tiling"}
        nets = [run.state("train")["model"]["networks"][0] for run in runs(folder, 10, *stages)]
        units, wrong = (
            [sum(map(len, n["layers"])) for n in nets],
            sum(n["errors"][-1] for n in nets),
        )
        yield f"Tiling on parity {bits}: {wrong} errors; units {spread(units)}"


def recurrent(folder: Path) -> Iterator[str]:
    for kind, task in ("elman", "xor"), ("jordan", "parity"):
        stages = {"use": "puzzles.stream", "task": task}, {"use": "train.recurrent", "kind": kind}
        found = [run.metric("accuracy") for run in runs(folder, 10, *stages, CLASSIFY)]
        yield f"{kind} on {task}: test accuracy {spread(found)}"
    a, b = np.random.default_rng(0).integers(2, size=(2, 3000))
    triples = (
        reader(folder, {"bit": np.column_stack([a, b, a ^ b]).ravel()}),
        {"use": "split.time", "validation": 0.15, "test": 0.25},
        {"use": "time.lead", "columns": "bit"},
        {"use": "train.recurrent"},
        {"use": "evaluate.regression"},
    )
    found = [run.metric("rmse") ** 2 for run in runs(folder, 10, *triples)]
    yield f"elman on triples: test squared error {spread(found)}"


def sensitivity(folder: Path) -> Iterator[str]:
    columns = pyarrow.csv.read_csv(DATA / "tables" / "concrete.csv").to_pydict()
    noise = np.random.default_rng(0).normal(size=(20, len(columns["age"])))
    net = {"use": "train.bpn", "ensemble": 5}
    stages = (
        reader(folder, columns | {f"noise{i}": x for i, x in enumerate(noise)}, target="strength"),
        {"use": "split.random", "validation": 0.2, "test": 0.2},
        {"use": "scale.standard"},
        net,
        {"id": "before", "use": "evaluate.regression"},
        {"use": "prune.sensitivity", "keep": 8},
        net,
        {"id": "after", "use": "evaluate.regression"},
    )
    done = list(runs(folder, 10, *stages))
    kept = [set(run.raw("prune").schema.names(role="input")) for run in done]
    needed = {"cement", "age", "water"}
    yield f"Concrete: {sorted(needed)} kept {sum(needed <= k for k in kept)} times"
    yield f"Concrete: noise columns kept {[len(k - set(columns)) for k in kept]}"
    for stage in "before", "after":
        yield f"Concrete: test RMSE {stage} {spread([r.metric('rmse', stage=stage) for r in done])}"


def rules(folder: Path) -> Iterator[str]:
    iris = pyarrow.csv.read_csv(PIPELINES / "data" / "iris.csv").to_pydict()
    fuzzy = [
        {"use": "encode.fuzzy", "columns": name, "peaks": np.percentile(x, [25, 50, 75]).tolist()}
        for name, x in iris.items()
        if name != "species"
    ]
    stages = *fuzzy, {"use": "train.bpn", "hidden": [8]}, {"use": "explain.rules"}
    done = list(runs(folder, 10, reader(folder, iris, target="species"), *stages))
    for metric in "rules", "agreement":
        yield f"Fuzzy iris: {metric} {spread([run.metric(metric, 'train') for run in done])}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for figures in restaurant, tiling, recurrent, sensitivity, rules, neat:
            print(*figures(Path(scratch)), sep="\n", flush=True)
