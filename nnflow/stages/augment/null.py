"""Teaching a network what is none of its classes."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from nnflow.contract import (
    NULL,
    TRAIN,
    Categories,
    Context,
    DataError,
    Floats,
    Ints,
    OneHot,
    RowUse,
    Schema,
    SpecError,
    Stage,
    State,
    Table,
    Values,
    counted,
    limits,
)
from nnflow.numerics.garbage import Method, Patterns, garbage
from nnflow.stages.conflicts import comparable, is_measured

_ZEROS = "zeros"


class Null(Stage):
    """Add garbage training patterns, so that the network learns to answer "none of these".

        {use: augment.null, ratio: 1}

    They cover the range of the inputs, away from the real rows. Only trainers learn from them, and
    they are never scored. Put this stage last before the trainer.
    """

    row_use: ClassVar[RowUse] = "training"

    ratio: float = Field(
        default=1, gt=0, le=1000, description="Null patterns for each real training row."
    )
    label: str = Field(
        default=_ZEROS,
        description="`zeros` turns every output off, which needs logistic outputs; any other text "
        "is the class that the patterns belong to.",
    )
    methods: Method | tuple[Method, ...] = Field(
        default=("uniform", "shuffle", "mix"),
        min_length=1,
        description="How patterns are made, in equal shares: `uniform` noise; a real row with its "
        "numbers in another order (`shuffle`); each input from a different real row (`mix`).",
    )
    distance: float = Field(
        default=1,
        ge=0,
        allow_inf_nan=False,
        description="How far patterns keep from real rows, in units of the usual gap between a "
        "real row and its nearest neighbour.",
    )

    @property
    def learns(self) -> bool:
        return True

    def plan(self, schema: Schema) -> Schema:
        if not schema.names(role="target") or not schema.names(role="input"):
            raise SpecError("Null patterns need inputs and a target.\nName them in the reader.")
        for name in schema.names(role="input", kind="time"):
            raise SpecError(f'The input "{name}" is a time.\nEncode it before this stage.')
        for name in schema.names(role="target"):
            column = schema[name]
            if self.label != _ZEROS and column.kind != "category" and column.code != "onehot":
                raise SpecError(
                    f'"{self.label}" cannot be a class of the target "{name}", which is of kind '
                    f"{column.kind}.\nUse `label: zeros`, or make it a category with `types`."
                )
        return schema.with_column(NULL, role="engine")

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        inputs = sorted(table.schema.names(role="input"))
        for name in table.schema.names(role="input", kind="image"):
            table = table.with_column(name, table.images(name).stacked())
        train = table.take(table.rows_in(TRAIN))
        if not len(train):
            raise DataError("There is no training row left to learn from.")
        space = _Space(train, inputs)
        wanted = max(round(self.ratio * len(train)), 1)
        limits.CELLS.check(wanted * space.width, "The null patterns", "Lower `ratio`.")
        methods = [self.methods] if isinstance(self.methods, str) else self.methods
        patterns = garbage(space.real, wanted, methods, self.distance, ctx.rng, ctx.progress)
        if not patterns.rows:
            raise DataError(
                "The training rows fill the whole input space, so there is no room for null "
                "patterns.\nLower `distance`, or take this stage out."
            )
        if patterns.rows < wanted:
            ctx.warn(f"There was room for {counted(patterns.rows, 'null pattern')} of {wanted:,}.")
        columns = space.columns(patterns)
        for name in table.schema.names(role="target"):
            table = self._with_class(table, name)
            columns[name] = self._target(table, name, patterns.rows)
        return table.inventing(Table.of(columns), null_patterns=True)

    def _with_class(self, table: Table, name: str) -> Table:
        code = table.onehot(name)
        if code is None or self.label in (_ZEROS, *code.labels):
            return table
        labels = [*code.labels, self.label]
        return table.with_column(name, OneHot(code.codes, labels, code.low, code.high))

    def _target(self, table: Table, name: str, rows: int) -> Values:
        column, zeros = table.schema[name], self.label == _ZEROS
        if column.kind == "category":
            return Categories(np.full(rows, -1 if zeros else 0, np.int32), [self.label])
        if (code := table.onehot(name)) is not None:
            unit = OneHot.NONE if zeros else list(code.labels).index(self.label)
            return OneHot(np.full(rows, unit, np.int32), code.labels, code.low, code.high)
        return np.zeros(rows if column.kind == "number" else (rows, len(column.labels)))


class _Space:
    """The inputs as numbers from 0 to 1 and as codes, and the way back."""

    def __init__(self, train: Table, inputs: list[str]) -> None:
        self.train = train
        self.coded = [name for name in inputs if not is_measured(train, name)]
        self.ranges: dict[str, tuple[Floats, Floats]] = {}
        numbers = [np.empty((len(train), 0), np.float32)]
        for name in (name for name in inputs if name not in self.coded):
            values = train.numbers(name).reshape(len(train), -1)
            values[np.isinf(values)] = np.nan
            # A pixel that is always dark could still be as bright as any other.
            axis = None if train.schema[name].kind == "image" else 0
            low, high = (
                np.nan_to_num(np.broadcast_to(extreme.reduce(values, axis), values.shape[1]))
                for extreme in (np.fmin, np.fmax)
            )
            span = np.where(high > low, high - low, 1)
            self.ranges[name] = low, span
            numbers.append(np.nan_to_num((values - low) / span, copy=False, nan=0.5))
        codes: Ints = np.empty((len(train), len(self.coded)), np.int32)
        for place, name in enumerate(self.coded):
            codes[:, place] = comparable(train, name)
        self.real = Patterns(np.hstack(numbers, dtype=np.float32), codes.astype(np.int32))
        self.width = self.real.numbers.shape[1] + len(self.coded)

    def columns(self, patterns: Patterns) -> dict[str, Values]:
        columns: dict[str, Values] = {}
        start = 0
        for name, (low, span) in self.ranges.items():
            values = low + span * patterns.numbers[:, start : start + len(low)]
            start += len(low)
            column = self.train.schema[name]
            shape = column.info.get("shape", [len(low)] if column.kind == "vector" else [])
            columns[name] = values.reshape(patterns.rows, *shape)
        for name, codes in zip(self.coded, patterns.codes.T, strict=True):
            if (code := self.train.onehot(name)) is None:
                columns[name] = Categories(codes, self.train.categories(name).labels)
            else:
                columns[name] = OneHot(codes, code.labels, code.low, code.high)
        return columns
