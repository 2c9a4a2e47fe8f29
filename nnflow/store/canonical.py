"""One form and one digest for equal columns.

Equal Arrow arrays can differ in their bytes: by slicing, by what lies under a null, by the sign of
a NaN, and by the order and the unused labels of a dictionary.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nnflow.contract import Column, cells
from nnflow.store.digests import digest


def canonical(column: Column, values: cells.Cells) -> tuple[pa.Array, str]:
    array = cells.to_arrow(values)
    if column.kind == "category":
        array = cells.tidy_dictionary(array)
        codes, codes_digest = _primitive(array.indices)
        array = pa.DictionaryArray.from_arrays(codes, array.dictionary, safe=False)
        return array, digest(codes_digest.encode(), _texts_digest(array.dictionary).encode())
    if pa.types.is_fixed_size_list(array.type):
        matrix = np.ascontiguousarray(_one_nan(cells.to_numpy(column, array)))
        return cells.to_arrow(matrix), digest(f"{matrix.dtype}{matrix.shape}".encode(), matrix)
    if column.kind == "image":
        return array, _texts_digest(array)
    if pa.types.is_floating(array.type):
        numbers = cells.to_numpy(column, values).astype(np.float64, copy=False)
        numbers = np.ascontiguousarray(_one_nan(numbers))
        return cells.to_arrow(numbers), digest(b"double", numbers)
    return _primitive(array)


def opened(array: pa.Array) -> cells.Cells:
    """A canonical array's cells. Floats have NaN under their nulls, so they need no copy."""
    if pa.types.is_float64(array.type) and len(array):
        return np.frombuffer(array.buffers()[1], np.float64, len(array))
    return array


def _one_nan(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind != "f" or not array.size or not np.isnan(array.min()):
        return array
    gaps, bits = np.isnan(array), f"u{array.itemsize}"
    usual = array[gaps].view(bits) == np.array(np.nan, array.dtype).view(bits)
    return array if usual.all() else np.where(gaps, np.nan, array)


def _primitive(array: pa.Array) -> tuple[pa.Array, str]:
    """Integers, times and booleans, with zeros under the nulls."""
    count, start = len(array), array.offset
    valid = cells.bits(array) if array.null_count else None
    if not count:
        plain = pa.py_buffer(b"")
    elif pa.types.is_boolean(array.type):
        flags = cells.bits(array, 1)
        plain = cells.packed(flags if valid is None else flags & valid)
    else:
        data = np.frombuffer(array.buffers()[1], f"u{array.type.bit_width // 8}", start + count)
        plain = pa.py_buffer(data[start:] if valid is None else data[start:] * valid)
    mask = None if valid is None else cells.packed(valid)
    heading = f"{array.type} {count} {array.null_count}".encode()
    content = digest(heading, mask or b"", plain)
    return pa.Array.from_buffers(array.type, count, [mask, plain]), content


def _texts_digest(array: pa.Array) -> str:
    if not len(array):
        return digest()
    _, ends, data = array.buffers()
    wide = pa.types.is_large_binary(array.type) or pa.types.is_large_string(array.type)
    ends = np.frombuffer(ends, np.int64 if wide else np.int32, array.offset + len(array) + 1)
    ends = ends[array.offset :].astype(np.int64)
    valid = cells.bits(array) if array.null_count else b""
    content = data[int(ends[0]) : int(ends[-1])] if data else b""
    return digest(str(len(array)).encode(), ends - ends[0], valid, content)
