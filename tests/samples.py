"""Small generated tables and pipelines that many tests start from."""

import os
import subprocess
import sys
import time

import numpy as np

SPLIT = {"use": "split.column", "column": "part"}
PREPARE = [{"use": "impute.mean"}, {"use": "scale.standard"}, {"use": "encode.onehot"}]
NET = {"id": "net", "use": "train.bpn", "hidden": [4], "epochs": 20}
REGRESSION = [SPLIT, *PREPARE, NET, {"use": "evaluate.regression"}]


def houses(rows=120, seed=0):
    """`price` follows `size` and `tree`; `part` is a fixed split."""
    rng = np.random.default_rng(seed)
    size, tree = rng.uniform(50, 150, rows).round(1), rng.choice(["oak", "elm", "ash"], rows)
    age = rng.uniform(0, 80, rows).round()
    age[::11] = np.nan
    return {
        "size": size,
        "age": age,
        "tree": tree,
        "part": np.resize(["train", "train", "train", "validation", "test"], rows),
        "price": (3 * size + 40 * (tree == "oak") + rng.normal(0, 5, rows)).round(),
    }


def by_id(run, part):
    return {stage["id"]: stage[part] for stage in run.stages}


def ran(run):
    return [stage["id"] for stage in run.stages if stage["status"] == "ran"]


def until(condition):
    deadline = time.monotonic() + 100
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def command(*arguments):
    return [sys.executable, "-m", "nnflow", *map(str, arguments)]


def shell(*arguments, env=None, **options):
    """Run nnflow in a process of its own."""
    environment = os.environ | (env or {})
    return subprocess.run(
        command(*arguments), capture_output=True, text=True, env=environment, timeout=240, **options
    )


def plugin(body, name="acme.it"):
    """The source of a plugin whose class `It` is in `body`."""
    return (
        "import numpy as np\nfrom nnflow import *\n"
        f"{body}\n@hookimpl\ndef nnflow_stages():\n    return {{{name!r}: It}}\n"
    )
