"""docs/plugins.md, followed step by step."""

import csv
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import nnflow
from nnflow.testing import check_stage

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
# Each block, with the name of its file if the text before it ends in one.
BLOCKS = re.findall(r"(?:`([\w./]+)`:\n\n)?^```(\w*)\n(.*?)^```$", PAGE, re.S | re.M)
FILES = {name: text for name, _, text in BLOCKS if name}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "pipelines" / "data" / "penguins.csv", tmp_path)
    return tmp_path


def install_editable(project, site, monkeypatch):
    """What pip would leave behind. pip itself would fetch a build backend."""
    about = tomllib.loads((project / "pyproject.toml").read_text())["project"]
    site.install(about["name"], {}, about["version"], about["entry-points"]["nnflow"])
    monkeypatch.syspath_prepend(project)


def run_tests(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.syspath_prepend(path.parent)
        tests = [test for name, test in runpy.run_path(path).items() if name.startswith("test_")]
    del sys.modules["acme"], sys.modules["ratio"]
    assert len(tests) == 2
    for test in tests:
        test()


def test_the_tutorial_works_as_written(folder, site, cli, monkeypatch):
    printed = {}
    for name, language, text in BLOCKS:
        assert name or language in ("sh", ""), f"no file is named for:\n{text}"
        if name:
            Path(name).write_text(text)
        for line in text.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line)
            if program == "nnflow":
                status, printed[line], err = cli(*arguments)
                assert status == 0, err
            elif program == "pytest":
                run_tests(folder / arguments[0], monkeypatch)
            elif program == "pip":
                install_editable(folder / arguments[-1], site, monkeypatch)
            else:
                subprocess.run([program, *arguments], check=True)

    assert "body_mass_g.scale" in printed["nnflow show mass.yaml acme --state"]
    assert "acme.ratio" in printed["nnflow stages acme"]
    assert len(list(csv.DictReader(Path("predicted.csv").read_text().splitlines()))) == 344
    mass, species = nnflow.run("mass.yaml"), nnflow.run("species.yaml")
    assert mass.steps["acme"].node.entry.plugin.name == "nnflow-acme"
    assert 100 < mass.metric("rmse") < mass.metric("baseline_rmse") / 2  # in grams
    assert species.metric("accuracy") > 0.85


def test_the_leak_that_it_describes_gets_the_message_that_it_shows(folder):
    Path("leaky.py").write_text(FILES["acme.py"].replace("x / scale", "x / np.nanmedian(x)"))
    with pytest.raises(AssertionError) as error:
        check_stage(runpy.run_path("leaky.py")["Asinh"])
    assert f"```\n{str(error.value).splitlines()[0]}\n```" in PAGE


def test_its_learner_and_evaluator_conform_and_work(folder):
    Path("linear.py").write_text(FILES["linear.py"])
    classes = runpy.run_path("linear.py")
    check_stage(classes["Ridge"])
    check_stage(classes["Worst"], before=[classes["Ridge"](columns="x")])
    Path("line.csv").write_text("x,y\n0,0\n1,3\n2,0\n")
    stages = [
        {"use": "read.csv", "path": "line.csv", "target": "y"},
        {"use": "linear.ridge"},
        {"use": "linear.worst"},
    ]
    result = nnflow.run({"plugins": ["linear.py"], "stages": stages})
    assert result.metric("worst", "train") == pytest.approx(2)
