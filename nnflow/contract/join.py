"""Stages with several inputs."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nnflow.contract.context import Context
from nnflow.contract.onnx import Builder
from nnflow.contract.schema import Schema
from nnflow.contract.stage import Stage
from nnflow.contract.table import Table


class Branch(NamedTuple):
    """One input of a join, while it is planned."""

    id: str
    schema: Schema
    makers: Mapping[str, str]
    """For each column, a mark of how it was made: equal marks mean equal values.
    That of `_row` tells which reader the rows came from."""


class Join(Stage):
    """Brings several tables together. Its rows, and their split, are those of the first.

    Its `ColumnName` options are checked against the first input, and prediction keeps the columns
    they name in every input that has them.
    """

    @abstractmethod
    def plan_join(self, branches: Sequence[Branch]) -> Schema:
        """Start from the first branch's schema, and declare every column that is not simply
        its own: `Source((name,), copied=True, branch=i)` if the rows are the same there."""

    @abstractmethod
    def join(self, tables: Sequence[Table], ctx: Context) -> Table:
        """The columns of `ctx.planned`, which at prediction are only those needed."""

    def onnx_join(self, builders: Sequence[Builder]) -> Table:
        """`join`, as a part of an ONNX graph. Only branches of the same rows can have one."""
        raise NotImplementedError
