"""One column's values in Arrow or NumPy, whichever they came in, and the way between the two.

Converting only on demand keeps cached columns memory-mapped, and lets a prediction pass from
stage to stage without touching Arrow.
"""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nnflow.contract.errors import DataError
from nnflow.contract.schema import Column, Kind
from nnflow.contract.values import OPENING, Categories, Ints, Mask, OneHot, Values, Vector

Cells: TypeAlias = NDArray[Any] | Categories | pa.Array

_FORM = ("onehot", "shape")  # the part of `info` that describes the cells themselves


def unpack(name: str, values: Values, old: Column | None) -> tuple[Column, Cells]:
    """Split what a stage wrote into a description and bare cells."""
    labels: tuple[str, ...] | None = None
    form: dict[str, Any] = {}
    kind: Kind
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if isinstance(values, Categories):
        kind = "category"
    elif isinstance(values, OneHot):
        kind, labels, form = "vector", tuple(values.labels), {"onehot": [values.low, values.high]}
        values = values.codes.astype(np.int32, copy=False)
    elif isinstance(values, pa.Array) and not pa.types.is_fixed_size_list(values.type):
        kind = _arrow_kind(name, values.type)
    else:
        if isinstance(values, Vector):
            labels, values = tuple(values.labels), values.values
        elif isinstance(values, pa.Array):
            values = _matrix(values)
        kind, values = _numpy_kind(np.asarray(values))
        if kind == "image":
            form = {"shape": list(values.shape[1:])}
        elif kind == "vector":
            labels = _labels(name, values.shape[1], labels, old)
    if old is None:
        return Column(name, kind, "input", None, labels or (), form), values
    if old.kind == kind and not (old.info or form or labels):
        return old, values
    kept = {k: v for k, v in old.info.items() if k not in _FORM} if old.kind == kind else {}
    code = old.code if old.kind == kind else None
    return Column(name, kind, old.role, code, labels or (), kept | form), values


def _labels(
    name: str, width: int, given: tuple[str, ...] | None, old: Column | None
) -> tuple[str, ...]:
    if given is None:
        return old.labels if old and len(old.labels) == width else tuple(map(str, range(width)))
    if len(given) != width:
        raise DataError(f'Column "{name}" has {width} elements and {len(given)} labels.')
    return given


def _numpy_kind(array: NDArray[Any]) -> tuple[Kind, Any]:
    if array.ndim > 2:
        return "image", array if array.dtype == np.uint8 else array.astype(np.float32, copy=False)
    if array.ndim == 2:
        return "vector", array.astype(np.float32, copy=False)
    if array.dtype.kind == "f":
        return "number", array.astype(np.float64, copy=False)
    if array.dtype.kind == "M":
        return "time", array.astype("datetime64[us]", copy=False)
    if array.dtype.kind in "OUT":
        return "category", Categories.of(array.tolist())
    return "number", array


def _arrow_kind(name: str, type_: pa.DataType) -> Kind:
    types = pa.types
    if types.is_integer(type_) or types.is_floating(type_) or types.is_boolean(type_):
        return "number"
    if types.is_dictionary(type_) or types.is_string(type_) or types.is_large_string(type_):
        return "category"
    if types.is_timestamp(type_) or types.is_date(type_):
        return "time"
    if types.is_binary(type_) or types.is_large_binary(type_):
        return "image"
    raise DataError(f'Column "{name}" has the Arrow type {type_}, which nnflow cannot hold.')


def _matrix(array: pa.FixedSizeListArray) -> NDArray[Any]:
    width = array.type.list_size
    flat = array.values.slice(array.offset * width, len(array) * width)
    matrix: NDArray[Any] = flat.to_numpy(zero_copy_only=False).reshape(len(array), width)
    if array.null_count:
        return np.where(array.is_null().to_numpy(zero_copy_only=False)[:, None], np.nan, matrix)
    return matrix


def to_numpy(column: Column, cells: Cells) -> NDArray[Any]:
    """Anything but a category or image files. It may share memory, and be read-only."""
    if not isinstance(cells, pa.Array):
        return np.asarray(cells)
    if pa.types.is_fixed_size_list(cells.type):
        return _matrix(cells).reshape(len(cells), *column.info.get("shape", [len(column.labels)]))
    if column.kind == "time":
        return np.asarray(cells.to_numpy(zero_copy_only=False), "datetime64[us]")
    if pa.types.is_boolean(cells.type):
        if not cells.null_count:
            return bits(cells, 1)
        cells = cells.cast(pa.float64())
    return np.asarray(cells.to_numpy(zero_copy_only=False))


def to_arrow(cells: Cells) -> pa.Array:
    if isinstance(cells, pa.Array):
        return cells
    if isinstance(cells, Categories):
        codes = _wrapped(cells.codes.astype(np.int32, copy=False), cells.codes >= 0)
        return pa.DictionaryArray.from_arrays(codes, pa.array(cells.labels, pa.string()))
    if cells.ndim > 1:
        width = int(np.prod(cells.shape[1:]))
        list_type = pa.list_(pa.from_numpy_dtype(cells.dtype), width)
        flat = _wrapped(cells.reshape(-1))
        return pa.Array.from_buffers(list_type, len(cells), [None], children=[flat])
    if cells.dtype.kind == "M":
        return pa.array(cells)
    if cells.dtype.kind == "b":
        return pa.Array.from_buffers(pa.bool_(), len(cells), [None, packed(cells)])
    return _wrapped(cells, cells == cells if cells.dtype.kind == "f" else None)


def _wrapped(array: NDArray[Any], valid: Mask | None = None) -> pa.Array:
    bitmap = None if valid is None or valid.all() else packed(valid)
    buffers = [bitmap, pa.py_buffer(np.ascontiguousarray(array))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), buffers)


def packed(flags: Mask) -> pa.Buffer:
    """As one of Arrow's bitmaps. NumPy packs and unpacks them many times faster than Arrow."""
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def bits(array: pa.Array, buffer: int = 0) -> Mask:
    """One of an array's bitmaps; by default, which of its values are not null."""
    if (bitmap := array.buffers()[buffer]) is None:
        return np.ones(len(array), np.bool_)
    flags = np.unpackbits(np.frombuffer(bitmap, np.uint8), bitorder="little")
    return flags[array.offset : array.offset + len(array)].view(np.bool_)


def take(column: Column, cells: Cells, rows: Ints) -> Cells:
    """The cells of `rows`, missing where a row is -1. Only labels that occur are kept."""
    absent = rows < 0
    if isinstance(cells, Categories):
        return Categories(np.append(cells.codes, np.int32(-1)).take(rows), cells.labels).compact()
    if isinstance(cells, pa.Array) and column.kind != "vector" and "shape" not in column.info:
        taken = cells.take(_wrapped(rows, ~absent))
        return tidy_dictionary(taken) if column.kind == "category" else taken
    array = to_numpy(column, cells)
    if not absent.any():
        return array.take(rows, axis=0)
    fill: Any = np.datetime64("NaT") if column.kind == "time" else np.nan
    if "onehot" in column.info:
        fill = OneHot.MISSING
    elif array.dtype.kind in "iub":
        if array.ndim == 1:  # as floats, long integers would lose digits
            return take(column, to_arrow(array), rows)
        array = array.astype(np.float32)
    blank = np.full((1, *array.shape[1:]), fill, array.dtype)
    return np.concatenate([array, blank]).take(rows, axis=0)


def tidy_dictionary(array: pa.Array) -> pa.DictionaryArray:
    """Text as a dictionary of just the labels that occur, in order of first appearance."""
    if not pa.types.is_dictionary(array.type):
        return array.cast(pa.string()).dictionary_encode()
    used = array.indices[:OPENING].dictionary_encode()
    if len(used.dictionary) == len(array.dictionary):  # the rest need not be searched
        places = _wrapped(np.argsort(used.dictionary.to_numpy()).astype(np.int32))
        indices = places.take(array.indices)
    else:
        used = array.indices.dictionary_encode()
        indices = used.indices
    labels = array.dictionary.take(used.dictionary).cast(pa.string())
    if labels.null_count or len(labels.unique()) < len(labels):
        return labels.take(indices).dictionary_encode()
    return pa.DictionaryArray.from_arrays(indices, labels, safe=False)


def concatenate(column: Column, first: Cells, second: Cells) -> Cells:
    if column.kind == "category":
        halves = [tidy_dictionary(to_arrow(cells)) for cells in (first, second)]
        return pa.chunked_array(halves).combine_chunks()
    if column.kind == "vector" or "shape" in column.info:
        return np.concatenate([to_numpy(column, first), to_numpy(column, second)])
    tables = [pa.table({"cells": to_arrow(cells)}) for cells in (first, second)]
    return pa.concat_tables(tables, promote_options="permissive")["cells"].combine_chunks()
