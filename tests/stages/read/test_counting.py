import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nnflow.stages.read.files import count_lines, occurrences


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.text("a\r\n", min_size=1))
def test_lines_are_counted_as_python_splits_them(text):
    assert count_lines(text.encode()) == len(text.splitlines())


@pytest.mark.parametrize("start", [0, 1, 2])
def test_a_pair_is_found_wherever_blocks_end(start):
    text = b"\r\na" * 300_000
    assert occurrences(text, b"\r\n", start) == text.count(b"\r\n", start)
