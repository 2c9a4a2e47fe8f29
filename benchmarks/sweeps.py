"""A sweep on Adult beside GridSearchCV, one on a small table, and the planning of a large one.

Both sides hold out a fifth of the rows, try one grid on five folds of the rest for the same
epochs, and train the winner again. Ours is the whole command; the peer's time is `fit` alone.
"""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from flights_script import preparation
from measure import DATA, NNFLOW, QUICK, ROOT, Row, command, in_turns, race, scaled
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

import nnflow
from nnflow.engine.worker import Stopped, Watcher

ADULT = DATA / "tables" / "adult.data.gz"
PENGUINS = {"path": str(ROOT / "pipelines" / "data" / "penguins.csv"), "target": "species"}
HIDDEN = [[16]] if QUICK else [[16], [32], [64], [128], [64, 32]]
RATES = [0.003] if QUICK else [0.0003, 0.001, 0.003, 0.01]
ACTIVATIONS = ["relu", "tanh"]
GRID = {"train.hidden": HIDDEN, "train.rate": RATES, "train.activation": ACTIVATIONS}
EPOCHS, BATCH, FOLDS = scaled(20), 200, 5
TRIALS = scaled(5000)

Found = tuple[float, float, float]  # seconds; the winner's accuracy on folds and on test rows
Search = Callable[[], Found]


def spec(read: dict[str, Any], **sweep: Any) -> dict[str, Any]:
    net = {"epochs": EPOCHS, "batch": BATCH, "patience": None, "weight_decay": 0}
    stages = [
        {"use": "read.csv", **read},
        {"use": "split.random", "validation": 0, "test": 0.2},
        {"use": "impute.mean"},
        {"use": "scale.standard"},
        {"use": "encode.onehot"},
        {"use": "train.bpn", **net},
        {"use": "evaluate.classification"},
    ]
    return {"stages": stages, "sweep": {"folds": FOLDS, "metric": "accuracy", **sweep}}


def our_search(folder: Path) -> Search:
    read = {"path": str(ADULT), "target": "c15"}
    (folder / "adult.json").write_text(json.dumps(spec(read, grid=GRID)))
    command(NNFLOW, "run", "adult.json", folder=folder)  # compiles

    def search() -> Found:
        shutil.rmtree(folder / ".nnflow")
        run = command(NNFLOW, "sweep", "adult.json", "--jobs", 2, "--json", folder=folder)
        best = json.loads(run.out)["best"]
        scores = {(m["split"], m["metric"]): m["value"] for m in best["metrics"]}
        return run.seconds, best["mean"], scores["test", "accuracy"]

    return search


def their_search() -> Search:
    """Categories and float32 are its fastest form."""
    x = pd.read_csv(ADULT, header=None, skipinitialspace=True).add_prefix("c")
    y = x.pop("c14") == ">50K"
    numbers = list(x.select_dtypes("number"))
    categories = [name for name in x if name not in numbers]
    x = x.astype(dict.fromkeys(numbers, "float32") | dict.fromkeys(categories, "category"))
    x, x_test, y, y_test = train_test_split(x, y, test_size=0.2, stratify=y, random_state=0)
    net = MLPClassifier(
        batch_size=BATCH, max_iter=EPOCHS, n_iter_no_change=EPOCHS, alpha=0, random_state=0
    )
    grid = {"hidden_layer_sizes": HIDDEN, "learning_rate_init": RATES, "activation": ACTIVATIONS}
    grid_search = GridSearchCV(
        make_pipeline(preparation(numbers, categories), net),
        {f"mlpclassifier__{option}": values for option, values in grid.items()},
        cv=FOLDS,
        n_jobs=2,
    )

    def search() -> Found:
        start = time.perf_counter()
        grid_search.fit(x, y)
        seconds = time.perf_counter() - start
        return seconds, grid_search.best_score_, grid_search.score(x_test, y_test)

    return search


def small(folder: Path) -> Row:
    """Its trials are mostly Python, so it shows whether a second job is any use."""
    trials = spec(PENGUINS, grid=GRID)
    trials["stages"][1] = {"use": "split.random"}
    trials["stages"][-2] = {"use": "train.bpn"}
    (folder / "small.json").write_text(json.dumps(trials))

    def search(jobs: int) -> None:
        command(NNFLOW, "sweep", "small.json", "--force", "--jobs", jobs, folder=folder)

    times = race(lambda: search(2), lambda: search(1), warm=False)
    return Row("The same grid on penguins, with default training", "one job", *times, 1)


class UntilPlanned(Watcher):
    def expect(self, nodes: int) -> None:
        if nodes >= TRIALS:
            raise Stopped


def planning(folder: Path) -> Row:
    grid = {
        "train.hidden": [[units] for units in range(1, TRIALS // 50 + 1)],
        "train.rate": [step / 1000 for step in range(1, 51)],
    }
    many = spec(PENGUINS, grid=grid)

    def plan() -> None:
        with suppress(Stopped):
            nnflow.sweep(many, cache=folder / "planning", watcher=UntilPlanned())

    work = f"Planning {TRIALS:,} trials of {FOLDS} folds each"
    return Row(work, "a limit", *race(plan, warm=False), 10, 1)


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        (ours, *own), (theirs, *other) = in_turns(our_search(Path(name)), their_search())
        points = len(HIDDEN) * len(RATES) * len(ACTIVATIONS)
        yield Row(
            f"Sweep on Adult: {points} points, {FOLDS} folds, {EPOCHS} epochs",
            "GridSearchCV, n_jobs=2",
            ours,
            theirs,
            10,
            f"the winner's accuracy on folds {own[0]:.3f} and {other[0]:.3f}; "
            f"on test rows {own[1]:.3f} and {other[1]:.3f}",
            equal=own[0] >= other[0] - 0.005,
        )
        yield small(Path(name))
        yield planning(Path(name))
