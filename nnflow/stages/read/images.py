"""Read pictures: a folder for each class, a folder of frames, or a table of paths."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import BeforeValidator, Field

from nnflow.contract import (
    SPLITS,
    Column,
    Context,
    Images,
    NnflowError,
    Schema,
    Selector,
    SpecError,
    Table,
    limits,
)
from nnflow.numerics.images import Pixels, resized
from nnflow.stages.image.base import Extent, size_of
from nnflow.stages.read import folders
from nnflow.stages.read.base import Paths, TableReader
from nnflow.stages.read.cells import Cells, stack
from nnflow.stages.read.folders import FILE, IMAGE, LABEL, Listing
from nnflow.stages.read.idx import is_idx, read_pixels
from nnflow.stages.read.sources import Split, files_by_split

# Up to this many pixels, a picture costs little as numbers and much to decode again and again.
_SMALL = 128 * 128
_SPELLINGS = {"grey": "gray", "grayscale": "gray", "greyscale": "gray"}


class ImageFiles(TableReader):
    """Read pictures into the column `image`, with their names in the meta column `file`.

        {use: read.images, path: photos, color: gray}

    A folder for each class gives the target `label`; a flat folder gives frames in natural order;
    a table gives a picture for each row. Pixels run from 0 to 255, whatever the files' depth.
    """

    path: Paths | Annotated[dict[Split, Paths], Field(min_length=1)] = Field(
        description="A folder, a glob of images, or a table of paths; or `{train: ..., "
        "validation: ..., test: ...}`, which also sets the split."
    )
    column: str | None = Field(
        default=None,
        description="The table's column of paths, which are relative to the table; found by "
        "default.",
    )
    pattern: str = Field(
        default="{}",
        pattern=r"\{\}",
        description='Makes a path of each value in `column`, as in "photos/{}.jpg".',
    )
    size: Extent | None = Field(
        default=None,
        description="Stretch each picture to this many pixels: one side, or [height, width]. "
        "image.resize can crop or pad instead.",
    )
    color: Annotated[
        Literal["auto", "gray", "rgb"],
        BeforeValidator(lambda word: _SPELLINGS.get(str(word), word)),
    ] = Field(default="auto", description="`auto` is `gray` unless some file has colour.")

    def files(self) -> Iterable[Path]:
        yield from super().files()
        # Whatever is wrong with a table, `read` will say.
        with suppress(NnflowError):
            for entries in filter(_are_tables, self.entries().values()):
                for entry in entries:
                    yield from filter(None, self._table(entry).paths)

    def read(self, ctx: Context) -> Table:
        listings: dict[str, list[Listing]] = {}
        classes = False
        for split, entries in self.entries().items():
            if _are_tables(entries):
                listings[split] = list(map(self._table, entries))
            else:
                listings[split] = [folders.list_folders(entries)]
                folders.check_classes(listings[split][0])
                classes |= LABEL in listings[split][0].cells.columns
        _refuse_shared(listings)
        parts = [listing for split in listings.values() for listing in split]
        cells = stack([_labelled(part.cells) if classes else part.cells for part in parts])
        sizes = [sum(len(part.paths) for part in listings.get(split, ())) for split in SPLITS]
        reader = self._with_defaults(classes)
        table = reader.tabulate_cells(cells, sizes if isinstance(self.path, dict) else [], ctx)
        if table.schema[FILE].role == "input":
            table = table.with_role([FILE], "meta")
        listing = Listing(cells, [path for part in parts for path in part.paths])
        return self._with_images(table, listing, None if self.color == "auto" else self.color, ctx)

    def read_new(self, data: Path | pa.Table, columns: Schema, ctx: Context) -> Table:
        color = columns[IMAGE].info.get("color", "gray") if IMAGE in columns else None
        if isinstance(data, Path) and is_idx(data):
            pixels = read_pixels(data)
            if color == "rgb" and pixels.ndim == 3:
                pixels = np.stack([pixels] * 3, axis=-1)
            return Table.of({IMAGE: self._sized(pixels) if pixels.ndim > 2 else pixels})
        entries = files_by_split({"test": data})["test"] if isinstance(data, Path) else []
        if not _are_tables(entries):
            listing = folders.list_folders(entries)
        else:
            cells = self.load_new(data, columns.without([IMAGE]))
            # What `show` or `predict` wrote has the paths under `file`.
            column = FILE if FILE in cells.columns and self.column not in cells.columns else None
            column = column or folders.path_column(cells, self.column)
            folder = data.parent if isinstance(data, Path) else Path()
            listing = folders.list_table(cells, column, self.pattern, folder)
        table = self.tabulate_new(listing.cells, columns, ctx)
        return self._with_images(table, listing, color, ctx) if IMAGE in columns else table

    def _table(self, path: Path) -> Listing:
        if is_idx(path):
            raise SpecError(f'"{path.name}" is an IDX file.\nRead it with read.idx.')
        cells, _ = self.model_copy(update={"path": path}).load()
        column = folders.path_column(cells, self.column)
        return folders.list_table(cells, column, self.pattern, path.parent)

    def _with_defaults(self, classes: bool) -> "ImageFiles":
        texts = [IMAGE, FILE, LABEL] if classes else [IMAGE, FILE]
        update: dict[str, Any] = {"types": dict.fromkeys(texts, "text") | self.types}
        if classes and not self.target and LABEL not in (*self.inputs, *self.ignore, *self.series):
            update["target"] = Selector((LABEL,))
        return self.model_copy(update=update)

    def _with_images(
        self, table: Table, listing: Listing, color: str | None, ctx: Context
    ) -> Table:
        """Put pixels, or else the files themselves, in the place of the names."""
        files = folders.read_files(listing, ctx)
        info = {"color": color or files.color}
        images = Images(Column(IMAGE, "image", info=info), files.contents)
        values = files.contents
        if self.size:
            limits.CELLS.check(len(images) * math.prod(size_of(self.size)), "This `size`")
            values = images.map(self._sized, ctx.progress)
        elif files.largest <= _SMALL and not values.null_count:
            limits.CELLS.check(len(images) * files.largest, "These images", "Set a smaller `size`.")
            pictures = []
            for row in range(len(images)):
                ctx.progress(row, len(images))
                pictures.append(images[row])
            if len({picture.shape for picture in pictures}) == 1:
                values = np.stack(pictures)
        return table.with_column(IMAGE, values, info=info)

    def _sized(self, pixels: Pixels) -> Pixels:
        return resized(pixels, size_of(self.size), "stretch") if self.size else pixels


def _are_tables(entries: Sequence[Path]) -> bool:
    return not any(entry.is_dir() or folders.is_image(entry) for entry in entries)


def _labelled(cells: Cells) -> Cells:
    """With a label column, which a flat folder of test images lacks."""
    none = pa.chunked_array([pa.nulls(len(cells), pa.string())])
    return replace(cells, columns=cells.columns | {LABEL: cells.columns.get(LABEL, none)})


def _refuse_shared(listings: Mapping[str, list[Listing]]) -> None:
    splits: dict[Path, str] = {}
    for split, parts in listings.items() if len(listings) > 1 else ():
        for path in (path for part in parts for path in part.paths if path):
            if splits.setdefault(path.resolve(), split) != split:
                raise SpecError(
                    f'"{path.name}" is in two splits, so a test image would be learned.'
                )
