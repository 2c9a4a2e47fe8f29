"""The time that `nnflow init` and `run` take, against RealMLP with its tuned defaults."""

import time
from collections.abc import Iterator

from measure import Row
from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor
from quality import SEEN, Trial


def rows() -> Iterator[Row]:
    """One run a side, as RealMLP takes minutes. Ours is init and run, reading included."""
    Trial("penguins", SEEN["penguins"])  # compiles
    for name in ("california", "adult"):
        trial = Trial(name, SEEN[name])
        trial.x = trial.x.fillna(trial.x[~trial.test].median(numeric_only=True))
        # By default it stops on accuracy, and smooths its labels, which would cost it log loss.
        fair = {"val_metric_name": "cross_entropy", "use_ls": False} if trial.classes else {}
        make = RealMLP_TD_Classifier if trial.classes else RealMLP_TD_Regressor
        start = time.perf_counter()
        loss = trial.score(make(device="cpu", random_state=0, **fair))
        seconds = time.perf_counter() - start
        quality = f"{'log loss' if trial.classes else 'RMSE'} {trial.loss:.5g} against {loss:.5g}"
        yield Row(f"init and run, {name}", "RealMLP", trial.seconds, seconds, 10, quality)
