import csv
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import nnflow

ROOT = Path(__file__).resolve().parents[1]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch):
    monkeypatch.delenv("NNFLOW_CACHE", raising=False)


@pytest.fixture(scope="session")
def shared_data():
    """Real data sets that are too large, or not free enough, to keep in the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the folder of real data sets is not here")
    return folder


@pytest.fixture
def write_spec(tmp_path):
    """Write spec.yaml. With `data`, a dict of columns or CSV text, it starts by reading that."""

    def write(stages, data=None, seed=0, plugins=(), sweep=None, **reader):
        if isinstance(data, str):
            (tmp_path / "data.csv").write_text(data, encoding="utf-8")
        elif data is not None:
            with (tmp_path / "data.csv").open("w", newline="", encoding="utf-8") as file:
                rows = zip(*data.values(), strict=True)
                cleaned = ([None if cell != cell else cell for cell in row] for row in rows)
                csv.writer(file).writerows([list(data), *cleaned])
        if data is not None:
            stages = [{"use": "read.csv", "path": "data.csv", **reader}, *stages]
        spec = {"seed": seed, "plugins": list(plugins), "stages": stages}
        path = tmp_path / "spec.yaml"
        path.write_text(json.dumps(spec | ({"sweep": sweep} if sweep else {}), default=str))
        return path

    return write


@pytest.fixture
def run(write_spec):
    return lambda *arguments, **options: nnflow.run(write_spec(*arguments, **options))


@pytest.fixture(scope="session")
def example_cache(tmp_path_factory, worker_id):
    base = tmp_path_factory.getbasetemp()
    return (base if worker_id == "master" else base.parent) / "examples"


@pytest.fixture(scope="session")
def example(example_cache):
    """Run pipelines/NAME.yaml, in a cache that all tests share."""

    def run_example(name, **options):
        return nnflow.run(ROOT / "pipelines" / f"{name}.yaml", cache=example_cache, **options)

    return run_example


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and give its status, stdout and stderr."""
    from nnflow.cli.app import invoke

    def call(*arguments):
        capsys.readouterr()
        status = invoke([str(argument) for argument in arguments])
        return (status, *capsys.readouterr())

    return call
