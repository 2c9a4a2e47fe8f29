import json

from samples import houses

SCALE = [{"use": "scale.divide", "by": 2}]


def test_it_runs_the_spec_and_names_the_page_after_it(
    write_spec, cli, read_page, tmp_path, monkeypatch
):
    spec = write_spec(SCALE, houses())
    monkeypatch.chdir(tmp_path)
    assert cli("report", spec, "--set", "scale.by=4") == (0, "", "Wrote spec.html.\n")
    text = read_page(tmp_path / "spec.html").text
    assert "by: 4" in text
    assert "2 ran, 0 cached" in text


def test_only_a_report_that_ran_something_joins_the_history(write_spec, cli, tmp_path):
    spec = write_spec(SCALE, houses())
    for _ in range(2):
        assert cli("report", spec, "-o", tmp_path / "a.html", "--cache", tmp_path / "c")[0] == 0
    (record,) = (tmp_path / "c" / "runs").rglob("*.json")
    assert [stage["status"] for stage in json.loads(record.read_text())["stages"]] == ["ran"] * 2


def test_it_replaces_no_input(write_spec, cli, tmp_path):
    data = tmp_path / "data.html"
    data.write_text("a,b\n1,2\n3,4\n")
    spec = write_spec([{"use": "read.csv", "path": data.name}])
    for output, message in ((data, "is an input"), (spec, "must end in .html")):
        before = output.read_bytes()
        status, _, err = cli("report", spec, "-o", output)
        assert (status, output.read_bytes()) == (2, before)
        assert message in err


def test_a_missing_folder_is_named(write_spec, cli, tmp_path):
    status, _, err = cli("report", write_spec(SCALE, houses()), "-o", tmp_path / "no" / "a.html")
    assert status == 1
    assert "a.html: No such file or directory" in err


def test_a_failed_run_keeps_the_earlier_page(write_spec, cli, tmp_path):
    page = tmp_path / "a.html"
    page.write_text("earlier")
    assert cli("report", write_spec([{"use": "scale.nothing"}], houses()), "-o", page)[0] == 2
    assert page.read_text() == "earlier"
