"""Read the cells of a sheet in a workbook."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nnflow.contract import DataError, quoted
from nnflow.stages.read.cells import Cells, Saved, fold
from nnflow.stages.read.grid import name_columns, title_notes
from nnflow.stages.read.layout import find_layout

if TYPE_CHECKING:
    from fastexcel import ExcelReader

# How fastexcel writes a number cell as text, up to the 15 digits that Excel keeps.
NUMBER_CELL = r"^-?(0|[1-9]\d{0,14})(\.\d*[1-9])?$"
OPENING_ROWS = 200


def load_workbook(path: Path, saved: Saved) -> Cells:
    import fastexcel  # only workbooks should pay for it

    try:
        if not path.stat().st_size:
            raise DataError(f"{path.name} is empty.")
        book = fastexcel.read_excel(path.read_bytes())
        return _load_sheet(book, _choose_sheet(book, path.name, saved), path.name, saved)
    except (OSError, fastexcel.FastExcelError) as error:
        cause = str(error).splitlines()[0]
        raise DataError(f"{path.name} cannot be read as a workbook: {cause}") from error


def _choose_sheet(book: "ExcelReader", source: str, saved: Saved) -> str:
    names = book.sheet_names
    listed = quoted(names, most=len(names))
    if saved.sheet is not None:
        choices = {str(number): name for number, name in enumerate(names, 1)}
        choices |= {fold(name): name for name in names}
        if chosen := choices.get(fold(str(saved.sheet))):
            return chosen
        if not saved.new:
            raise DataError(f'{source} has no sheet "{saved.sheet}". It has {listed}.')
    if len(names) == 1:
        return names[0]
    fits = {name: _fit(book, name, saved) for name in names}
    best = [name for name in names if fits[name] == max(fits.values())]
    if len(best) > 1 and any(fits[best[0]]):
        raise DataError(
            f'{source} has a table in both "{best[0]}" and "{best[1]}".\n'
            f"Set `sheet` to one of {listed}.",
        )
    return best[0]


def _fit(book: "ExcelReader", name: str, saved: Saved) -> tuple[int, bool, bool]:
    """How well a sheet can be the data: the names it has, and whether it is more than notes."""
    sheet = book.load_sheet(name, header_row=None, n_rows=30, dtypes="string")
    if sheet.visible != "visible" or not sheet.width:
        return 0, False, False
    rows = _rows(sheet.to_arrow())
    named = len(saved.expected.intersection(fold(cell) for row in rows for cell in row))
    return named, sum(sum(map(bool, row)) > 1 for row in rows) > 1, len(rows) > 1


def _rows(grid: pa.RecordBatch) -> list[list[str]]:
    columns = [column.fill_null("").to_pylist() for column in grid.columns]
    return [list(row) for row in zip(*columns, strict=True)]


def _load_sheet(book: "ExcelReader", name: str, file: str, saved: Saved) -> Cells:
    source, skip = f"{file}[{name}]", saved.skip or 0
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    text, errors = sheet.to_arrow_with_errors()
    if len(text) <= skip:
        raise DataError(f"{source} is empty.")
    # As text, fastexcel rounds numbers to nine decimals, so they are read once more as numbers.
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_arrow()
    opening = _rows(text.slice(skip, OPENING_ROWS))
    layout = find_layout(opening, saved)
    notes = title_notes(opening, layout, source)
    if errors:
        notes.append(
            f"{source}:{min(error.position[0] for error in errors.errors) + 1}: "
            f"{len(errors.errors)} cell(s) with an error such as #DIV/0! count as missing."
        )
    start = skip + layout.body
    body = pa.table(list(map(_exact, text.columns, numbers.columns)), text.schema.names)
    header = None if layout.header is None else opening[layout.header]
    lines = np.arange(start, len(text)) + 1
    cells = name_columns(body.slice(start), lines, header, start, source, saved, notes)
    cells.columns.update({name: _typed(column) for name, column in cells.columns.items()})
    return cells


def _exact(text: pa.Array, numbers: pa.Array) -> pa.Array:
    shown = pc.if_else(pc.match_substring_regex(text, NUMBER_CELL), text, None)
    rounded = pc.not_equal(shown.cast(pa.float64()), numbers).fill_null(False)
    exact = pc.if_else(rounded, numbers.cast(pa.string()), text)
    # A time of day comes with the day on which Excel's calendar starts.
    return pc.replace_substring_regex(exact, r"^(1899-12-3[01]|1904-01-01) (\d\d:)", r"\2")


def _typed(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Number cells as numbers, so that no `decimal` can make 1.234 mean anything else."""
    numeric = pc.all(pc.match_substring_regex(text, NUMBER_CELL)).as_py()
    return text.cast(pa.float64()) if numeric else text
