"""k nearest neighbours for nnflow, as an imputer and as a learner."""

from nnflow import hookimpl


@hookimpl
def nnflow_stages() -> dict[str, str]:
    return {
        "neighbors.impute": "nnflow_neighbors.impute:Impute",
        "neighbors.train": "nnflow_neighbors.train:Train",
    }
