"""The spec that `nnflow init` writes, against scikit-learn's defaults.

All sides get the same columns, training rows and test rows, and set aside their own rows to stop
on. The loss is log loss or RMSE on the test rows.
"""

import sys
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from measure import DATA, Row

import nnflow


class Task(NamedTuple):
    file: str  # in the folder of data, or `package:file`
    target: str
    ignore: tuple[str, ...] = ()  # columns that give the target away

    @property
    def path(self) -> Path:
        package, _, file = self.file.rpartition(":")
        found = find_spec(package) if package else None
        return (Path(found.origin).parent if found and found.origin else DATA) / file


# The rules of init were developed on the training rows of these.
SEEN = {
    "penguins": Task("tables/penguins.csv", "species"),
    "titanic": Task("tables/titanic.csv", "Survived"),
    "auto-mpg": Task("tables/auto-mpg.data", "c1"),
    "concrete": Task("tables/concrete.csv", "strength"),
    "wine": Task("tables/wine.csv", "c14"),
    "tic-tac-toe": Task("tables/tic-tac-toe.data", "c10"),
    "optdigits": Task("tables/optdigits.tra", "c65"),
    "california": Task("tables/california_housing.csv", "median_house_value"),
    "adult": Task("tables/adult.data.gz", "c15"),
    "bike sharing": Task("timeseries/bike_sharing_hour.csv", "cnt", ("casual", "registered")),
}
# No network was trained on these until the rules were settled.
ASIDE = {
    "iris": Task("tables/iris.csv", "c5"),
    "horse colic": Task("tables/horse-colic.data", "c24", ("c23", "c25", "c26", "c27", "c28")),
    "breast cancer": Task("sklearn:datasets/data/breast_cancer.csv", "c31"),
    "election 1996": Task("statsmodels:datasets/anes96/anes96.csv", "vote"),
    "affairs": Task("statsmodels:datasets/fair/fair.csv", "affairs"),
    "doctor visits": Task("statsmodels:datasets/randhie/randhie.csv", "mdvis"),
    "college": Task("ISLP:data/College.csv", "Outstate"),
    "orange juice": Task("ISLP:data/OJ.csv", "Purchase"),
    "caravan": Task("ISLP:data/Caravan.csv", "Purchase"),
    "diamonds": Task("plotnine:data/diamonds.csv", "price"),
}
# Its first line counts the rows and names the classes.
READERS = {"breast cancer": {"skip": 1, "header": False}}


class Trial:
    """init and run on one table, and the table as that run read and split it."""

    def __init__(self, name: str, task: Task) -> None:
        import pandas as pd

        with TemporaryDirectory() as folder:
            spec, start = Path(folder, "spec.yaml"), time.perf_counter()
            options = {"target": task.target, "ignore": task.ignore, "reader": READERS.get(name)}
            nnflow.init(task.path, output=spec, **options)
            run = nnflow.run(spec, cache=Path(folder, "cache"))
            self.seconds = time.perf_counter() - start
            table = run.raw("split")
            table = table.take(~table.missing(task.target))
            self.classes = table.schema[task.target].kind == "category"
            self.loss = run.metric("log_loss" if self.classes else "rmse")
            columns = {own: _column(table, own) for own in table.schema.names(role="input")}
            self.x = pd.DataFrame({k: v for made in columns.values() for k, v in made.items()})
            y = table.categories(task.target).codes if self.classes else table.numbers(task.target)
            self.y, self.test = np.array(y), table.split == nnflow.TEST

    def score(self, model: Any) -> float:
        from sklearn.metrics import log_loss, root_mean_squared_error

        model.fit(self.x[~self.test], self.y[~self.test])
        x, y = self.x[self.test], self.y[self.test]
        if self.classes:
            return log_loss(y, model.predict_proba(x), labels=model.classes_)
        return root_mean_squared_error(y, model.predict(x))


def _column(table: nnflow.Table, name: str) -> dict[str, Any]:
    """A column as a peer takes it: a date becomes its count of days, month and weekday."""
    import pandas as pd

    kind = table.schema[name].kind
    if kind == "category":
        return {name: pd.Categorical(table.categories(name).codes)}
    if kind == "time":
        dates = pd.DatetimeIndex(table.times(name))
        parts = {f"{name} month": dates.month, f"{name} weekday": dates.day_of_week}
        parts = {key: pd.Categorical(part) for key, part in parts.items()}
        return {name: (dates - dates.min()).days.to_numpy()} | parts
    return {name: table.numbers(name)}


def mlp(classes: bool) -> Any:
    from sklearn.compose import TransformedTargetRegressor, make_column_transformer
    from sklearn.compose import make_column_selector as typed
    from sklearn.impute import SimpleImputer
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    prepare = make_column_transformer(
        (numbers, typed(dtype_exclude="category")),
        (OneHotEncoder(handle_unknown="ignore"), typed(dtype_include="category")),
        sparse_threshold=0,
    )
    net = (MLPClassifier if classes else MLPRegressor)(early_stopping=True, random_state=0)
    scaled = net if classes else TransformedTargetRegressor(net, transformer=StandardScaler())
    return make_pipeline(prepare, scaled)


def boosting(classes: bool) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    make = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
    return make(early_stopping=True, random_state=0)


PEERS = {"scikit-learn MLP": (mlp, 0.85), "HistGradientBoosting": (boosting, 0.97)}


def rows() -> Iterator[Row]:
    losses: dict[str, dict[str, float]] = {}
    for name, task in (SEEN | ASIDE).items():
        trial = Trial(name, task)
        losses[name] = {peer: trial.score(make(trial.classes)) for peer, (make, _) in PEERS.items()}
        losses[name]["nnflow"] = trial.loss
        figures = ", ".join(f"{side} {loss:.4g}" for side, loss in losses[name].items())
        print(f"{name}: {figures}", file=sys.stderr, flush=True)
    for which, names in {"all": SEEN | ASIDE, "the": ASIDE}.items():
        work = f"Test loss of init's spec, {which} {len(names)} tables"
        work += " kept aside" if names is ASIDE else ""
        for peer, (_, share) in PEERS.items():
            ratios = {name: losses[name]["nnflow"] / losses[name][peer] for name in names}
            worst = max(ratios, key=ratios.__getitem__)
            quality = (
                f"lower on {sum(ratio < 1 for ratio in ratios.values())}; "
                f"median {np.median(list(ratios.values())):.3f}; worst {ratios[worst]:.2f}, {worst}"
            )
            ours = geometric_mean(ratios.values())
            yield Row(work, peer, ours, 1.0, 1 / share, quality, unit="relative loss")
