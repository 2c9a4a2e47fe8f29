"""The text of a file, which may be compressed."""

import codecs
import lzma
import zipfile
from functools import reduce
from pathlib import Path

import numpy as np
import pyarrow as pa

from nnflow.contract import DataError
from nnflow.numerics.threads import blocks

CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
PACKED = {*CODECS, ".xz", ".zip"}


def format_suffix(path: Path) -> str:
    """The suffix that names the format: .csv for Data.CSV.gz."""
    return (Path(path.stem) if path.suffix.lower() in PACKED else path).suffix.lower()


def read_utf8(path: Path, encoding: str) -> bytes:
    """The text as valid UTF-8, which is what Arrow parses."""
    try:
        data = _unpack(path)
    except (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise DataError(f"{path.name} cannot be read: {error}") from error
    if encoding == "utf-8" and data.isascii():  # decoding would take a copy of the whole file
        return data
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DataError(
            f"{path.name}:{line}: the byte 0x{data[error.start]:02X} is not {encoding} text.\n"
            "Save the file as UTF-8, or set `encoding` (such as cp1252, latin-1 or utf-16).",
        ) from error
    return (data if encoding == "utf-8" else text.encode()).removeprefix(codecs.BOM_UTF8)


def _unpack(path: Path) -> bytes:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [n for n in archive.namelist() if n[-1] != "/" and "__MACOSX" not in n]
            if len(names) != 1:
                raise DataError(f"{path.name} holds {len(names)} files.\nUnpack the one to read.")
            return archive.read(names[0])
    data = path.read_bytes()
    if suffix in CODECS:
        return bytes(pa.CompressedInputStream(pa.BufferReader(data), CODECS[suffix]).read())
    return lzma.decompress(data) if suffix == ".xz" else data


def count_lines(text: bytes, start: int = 0) -> int:
    ends = occurrences(text, b"\n", start)
    if b"\r" in text:
        ends += occurrences(text, b"\r", start) - occurrences(text, b"\r\n", start)
    return ends + (text[-1:] not in b"\r\n")


def occurrences(text: bytes, few: bytes, start: int = 0) -> int:
    """How often a few bytes occur. `bytes.count` would take as long as Arrow does to parse."""
    codes, count = np.frombuffer(text, np.uint8)[start:], 0
    for block in blocks(len(codes) - len(few) + 1, 1 << 18):
        matches = (codes[i:][block] == code for i, code in enumerate(few))
        count += int(np.count_nonzero(reduce(np.logical_and, matches)))
    return count
