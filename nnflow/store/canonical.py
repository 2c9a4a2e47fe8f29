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


def _one_nan(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind == "f" and array.size and np.isnan(array.min()):
        return np.where(np.isnan(array), np.nan, array)
    return array


def _primitive(array: pa.Array) -> tuple[pa.Array, str]:
    """Integers, times and booleans, with zeros under the nulls."""
    count, start = len(array), array.offset
    bitmap, data = array.buffers()
    valid = _bits(bitmap, start, count) if array.null_count else None
    if not count:
        plain: NDArray[Any] = np.zeros(0, np.uint8)
    elif pa.types.is_boolean(array.type):
        flags = _bits(data, start, count)
        plain = np.packbits(flags if valid is None else flags & valid, bitorder="little")
    else:
        plain = np.frombuffer(data, f"u{array.type.bit_width // 8}", start + count)[start:]
        plain = plain if valid is None else plain * valid
    mask = b"" if valid is None else np.packbits(valid, bitorder="little")
    buffers = [None if valid is None else pa.py_buffer(mask), pa.py_buffer(plain)]
    heading = f"{array.type} {count} {array.null_count}".encode()
    return pa.Array.from_buffers(array.type, count, buffers), digest(heading, mask, plain)


def _bits(buffer: pa.Buffer, start: int, count: int) -> NDArray[np.uint8]:
    return np.unpackbits(np.frombuffer(buffer, np.uint8), bitorder="little")[start : start + count]


def _texts_digest(array: pa.Array) -> str:
    if not len(array):
        return digest()
    bitmap, ends, data = array.buffers()
    wide = pa.types.is_large_binary(array.type) or pa.types.is_large_string(array.type)
    ends = np.frombuffer(ends, np.int64 if wide else np.int32, array.offset + len(array) + 1)
    ends = ends[array.offset :].astype(np.int64)
    valid = _bits(bitmap, array.offset, len(array)) if array.null_count else b""
    content = data[int(ends[0]) : int(ends[-1])] if data else b""
    return digest(str(len(array)).encode(), ends - ends[0], valid, content)
