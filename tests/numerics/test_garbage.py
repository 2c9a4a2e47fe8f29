import numpy as np
from scipy.spatial import KDTree

from nnflow.numerics import garbage


def test_long_tails_need_few_landmarks_and_patterns_keep_off_every_row(monkeypatch):
    monkeypatch.setattr(garbage, "_LANDMARKS", 256)
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=(50_000, 5))
    real = garbage.Patterns(np.float32(x / x.max(axis=0)), np.empty((len(x), 0), np.int32))

    def landmarks():
        territory = garbage._territory(real, 0.3, np.random.default_rng(1))
        assert not garbage._outside(territory, real).any()
        return sum(balls.landmarks.rows for balls in territory)

    made = garbage.garbage(real, 2000, ["uniform", "mix"], 0.3, rng, lambda *_: None)
    assert made.rows == 2000
    assert KDTree(real.numbers).query(made.numbers)[0].min() > 0
    few = landmarks()
    monkeypatch.setattr(garbage, "_WIDER", 1)
    assert few < landmarks() / 2
