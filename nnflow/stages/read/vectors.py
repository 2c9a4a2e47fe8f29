"""Read a vector from one cell: bits such as 0011, or a list such as [0.5, 2]."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nnflow.contract import DataError, Floats, limits
from nnflow.stages.read.cells import Cells
from nnflow.stages.read.text import Text, matches

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
LIST = rf"^\[\s*{_NUMBER}([\s,]+{_NUMBER})*\s*\]$"


def parse_bits(text: Text, values: pa.Array) -> pa.Array:
    text.refuse(pc.invert(matches(values, "^[01]+$")), "is not bits", "Bits are 0 and 1 only.")
    return _split(pc.replace_substring_regex(values, r"(.)", r"\1 "))


def parse_lists(text: Text, values: pa.Array) -> pa.Array:
    problem = "is not a list of numbers"
    text.refuse(pc.invert(matches(values, LIST)), problem, "Write it like [0.5, 2].")
    return _split(pc.replace_substring_regex(values, r"[\[\],]", " "))


def _split(spaced: pa.Array) -> pa.Array:
    words = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(spaced))
    return words.cast(pa.list_(pa.float64()))


def to_matrix(lists: pa.Array, cells: Cells, name: str, width: int | None) -> Floats:
    """Lists as the rows of a matrix; they must all have one length, `width` if that is known."""
    lengths = pc.list_value_length(lists)
    width = width or max(pc.mode(lengths).field("mode").to_pylist(), default=0) or 1
    if (row := pc.index(pc.not_equal(lengths, width), True).as_py()) >= 0:
        raise DataError(
            f'{cells.place(row)}: the value in column "{name}" has {lengths[row]} elements, '
            f"and should have {width}.\nA spreadsheet may have dropped its leading zeros."
        )
    limits.CELLS.check(len(lists) * width, f'Column "{name}"')
    matrix = np.full((len(lists), width), np.nan, np.float32)
    elements = lists.flatten().cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)
    matrix[lists.is_valid().to_numpy(zero_copy_only=False)] = elements.reshape(-1, width)
    if (infinite := np.isinf(matrix).any(axis=1)).any():
        raise DataError(f'{cells.place(int(infinite.argmax()))}: column "{name}" is infinite.')
    return matrix
