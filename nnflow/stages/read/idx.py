"""Read IDX files, the format of MNIST: a type, some sizes, and then big-endian values."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import Field, model_validator

from nnflow.contract import (
    SPLITS,
    Categories,
    Context,
    DataError,
    Reader,
    Schema,
    SpecError,
    Table,
    counted,
    limits,
)
from nnflow.numerics.threads import parallel
from nnflow.stages.read.sources import Split

Files: TypeAlias = Path | Annotated[dict[Split, Path], Field(min_length=1)]

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


class Idx(Reader):
    """Read MNIST-style files, plain or gzipped, into the input `image` and the target `label`.

    Example:
        {use: read.idx, images: train-images-idx3-ubyte.gz, labels: train-labels-idx1-ubyte.gz}
    """

    images: Files = Field(
        description="A file, or `{train: ..., validation: ..., test: ...}`, which also sets the "
        "split."
    )
    labels: Files | None = Field(
        default=None, description="A file with one class for each image, or one for each split."
    )

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if self.labels and not _by_split(self.labels).keys() <= _by_split(self.images).keys():
            raise ValueError("`labels` names a split that `images` does not")
        if isinstance(self.labels, Path) and len(_by_split(self.images)) > 1:
            raise ValueError("give `labels` for each split, as `images` has them")
        return self

    def read(self, ctx: Context) -> Table:
        images, labels = _by_split(self.images), _by_split(self.labels or {})
        if len({path.resolve() for path in images.values()}) < len(images):
            raise SpecError("One file is in two splits, so its test images would be learned.")
        parts = dict(zip(images, parallel(read_pixels, images.values()), strict=True))
        if len({part.shape[1:] for part in parts.values()}) > 1:
            sizes = (f"{images[s].name} has {_shape(part.shape[1:])}" for s, part in parts.items())
            raise DataError(f"The images differ in size: {', '.join(sizes)}.")
        table = Table.of({"image": np.concatenate(list(parts.values()))})
        if labels:
            classes = [_classes(labels.get(s), images[s], len(part)) for s, part in parts.items()]
            found = Categories.of_numbers(np.concatenate(classes))
            table = table.with_column("label", found, role="target")
        if isinstance(self.images, Path):
            return table
        codes = [SPLITS.index(split) for split in parts]
        return table.with_split(np.repeat(codes, [len(part) for part in parts.values()]))

    def read_new(self, data: Path | pa.Table, columns: Schema, ctx: Context) -> Table:
        from nnflow.stages.read.images import ImageFiles  # which imports this module

        return ImageFiles(path=Path()).read_new(data, columns, ctx)


def is_idx(path: Path) -> bool:
    try:
        with _opened(path) as stream:
            return _is_magic(stream.read(4))
    except DataError:
        return False


def read_pixels(path: Path) -> NDArray[Any]:
    values = read_idx(path)
    if values.ndim == 4 and values.shape[3] == 1:
        values = values[..., 0]
    if values.ndim < 2 or values.shape[3:] not in ((), (3,)):
        advice = "\nIs it the file of labels?" if values.ndim == 1 else ""
        raise DataError(f"{path.name} holds {_shape(values.shape)} values, not images.{advice}")
    return values if values.dtype == np.uint8 else values.astype(np.float32)


def read_idx(path: Path) -> NDArray[Any]:
    with _opened(path) as stream:
        magic = stream.read(4)
        if not _is_magic(magic) or len(sizes := stream.read(4 * magic[3])) < 4 * magic[3]:
            raise DataError(f"{path.name} is not an IDX file.")
        shape, kind = np.frombuffer(sizes, ">u4").tolist(), np.dtype(_TYPES[magic[2]])
        if not (count := math.prod(shape)):
            raise DataError(f"{path.name} is empty.")
        limits.CELLS.check(count, path.name)
        data = stream.read_buffer(count * kind.itemsize)
        if len(data) < count * kind.itemsize or stream.read(1):
            raise DataError(f"{path.name} is damaged: it does not hold {_shape(shape)} values.")
        return np.frombuffer(data, kind).reshape(shape)


def _classes(path: Path | None, images: Path, count: int) -> NDArray[np.float64]:
    if path is None:
        return np.full(count, np.nan)
    values = read_idx(path)
    if values.shape not in ((count,), (count, 1)):
        raise DataError(
            f"{images.name} has {counted(count, 'image')}, but {path.name} holds "
            f"{_shape(values.shape)} values.\nName the file of labels that goes with it."
        )
    return values.astype(np.float64).ravel()


@contextmanager
def _opened(path: Path) -> Iterator[pa.NativeFile]:
    try:
        with path.open("rb") as file:  # by content, as browsers unpack a .gz and keep its name
            packed = file.read(2) == b"\x1f\x8b"
        with pa.input_stream(path, compression="gzip" if packed else None) as stream:
            yield stream
    except OSError as error:
        raise DataError(f"{path.name} cannot be read: {error.strerror or error}.") from error


def _is_magic(start: bytes) -> bool:
    return len(start) == 4 and start[:2] == b"\0\0" and start[2] in _TYPES and start[3] > 0


def _by_split(files: Files) -> dict[str, Path]:
    paths: dict[Any, Path] = files if isinstance(files, dict) else {"train": files}
    return {split: paths[split] for split in SPLITS if split in paths}


def _shape(sizes: Any) -> str:
    return "x".join(map(str, sizes))
