import numpy as np
import pytest
from samples import NET, PREPARE, REGRESSION, SPLIT, houses, plugin

import nnflow
from nnflow.report import panels


def test_the_page_has_the_metrics_columns_and_digests(run, report):
    data = houses()
    result = run(REGRESSION, data, target="price")
    page = report(result)
    assert f"{result.metric('rmse'):#.4g} test rmse" in page.text
    assert "72 train 24 validation 24 test" in page.text
    assert f"{data['size'].min():g} to {data['size'].max():g}" in page.text
    assert f"{np.isnan(data['age']).sum()} missing" in page.text
    assert "tree category of 3 ash, elm, oak onehot of 3" in page.text
    assert all(stage["digest"] in page.text for stage in result.stages)
    assert f"numpy {np.__version__}" in page.text
    assert "Learning curve" in page.text
    assert "Predicted against actual: price" in page.text
    assert str(page.path.parent) not in page.source


@pytest.mark.parametrize(
    ("name", "titles"),
    [
        ("rules", ["Fuzzy labels: petal_width", "Confusion matrix", "IF petal_"]),
        ("mirmax", ["U-matrix", "Hits", "Labels: species", "Component plane: body_mass_g"]),
        ("elman", ["Over time: sunspots_next"]),
        ("sensitivity", ["Sensitivity to", "(dropped)"]),
    ],
)
def test_examples_show_their_figures(example, report, name, titles):
    page = report(example(name))
    assert [title for title in titles if title not in page.text] == []
    assert "failed" not in page.text


def test_nothing_is_fetched_and_every_link_has_its_place(awkward, report):
    page = report(awkward)
    ids = {f"#{attributes.get('id')}" for _, attributes in page.elements}
    links = [a[key] for _, a in page.elements for key in ("src", "href") if key in a]
    assert links
    assert [link for link in links if link not in ids and not link.startswith("data:")] == []
    assert "url(" not in page.source


def test_names_stay_text(awkward, report):
    page = report(awkward)
    assert "script" not in {tag for tag, _ in page.elements}
    for name in ("<script>", "$x_$", "<img src=x>", "</svg>", "_low", "{{ 7*7 }}", "bell\\x07"):
        assert name in page.text
    assert {"<script>", "$x_$", "{{ 7*7 }}", "日本語", '"><b>&amp;'} <= set(page.plotted)


def test_advice_and_warnings_come_before_the_stages(run, report):
    result = run([{"use": "impute.drop"}], houses())
    result.advice = [{"code": "a-code", "stage": "read", "column": "age", "message": "Do <b>."}]
    summary = report(result).text.split("Pipeline")[0]
    assert "a-code at read age Do <b>." in summary
    assert "Left out 11 rows" in summary


def test_a_cached_stage_shows_the_time_that_made_its_result(write_spec, report):
    spec = write_spec([{"use": "scale.divide", "by": 2}], houses())
    for by, seconds in ((2, 12.3), (3, 45.6)):
        result = nnflow.run(spec, set={"scale.by": by})
        record = result.record()
        record["stages"][1]["seconds"] = seconds
        result.session.history.add(record)
    text = report(nnflow.run(spec)).text
    assert "scale 12.3 s scale.divide cached" in text
    assert "45.6 s" not in text


DRAWS = """
class It(Stage):
    "Draws."
    def figures(self, state):
        yield figures.Bars("Before", ["a"], [1])
        yield figures.Lines("Uneven", [1, 2], {"y": [1]})
        yield figures.Pictures("Flat", [[1, 2]])
        yield "no figure"
        yield figures.Listing("After", ["a"], [[1]])
    def illustrate(self, before, after, state):
        return 1 / 0
"""


def test_a_figure_that_fails_costs_only_itself(run, report, tmp_path, caplog):
    (tmp_path / "it.py").write_text(plugin(DRAWS))
    text = report(run([{"use": "acme.it"}], houses(), plugins=["it.py"])).text
    for expected in ("Before", "After", '"Uneven" failed', '"Flat" failed', "str is none of"):
        assert expected in text
    assert "ZeroDivisionError" in text
    assert "it.py:13" in caplog.text


def test_a_summary_without_figures_shows_its_table(run, report, tmp_path):
    body = (
        'class It(Stage):\n    "Counts."\n    row_use = "summary"\n'
        "    def apply(self, table, state, ctx):\n"
        '        return Table.of({"counted": np.array([len(table) + 0.5])})'
    )
    (tmp_path / "it.py").write_text(plugin(body))
    assert "counted 120.5" in report(run([{"use": "acme.it"}], houses(), plugins=["it.py"])).text


def test_every_stage_gets_a_figure_before_any_gets_a_second(run, report, monkeypatch):
    monkeypatch.setattr(panels, "OF_THE_PAGE", 2)
    stages = [SPLIT, PREPARE[0], {"use": "encode.fuzzy"}, PREPARE[2], NET]
    text = report(run(stages, houses(), target="price")).text
    assert (text.count("Fuzzy labels:"), text.count("Learning curve")) == (1, 1)
    assert "Figures left out, to keep the page small: 1." in text


def test_the_page_does_not_grow_with_columns_or_categories(run, report):
    data = {f"c{i}": [i, i + 2] * 3 for i in range(1500)}
    wide = report(run([{"use": "scale.range"}], data))
    assert "Also changed (1,488)" in wide.text
    labels = report(run([{"use": "encode.onehot"}], {"id": [f"k{i}" for i in range(50_000)]}))
    assert "onehot of 50,000" in labels.text
    assert max(len(wide.source), len(labels.source)) < 40_000


def test_a_spec_given_as_a_dict(tmp_path, report):
    (tmp_path / "odd.csv").write_text("a,b,c\n1e308,,2020-01-01\n-1e308,,2020-03-01\n")
    stages = [{"use": "read.csv", "path": str(tmp_path / "odd.csv")}]
    text = report(nnflow.run({"stages": stages}, cache=tmp_path / "cache")).text
    assert "-1e+308 to 1e+308" in text
    assert "2020-01-01 to 2020-03-01" in text


def test_a_sweep_is_shown_once_it_has_run_and_never_started(write_spec, report):
    sweep = {"grid": {"net.epochs": [1, 20, 40]}}
    spec = write_spec(REGRESSION, houses(), target="price", sweep=sweep)
    result = nnflow.run(spec)
    stored = set(result.session.store.results.iterdir())
    assert "has not been run" in report(result).text
    assert set(result.session.store.results.iterdir()) == stored

    best = nnflow.sweep(spec, jobs=1)
    for shown in (nnflow.run(spec), best.run):
        text = report(shown).text
        assert f"spread 1 {best.best['set']['net.epochs']} {best.best['mean']:.4g}" in text
        assert "rmse by net.epochs" in text
    assert "has not been run" in report(nnflow.run(spec, set={"net.hidden": [3]})).text


@pytest.mark.parametrize("sweep", ["text", {"gird": 1}, {"grid": {"nobody.rate": [1]}}])
def test_a_bad_sweep_key_does_not_break_the_page(run, report, sweep):
    text = report(run(REGRESSION, houses(), target="price", sweep=sweep)).text
    assert "The sweep cannot run." in text
    assert "test rmse" in text


def test_a_cut_confusion_matrix_still_counts_every_row_of_its_classes(run):
    data = {"x": np.arange(400) % 7, "y": [f"k{row % 40}" for row in range(400)]}
    result = run([NET, {"use": "evaluate.classification"}], data, target="y")
    (matrix,) = result.steps["evaluate"].stage.illustrate(
        result.raw("net"), result.raw("evaluate"), {}
    )
    assert matrix.column_labels[-1] == "(other)"
    assert matrix.values.sum(axis=1).tolist() == [10] * 30
