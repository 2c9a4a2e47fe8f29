"""The readers of tables."""

import codecs
from dataclasses import replace
from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field, NonNegativeInt

from nnflow.stages.read.base import TableReader
from nnflow.stages.read.cells import Saved
from nnflow.stages.read.dialect import WHITESPACE

DELIMITER_NAMES = {"whitespace": WHITESPACE, "space": WHITESPACE, "tab": "\t", "\\t": "\t"}


def _delimiter(delimiter: str) -> str:
    if delimiter in DELIMITER_NAMES:
        return delimiter
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise ValueError('write one character, such as ";", or tab or whitespace')
    return delimiter


def _encoding(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise ValueError("name a text encoding, such as utf-8, cp1252 or utf-16") from None
    return codecs.lookup(encoding).name


Encoding = Annotated[
    str, AfterValidator(_encoding), Field(description="Such as cp1252, latin-1 or utf-16.")
]


class GridReader(TableReader):
    """A reader of files in which the header has to be found."""

    header: bool | None = Field(
        default=None,
        description="Whether a row names the columns; found by default. Without one they are "
        "c1, c2, ...",
    )
    names: Annotated[list[str], Field(min_length=1)] | None = Field(
        default=None, description="Names for all the columns, in order. They replace a header."
    )
    skip: NonNegativeInt | None = Field(
        default=None, description="The number of lines above the table; found by default."
    )
    footer: NonNegativeInt | None = Field(
        default=None,
        description="The number of rows to leave out at the end; by default totals and footnotes.",
    )

    def saved(self) -> Saved:
        return Saved(skip=self.skip, header=self.header, names=self.names, footer=self.footer)


class Csv(GridReader):
    """Read delimited text, plain or compressed, in whatever dialect it was saved.

    {use: read.csv, path: penguins.csv, target: species, ignore: [year]}
    """

    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = Field(
        default=None,
        description="One character, `tab`, or `whitespace` for runs of spaces; found by default.",
    )
    encoding: Encoding = "utf-8"

    def saved(self) -> Saved:
        delimiter = self.delimiter and DELIMITER_NAMES.get(self.delimiter, self.delimiter)
        return replace(super().saved(), delimiter=delimiter, encoding=self.encoding)


class Excel(GridReader):
    """Read a sheet of an Excel or OpenDocument workbook.

    {use: read.excel, path: sales.xlsx, sheet: Orders, target: amount}
    """

    format: ClassVar[str] = "excel"

    sheet: str | None = Field(
        default=None,
        description="A sheet's name, or its number from 1; by default the one with the table.",
    )

    def saved(self) -> Saved:
        return replace(super().saved(), sheet=self.sheet)


class JsonLines(TableReader):
    """Read JSON Lines, one object a line. Nested keys become columns such as `address.city`.

    {use: read.jsonl, path: events.jsonl, target: clicked}
    """

    format: ClassVar[str] = "jsonl"

    encoding: Encoding = "utf-8"

    def saved(self) -> Saved:
        return Saved(encoding=self.encoding)


class Parquet(TableReader):
    """Read Parquet files.

    {use: read.parquet, path: "flights/*.parquet", target: arr_delay}
    """

    format: ClassVar[str] = "parquet"


class Arrow(TableReader):
    """Read Arrow IPC (Feather) files.

    {use: read.arrow, path: flights.arrow, target: arr_delay}
    """

    format: ClassVar[str] = "arrow"
