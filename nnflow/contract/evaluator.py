"""Stages that score a model."""

from collections.abc import Iterable, Iterator, Mapping
from typing import ClassVar, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from nnflow.contract.schema import Column, Schema
from nnflow.contract.stage import RowUse, Stage
from nnflow.contract.table import SPLITS, TEST, TRAIN, VALIDATION, Table
from nnflow.contract.values import Mask


class Score(NamedTuple):
    target: str | None
    split: str
    metric: str
    value: float
    label: str | None = None  # for a figure about one class; only those without are run metrics
    predicted: str | None = None  # for a cell of a confusion matrix


class Evaluator(Stage):
    """A summary whose `apply` returns `self.table(scores)`. It sees every split."""

    row_use: ClassVar[RowUse] = "summary"
    metrics: ClassVar[Mapping[str, Literal["high", "low"]]] = {}
    """What a sweep may rank by, and which way is better. The first is the default."""

    scores_apart: ClassVar[bool] = False
    """Whether a split's figures need no other split's predictions, so a fold may leave them out."""

    def plan(self, schema: Schema) -> Schema:
        return Schema(
            Column(name, "number" if name == "value" else "category", "meta")
            for name in Score._fields
        )

    @staticmethod
    def splits(table: Table) -> Iterator[tuple[str, Mask]]:
        """Each split that has rows to score, and those rows."""
        own, scored = table.split, ~(table.invented | table.skipped | table.null_patterns)
        for split in (TRAIN, VALIDATION, TEST):
            if (rows := (own == split) & scored).any():
                yield SPLITS[split], rows

    @staticmethod
    def table(scores: Iterable[Score]) -> Table:
        listed = [score._replace(value=score.value + 0.0) for score in scores]  # never -0
        columns = {
            name: np.array([score[i] for score in listed], np.float64)
            if name == "value"
            else pa.array([score[i] for score in listed], pa.string())
            for i, name in enumerate(Score._fields)
        }
        return Table.of(columns, meta=Score._fields)
