"""Predicting flight delays with a loaded model, beside the tuned script's fitted Pipeline."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from flights import SPEC, project
from flights_script import CATEGORIES, NUMBERS, TARGET, network, preparation, read
from measure import Row, race, scaled
from sklearn.metrics import root_mean_squared_error
from sklearn.pipeline import make_pipeline

import nnflow


def rows() -> Iterator[Row]:
    logging.getLogger("nnflow").setLevel("ERROR")  # a rare airport may be new to the model
    with TemporaryDirectory() as name:
        folder = project(Path(name, "flights"))
        nnflow.run(folder / SPEC.name).model().save(folder / "model.nnflow")
        model, flights = nnflow.load(folder / "model.nnflow"), read(folder / "flights.csv")
    train = flights.sample(frac=0.8, random_state=0)
    pipeline = make_pipeline(preparation(NUMBERS, CATEGORIES), network())
    pipeline.fit(train[NUMBERS + CATEGORIES], train[TARGET])

    many = flights.sample(scaled(1_000_000), replace=True, random_state=0, ignore_index=True)
    truth = many.pop(TARGET)
    own = root_mean_squared_error(truth, np.asarray(model.predict(many)[f"{TARGET}_predicted"]))
    other = root_mean_squared_error(truth, pipeline.predict(many))
    quality = f"RMSE {own:.2f} and {other:.2f}", own <= 1.03 * other
    for size, frame, repeats, target in ("one row", many[:1], 301, 10), ("a million", many, 3, 2):
        for form, data in ("an Arrow table", pa.table(frame)), ("a pandas frame", frame):
            sides = partial(model.predict, data), partial(pipeline.predict, frame)
            # One side at a time: after a product, OpenBLAS's idle threads spin on the cores.
            times = [race(side, repeats=repeats)[0] for side in sides]
            work = f"Predicting {size}, from {form}"
            yield Row(work, "scikit-learn Pipeline, from pandas", *times, target, *quality)
