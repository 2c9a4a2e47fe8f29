"""Splits, imputers, scalers, encoders and evaluators beside scikit-learn's, in memory."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from measure import Row, race, scaled
from sklearn import impute, metrics, model_selection, preprocessing

from nnflow.contract import Categories, Context, Stage, Table, Vector, actual
from nnflow.numerics.threads import one_blas_thread
from nnflow.stages import impute as imputers
from nnflow.stages import scale, split
from nnflow.stages.encode.bins import Bins
from nnflow.stages.encode.fuzzy import Fuzzy
from nnflow.stages.encode.onehot import OneHotCode
from nnflow.stages.encode.ordinal import Ordinal
from nnflow.stages.encode.thermometer import Thermometer
from nnflow.stages.evaluate.classification import Classification
from nnflow.stages.evaluate.regression import Regression

RNG = np.random.default_rng(0)


def fit_apply(stage: Stage, table: Table) -> Table:
    stage, ctx = stage.bound(table.schema), Context()
    with one_blas_thread:
        return stage.apply(table, stage.fit(table, ctx), ctx)


def compare(work: str, ours: Callable[[], Any], theirs: Callable[[], Any], aim: float = 2) -> Row:
    return Row(work, "scikit-learn", *race(ours, theirs), aim)


def stage_rows(size: str, data: dict[str, Any], pairs: list[tuple[Stage, Any]]) -> Iterator[Row]:
    table = Table.of(data)
    frame = pd.DataFrame(
        {
            name: pd.Categorical.from_codes(x.codes, x.labels) if isinstance(x, Categories) else x
            for name, x in data.items()
        }
    )
    for stage, peer in pairs:
        work = f"{type(stage).__name__}, {size}"
        yield compare(work, partial(fit_apply, stage, table), partial(peer.fit_transform, frame))


def numbers(rows: int, columns: int) -> Iterator[Row]:
    size = f"{rows:,} x {columns:,}"
    data = {f"x{i}": RNG.lognormal(size=rows) for i in range(columns)}
    pairs = [
        (scale.Standard(), preprocessing.StandardScaler()),
        (scale.Range(), preprocessing.MinMaxScaler()),
        (scale.Robust(), preprocessing.RobustScaler()),
        (scale.Quantile(), preprocessing.QuantileTransformer()),
        (Bins(), preprocessing.KBinsDiscretizer(encode="ordinal")),
        (Thermometer(levels=5), preprocessing.KBinsDiscretizer(encode="onehot-dense")),
        (Fuzzy(), preprocessing.SplineTransformer(3, 1, knots="quantile")),
    ]
    yield from stage_rows(size, data, pairs)
    for x in data.values():
        x[RNG.random(rows) < 0.05] = np.nan
    pairs = [
        (imputers.Mean(), impute.SimpleImputer()),
        (imputers.Median(), impute.SimpleImputer(strategy="median")),
        (imputers.Mode(), impute.SimpleImputer(strategy="most_frequent")),
    ]
    yield from stage_rows(size, data, pairs)


def categories(rows: int, count: int) -> Iterator[Row]:
    data = {"x": Categories(RNG.integers(count, size=rows), [f"c{i}" for i in range(count)])}
    pairs = [
        (OneHotCode(), preprocessing.OneHotEncoder()),
        (Ordinal(), preprocessing.OrdinalEncoder()),
    ]
    yield from stage_rows(f"{rows:,} rows of {count:,} categories", data, pairs)


def splitting(rows: int) -> Row:
    """Both sides only choose the rows, stratified, and move no data."""
    classes, places = RNG.integers(5, size=rows), np.arange(rows)
    table = Table.of({"y": Categories.of_numbers(classes)}, target="y")
    return compare(
        f"Random split, {rows:,} rows",
        partial(fit_apply, split.Random(validation=0, test=0.2), table),
        partial(model_selection.train_test_split, places, test_size=0.2, stratify=classes),
    )


def evaluators(rows: int, classes: int = 5) -> Iterator[Row]:
    split = RNG.choice(3, rows, p=[0.65, 0.15, 0.2]).astype(np.int32)
    parts = [split == part for part in range(3)]

    def scoring(stage: Stage, columns: dict[str, Any]) -> Callable[[], Table]:
        table = Table.of(columns, prediction="y_predicted").with_split(split)
        return partial(stage.apply, table, {}, Context())

    y, guess = RNG.normal(size=(2, rows))
    errors = (
        metrics.root_mean_squared_error,
        metrics.mean_absolute_error,
        metrics.r2_score,
        metrics.mean_absolute_percentage_error,
    )
    yield compare(
        f"Regression, {rows:,} rows",
        scoring(Regression(), {actual("y"): y, "y_predicted": guess}),
        lambda: [error(y[own], guess[own]) for own in parts for error in errors],
    )

    labels, truth = list(map(str, range(classes))), RNG.integers(classes, size=rows)
    odds = RNG.dirichlet(np.ones(classes), rows)
    given = odds.argmax(axis=1)
    columns = {
        actual("y"): Categories(truth, labels),
        "y_predicted": Categories(given, labels),
        "y_probability": Vector(odds, labels),
    }

    def peer() -> None:
        for own in parts:
            metrics.classification_report(truth[own], given[own], output_dict=True)
            metrics.confusion_matrix(truth[own], given[own])
            metrics.log_loss(truth[own], odds[own])
            metrics.roc_auc_score(truth[own], odds[own], multi_class="ovr")

    yield compare(f"Classification, {rows:,} rows", scoring(Classification(), columns), peer)


def rows() -> Iterator[Row]:
    long = scaled(3_000_000)
    yield from numbers(long, 2)
    yield from numbers(2_000, scaled(5_000))
    yield from categories(long, scaled(50_000))
    yield splitting(long)
    yield from evaluators(scaled(30_000))
    yield from evaluators(scaled(330_000))
