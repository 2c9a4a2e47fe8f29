"""The package works outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PIP = [sys.executable, "-m", "pip", "-q"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def call(*arguments, **options):
    return subprocess.run(arguments, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture
def source(tmp_path):
    shutil.copytree(
        ROOT / "nnflow",
        tmp_path / "source" / "nnflow",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, tmp_path / "source")
    return tmp_path / "source"


def as_wheel(source):
    call(*PIP, "wheel", *OFFLINE, "-w", source.parent, source)
    return next(source.parent.glob("*.whl"))


def as_git_url(source):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
        call(*git, *arguments)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("packaged", [as_wheel, as_git_url])
def test_an_installed_copy_runs_a_spec(source, packaged, tmp_path):
    site = tmp_path / "site"
    call(*PIP, "install", *OFFLINE, "--no-compile", "--target", site, packaged(source))
    shutil.rmtree(source)
    (tmp_path / "d.csv").write_text("x\n2\n4\n")
    (tmp_path / "s.yaml").write_text("stages: [{use: read.csv, path: d.csv}, {use: scale.range}]")
    there = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert call(sys.executable, "-c", "import nnflow; print(nnflow.__file__)", **there).startswith(
        str(site)
    )
    printed = json.loads(call(site / "bin" / "nnflow", "run", "s.yaml", "--json", **there))
    assert [stage["status"] for stage in printed["stages"]] == ["ran", "ran"]
    shipped = {
        file.relative_to(site) for file in site.glob("nnflow/**/*.*") if file.suffix != ".pyc"
    }
    assert shipped == {
        f.relative_to(ROOT) for f in ROOT.glob("nnflow/**/*.*") if "__pycache__" not in f.parts
    }
