import csv
import io
import json
import os
import pty
import signal
import subprocess
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from samples import NET, PREPARE, REGRESSION, SPLIT, command, houses, plugin


@pytest.fixture
def spec(write_spec):
    return write_spec(REGRESSION, houses() | {"id": np.arange(120)}, target="price", ignore="id")


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_run_prints_the_documented_json(cli, spec):
    cli("run", spec)
    status, out, _ = cli("run", spec, "--json", "--set", "net.hidden=[16]")
    printed = json.loads(out)
    net = printed["stages"][5]
    assert (status, list(printed)) == (0, ["stages", "metrics", "advice"])
    assert (net["id"], net["use"], net["status"], net["rows"]) == ("net", "train.bpn", "ran", 120)
    assert net["reason"] == "option hidden: [4] -> [16]"
    assert all(pa.ipc.open_file(file).num_record_batches for file in net["files"])
    assert list(printed["metrics"][0]) == ["stage", "target", "split", "metric", "value"]


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        ("net.hiden=[1]", 2, 'Did you mean "hidden"'),
        ("net.hidden", 2, "KEY=VALUE"),
        ("read.path=gone.csv", 1, "gone.csv"),
        ("read.path=empty.csv", 1, "empty"),
        ("read.path=infinite.csv", 1, "infinite"),
        ("read={path: one.csv, target: tree}", 2, "evaluate.classification"),
        ("net={optimizer: sgd, rate: 1e6}", 1, "diverge"),
    ],
)
def test_a_failure_has_a_status_and_a_message_and_no_traceback(cli, spec, change, status, message):
    text = spec.with_name("data.csv").read_text()
    spec.with_name("empty.csv").touch()
    spec.with_name("infinite.csv").write_text(text + "inf,1,oak,train,1,1\n")
    spec.with_name("one.csv").write_text(text)
    found, out, err = cli("run", spec, "--set", change)
    assert (found, out) == (status, "")
    assert message in err
    assert "Traceback" not in err


def test_one_class_only_is_a_clear_error(cli, write_spec):
    spec = write_spec([NET], {"x": [1, 2, 3], "y": ["a"] * 3}, target="y")
    status, _, err = cli("run", spec)
    assert status == 1
    assert "only one class" in err


def test_debug_shows_the_traceback(cli, spec):
    assert "Traceback" in cli("run", spec, "--set", "read.path=gone.csv", "--debug")[2]


def test_show_writes_each_format_with_vectors_flattened(cli, spec, tmp_path):
    shown = rows(cli("show", spec, "encode", "-o", "-")[1])
    assert [row["tree[oak]"] == "1" for row in shown] == list(houses()["tree"] == "oak")
    for name in ("t.parquet", "t.arrow"):
        cli("show", spec, "encode", "-o", tmp_path / name)
    table = pyarrow.parquet.read_table(tmp_path / "t.parquet")
    assert table == pa.ipc.open_file(tmp_path / "t.arrow").read_all()
    assert table.column_names == list(shown[0])
    picked = rows(cli("show", spec, "net", "--columns", "price*", "-o", "-")[1])
    assert list(picked[0]) == ["price", "price_predicted", "_row", "_split"]
    assert "120 rows" in cli("show", spec, "net", "--rows", 2)[1]
    assert "size.origin" in cli("show", spec, "scale", "--state")[1]


def test_predict_picks_and_renames_columns(cli, spec):
    whole = rows(cli("predict", spec, spec.with_name("data.csv"))[1])
    picked = rows(
        cli("predict", spec, spec.with_name("data.csv"), "--columns", "id,Y=price_predicted")[1]
    )
    assert list(whole[0]) == ["part", "id", "price_predicted"]
    assert picked == [{"id": row["id"], "Y": row["price_predicted"]} for row in whole]


def test_an_empty_prediction_is_still_a_row_of_the_csv(cli, write_spec, tmp_path):
    spec = write_spec([NET], {"x": [1, 2, 3], "z": [1, 0, 1], "y": [1, 2, 3]}, target="y")
    (tmp_path / "new.csv").write_text("x,z\n1,1\n,1\n3,1\n")
    _, out, err = cli("predict", spec, tmp_path / "new.csv")
    assert [bool(row["y_predicted"]) for row in rows(out)] == [True, False, True]
    assert "1 row of 3" in err


def test_no_output_replaces_an_input(cli, spec, tmp_path):
    data = tmp_path / "data.csv"
    (new := tmp_path / "new.csv").write_text(before := data.read_text())
    (tmp_path / "link.csv").symlink_to(data)
    for arguments in (
        ("show", spec, "read", "-o", tmp_path / "link.csv"),
        ("predict", spec, new, "-o", new),
        ("predict", spec, new, "-o", data),
    ):
        assert cli(*arguments)[0] == 2
    assert data.read_text() == new.read_text() == before


def test_text_stays_text_in_the_terminal_and_in_csv(cli, write_spec, tmp_path):
    labels = ["=1+1", "@SUM(A1)", "-2+3", "[red]x[/red]", "\x1b[31mred", "-1.5"]
    spec = write_spec([], {"=name": labels, "n": [-1] * 6})
    shown = cli("show", spec, "read")[1]
    assert "[red]x[/red]" in shown
    assert "\x1b" not in shown
    written = rows(cli("show", spec, "read", "-o", "-")[1])
    assert [row["'=name"] for row in written] == [f"'{label}" for label in labels[:3]] + labels[3:]
    assert {row["n"] for row in written} == {"-1"}
    cli("show", spec, "read", "-o", tmp_path / "t.parquet")
    assert pyarrow.parquet.read_table(tmp_path / "t.parquet")["=name"].to_pylist() == labels


def test_what_a_plugin_prints_stays_out_of_the_json(cli, write_spec, tmp_path):
    (tmp_path / "p.py").write_text(
        plugin("class It(ColumnStage):\n    def forward(self, x): return print('hi') or x")
    )
    _, out, err = cli(
        "run", write_spec([{"use": "acme.it"}], {"x": [1]}, plugins=["p.py"]), "--json"
    )
    assert json.loads(out)["stages"]
    assert "hi" in err


def test_graph_has_every_edge_and_escapes_names(cli, write_spec, tmp_path):
    (tmp_path / "p.py").write_text(plugin("class It(Stage): pass", 'a.<script>"'))
    stages = [{"id": "end", "use": 'a.<script>"'}, {"use": "join.columns", "from": ["read", "end"]}]
    spec = write_spec(stages, {"x": [1]}, plugins=["p.py"])
    assert "read, end" in cli("graph", spec)[1]
    for form, arrow in (("mermaid", " --> "), ("dot", " -> ")):
        drawn = cli("graph", spec, "--format", form)[1]
        assert all(arrow.join(edge) in drawn for edge in (("n0", "n1"), ("n0", "n2"), ("n1", "n2")))
        assert "<script>" not in drawn


def test_runs_lists_every_run_and_diff_compares_two(cli, spec):
    for change in ("seed=0", "net.hidden=[9]", "net={optimizer: sgd, rate: 1e6}"):
        cli("run", spec, "--set", change)
    records = json.loads(cli("runs", spec, "--json")[1])
    assert [(r["run"], r["format"], bool(r["error"])) for r in records] == [
        (1, 1, False),
        (2, 1, False),
        (3, 1, True),
    ]
    assert "data.csv" in records[0]["stages"][0]["key"]["files"][0]
    assert records[0]["stages"][0]["key"]["libraries"]["numpy"] == np.__version__
    printed = cli("diff", spec, 1, 2)[1]
    assert "option hidden: [4] -> [9]" in printed
    assert "rmse" in printed
    assert "impute" not in printed
    assert cli("diff", spec, 1, 7)[0] == 2


def test_a_damaged_record_stops_nothing(cli, spec):
    cli("run", spec)
    record = next(spec.parent.glob(".nnflow/runs/*/*.json"))
    record.write_text(record.read_text().replace('"options"', '"optionz"'))
    assert cli("run", spec, "--set", "seed=1")[0] == 0
    assert "damaged" in cli("runs", spec)[1]


def test_sweep_prints_the_documented_json(cli, write_spec):
    spec = write_spec(REGRESSION, houses(), sweep={"grid": {"net.epochs": [1, 50]}}, target="price")
    printed = json.loads(cli("sweep", spec, "--json")[1])
    assert [trial["set"] for trial in printed["trials"]] == [{"net.epochs": 50}, {"net.epochs": 1}]
    assert (printed["best"]["mean"], printed["ran"], printed["cached"]) == (
        printed["trials"][0]["mean"],
        9,
        0,
    )
    assert "test" not in json.dumps(printed["trials"])
    assert cli("sweep", spec, "-o", spec)[0] == 2


def test_stages_describes_one_and_suggests_a_name(cli):
    assert json.loads(cli("stages", "scale.range", "--json")[1])["options"]["high"]["default"] == 1
    assert 'Did you mean "scale.range"' in cli("stages", "scale.rnage")[2]


def test_a_terminal_shows_progress_and_ctrl_c_stops_a_run(write_spec):
    endless = NET | {"epochs": 1_000_000, "patience": None}
    spec = write_spec([SPLIT, *PREPARE, endless], houses(5000), target="price")
    screen, terminal = pty.openpty()
    options = {
        "stderr": terminal,
        "env": os.environ | {"TERM": "xterm"},
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }
    with subprocess.Popen(command("run", spec, "--jobs", 2), **options) as process:
        shown, deadline = b"", time.monotonic() + 120
        while b"%" not in shown.partition(b"net (train.bpn)")[2].partition(b"\n")[0]:
            assert time.monotonic() < deadline
            shown = shown[-120:] + os.read(screen, 200)
        process.send_signal(signal.SIGINT)
        while b"Interrupted" not in shown:
            shown += os.read(screen, 4096)
    assert process.returncode == 130


def test_new_data_may_have_reader_options_of_its_own(cli, spec, tmp_path):
    cli("export", spec, "-o", model := tmp_path / "m.nnflow")
    (new := tmp_path / "new.csv").write_text(
        "size;age;tree;id\n90,500;3;oak;é\n", encoding="cp1252"
    )
    assert "--read encoding=VALUE" in cli("predict", model, new)[2]
    out = cli("predict", model, new, "--read", "encoding=cp1252", "--read", "decimal=,")[1]
    (clean := tmp_path / "clean.csv").write_text(
        "size,age,tree,id\n90.5,3,oak,é\n", encoding="utf-8"
    )
    assert rows(out) == rows(cli("predict", model, clean)[1]) != []
    assert 'Did you mean "decimal"' in cli("predict", model, new, "--read", "decimall=,")[2]
