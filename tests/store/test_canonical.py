import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nnflow import Categories, DataError, OneHot, Table, Vector
from nnflow.store import states
from nnflow.store.cache import Store


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("store"))


def stored(store, values):
    result = store.save("0" * 32, Table.of({"x": values}))
    return result.digest, result.files


def with_junk_under_the_null(type_, dtype):
    data = pa.py_buffer(np.array([1, 77, 3], dtype))
    return pa.Array.from_buffers(type_, 3, [pa.py_buffer(bytes([0b101])), data])


@pytest.mark.parametrize(
    "forms",
    [
        [
            np.array([1, np.nan, 3]),
            np.array([1, -np.nan, 3], np.float32),
            pa.array([0, 1, None, 3.0]).slice(1),
            pa.chunked_array([[1.0], [float("nan"), 3.0]]),
            with_junk_under_the_null(pa.float64(), np.float64),
        ],
        [
            pa.array([1, None, 3]),
            pa.array([0, 1, None, 3])[1:],
            with_junk_under_the_null(pa.int64(), np.int64),
        ],
        [np.array([True, False]), pa.array([False] * 3 + [True, False, True])[3:5]],
        [
            pa.array(["b", None, "a"]),
            pa.array(["b", None, "a"], pa.large_string()),
            Categories(np.array([2, -1, 0]), ["a", "unused", "b"]),
            pa.array(["z", "b", None, "a"]).dictionary_encode()[1:],
        ],
        [np.array([[1, np.nan]]), np.array([[1, 0], [-np.nan, 0]]).T[:1]],
    ],
    ids=["floats", "integers", "booleans", "categories", "vectors"],
)
def test_equal_columns_have_one_digest_and_one_file(store, forms):
    first, *others = (stored(store, values) for values in forms)
    assert all(other == first for other in others)


def test_different_columns_have_different_digests(store):
    forms = [
        np.array([0, 1]),
        np.array([0.0, 1.0]),
        pa.array([None, 1]),
        np.array([False, True]),
        np.array([0, 1], "datetime64[us]"),
        pa.array(["0", "1"]),
        pa.array(["01", ""]),
        np.array([[0.0], [1.0]]),
        np.array([[0.0, 1.0]]),
        OneHot(np.array([0, 1]), ["a", "b"]),
        OneHot(np.array([0, 1]), ["a", "c"]),
        OneHot(np.array([0, 1]), ["a", "b"], 0.1),
        Vector(np.eye(2), ["a", "b"]),
    ]
    assert len({stored(store, values)[0] for values in forms}) == len(forms)


@given(
    st.lists(
        st.tuples(
            st.none() | st.integers(-(2**63), 2**63 - 1),
            st.none() | st.text(),
            st.none() | st.booleans(),
        )
    )
)
def test_a_table_comes_back_as_it_was(store, rows):
    types = {"i": pa.int64(), "t": pa.string(), "b": pa.bool_()}
    table = Table.of(
        {n: pa.array([row[i] for row in rows], t) for i, (n, t) in enumerate(types.items())}
    )
    back = store.table(store.save("1" * 32, table))
    assert back.arrow.to_pydict() == table.arrow.to_pydict()


def test_a_state_comes_back_as_plain_values_and_arrays():
    state = {
        "nested": {"map": np.float32(0.5), "row": [1, None, "a", (True, np.inf)]},
        "weights": np.arange(6, dtype=np.float32).reshape(2, 3).T,
        "labels": np.array(["a", "bb"]),
        "empty": np.zeros((0, 4), np.int8),
    }
    back = states.decode(states.encode(state))
    assert back["nested"] == {"map": 0.5, "row": [1, None, "a", [True, np.inf]]}
    for name in ("weights", "labels", "empty"):
        np.testing.assert_array_equal(back[name], state[name], strict=True)


@pytest.mark.parametrize("state", [{"f": print}, {"x": {1: 2}}, {"x": np.array([object()])}, [1]])
def test_a_state_that_would_need_pickle_is_refused(state):
    with pytest.raises(DataError):
        states.encode(state)
