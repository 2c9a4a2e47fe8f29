"""What a user who mistypes a spec is told."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nnflow

READ = "stages:\n  - {use: read.csv, path: d.csv, target: y}\n"
DATA = "x,NO,on,2019_01,007,c,y\n" + "".join(
    f"{i},{i},{i},{i},{i},k{i % 2},{i}\n" for i in range(12)
)


@pytest.fixture
def spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d.csv").write_text(DATA)

    def write(text):
        (tmp_path / "s.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return "s.yaml"

    return write


def error(path, **options):
    with pytest.raises(nnflow.SpecError) as caught:
        nnflow.check(path, **options)
    return str(caught.value)


def test_an_error_says_where_what_and_what_to_do(spec):
    lines = error(spec(READ + "  - {id: net, use: train.bpn}\n")).splitlines()
    assert lines[0] == 's.yaml:3: stage "net" (train.bpn)'
    assert lines[1] == '  Column "c" is a category, and a network needs numbers.'
    assert "encode.onehot" in lines[2]


def test_all_errors_come_at_once_in_order(spec):
    text = READ + (
        "  - {use: scale.standrd}\n"
        "  - {use: scale.range, columns: [xx]}\n"
        "  - {use: split.random, test: 2}\n"
        "  - use: train.bpn\n"
        "    hiden: [3]\n"
        "    activation: rellu\n"
        "  - {use: evaluate.regression, from: trian}\n"
        "sede: 3\n"
    )
    found = error(spec(text)).split("\n\n")
    assert [int(problem.split(":")[1].split()[0]) for problem in found] == [3, 4, 5, 7, 8, 9, 10]
    hints = ['"scale.standard"', '"x"', "less than 1", '"hidden"', '"relu"', '"train"', '"seed"']
    assert all(hint in problem for hint, problem in zip(hints, found, strict=True))


def test_a_faulty_stage_causes_no_false_errors_below_it(spec):
    text = READ + (
        "  - {use: derive.formula, name: ratio, formual: x / 2}\n"
        "  - {use: encode.onehot, keep: true}\n"
        "  - {use: train.bpn, columns: [ratio, c_onehot]}\n"
    )
    assert {problem.split(":")[1] for problem in error(spec(text)).split("\n\n")} == {"3"}


def test_yaml_1_2_numbers_and_text_as_written(spec):
    text = READ + (
        "  - {use: scale.divide, by: 1e-5, columns: [NO, on, 2019_01, 007]}\n"
        "  - {use: impute.mean, columns: 007}\n"
    )
    table = nnflow.run(spec(text)).table("impute")
    assert [table[name][1].as_py() for name in ("NO", "on", "2019_01", "007")] == pytest.approx(
        [1e5] * 4
    )


def test_a_key_given_twice_names_both_lines(spec):
    text = READ + "  - use: scale.range\n    low: 0\n    high: 2\n    low: 1\n"
    assert "in line 4 and in line 6" in error(spec(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "A spec is a mapping"),
        ("stages: []", "at least 1 item"),
        ("seed: 1", "`stages` is required"),
        ("stages: [read.csv]", "A stage is a mapping"),
        ("stages: [{path: d.csv}]", "`use` is required"),
        ("stages: [{use: read.csv}]", "`path` is required"),
        ("stages: [{use: scale.range}]", "Start with a reader"),
        (READ + "  - use: scale.range\n    low:\n", r's.yaml:4\n  "low" has no value'),
        (READ + "  - {use: scale.range, low:1}\n", "space after the colon"),
        (READ + "  - {use: scale.range\n", "not valid YAML"),
        (READ + "  - use:\xa0scale.range\n    low: 1\n", "Line 3 has a non-breaking space"),
        (READ + "\t- {use: scale.range}\n", "spaces, not tabs"),
        (READ + "  - {id: a, use: scale.range}\n" * 2, "already taken, at s.yaml:3"),
        (
            READ + "  - {id: a, use: scale.range, from: b}\n  - {id: b, use: scale.log}\n",
            "a -> b -> a",
        ),
        (READ + "  - {use: join.columns}\n", "two or more"),
        (READ + "  - {use: scale.range}\n  - {use: scale.log, from: [read, scale]}\n", "one input"),
        (READ + "  - {use: scale.range, columns: z*}\n", "No column matches"),
        (READ + "  - {use: scale.range, columns: c}\n", "of kind category"),
        (READ + "  - {use: scale.range, columns: {kind: numbr}}\n", 'Did you mean "number"'),
        (READ + "  - {use: scale.range, low: !!python/name:os.system x}\n", "tag"),
        (READ + "plugins: [gone.py]\n", "gone.py"),
        ("stages: [{use: read.csv, path: d.csv, target: why}]", r"s.yaml:1: stage"),
        ("seed: é".encode("latin-1"), "not UTF-8"),
    ],
)
def test_a_mistake_is_named(spec, text, message):
    with pytest.raises(nnflow.SpecError, match=message):
        nnflow.check(spec(text))


@pytest.mark.parametrize(
    "text",
    [
        "#" * 1_100_000,
        "stages: " + "[" * 5000,
        "a: &a [*a]",
        "a0: &a0 [1, 1]\n"
        + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12)),
    ],
    ids=["size", "nesting", "self", "aliases"],
)
def test_a_spec_past_a_limit_is_refused(spec, text):
    assert "the limit is" in error(spec(text))


def test_windows_json_and_merges_all_give_the_same_run(spec):
    text = READ + "  - {use: scale.range, low: -1}\n"
    merged = READ + "  - {<<: &range {use: scale.range, low: 0}, low: -1}\n"
    stages = [
        {"use": "read.csv", "path": "d.csv", "target": "y"},
        {"use": "scale.range", "low": -1},
    ]
    forms = [
        text,
        "\ufeff" + text.replace("\n", "\r\n"),
        merged,
        json.dumps({"stages": stages}, indent="\t"),
    ]
    assert len({nnflow.run(spec(form)).stages[-1]["digest"] for form in forms}) == 1


def test_ids_default_to_the_family_and_are_numbered(spec):
    text = READ + "  - {use: scale.log}\n  - {use: scale.log}\n  - {id: scale-2, use: scale.log}\n"
    assert [s["id"] for s in nnflow.check(spec(text)).stages] == [
        "read",
        "scale",
        "scale-3",
        "scale-2",
    ]


def test_what_follows_an_evaluator_gets_its_input(spec):
    text = (
        READ + "  - {use: train.bpn, columns: x}\n"
        "  - {use: evaluate.regression}\n  - {use: audit.exemplars}\n"
    )
    assert nnflow.check(spec(text)).stages[-1]["from"] == ["train"]


def test_an_override_is_checked_like_the_spec(spec):
    assert 'Did you mean "read"' in error(spec(READ), set={"raed.target": "x"})
    assert 'Did you mean "target"' in error(spec(READ), set={"read.traget": "x"})


def test_a_missing_data_file_is_bad_data_and_not_a_bad_spec(spec):
    with pytest.raises(nnflow.DataError, match=r"gone\.csv"):
        nnflow.check(spec(READ.replace(" d.csv", " gone.csv")))


SOUND = READ + (
    "  - {use: split.random, test: 0.2}\n"
    "  - use: scale.range\n    columns: {kind: number, except: [x]}\n    low: -1\n"
    "  - {id: coded, use: encode.onehot, min_count: 1}\n"
    "  - {use: train.bpn, from: coded, hidden: [2], epochs: 1}\n"
    "seed: 1\n"
)
PIECES = [
    *"{}[]:,-#&*!|>'\"%?\n\t\0 ",
    "null",
    "~",
    ".inf",
    ".nan",
    "-1",
    "1e999",
    "9" * 30,
    "<<: ",
    "---\n",
    "*x",
    "true",
]


@settings(max_examples=250)
@given(
    edits=st.lists(
        st.tuples(st.integers(0, len(SOUND)), st.integers(0, 8), st.sampled_from(["", *PIECES])),
        min_size=1,
        max_size=3,
    )
)
def test_a_mangled_spec_is_refused_or_planned_and_never_crashes(tmp_path_factory, edits):
    folder = tmp_path_factory.getbasetemp() / "mangled"
    folder.mkdir(exist_ok=True)
    (folder / "d.csv").write_text(DATA)
    text = SOUND
    for place, cut, piece in edits:
        text = text[:place] + piece + text[place + cut :]
    (folder / "s.yaml").write_text(text)
    try:
        assert nnflow.check(folder / "s.yaml").stages
    except nnflow.NnflowError as refusal:
        assert "s.yaml" in str(refusal)
        assert "Error:" not in str(refusal)
