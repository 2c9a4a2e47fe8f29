"""The quick path of a run with nothing to do."""

import json
import os
import subprocess
import sys
import sysconfig
import time

import pytest
from samples import plugin

import nnflow

HEAVY = ("numpy", "pyarrow", "pydantic", "typer", "rich", "networkx", "numba")


@pytest.fixture
def project(write_spec, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "nnflow").symlink_to(nnflow.__path__[0])
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "a.csv").write_text("x,v\n1,\n")
    (tmp_path / "helper.py").write_text("FACTOR = 2")
    body = (
        "import helper\nclass It(ColumnStage):\n    def forward(self, x): return x * helper.FACTOR"
    )
    (tmp_path / "p.py").write_text(plugin(body))
    read = {"use": "read.csv", "path": "parts/*.csv", "types": {"v": "number"}}
    write_spec([read, {"use": "acme.it"}, {"use": "impute.mean"}], plugins=["p.py"])
    return tmp_path


def run(project, *more):
    # -S keeps the checkout off the import path: a file that appears there would void the receipt.
    python = [sys.executable, "-S", "-X", "importtime"]
    done = subprocess.run(
        [*python, "-m", "nnflow", "run", "spec.yaml", "--json", *more],
        cwd=project,
        env=os.environ | {"PYTHONPATH": f"{project / 'site'}:{sysconfig.get_path('platlib')}"},
        capture_output=True,
        text=True,
        timeout=240,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    warnings = [line for line in done.stderr.splitlines() if line.startswith("warning")]
    return imported.isdisjoint(HEAVY), json.loads(done.stdout), warnings


def test_nothing_to_do_imports_nothing_heavy_and_prints_the_same(project, cli):
    run(project)
    quick, full = run(project), run(project, "--jobs", "1")
    assert (quick[0], full[0]) == (True, False)
    assert quick[1:] == full[1:]
    assert quick[2]
    assert len(json.loads(cli("runs", project / "spec.yaml", "--json")[1])) == 3


def rewrite(path, change):
    status = path.stat()
    path.write_bytes(change(path.read_bytes()))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_every_kind_of_change_takes_the_full_path(project):
    def stored(pattern):
        return max(project.glob(f".nnflow/{pattern}"), key=lambda file: file.stat().st_mtime_ns)

    changes = [
        lambda: rewrite(project / "parts" / "a.csv", lambda text: text.replace(b"1", b"7")),
        lambda: (project / "parts" / "b.csv").write_text("x,v\n2,\n"),
        lambda: rewrite(project / "helper.py", lambda text: text.replace(b"2", b"3")),
        lambda: rewrite(project / "spec.yaml", lambda text: text.replace(b"mean", b"mode")),
        lambda: (project / "site" / "new-1.dist-info").mkdir(),
        lambda: rewrite(stored("objects/*"), lambda content: content[::-1]),
        lambda: rewrite(stored("results/*"), lambda content: content[::-1]),
        lambda: rewrite(
            stored("receipts/*"), lambda content: content.replace(b"cached", b"cashed")
        ),
    ]
    run(project)
    for change in changes:
        assert run(project)[0]
        change()
        time.sleep(0.03)
        assert not run(project)[0]
