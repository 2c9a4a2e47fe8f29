"""The flights job in pandas and scikit-learn. It prints the test RMSE.

flights_script.py plain    as such scripts are usually written
flights_script.py tuned    only the needed columns, read by pyarrow, as categories and float32
flights_script.py STEP     one step of the tuned script, from and to files, for DVC
"""

import sys
import warnings
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

NUMBERS = ["month", "day", "sched_dep_time", "dep_delay", "sched_arr_time", "air_time", "distance"]
CATEGORIES = ["carrier", "origin", "dest"]
TARGET = "arr_delay"

warnings.simplefilter("ignore", ConvergenceWarning)


def read(path: Any = "flights.csv", tuned: bool = True) -> pd.DataFrame:
    types = dict.fromkeys([*NUMBERS, TARGET], "float32") | dict.fromkeys(CATEGORIES, "category")
    options = {"engine": "pyarrow", "usecols": list(types), "dtype": types} if tuned else {}
    return pd.read_csv(path, **options).dropna(subset=TARGET)


def preparation(numbers: list[str], categories: list[str], tuned: bool = True) -> ColumnTransformer:
    onehot = OneHotEncoder(handle_unknown="ignore", dtype=np.float32 if tuned else np.float64)
    scaling = make_pipeline(SimpleImputer(), StandardScaler())
    return make_column_transformer((scaling, numbers), (onehot, categories), sparse_threshold=0)


def network() -> MLPRegressor:
    return MLPRegressor(
        hidden_layer_sizes=[64], batch_size=200, max_iter=10, alpha=0, random_state=0
    )


def split(tuned: bool = True) -> list[pd.DataFrame]:
    return train_test_split(read(tuned=tuned), test_size=0.2, random_state=0)


def prepare(parts: list[pd.DataFrame], tuned: bool = True) -> list[Any]:
    (train, test), steps = parts, preparation(NUMBERS, CATEGORIES, tuned)
    return [steps.fit_transform(train), train[TARGET], steps.transform(test), test[TARGET]]


def train(arrays: list[Any]) -> MLPRegressor:
    return network().fit(*arrays[:2])


def evaluate(arrays: list[Any], net: MLPRegressor) -> float:
    return root_mean_squared_error(arrays[3], net.predict(arrays[2]))


if __name__ == "__main__":
    word, *inputs = sys.argv[1:]
    if word in ("plain", "tuned"):
        arrays = prepare(split(word == "tuned"), word == "tuned")
        print(evaluate(arrays, train(arrays)))
    else:
        joblib.dump(globals()[word](*map(joblib.load, inputs)), f"{word}.joblib")
