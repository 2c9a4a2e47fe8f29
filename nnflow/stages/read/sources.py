"""From the `path` option to cells."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, get_args

from nnflow.contract import DataError, SpecError, matching, suggest
from nnflow.stages.read.cells import Cells, Saved
from nnflow.stages.read.columnar import load_arrow, load_parquet
from nnflow.stages.read.delimited import load_delimited
from nnflow.stages.read.files import format_suffix
from nnflow.stages.read.records import load_records
from nnflow.stages.read.workbook import load_workbook

Split = Literal["train", "validation", "test"]
Loader = Callable[[Path, Saved], Cells]

FORMATS: dict[str, tuple[Loader, tuple[str, ...]]] = {
    "csv": (load_delimited, (".csv", ".tsv")),
    "parquet": (load_parquet, (".parquet", ".pq")),
    "arrow": (load_arrow, (".arrow", ".arrows", ".feather", ".ipc")),
    "jsonl": (load_records, (".jsonl", ".ndjson", ".json")),
    "excel": (load_workbook, (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")),
}


def format_of(path: Path, default: str = "csv") -> str:
    """The format that a file's suffix names; `read.` and this is the stage that reads it."""
    suffix = format_suffix(path)
    return next((name for name, (_, known) in FORMATS.items() if suffix in known), default)


def load(path: Path, default_format: str, saved: Saved) -> Cells:
    if path.is_dir():
        raise DataError(f'"{path}" is a folder.\nName its files, as in "{path.name}/*.csv".')
    return FORMATS[format_of(path, default_format)][0](path, saved)


def files_by_split(paths: Mapping[Split, Path | list[Path]]) -> dict[Split, list[Path]]:
    files = {split: _files_named(paths[split]) for split in get_args(Split) if split in paths}
    owners: dict[Path, Split] = {}
    for split, found in files.items():
        for file in found:
            if owners.setdefault(file.resolve(), split) != split:
                raise SpecError(f'"{file.name}" is in two splits, which must not share rows.')
    return files


def _files_named(paths: Path | list[Path]) -> list[Path]:
    """The files that paths and globs name, each once."""
    files: list[Path] = []
    for path in paths if isinstance(paths, list) else [paths]:
        found = matching(path)
        if not found:
            beside = [other.name for other in path.parent.glob("*") if other.is_file()]
            advice = suggest(path.name, sorted(beside)) if beside else ""
            raise DataError(f'There is no file "{path}". {advice}'.strip())
        # Excel leaves a ~$ file beside a workbook that is open.
        files += [file for file in found if file == path or not file.name.startswith("~$")]
    return list(dict.fromkeys(files))
