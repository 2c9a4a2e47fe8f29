"""Plugin files beside a spec, and the slips that their authors make."""

import json
import sys

import pytest
from samples import plugin, ran

import nnflow

DOUBLE = "class It(ColumnStage):\n    def forward(self, x):\n        return x * 2"
IT = [{"use": "acme.it"}]


@pytest.fixture
def use(run, tmp_path):
    def use(body, **options):
        (tmp_path / "mine.py").write_text(plugin(body))
        return run(IT, {"x": [1, 3]}, plugins=["mine.py"], **options)

    return use


def values(result):
    return result.table("acme")["x"].to_pylist()


def test_an_exception_is_shown_with_its_stage_and_the_plugins_own_line(write_spec, cli, tmp_path):
    (tmp_path / "mine.py").write_text(plugin(DOUBLE.replace("x * 2", "np.linalg.inv(x)")))
    status, _, err = cli("run", write_spec(IT, {"x": [1]}, plugins=["mine.py"]))
    assert status == 1
    assert 'stage "acme" (acme.it)' in err
    assert "LinAlgError" in err
    assert "mine.py:5: return np.linalg.inv(x)" in err
    assert "Traceback" not in err


def test_a_built_in_name_cannot_be_taken_over(run, tmp_path):
    (tmp_path / "mine.py").write_text(plugin(DOUBLE, "scale.log"))
    with pytest.raises(nnflow.SpecError, match=r"nnflow itself and the plugin file mine\.py"):
        run([{"use": "scale.log"}], {"x": [1]}, plugins=["mine.py"])


def test_its_stages_are_in_the_catalogue_and_the_schema(cli, tmp_path):
    (file := tmp_path / "mine.py").write_text(plugin(DOUBLE))
    assert "columns" in cli("stages", "acme.it", "--plugin", file)[1]
    assert "acme.it" in json.loads(cli("schema", "--plugin", file)[1])["$defs"]


def test_a_model_file_asks_for_its_plugin_and_notices_a_change(use, cli, tmp_path):
    use(DOUBLE).model().save(model := tmp_path / "m.nnflow")
    command, file = ("predict", model, tmp_path / "data.csv"), tmp_path / "mine.py"
    status, _, err = cli(*command)  # though it lies right beside the model
    assert (status, "--plugin mine.py" in err) == (1, True)
    file.write_text("# A comment.\n" + plugin(DOUBLE))
    status, out, err = cli(*command, "--plugin", file)
    assert (status, out.split()[1:], err) == (0, ["2", "6"], "")
    file.write_text(plugin(DOUBLE.replace("2", "5")))
    status, out, err = cli(*command, "--plugin", file)
    assert (status, out.split()[1:]) == (0, ["5", "15"])
    assert 'The code of "acme.it", in the plugin file mine.py, has changed' in err


def test_reading_the_seed_puts_it_in_the_key(use):
    body = """
class It(Stage):
    def apply(self, table, state, ctx):
        return table.with_column("x", table.numbers("x") + ctx.seed)
"""
    assert [values(use(body, seed=seed)) for seed in (0, 10)] == [[1, 3], [11, 13]]


@pytest.mark.parametrize(
    "path",
    ["'data/factor.txt'", "__import__('pathlib').Path(__file__).parent / 'data' / 'factor.txt'"],
)
def test_a_file_that_the_code_spells_out_is_in_the_key(use, tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    body = f"FACTOR = np.loadtxt({path})\n" + DOUBLE.replace("2", "FACTOR")
    for factor in (2, 5):
        (tmp_path / "data" / "factor.txt").write_text(str(factor))
        assert values(use(body)) == [factor, 3 * factor]
    assert ran(use(body)) == []


def test_a_helper_found_by_adding_to_the_import_path_is_in_the_key(use, site, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[1:])
    site.write({"far_helper.py": "FACTOR = 2"})
    body = f"import sys\nsys.path.append({str(site.folder)!r})\nfrom far_helper import FACTOR\n"
    body += DOUBLE.replace("2", "FACTOR")
    assert values(use(body)) == [2, 6]
    site.edit("far_helper.py", "2", "5")
    assert values(use(body)) == [5, 15]


def test_a_class_may_be_given_as_an_import_string(run, tmp_path):
    (tmp_path / "stages.py").write_text(f"from nnflow import ColumnStage\n{DOUBLE}")
    (tmp_path / "mine.py").write_text(plugin("It = 'stages:It'"))
    assert values(run(IT, {"x": [1]}, plugins=["mine.py"])) == [2]


@pytest.mark.parametrize("source", ["", ", source='size'"])
def test_a_source_may_be_left_out_or_be_one_name(run, tmp_path, source):
    (tmp_path / "mine.py").write_text(
        plugin(f"""
class It(Stage):
    def plan(self, schema):
        return schema.with_column("half"{source}).with_column("third"{source})
    def apply(self, table, state, ctx):
        size = table.numbers("size")
        return table.with_columns({{"half": size / 2, "third": size / 3}})
""")
    )
    stages = [*IT, {"use": "select.columns", "keep": ["half", "third"]}]
    model = run(stages, {"size": [1]}, plugins=["mine.py"]).model()
    assert model.predict({"size": [6]}).to_pylist() == [{"half": 3, "third": 2}]


LEARN = "\n    def learn(self, x):\n        "


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("class It(Stage:", r"SyntaxError.*\n.*mine\.py:3"),
        ("class It: pass", "must be a subclass of nnflow.Stage"),
        ("It = Stage()", "an instance; give the class"),
        ("class It(Reader): pass", "must define `read`"),
        (DOUBLE.replace("forward", "transform"), "must define `forward"),
        (DOUBLE.replace("ColumnStage", "Stage"), "`forward`, which nothing would call"),
        ("class It(Stage):" + LEARN + "pass", "`learn`, which nothing would call"),
        (DOUBLE + "\n    def __init__(self, k=3): pass", "Declare each option as a field"),
        (DOUBLE + "\n    k = 3", "type annotation"),
        (DOUBLE + "\n    id: int = 3", "option `id`"),
        (DOUBLE + "\n    path: str = 'a'", "`path` as text.*\n.*pathlib.Path"),
        (DOUBLE + "\n    row_use = 'previous'", "`row_use` 'previous'"),
        (DOUBLE + "\n    kinds = 'number'", "Give a tuple"),
        (DOUBLE + LEARN + "self._mean = x.mean()", "cannot set `self._mean`"),
        (DOUBLE + LEARN + "return x.mean()", "must return a dict"),
        (DOUBLE.replace("return ", ""), '"x" needs a value for each row, and got None'),
        (DOUBLE.replace("x * 2", "x.mean()"), "needs a value for each row"),
    ],
)
def test_a_slip_gets_a_message_that_names_it(use, body, message):
    with pytest.raises(nnflow.NnflowError, match=message):
        use(body)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("@hookimpl", "", "no function `nnflow_stages` marked with `@hookimpl`"),
        ("nnflow_stages", "stages", "no function `nnflow_stages`"),
        ("{'acme.it': It}", "[It]", "must return a dict"),
    ],
)
def test_a_faulty_hook_is_explained(run, tmp_path, old, new, message):
    (tmp_path / "mine.py").write_text(plugin(DOUBLE).replace(old, new))
    with pytest.raises(nnflow.SpecError, match=message):
        run(IT, {"x": [1]}, plugins=["mine.py"])
