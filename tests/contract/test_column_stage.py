import numpy as np
import pytest

from nnflow.contract import Context, DataError, Table
from nnflow.contract.values import LONG
from nnflow.numerics import threads
from nnflow.stages.impute import Mean
from nnflow.stages.scale import Log


@pytest.mark.parametrize("cores", [1, 4])
def test_long_columns_give_the_same_on_any_number_of_cores(cores, monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: cores)
    counts, gaps = np.arange(LONG) - 1.0, np.full(LONG, np.nan)
    table, ctx = Table.of({"z": gaps, "x": counts, "y": -counts, "a": gaps}), Context()
    state = Mean().bound(table.schema).fit(table, ctx)
    middle = (LONG - 3) / 2
    assert {name: own["fill"] for name, own in state.items()} == {
        "z": 0,
        "x": middle,
        "y": -middle,
        "a": 0,
    }
    assert [warning.split('"')[1] for warning in ctx.warnings] == ["a", "z"]
    with pytest.raises(DataError, match='Column "x": The value -1 '):
        Log(offset=0).bound(table.schema).apply(table, {name: {} for name in state}, ctx)
