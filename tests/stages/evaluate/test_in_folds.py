import numpy as np
import pytest

from nnflow.contract import Categories, Context, Fold, Table, actual
from nnflow.stages.evaluate.classification import Classification
from nnflow.stages.evaluate.regression import Regression


@pytest.mark.parametrize(
    ("stage", "form"), [(Regression(), np.float64), (Classification(), Categories.of_numbers)]
)
def test_a_fold_scores_its_held_out_rows_alone_and_keeps_their_baseline(stage, form):
    truth, given, split = np.random.default_rng(0).integers(3, size=(3, 60))
    columns = {actual("y"): form(truth), "y_predicted": form(given)}
    table = Table.of(columns, prediction="y_predicted").with_split(split)
    whole, fold = (
        stage.apply(table, {}, Context(fold=fold)).arrow.to_pylist()
        for fold in (None, Fold(0, 5, False))
    )
    assert fold == [score for score in whole if score["split"] == "test"]
    assert any(score["metric"].startswith("baseline_") for score in fold)
