"""The commands, code and specs in the docs work, and the generated files are current."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import nnflow
from nnflow.contract import limits
from nnflow.registry.catalogue import Registry
from nnflow.spec.loader import load_spec

ROOT = Path(__file__).resolve().parents[1]
# The tutorial builds a package step by step, and has a test of its own.
PAGES = [ROOT / "README.md", *sorted(set(ROOT.glob("docs/*.md")) - {ROOT / "docs" / "plugins.md"})]


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in found if language in languages]


def having(*languages):
    pages = [page for page in PAGES if blocks(page, *languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@having("sh", "python")
def test_commands_and_code_run(page, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "pipelines", tmp_path / "pipelines", ignore=shutil.ignore_patterns(".*"))
    monkeypatch.chdir(tmp_path)
    scope = {}
    for language, text in blocks(page, "sh", "python"):
        if language == "python":
            exec(text, scope)
            continue
        for line in text.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            status, _, err = cli(*arguments)
            assert (program, status) == ("nnflow", 0), f"{line}\n{err}"


@having("yaml")
def test_specs_are_valid(page, tmp_path):
    shutil.copytree(
        ROOT / "pipelines", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*")
    )
    for _, text in blocks(page, "yaml"):
        parsed, spec = YAML(typ="safe").load(text), tmp_path / "shown.yaml"
        whole = isinstance(parsed, dict) and "stages" in parsed
        above = "stages:\n" if isinstance(parsed, list) else "stages: [{use: scale.log}]\n"
        spec.write_text(text if whole else above + text)
        load_spec(spec).problems.raise_any()
        if whole and (tmp_path / str(parsed["stages"][0].get("path"))).is_file():
            assert nnflow.sweep(spec).trials if "sweep" in parsed else nnflow.run(spec).stages


@pytest.mark.parametrize("page", [*PAGES, ROOT / "docs" / "plugins.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", page.read_text())
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_json_schema_is_current(cli):
    assert json.loads(cli("schema", "--built-in")[1]) == json.loads(
        (ROOT / "schemas" / "spec.json").read_text()
    )


def test_the_json_schema_takes_every_example_and_finds_a_typo():
    import jsonschema

    validator = jsonschema.Draft202012Validator(
        json.loads((ROOT / "schemas" / "spec.json").read_text())
    )
    for path in ROOT.glob("pipelines/*.yaml"):
        validator.validate(load_spec(path).root.plain())
    assert not validator.is_valid({"stages": [{"use": "train.bpn", "hiden": [3]}]})
    assert not validator.is_valid({"stages": [{"use": "train.bnp"}]})


def test_the_page_of_stages_is_current(cli):
    assert cli("stages", "--built-in", "--markdown")[1] == (ROOT / "docs" / "stages.md").read_text()


def test_every_stage_has_a_valid_example_and_describes_each_option():
    for entry in Registry().everything(installed=False)[0]:
        examples = re.findall(r"^\s+(\{use: .*\})$", entry.stage.__doc__, re.MULTILINE)
        assert examples, entry.use
        load_spec(
            {"stages": [YAML(typ="safe").load(text) for text in examples]}
        ).problems.raise_any()
        assert all(field.description for field in entry.stage.model_fields.values()), entry.use


def test_every_limit_is_stated():
    page = (ROOT / "docs" / "formats.md").read_text()
    stated = sorted(int(number.replace(",", "")) for number in re.findall(r"\| ([\d,]+) \|", page))
    assert stated == sorted(v.most for v in vars(limits).values() if isinstance(v, limits.Limit))
