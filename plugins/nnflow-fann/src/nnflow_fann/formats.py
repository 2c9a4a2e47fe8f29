"""The two formats. Each is a header, and then every pattern's inputs and outputs.

FANN's header is `patterns inputs outputs`. Proben1's is seven lines such as `real_in=9`, which also
say how many of the patterns are for training, validation and test.
"""

import gzip
import re
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nnflow import DataError, Floats, counted

_FANN = re.compile(r"\s*(\d+)[ \t]+(\d+)[ \t]+(\d+)[ \t]*$", re.MULTILINE)
_PROBEN = re.compile(r"(?:\s*[a-z_]+ *= *\d+)+")
_PROBEN_KEYS = (
    *("bool_in", "real_in", "bool_out", "real_out"),
    *("training_examples", "validation_examples", "test_examples"),
)


class Patterns(NamedTuple):
    inputs: Floats
    outputs: Floats
    sizes: list[int]  # of the splits, as far as the file names them
    boolean: bool  # whether the file says that its outputs are


def load(path: Path) -> Patterns:
    text = _text(path)
    if header := _FANN.match(text):
        rows, inputs, outputs = map(int, header.groups())
        sizes, boolean = [rows], False
    elif header := _PROBEN.match(text):
        stated = dict(re.findall(r"([a-z_]+) *= *(\d+)", header[0]))
        if absent := [key for key in _PROBEN_KEYS if key not in stated]:
            raise DataError(f"The Proben1 header of {path.name} lacks `{absent[0]}`.")
        bool_in, real_in, bool_out, real_out, *sizes = (int(stated[key]) for key in _PROBEN_KEYS)
        inputs, outputs, boolean = bool_in + real_in, bool_out + real_out, not real_out
    else:
        raise DataError(
            f"{path.name} starts with neither FANN's header (patterns, inputs and outputs, such "
            "as `4 2 1`) nor Proben1's (`bool_in=0`, ...)."
        )
    if not (inputs and sum(sizes)):
        raise DataError(f"The header of {path.name} announces no patterns, or no inputs.")
    numbers = _numbers(text, header.end(), path)
    if len(numbers) != sum(sizes) * (inputs + outputs):
        raise DataError(
            f"The header of {path.name} announces {counted(sum(sizes), 'pattern')} of {inputs} + "
            f"{outputs} numbers, and {counted(len(numbers), 'number')} follow it.\n"
            "The file is cut short, or its header is wrong."
        )
    matrix = numbers.reshape(-1, inputs + outputs)
    return Patterns(matrix[:, :inputs], matrix[:, inputs:], sizes, boolean)


def _text(path: Path) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            return str(file.read())
    except UnicodeDecodeError as error:
        raise DataError(f"{path.name} is not UTF-8 or ASCII text.") from error
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"Could not read {path}: {cause}.") from error


def _numbers(text: str, start: int, path: Path) -> Floats:
    try:
        return np.array(text[start:].split(), np.float64)
    except ValueError as error:
        word = next(w for w in re.compile(r"\S+").finditer(text, start) if not _is_number(w[0]))
        line = text.count("\n", 0, word.start()) + 1
        raise DataError(f'{path.name}:{line}: "{word[0][:40]}" is not a number.') from error


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True
