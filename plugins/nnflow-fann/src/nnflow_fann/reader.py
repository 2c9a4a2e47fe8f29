"""Patterns as a table."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from nnflow import SPLITS, Categories, Context, DataError, Floats, Reader, Schema, Table
from nnflow_fann.formats import Patterns, load

SplitName = Literal["train", "validation", "test"]


class Read(Reader):
    """Read a FANN or Proben1 training file, plain or gzipped.

    The inputs are `x1`, `x2`, ..., and the targets `y1`, `y2`, ..., or else the category `class`.
    A Proben1 file brings its own split.

        {use: fann.read, path: cancer1.dt}
        {use: fann.read, path: {train: robot.train, test: robot.test}}
    """

    path: Path | dict[SplitName, Path] = Field(
        description="A file; or `{train: ..., validation: ..., test: ...}`, which sets the split."
    )
    outputs: Literal["auto", "class", "numbers"] = Field(
        default="auto",
        description="`class` makes one category of the outputs: the number of the one that is on "
        "or, of a single output, its value. `auto` does so where the header calls them boolean.",
    )

    def read(self, ctx: Context) -> Table:
        patterns = self._patterns()
        inputs = _named("x", patterns.inputs)
        table = Table.of(inputs)
        table = table.described_by(replace(c, info={"inputs": len(inputs)}) for c in table.schema)
        outputs = patterns.outputs
        if outputs.size and (
            self.outputs == "class" or (self.outputs == "auto" and patterns.boolean)
        ):
            table = table.with_column("class", _classes(outputs), role="target")
        else:
            targets = _named("y", outputs)
            table = table.with_columns(targets).with_role(targets, "target")
        return table.with_split(np.repeat(np.arange(len(patterns.sizes)), patterns.sizes))

    def read_new(self, data: Path | pa.Table, columns: Schema, ctx: Context) -> Table:
        if not isinstance(data, Path):
            return super().read_new(data, columns, ctx)
        inputs = _named("x", load(data).inputs)
        # Inputs have no names of their own, so a file of another width would be misread.
        width = max((column.info.get("inputs", 0) for column in columns), default=0)
        if width and width != len(inputs):
            raise DataError(f"{data.name} has {len(inputs)} inputs, and training had {width}.")
        return Table.of(inputs)

    def _patterns(self) -> Patterns:
        if isinstance(self.path, Path):
            return load(self.path)
        files = {split: self.path[split] for split in SPLITS if split in self.path}
        if "train" not in files:
            raise DataError("`path` needs a `train` file.")
        parts = {split: load(file) for split, file in files.items()}
        for split, part in parts.items():
            if any(part.sizes[1:]):
                raise DataError(f"{files[split].name} has a split of its own, so give it alone.")
            if _widths(part) != _widths(parts["train"]):
                raise DataError(
                    f"{files[split].name} has {_widths(part)}, and {files['train'].name} has "
                    f"{_widths(parts['train'])}."
                )
        return Patterns(
            np.vstack([part.inputs for part in parts.values()]),
            np.vstack([part.outputs for part in parts.values()]),
            [len(parts[split].inputs) if split in parts else 0 for split in SPLITS],
            parts["train"].boolean,
        )


def _widths(patterns: Patterns) -> str:
    return f"{patterns.inputs.shape[1]} inputs and {patterns.outputs.shape[1]} outputs"


def _named(stem: str, matrix: Floats) -> dict[str, Floats]:
    return {f"{stem}{number}": values for number, values in enumerate(matrix.T, start=1)}


def _classes(outputs: Floats) -> Categories:
    if outputs.shape[1] == 1:
        return Categories.of_numbers(outputs[:, 0])
    winners = (outputs == outputs.max(axis=1, keepdims=True)).sum(axis=1)
    if (winners != 1).any():
        raise DataError(
            f"Pattern {np.argmax(winners != 1) + 1} has no one output above the others, so it has "
            "no class.\nUse `outputs: numbers`."
        )
    return Categories.of_numbers(outputs.argmax(axis=1) + 1)
