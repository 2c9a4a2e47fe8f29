"""Finding image files, in folders or through a table, and reading their bytes."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nnflow.contract import Context, DataError, SpecError, counted, quoted, suggest
from nnflow.contract.decoding import SUFFIXES, inspect
from nnflow.contract.images import name_tag
from nnflow.contract.values import natural
from nnflow.numerics.threads import blocks, parallel
from nnflow.stages.read.cells import Cells

IMAGE, FILE, LABEL = "image", "file", "label"

_LITTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "icon\r"}
_SPLIT_FOLDERS = {"train", "training", "val", "valid", "validation", "test", "testing"}


class Listing(NamedTuple):
    """A row for each image. The columns `file` and `image` both hold its name until it is read."""

    cells: Cells
    paths: list[Path | None]


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def list_folders(entries: Sequence[Path]) -> Listing:
    """The images among these files and under these folders, in natural order.

    An image's label is the folder that sets it apart from the others.
    """
    folders = [entry if entry.is_dir() else entry.parent for entry in entries]
    root = Path(os.path.commonpath([folder.absolute() for folder in folders]))
    found: dict[str, tuple[Path, str | None]] = {}
    strays = []
    for entry, folder in zip(entries, folders, strict=True):
        above = folder.absolute().relative_to(root).parts
        for inner in _walk(entry) if entry is folder else [(entry.name,)]:
            if any(map(_is_litter, (*above, *inner))):
                continue
            name, path = _printable("/".join((*above, *inner))), folder.joinpath(*inner)
            if is_image(path):
                label = inner[0] if len(inner) > 1 else above[-1] if above else None
                found[name] = path, label and _printable(label)
            else:
                strays.append(name)
    source = f'The folder "{root.name}"'
    if not found:
        others = f", only {quoted(sorted(strays))}" if strays else ""
        raise DataError(f"{source} has no images{others}.\nUse JPEG, PNG, TIFF, BMP, GIF or WebP.")
    names = sorted(found, key=lambda name: [natural(part) for part in name.split("/")])
    paths, labels = zip(*(found[name] for name in names), strict=True)
    columns = dict.fromkeys((IMAGE, FILE), pa.chunked_array([names], pa.string()))
    cells = Cells(columns, source, names.__getitem__, typed=True)
    if strays:
        passed = f"{counted(len(strays), 'file')} that nnflow cannot read as an image"
        cells.notes.append(f"{source}: passed over {passed}: {quoted(sorted(strays))}.")
    if any(labels):
        columns[LABEL] = pa.chunked_array([labels], pa.string())
    return Listing(cells, list(paths))


def check_classes(listing: Listing) -> None:
    """Refuse folders that are splits, and note images that are in no class."""
    cells = listing.cells
    if LABEL not in cells.columns:
        return
    labels = cells.columns[LABEL]
    named = labels.drop_null().unique().to_pylist()
    if {label.casefold() for label in named} <= _SPLIT_FOLDERS:
        raise SpecError(
            f"{cells.source} holds {quoted(named)}, which are splits and not classes.\n"
            "Name each, as in `path: {train: data/train, test: data/test}`."
        )
    if labels.null_count:
        loose = cells.columns[FILE].filter(labels.is_null()).to_pylist()
        cells.notes.append(f"{cells.source}: outside any class, so with no label: {quoted(loose)}.")


def list_table(cells: Cells, column: str, pattern: str, folder: Path) -> Listing:
    """The images that a table's `column` names, relative to `folder`."""
    others = {name: values for name, values in cells.columns.items() if name != column}
    if clashes := [name for name in (IMAGE, FILE) if name in others]:
        raise DataError(
            f"{cells.source} has a column {quoted(clashes)}, which read.images writes.\nRename it."
        )
    texts = cells.columns[column].cast(pa.string())
    paths: list[Path | None] = []
    for text in texts.to_pylist():
        # A table saved on Windows has backslashes.
        name = pattern.replace("{}", text.strip()).replace("\\", "/") if text else ""
        paths.append(folder / name if text and text.strip() else None)
    return Listing(replace(cells, columns={IMAGE: texts, FILE: texts} | others), paths)


def path_column(cells: Cells, wanted: str | None) -> str:
    """The column that is named, or else the only one that starts with an image's name."""
    if wanted is not None:
        if found := cells.find(wanted):
            return found
        raise DataError(
            f'{cells.source} has no column "{wanted}". {suggest(wanted, cells.columns)}'
        )
    candidates = [
        name
        for name, values in cells.columns.items()
        if any(isinstance(v, str) and is_image(Path(v.strip())) for v in values[:20].to_pylist())
    ]
    if len(candidates) != 1:
        problem = f"images in {quoted(candidates)}" if candidates else "no column of image names"
        raise DataError(f"{cells.source} has {problem}.\nName the one to read in `column`.")
    return candidates[0]


class Files(NamedTuple):
    contents: pa.Array
    largest: int  # in pixels
    color: str


def read_files(listing: Listing, ctx: Context) -> Files:
    """The files' bytes, read straight into one Arrow buffer once their headers have passed."""
    names = listing.cells.columns[FILE].to_pylist()
    rows = [(row, path) for row, path in enumerate(listing.paths) if path is not None]
    if not rows:
        raise DataError(f"{listing.cells.source} names no image.")
    ends = np.zeros(len(names) + 1, np.int64)
    headers = []
    for row, path in rows:
        ctx.progress(row, len(names))
        try:
            with path.open("rb") as file:
                headers.append(inspect(names[row], file))
            ends[row + 1] = len(name_tag(names[row])) + path.stat().st_size
        except OSError as error:
            place = listing.cells.place(row)
            raise DataError(f'{place}: "{path}" cannot be read: {error.strerror}.') from error
    ends = ends.cumsum()
    data = np.zeros(ends[-1], np.uint8)

    def fill(some: slice) -> None:
        for row, path in rows[some]:
            tag, cell = name_tag(names[row]), data.data[ends[row] : ends[row + 1]]
            cell[: len(tag)] = tag
            with path.open("rb", buffering=0) as file:
                file.readinto(cell[len(tag) :])

    parallel(fill, blocks(len(rows), 64))
    valid = np.packbits(np.diff(ends) > 0, bitorder="little")
    buffers = list(map(pa.py_buffer, (valid, ends, data)))
    counts, colors = zip(*headers, strict=True)
    contents = pa.Array.from_buffers(pa.large_binary(), len(names), buffers)
    return Files(contents, max(counts), "rgb" if "rgb" in colors else "gray")


def _walk(folder: Path, within: frozenset[Path] = frozenset()) -> list[tuple[str, ...]]:
    """Every file below a folder, as the parts of its path. Links may not lead in circles."""
    if (real := folder.resolve()) in within:
        return []
    files: list[tuple[str, ...]] = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                files.append((entry.name,))
            elif not _is_litter(entry.name):
                files += [(entry.name, *rest) for rest in _walk(Path(entry), within | {real})]
    return files


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name.casefold() in _LITTER


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
