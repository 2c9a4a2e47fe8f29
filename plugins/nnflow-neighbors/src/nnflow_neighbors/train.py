"""Predicting from the nearest training rows."""

from typing import ClassVar, Literal

import numpy as np

from nnflow import Context, Examples, Floats, Inputs, Learner, State
from nnflow_neighbors.search import Count, Weights, distances


class Train(Learner):
    """Predict the mean target, or the commonest class, of the k nearest training rows.

    Distances are Euclidean, so scale the inputs first. The model holds the training rows.

        {use: neighbors.train, k: 7, weights: distance}
    """

    needs: ClassVar[tuple[Literal["validation", "model"], ...]] = ()

    k: Count = 5
    weights: Weights = "uniform"

    def learn(self, train: Examples, validation: Examples | None, ctx: Context) -> State:
        if len(train) < self.k:
            ctx.warn(f"`k` is {self.k}, and there are only {len(train)} rows to learn from.")
        return {"inputs": train.inputs.matrix(), "targets": train.targets}

    def outputs(self, inputs: Inputs, model: State) -> Floats:
        outputs = np.empty((len(inputs), model["targets"].shape[1]))
        for block, found in distances(inputs.matrix(), model["inputs"]):
            outputs[block] = found.average(model["targets"], self.k, self.weights)
        return outputs
