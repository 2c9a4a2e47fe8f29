import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from nnflow.contract import Categories, Column, cells
from nnflow.contract.values import OPENING


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([True, False, None])), st.integers(0, 9))
def test_flags_are_read_as_arrow_reads_them(flags, start):
    array = pa.array(flags, pa.bool_())[start:]
    assert cells.bits(array).tolist() == array.is_valid().to_pylist()
    known = array.fill_null(False)
    numbers = cells.to_numpy(Column("flag", "number"), known)
    assert numbers.tolist() == known.to_pylist()
    assert cells.to_arrow(numbers) == known


@settings(max_examples=50, deadline=None, derandomize=True)
@given(*[st.lists(st.sampled_from([0, 1, 2, None]), min_size=1, max_size=6)] * 2)
def test_labels_count_however_late_they_first_occur(early, late):
    codes, labels = early * OPENING + late, ["c", "a", "b"]
    texts = [None if code is None else labels[code] for code in codes]
    array = pa.DictionaryArray.from_arrays(pa.array(codes, pa.int8()), labels)
    assert cells.tidy_dictionary(array) == pa.array(texts, pa.string()).dictionary_encode()
    compact = Categories.of(array).compact()
    assert list(compact.labels) == sorted(set(texts) - {None})
    assert np.array_equal(compact.texts(), texts)
