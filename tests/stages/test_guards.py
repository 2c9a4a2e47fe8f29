import pytest

from nnflow import SpecError

DATA = "x,y,day\n1,1,2024-01-01\n2,0,2024-02-01\n3,1,2024-03-01\n"


def copy_of(name):
    return {"use": "derive.formula", "name": "copy", "formula": name, "role": "meta"}


@pytest.mark.parametrize(
    ("target", "stage"),
    [
        ("y", {"use": "encode.onehot", "keep": True}),
        ("y", {"use": "impute.mean", "flag": True}),
        ("y", {"use": "impute.forward", "flag": True}),
        ("day", {"use": "encode.calendar"}),
    ],
)
def test_no_input_is_made_from_a_copy_of_the_target(run, target, stage):
    stages = [copy_of(target), stage | {"columns": "copy"}]
    with pytest.raises(SpecError, match='made from "copy", which gives a target away'):
        run(stages, DATA, target=target)


def test_a_copy_of_an_input_may_be_encoded(run):
    stages = [copy_of("x"), {"use": "encode.onehot", "keep": True, "columns": "copy"}]
    assert run(stages, DATA, target="y").raw("encode").schema["copy_onehot"].role == "input"


def test_nothing_is_looked_up_by_a_copy_of_the_target(run, tmp_path):
    (tmp_path / "answers.csv").write_text("copy,answer\n0,0\n1,1\n")
    stages = [
        copy_of("y"),
        {"use": "read.csv", "id": "answers", "path": "answers.csv"},
        {"use": "join.lookup", "from": ["derive", "answers"], "on": "copy"},
    ]
    with pytest.raises(SpecError, match="give it away"):
        run(stages, DATA, target="y")


@pytest.mark.parametrize(
    ("stage", "taken"),
    [
        ({"use": "encode.onehot", "keep": True}, "x_onehot"),
        ({"use": "impute.mean", "flag": True}, "x_missing"),
        ({"use": "impute.forward", "flag": True}, "x_missing"),
        ({"use": "time.window", "keep": True}, "x_window"),
        ({"use": "time.lead"}, "x_next"),
    ],
)
def test_an_added_column_overwrites_none(run, stage, taken):
    with pytest.raises(SpecError, match=f'already has "{taken}"'):
        run([stage | {"columns": "x"}], {"x": [1, 2, 3], taken: [4, 5, 6]})


def test_a_copy_of_the_target_stays_marked_however_it_is_changed(run):
    stages = [
        {"use": "derive.formula", "name": "copy", "formula": "y", "role": "meta"},
        {"use": "scale.standard", "columns": "copy"},
        {"use": "select.columns", "roles": {"copy": "input"}},
    ]
    with pytest.raises(SpecError, match="give the future or a target away"):
        run(stages, {"x": [1, 2, 3], "y": [4, 5, 7]}, target="y")
