"""Installed plugins: found by entry point, loaded on demand, and never stale."""

import compileall
import json
import sys
from importlib import import_module

import pytest
from samples import by_id, plugin, ran, shell

import nnflow

HOOK = """
from nnflow import hookimpl
@hookimpl
def nnflow_stages():
    return {"acme.it": "acme_plugin.stages:It"}
"""
STAGE = """
from nnflow import ColumnStage
from %s import FACTOR
class It(ColumnStage):
    '''Multiply.'''
    shift: float = 0
    def forward(self, x):
        return x * FACTOR + 10
"""
POINT = {"acme": "acme_plugin"}


def package(helper="acme_plugin.helper"):
    return {
        "acme_plugin/__init__.py": HOOK,
        "acme_plugin/stages.py": STAGE % helper,
        "acme_plugin/helper.py": "FACTOR = 2",
    }


@pytest.fixture
def spec(write_spec):
    return write_spec([{"use": "acme.it"}], {"x": [1]})


def value(result):
    return result.table("acme")["x"][0].as_py()


def in_new_process(spec, site):
    """The reason for the plugin's stage, as the command gives it."""
    done = shell("run", spec, "--json", env=site.env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["stages"][1]["reason"]


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("acme_plugin/stages.py", "10", "20", 22),
        ("acme_plugin/helper.py", "2", "3", 13),
    ],
    ids=["stage", "helper"],
)
def test_an_edit_with_the_same_size_and_time_takes_effect(site, spec, file, old, new, expected):
    site.install("acme-plugin", package(), entry_points=POINT)
    compileall.compile_dir(site.folder, quiet=1)
    assert value(nnflow.run(spec)) == 12
    site.edit(file, old, new)
    result = nnflow.run(spec)
    assert (value(result), by_id(result, "reason")["acme"]) == (expected, "plugin code changed")


def test_the_command_sees_such_an_edit_past_its_receipt_and_the_pyc(site, spec):
    site.install("acme-plugin", package(), entry_points=POINT)
    compileall.compile_dir(site.folder, quiet=1)
    nnflow.run(spec)
    assert in_new_process(spec, site) == "unchanged"
    site.edit("acme_plugin/helper.py", "2", "3")
    assert in_new_process(spec, site) == "plugin code changed"
    result = nnflow.run(spec)
    assert (ran(result), value(result)) == ([], 13)


def test_a_plugin_edited_after_the_program_imported_it_runs_as_it_is_now(site, spec):
    site.install("acme-plugin", package(), entry_points=POINT)
    import_module("acme_plugin.stages")
    site.edit("acme_plugin/helper.py", "2", "3")
    assert value(nnflow.run(spec)) == 13


def test_a_comment_reruns_nothing_and_imports_nothing_again(site, spec):
    site.install("acme-plugin", package(), entry_points=POINT)
    nnflow.run(spec)
    module = sys.modules["acme_plugin.stages"]
    site.write({"acme_plugin/helper.py": "# Doubled.\nFACTOR  =  2\n"})
    assert ran(nnflow.run(spec)) == []
    assert sys.modules["acme_plugin.stages"] is module


def test_a_helper_that_is_no_release_counts_by_its_source(site, spec):
    site.install("acme-plugin", package("lab_tools"), entry_points=POINT)
    site.write({"lab_tools.py": "FACTOR = 4"})
    assert value(nnflow.run(spec)) == 14
    site.edit("lab_tools.py", "4", "5")
    assert value(nnflow.run(spec)) == 15


def test_a_data_file_of_the_package_counts(site, spec):
    helper = "import pathlib\nFACTOR = int(pathlib.Path(__file__).with_name('n.txt').read_text())"
    files = package() | {"acme_plugin/helper.py": helper, "acme_plugin/n.txt": "4"}
    site.install("acme-plugin", files, entry_points=POINT)
    assert value(nnflow.run(spec)) == 14
    site.edit("acme_plugin/n.txt", "4", "5")
    assert value(nnflow.run(spec)) == 15


def test_an_upgraded_library_reruns_the_stage_and_is_named(site, spec):
    site.install("acme-plugin", package("sums"), entry_points=POINT)
    site.install("sums", {"sums.py": "from digits import FACTOR"}, requires=["digits>=1"])
    site.install("digits", {"digits.py": "FACTOR = 4"})
    assert value(nnflow.run(spec)) == 14
    site.install("sums", {"sums.py": "from digits import FACTOR"}, "1.1", requires=["digits>=1"])
    site.install("digits", {"digits.py": "FACTOR = 40"}, "2.0")
    reason = in_new_process(spec, site)
    assert "library sums: 1.0 -> 1.1" in reason
    assert "library digits: 1.0 -> 2.0" in reason


def test_a_library_installed_again_from_a_folder_counts_though_its_version_stays(site, spec):
    site.install("acme-plugin", package("ours"), entry_points=POINT)
    site.install("ours", {"ours.py": "FACTOR = 4"})
    site.write({"ours.dist-info/direct_url.json": '{"url": "file:///ours", "dir_info": {}}'})
    nnflow.run(spec)
    site.install("ours", {"ours.py": "FACTOR = 40"})
    assert in_new_process(spec, site).startswith("library ours: 1.0+")


def test_a_slow_or_broken_plugin_is_not_even_imported_by_other_specs(site, run, tmp_path):
    mark = f"open({str(tmp_path / 'imported')!r}, 'w').close()\n"
    site.install("slow", {"slow.py": mark + "import time; time.sleep(5)"}, "1", {"slow": "slow"})
    site.install("broken", {"broken.py": mark + "import absent"}, "1", {"broken": "broken"})
    assert ran(run([{"use": "scale.standard"}], {"x": [1, 2]})) == ["read", "scale"]
    assert not (tmp_path / "imported").exists()


@pytest.mark.parametrize("file", ["acme_plugin/__init__.py", "acme_plugin/helper.py"])
def test_a_spec_that_uses_a_broken_plugin_shows_the_real_error(site, spec, cli, file):
    site.install("acme-plugin", package() | {file: "import absent_library"}, entry_points=POINT)
    status, _, err = cli("run", spec)
    assert status == 2
    assert "the plugin package acme-plugin" in err
    assert "ModuleNotFoundError: No module named 'absent_library'" in err
    assert f"{file}:1: import absent_library" in err
    status, out, err = cli("stages")
    assert (status, "scale.standard" in out, "absent_library" in err) == (0, True, True)


def test_two_plugins_that_claim_a_name_are_both_named(site, spec, write_spec, tmp_path):
    site.install("acme-plugin", package(), entry_points=POINT)
    (tmp_path / "mine.py").write_text(plugin("class It(Stage): pass"))
    site.install("rival", {"rival.py": plugin("class It(Stage): pass")}, "1", {"acme": "rival"})
    with pytest.raises(nnflow.SpecError, match=r'"acme\.it" is claimed by') as error:
        nnflow.run(spec, set={"plugins": ["mine.py"]})
    for rival in ("package acme-plugin", "package rival", "file mine.py"):
        assert rival in str(error.value)


def test_a_stage_must_start_with_its_entry_point(site, run):
    site.install("acme-plugin", package(), entry_points={"other": "acme_plugin"})
    with pytest.raises(nnflow.SpecError, match=r'"acme\.it" must start with "other\."'):
        run([{"use": "other.it"}], {"x": [1]})


def test_a_misspelt_prefix_is_pointed_out(site, run):
    site.install("acme-plugin", package(), entry_points=POINT)
    with pytest.raises(nnflow.SpecError, match=r'Did you mean "acme\.it"'):
        run([{"use": "acmee.it"}], {"x": [1]})


def test_its_stages_are_in_the_catalogue_and_the_schema(site, cli):
    site.install("acme-plugin", package(), entry_points=POINT)
    listed = {stage["name"]: stage for stage in json.loads(cli("stages", "--json")[1])}
    assert (listed["acme.it"]["summary"], listed["acme.it"]["plugin"]) == (
        "Multiply.",
        "acme-plugin",
    )
    assert json.loads(cli("schema")[1])["$defs"]["acme.it"]["properties"]["shift"]["default"] == 0
    assert "acme.it" not in cli("stages", "--built-in")[1]


def test_a_model_file_names_the_package_that_it_lacks(site, spec, cli, tmp_path, monkeypatch):
    site.install("acme-plugin", package(), entry_points=POINT)
    nnflow.run(spec).model().save(model := tmp_path / "m.nnflow")
    assert cli("predict", model, tmp_path / "data.csv")[::2] == (0, "")
    site.edit("acme_plugin/helper.py", "2", "3")
    assert (
        "has changed since m.nnflow was exported" in cli("predict", model, tmp_path / "data.csv")[2]
    )
    monkeypatch.setattr(sys, "path", sys.path[1:])
    status, _, err = cli("predict", model, tmp_path / "data.csv")
    assert status == 1
    assert 'needs the stage "acme.it" of the plugin acme-plugin' in err
