import numpy as np
import pytest
from exported import difference


def _plots(rows, seed, gaps=True):
    rng = np.random.default_rng(seed)
    size, tree = rng.uniform(50, 150, rows).round(1), rng.choice(["oak", "elm", "ash"], rows)
    data = {
        "size": size,
        "age": rng.exponential(9, rows).round() - 3,
        "rooms": rng.choice([1, 2, 2.5, 3, 0.1234567891], rows),
        "tree": tree.astype(object),
        "soil": rng.choice(["clay", "sand", "löss", "peat"], rows, p=[0.5, 0.3, 0.17, 0.03]),
        "price": (3 * size + 40 * (tree == "oak") + rng.normal(0, 5, rows)).round(),
        "grade": np.where(size > 120, "high", np.where(tree == "oak", "fair", "low")),
        "sold": np.where(size + 30 * (tree == "elm") > 110, "yes", "no"),
    }
    if gaps:
        data["age"][::11], data["tree"][3::17] = np.nan, None
    return data


@pytest.fixture
def plots():
    return _plots(120, 0)


@pytest.fixture
def new():
    """Training's own values, which lie on edges, and others: missing, unseen and out of range."""
    data, known = _plots(60, 1), _plots(120, 0)
    data["soil"] = data["soil"].astype(object)
    data["size"][:3], data["age"][3:5], data["rooms"][5:7] = (
        (np.nan, 20, 400),
        (-9, 300),
        (7, np.nan),
    )
    data["tree"][7], data["soil"][10:12] = "yew", (None, "rock")
    return {name: np.concatenate([data[name], known[name]]) for name in data}


@pytest.fixture
def differs(run, plots, new, tmp_path):
    """How far the graph of these stages is from `predict`."""
    inputs = ["size", "age", "rooms", "tree", "soil"]

    def measure(stages, **reader):
        model = run(stages, plots, **{"inputs": inputs} | reader).model()
        return difference(model, new, tmp_path / "model.onnx")

    return measure
