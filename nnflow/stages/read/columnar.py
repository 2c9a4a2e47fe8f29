"""Read the formats that store their own types: Parquet, Arrow files and frames in memory."""

from pathlib import Path

import pyarrow as pa

from nnflow.contract import DataError
from nnflow.stages.read.cells import Cells, Saved, check_unique, flattened, tidy


def load_parquet(path: Path, saved: Saved) -> Cells:
    import pyarrow.parquet

    try:
        return _from_file(pyarrow.parquet.ParquetFile(path).read(), path)
    except (OSError, pa.ArrowException) as error:
        raise DataError(f"{path.name} cannot be read as Parquet: {error}") from error


def load_arrow(path: Path, saved: Saved) -> Cells:
    try:
        with pa.OSFile(str(path)) as file:
            is_file = file.read(6) == b"ARROW1"  # otherwise the stream form of the format
            file.seek(0)
            table = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(file).read_all()
        table.validate(full=True)  # Arrow trusts the offsets in a file unless asked
    except (OSError, pa.ArrowException) as error:
        raise DataError(f"{path.name} cannot be read as an Arrow file: {error}") from error
    return _from_file(table, path)


def _from_file(table: pa.Table, path: Path) -> Cells:
    if not len(table):
        raise DataError(f"{path.name} has no rows.")
    return load_frame(table, path.name)


def load_frame(table: pa.Table, source: str = "The data") -> Cells:
    named = [
        (tidy(name) or f"c{i}", column) for i, (name, column) in enumerate(flattened(table), 1)
    ]
    columns = dict(named)
    if len(columns) < len(named):
        check_unique([name for name, _ in named], source)
    index = frozenset(name for name in columns if name.startswith("__index_level_"))  # of pandas
    return Cells(columns, source, lambda row: f"{source}, row {row + 1}", typed=True, unnamed=index)
