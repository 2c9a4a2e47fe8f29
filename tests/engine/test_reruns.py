"""Promise 4: the cache is never stale and rarely wasteful."""

import os
import shutil
import time

import numpy as np
import pyarrow as pa
import pytest
from samples import NET, PREPARE, REGRESSION, SPLIT, by_id, houses, plugin, ran

import nnflow

TIMES = """
from helper import factor
class It(ColumnStage):
    '''Multiply.'''
    def forward(self, x):
        return x * factor()
"""


@pytest.fixture
def spec(write_spec):
    path = write_spec(REGRESSION, houses(), target="price")
    nnflow.run(path)
    return path


@pytest.fixture
def with_plugin(write_spec, tmp_path):
    (tmp_path / "helper.py").write_text("def factor():\n    return 2\n")
    (tmp_path / "p.py").write_text(plugin(TIMES))
    path = write_spec(
        [{"use": "acme.it"}, {"use": "scale.divide", "by": 2}], {"x": [1, 2]}, plugins=["p.py"]
    )
    nnflow.run(path)
    return path


def edit(path, old, new):
    """Keeping the file's size and modification time."""
    status = path.stat()
    path.write_text(path.read_text().replace(old, new, 1))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_a_second_run_runs_nothing(spec):
    assert ran(nnflow.run(spec)) == []


def test_a_trainer_option_reruns_the_trainer_and_what_follows(spec):
    result = nnflow.run(spec, set={"net.hidden": [8]})
    assert ran(result) == ["net", "evaluate"]
    assert by_id(result, "reason")["net"] == "option hidden: [4] -> [8]"
    assert by_id(result, "reason")["evaluate"] == "input net changed"


@pytest.mark.parametrize(
    "option",
    [{"activation": "tanh"}, {"rate": 0.02}, {"batch": 7}, {"patience": None}, {"dropout": 0.1}],
)
def test_any_one_option_is_a_miss(spec, option):
    assert "net" in ran(
        nnflow.run(spec, set={f"net.{key}": value for key, value in option.items()})
    )


def test_a_default_written_out_is_a_hit(spec):
    assert ran(nnflow.run(spec, set={"net.dropout": 0, "net.optimizer": "adam"})) == []


def test_the_seed_reruns_only_what_draws(spec):
    result = nnflow.run(spec, set={"seed": 1})
    assert ran(result) == ["net", "evaluate"]
    assert by_id(result, "reason")["net"] == "seed: 0 -> 1"


def test_equal_output_stops_a_change_from_spreading(spec):
    data = spec.with_name("data.csv")
    data.write_text(data.read_text() + "\n")
    result = nnflow.run(spec)
    assert ran(result) == ["read"]
    assert by_id(result, "reason")["read"] == "file data.csv changed"


def test_an_edit_that_keeps_size_and_time_is_seen(spec):
    edit(spec.with_name("data.csv"), "oak", "elm")
    assert "net" in ran(nnflow.run(spec))


def test_ids_are_in_no_key(spec):
    spec.write_text(spec.read_text().replace('"net"', '"brain"'))
    assert ran(nnflow.run(spec)) == []


def test_a_moved_project_keeps_its_hits_from_any_folder(spec, tmp_path_factory, monkeypatch):
    moved = shutil.copytree(spec.parent, tmp_path_factory.mktemp("elsewhere") / "prøject one")
    monkeypatch.chdir(moved.parent)
    assert ran(nnflow.run("prøject one/spec.yaml")) == []


@pytest.mark.parametrize(
    ("data", "reader"),
    [
        ({"y": [1, 2], "z": [3, 4]}, {}),
        ({"x": [1, 2], "z": [3, 4]}, {"target": "x"}),
        ({"x": [1, 2], "z": [3, 4]}, {"types": {"x": "category"}}),
        ({"x": [1, 2, 3, 4]}, {}),
    ],
    ids=["name", "role", "type", "shape"],
)
def test_the_same_values_under_another_description_are_a_miss(run, data, reader):
    stages = [{"use": "scale.standard"}]
    run(stages, {"x": [1, 2], "z": [3, 4]})
    assert "scale" in ran(run(stages, data, **reader))


def test_a_stage_writes_only_the_columns_that_it_changed(spec):
    files = by_id(result := nnflow.run(spec), "files")
    assert set(files["read"]) & set(files["scale"])
    own = (
        set(files["scale"])
        - set(files["impute"])
        - {f for f in files["scale"] if result.stages[3]["state"] in f}
    )
    assert [pa.ipc.open_file(file).schema.names for file in own] == [["size", "age"]]


def test_warnings_are_repeated_from_the_cache(run):
    data = {"u": [4, 6], "v": [np.nan, np.nan]}
    first, second = (run([{"use": "impute.mean"}], data, types={"v": "number"}) for _ in range(2))
    assert ran(second) == []
    assert second.warnings == first.warnings
    assert '"v"' in second.warnings[-1]


def test_a_comment_in_a_plugin_reruns_nothing(with_plugin):
    file = with_plugin.with_name("p.py")
    file.write_text(
        "# a note\n" + file.read_text().replace("Multiply", "Scale").replace("x * f", "x*f")
    )
    assert ran(nnflow.run(with_plugin)) == []


def test_an_edit_to_a_plugins_helper_reruns_its_stage(with_plugin):
    edit(with_plugin.with_name("helper.py"), "2", "6")
    result = nnflow.run(with_plugin)
    assert by_id(result, "reason")["acme"] == "plugin code changed"
    assert result.table("scale")["x"].to_pylist() == [3, 6]


def test_a_file_that_an_option_names_is_part_of_the_key(run, tmp_path):
    (tmp_path / "p.py").write_text(
        plugin("""
from pathlib import Path
class It(ColumnStage):
    factor: Path
    def forward(self, x):
        return x * float(self.factor.read_text())
""")
    )
    for factor in (2, 3):
        (tmp_path / "factor.txt").write_text(str(factor))
        result = run([{"use": "acme.it", "factor": "factor.txt"}], {"x": [1]}, plugins=["p.py"])
        assert result.table("acme")["x"].to_pylist() == [factor]


def test_a_new_file_under_a_glob_is_seen(run, tmp_path):
    for number in (1, 2):
        (tmp_path / f"part{number}.csv").write_text(f"x\n{number}\n")
        assert len(run([{"use": "read.csv", "path": "part*.csv"}]).table("read")) == number


def test_data_edited_while_it_is_read_is_stored_under_neither_key(run, tmp_path):
    (tmp_path / "p.py").write_text(
        plugin("""
from pathlib import Path
class It(Reader):
    path: Path
    def read(self, ctx):
        if (once := self.path.with_name("edit")).exists():
            once.unlink()
            self.path.write_text("2")
        return Table.of({"x": np.array([float(self.path.read_text())])})
""")
    )
    (tmp_path / "edit").touch()
    values = []
    for _ in range(2):
        (tmp_path / "x.txt").write_text("1")
        result = run([{"use": "acme.it", "path": "x.txt"}], plugins=["p.py"])
        values += result.table("acme")["x"].to_pylist()
    assert values == [2, 1]


def test_a_plugin_edited_during_a_run_keeps_the_old_result_under_the_old_key(run, tmp_path):
    (tmp_path / "helper.py").write_text("FACTOR = 2")
    (tmp_path / "p.py").write_text(
        plugin("""
from pathlib import Path
class It(ColumnStage):
    def forward(self, x):
        Path(__file__).with_name("helper.py").write_text("FACTOR = 3")
        import helper
        return x * helper.FACTOR
""")
    )
    results = [run([{"use": "acme.it"}], {"x": [1]}, plugins=["p.py"]) for _ in range(2)]
    assert [result.table("acme")["x"][0].as_py() for result in results] == [2, 3]


def test_finished_stages_stay_cached_after_a_failure(write_spec):
    diverging = NET | {"optimizer": "sgd", "rate": 1e6}
    path = write_spec([SPLIT, *PREPARE, diverging], houses(), target="price")
    with pytest.raises(nnflow.DataError, match=r'(?s)stage "net".*diverge'):
        nnflow.run(path)
    assert ran(nnflow.run(path, set={"net.rate": 0.01})) == ["net"]


def test_check_says_what_would_run_and_trains_nothing(spec):
    found = nnflow.check(spec, set={"scale.columns": "size", "net.hidden": [2]})
    statuses = [stage["status"] for stage in found.stages]
    assert statuses == ["cached"] * 3 + ["would run", "may run", "would run", "may run"]
    assert found.stages[5]["reason"] == "option hidden: [4] -> [2]"
    assert "scale" in ran(nnflow.run(spec, set={"scale.columns": "size"}))


def test_a_file_that_moves_from_one_splits_folder_to_anothers_is_seen(run, tmp_path):
    for name in ("train/1.csv", "train/2.csv", "test/3.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"x\n{name[-5]}\n")
    read = {"use": "read.csv", "path": {"train": "train/*.csv", "test": "test/*.csv"}}
    run([read])
    (tmp_path / "train" / "2.csv").rename(tmp_path / "test" / "2.csv")
    assert run([read]).table("read")["_split"].to_pylist() == ["train", "test", "test"]


def test_a_file_that_arrives_while_a_glob_is_read_is_not_stored_without_it(run, tmp_path):
    (tmp_path / "p.py").write_text(
        plugin("""
from pathlib import Path
class It(Reader):
    path: Path
    def read(self, ctx):
        if (late := next(self.path.parent.glob("*.tmp"), None)):
            late.rename(late.with_suffix(".txt"))
        return Table.of({"x": np.ones(len(matching(self.path)))})
""")
    )
    (tmp_path / "in").mkdir()
    for name in ("a.txt", "b.tmp"):
        (tmp_path / "in" / name).touch()
    time.sleep(0.05)  # so that the stamps are trusted
    stages = [{"use": "acme.it", "path": "in/*.txt"}]
    assert len(run(stages, plugins=["p.py"]).table("acme")) == 2
    (tmp_path / "in" / "b.txt").unlink()
    assert len(run(stages, plugins=["p.py"]).table("acme")) == 1
