import json
from pathlib import Path

import pytest

ROWS = [(i * 7 % 11 + 0.5, "abc"[i % 3], "yes" if i % 2 else "no") for i in range(30)]


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_text("x,kind,y\n" + "".join(f"{x},{k},{y}\n" for x, k, y in ROWS))


def test_the_printed_spec_runs_and_points_to_a_schema(cli):
    status, out, _ = cli("init", "data.csv", "--target", "y")
    assert status == 0
    schema = out.splitlines()[0].removeprefix("# yaml-language-server: $schema=")
    assert "train.bpn" in json.loads(Path(schema).read_text())["$defs"]
    Path("spec.yaml").write_text(out)
    assert "accuracy" in cli("run", "spec.yaml", "--set", "net.epochs=2")[1]


def test_paths_lead_from_the_spec_even_through_a_link(cli):
    Path("deep/er").mkdir(parents=True)
    Path("specs").symlink_to("deep/er")
    assert cli("init", "data.csv", "--target", "y", "-o", "specs/a.yaml")[:2] == (0, "")
    assert "path: ../../data.csv" in Path("specs/a.yaml").read_text()
    assert cli("check", "specs/a.yaml")[0] == 0


def test_nothing_is_overwritten_unasked_and_the_data_never(cli):
    Path("a.yaml").write_text("mine")
    status, _, err = cli("init", "data.csv", "-o", "a.yaml")
    assert (status, Path("a.yaml").read_text()) == (2, "mine")
    assert "--force" in err
    assert cli("init", "data.csv", "--target", "z", "-o", "a.yaml", "--force")[0] == 2
    assert Path("a.yaml").read_text() == "mine"
    assert cli("init", "data.csv", "-o", "a.yaml", "--force")[0] == 0
    assert "train.som" in Path("a.yaml").read_text()
    assert cli("init", "data.csv", "-o", "data.csv", "--force")[0] == 2


def test_a_readers_error_says_how_to_give_its_option(cli):
    Path("old.csv").write_bytes(Path("data.csv").read_text().replace("x", "é").encode("cp1252"))
    status, _, err = cli("init", "old.csv", "--target", "y")
    assert status == 1
    assert "`encoding" in err
    assert "--set" in err
    assert (
        cli("init", "old.csv", "--target", "y", "--set", "encoding=cp1252", "-o", "a.yaml")[0] == 0
    )
    assert cli("check", "a.yaml")[0] == 0


def test_other_formats_and_awkward_names(cli):
    names = ("a: #b\nc", "[k]*", "007")
    Path("#1 [a].jsonl").write_text(
        "".join(json.dumps(dict(zip(names, row, strict=True)) | {"'\n": 1}) + "\n" for row in ROWS)
    )
    assert (
        cli("init", "#1 [a].jsonl", "--target", "007", "--ignore", "[k]*", "-o", "a.yaml")[0] == 0
    )
    assert "read.jsonl" in Path("a.yaml").read_text()
    assert cli("run", "a.yaml", "--set", "net.epochs=2")[0] == 0
