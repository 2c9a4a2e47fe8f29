"""What a stage learned, as an Arrow file.

The file has the columns `dtype`, `shape` and `data`, with one row for each array. Its first row is
the rest of the state as JSON, in which a mapping is `{"map": ...}` and an array is `{"row": n}`.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from nnflow.contract import DataError, State

_SCHEMA = pa.schema(
    [("dtype", pa.string()), ("shape", pa.list_(pa.int64())), ("data", pa.large_binary())]
)
_PLAIN_KINDS = "biufcmM"  # no object arrays, whose bytes are pointers


def encode(state: State) -> bytes:
    rows: list[tuple[str, tuple[int, ...], bytes]] = []

    def flatten(value: Any, path: str) -> Any:
        if isinstance(value, np.generic):
            value = value.item() if value.dtype.kind in "biufU" else np.asarray(value)
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, list | tuple):
            return [item if type(item) is str else flatten(item, path) for item in value]
        if isinstance(value, Mapping):
            if wrong := [key for key in value if not isinstance(key, str)]:
                raise DataError(f"{path} has the key {wrong[0]!r}, and keys must be text.")
            return {"map": {key: flatten(item, f"{path}[{key!r}]") for key, item in value.items()}}
        if isinstance(value, np.ndarray) and value.dtype.kind in _PLAIN_KINDS:
            rows.append((value.dtype.str, value.shape, value.tobytes()))
            return {"row": len(rows)}
        if isinstance(value, np.ndarray) and value.dtype.kind in "OUT":
            items = flatten(value.ravel().tolist(), path)
            return {"items": items, "shape": value.shape, "text": value.dtype.kind != "O"}
        raise DataError(
            f"{path} is a {type(value).__name__}, which cannot be stored.\n"
            "A state holds only arrays, numbers, text and None, in lists and mappings."
        )

    if not isinstance(state, Mapping):
        raise DataError(f"`fit` must return a mapping, and returned {type(state).__name__}.")
    tree = json.dumps(flatten(state, "state"), separators=(",", ":")).encode()
    columns = zip(("json", (), tree), *rows, strict=True)
    arrays = [pa.array(list(c), field.type) for c, field in zip(columns, _SCHEMA, strict=True)]
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, _SCHEMA) as writer:
        writer.write_batch(pa.RecordBatch.from_arrays(arrays, schema=_SCHEMA))
    return bytes(sink.getvalue())


def decode(stored: bytes | pa.Buffer) -> State:
    table = pa.ipc.open_file(stored).read_all()
    table.validate(full=True)
    dtypes, shapes, data = table["dtype"].to_pylist(), table["shape"].to_pylist(), table["data"]

    def build(value: Any) -> Any:
        if isinstance(value, list):
            return [item if type(item) is str else build(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "map" in value:
            return {key: build(item) for key, item in value["map"].items()}
        if "items" in value:
            items = np.fromiter(build(value["items"]), object)
            return (items.astype(str) if value["text"] else items).reshape(value["shape"])
        row = value["row"]
        if (dtype := np.dtype(dtypes[row])).kind not in _PLAIN_KINDS:
            raise ValueError(f"an array of {dtype}")
        return np.frombuffer(data[row].as_buffer(), dtype).reshape(shapes[row]).copy()

    state: State = build(json.loads(data[0].as_py()))
    return state
