import numpy as np
import pytest
from minisom import MiniSom

import nnflow

SOM = {"id": "map", "use": "train.som"}
EVALUATE = {"use": "evaluate.map"}


@pytest.mark.parametrize("grid", ["rectangular", "hexagonal"])
@pytest.mark.parametrize(("rows", "cols"), [(3, 5), (5, 3)])
def test_the_errors_agree_with_minisom(run, grid, rows, cols):
    x = np.random.default_rng(0).random((150, 4))
    stage = SOM | {"rows": rows, "cols": cols, "grid": grid, "final_radius": 0.4}
    result = run([stage, EVALUATE], dict(zip("abcd", x.T.tolist(), strict=True)))
    peer = MiniSom(cols, rows, 4, topology=grid)
    peer.get_weights()[:] = result.state("map")["prototypes"].reshape(rows, cols, 4).swapaxes(0, 1)
    assert result.metric("quantization_error", "train") == pytest.approx(peer.quantization_error(x))
    assert (
        0 < result.metric("topographic_error", "train") == pytest.approx(peer.topographic_error(x))
    )


def test_each_split_is_scored_by_itself(run):
    data = {
        "x": [0, 0, 0, 1, 1, 0.1, 0.4],
        "t": list("aabccab"),
        "part": ["train"] * 5 + ["test"] * 2,
    }
    stages = [{"use": "split.column", "column": "part"}, {"use": "train.art", "kind": "fuzzy"}]
    result = run([*stages, EVALUATE], data, target="t")
    scores = {(m["split"], m["metric"]): m["value"] for m in result.metrics}
    assert scores == pytest.approx(
        {
            ("train", "quantization_error"): 0,
            ("train", "purity"): 4 / 5,
            ("train", "dead_units"): 0,
            ("train", "novel"): 0,
            ("test", "quantization_error"): 0.25,
            ("test", "purity"): 1 / 2,
            ("test", "dead_units"): 1,
            ("test", "novel"): 1 / 2,
        }
    )


@pytest.mark.parametrize("before", [[], [SOM, {"use": "scale.divide", "by": 10}]])
def test_it_must_follow_a_map(run, before):
    with pytest.raises(nnflow.SpecError, match=r"right after train\.som"):
        run([*before, EVALUATE], {"x": [1, 5, 9]})
