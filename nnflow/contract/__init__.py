"""Everything a stage may use. Built-in stages and plugins get the same API."""

from nnflow.contract import figures, limits, onnx
from nnflow.contract.column_stage import ColumnStage
from nnflow.contract.context import Context, Fitted, Fold, State
from nnflow.contract.errors import DataError, NnflowError, SpecError, counted, quoted, suggest
from nnflow.contract.evaluator import Evaluator, Score
from nnflow.contract.examples import Block, Examples, Inputs
from nnflow.contract.hooks import hookimpl
from nnflow.contract.images import Images
from nnflow.contract.join import Branch, Join
from nnflow.contract.learner import Learner, Trainer
from nnflow.contract.options import matching
from nnflow.contract.predictions import (
    actual,
    baseline,
    predicted,
    predicted_targets,
    probability,
    rejected,
)
from nnflow.contract.reader import Reader
from nnflow.contract.schema import NULL, ROW, SKIP, SPLIT, Column, Kind, Role, Schema, Source
from nnflow.contract.selector import ColumnName, Selector
from nnflow.contract.split import Split
from nnflow.contract.stage import RowUse, Stage
from nnflow.contract.table import SPLITS, TEST, TRAIN, UNUSED, VALIDATION, Table
from nnflow.contract.timeline import Timeline, period_of, with_period
from nnflow.contract.values import Categories, Floats, Ints, Mask, OneHot, Values, Vector

__all__ = [
    "NULL",
    "ROW",
    "SKIP",
    "SPLIT",
    "SPLITS",
    "TEST",
    "TRAIN",
    "UNUSED",
    "VALIDATION",
    "Block",
    "Branch",
    "Categories",
    "Column",
    "ColumnName",
    "ColumnStage",
    "Context",
    "DataError",
    "Evaluator",
    "Examples",
    "Fitted",
    "Floats",
    "Fold",
    "Images",
    "Inputs",
    "Ints",
    "Join",
    "Kind",
    "Learner",
    "Mask",
    "NnflowError",
    "OneHot",
    "Reader",
    "Role",
    "RowUse",
    "Schema",
    "Score",
    "Selector",
    "Source",
    "SpecError",
    "Split",
    "Stage",
    "State",
    "Table",
    "Timeline",
    "Trainer",
    "Values",
    "Vector",
    "actual",
    "baseline",
    "counted",
    "figures",
    "hookimpl",
    "limits",
    "matching",
    "onnx",
    "period_of",
    "predicted",
    "predicted_targets",
    "probability",
    "quoted",
    "rejected",
    "suggest",
    "with_period",
]
