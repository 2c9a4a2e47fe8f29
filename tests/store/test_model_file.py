"""A model file is untrusted input."""

import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import REGRESSION, houses

import nnflow
from nnflow.contract import limits
from nnflow.store import model_file, states

ROWS = {name: values[:5] for name, values in houses().items()}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    rows = [list(houses()), *zip(*houses().values(), strict=True)]
    (folder / "d.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    read = {"use": "read.csv", "path": folder / "d.csv", "target": "price"}
    nnflow.run({"stages": [read, *REGRESSION]}, cache=folder / "cache").model().save(
        folder / "m.nnflow"
    )
    return folder / "m.nnflow"


def resealed(saved, description, members):
    """As someone who alters a file on purpose would leave it."""
    path = saved.with_name("altered.nnflow")
    model_file.write(path, description, {n: c for n, c in members.items() if n != "model.json"})
    return path


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def put(tree, path, value):
    for key in path[:-1]:
        tree = tree[key]
    tree[path[-1]] = value(tree[path[-1]]) if callable(value) else value


def predicts_or_refuses(path):
    try:
        assert len(nnflow.load(path).predict(ROWS)) == 5
    except nnflow.NnflowError as refusal:
        assert str(refusal)


def test_it_holds_only_json_and_arrow_and_is_the_same_each_time(saved):
    assert {name.rpartition(".")[2] for name in zipfile.ZipFile(saved).namelist()} == {
        "json",
        "arrow",
    }
    nnflow.load(saved).save(again := saved.with_name("again.nnflow"))
    assert again.read_bytes() == saved.read_bytes()


@given(data=st.data())
def test_a_cut_or_flipped_file_is_refused_or_unharmed(saved, data):
    content, path = bytearray(saved.read_bytes()), saved.with_name("harmed.nnflow")
    place = data.draw(st.integers(0, len(content) - 1))
    content[place] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content[:place] if data.draw(st.booleans()) else content)
    try:
        assert nnflow.load(path).predict(ROWS) == nnflow.load(saved).predict(ROWS)
    except nnflow.DataError as refusal:
        assert "harmed.nnflow" in str(refusal)


def test_an_edit_inside_the_zip_is_refused(saved):
    with (
        zipfile.ZipFile(saved) as old,
        zipfile.ZipFile(path := saved.with_name("e.nnflow"), "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"seed": 0', b'"seed": 1'))
    with pytest.raises(nnflow.DataError, match="checksums"):
        nnflow.load(path)


def test_a_newer_format_is_refused(saved):
    description, members = model_file.read(saved)
    with pytest.raises(nnflow.DataError, match="upgrade nnflow"):
        nnflow.load(resealed(saved, description | {"nnflow_model": 2}, members))


def test_one_that_unpacks_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(
        limits, "MODEL_BYTES", limits.MODEL_BYTES._replace(most=saved.stat().st_size)
    )
    with pytest.raises(nnflow.DataError, match="the limit is"):
        nnflow.load(saved)


def test_a_name_in_it_is_never_imported(saved):
    description, members = model_file.read(saved)
    description["stages"][1]["use"] = "os:system"
    with pytest.raises(nnflow.DataError, match='needs the stage "os:system"'):
        nnflow.load(resealed(saved, description, members))


@settings(max_examples=300)
@given(data=st.data())
def test_a_mangled_description_never_crashes(saved, data):
    description, members = model_file.read(saved)
    junk = st.sampled_from([None, 0, -1, 1e9, "", "x", "net", "read", [], {}, [[]], ["x"], True])
    put(description, data.draw(st.sampled_from(list(places(description))[2:])), data.draw(junk))
    predicts_or_refuses(resealed(saved, json.loads(json.dumps(description)), members))


@settings(max_examples=200)
@given(data=st.data())
def test_no_shape_in_a_state_reaches_a_kernel_unchecked(saved, data):
    description, members = model_file.read(saved)
    name = data.draw(
        st.sampled_from([stage["state"] for stage in description["stages"] if stage["state"]])
    )
    state = states.decode(members[name])
    changes = [
        lambda v: np.asarray(v, object)[..., :1] if np.ndim(v) else 10**6,
        np.zeros((1, 900, 900), np.float32),
        np.zeros(0),
        -5,
        10**9,
        "x",
        None,
        [],
    ]
    try:
        put(
            state,
            data.draw(st.sampled_from(list(places(state))[1:])),
            data.draw(st.sampled_from(changes)),
        )
        members[name] = states.encode(state)
    except (ValueError, nnflow.DataError):  # ragged lists cannot be cut this way
        return
    predicts_or_refuses(resealed(saved, description, members))
