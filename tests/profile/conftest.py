import pyarrow as pa
import pyarrow.csv
import pytest
from ruamel.yaml import YAML

import nnflow


class Started:
    def __init__(self, path):
        self.path, self.text = path, path.read_text(encoding="utf-8")
        self.stages = YAML(typ="safe", pure=True).load(self.text)["stages"]
        self.reader = self.stages[0]

    def all(self, use):
        return [stage for stage in self.stages if stage["use"] == use]

    def run(self):
        """With a network too small to take any time."""
        small = {"net.ensemble": 1, "net.hidden": [16], "net.epochs": 40, "net.rate": 0.01}
        return nnflow.run(self.path, set=small if self.all("train.bpn") else {})


@pytest.fixture
def start(tmp_path):
    """init on a path, or on a dict of columns saved as CSV."""

    def call(data, **options):
        if isinstance(data, dict):
            pyarrow.csv.write_csv(pa.table(data), tmp_path / "data.csv")
            data = tmp_path / "data.csv"
        nnflow.init(data, output=tmp_path / "spec.yaml", force=True, **options)
        return Started(tmp_path / "spec.yaml")

    return call
