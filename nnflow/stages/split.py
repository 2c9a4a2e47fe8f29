"""Which rows are for training, for stopping and choosing, and for the final score."""

import re
from datetime import UTC, datetime
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nnflow.contract import (
    SPLITS,
    TEST,
    TRAIN,
    VALIDATION,
    ColumnName,
    Context,
    DataError,
    Ints,
    Schema,
    Selector,
    SpecError,
    Split,
    Table,
    counted,
    quoted,
)


class _ByShares(Split):
    def cut(self, table: Table, validation: float, test: float, ctx: Context) -> Ints:
        """Cut the shares from the rows still in training. A split that the files gave stays."""
        split = table.split
        shares = {VALIDATION: validation, TEST: test}
        for part in shares:
            if shares[part] and (split == part).any():
                ctx.warn(f"The data has {SPLITS[part]} rows already, so no more are set aside.")
                shares[part] = 0
        free = split == TRAIN
        rows = np.flatnonzero(free & ~table.skipped)
        places = self.places(table.take(rows), ctx)
        split[rows[places > 1 - sum(shares.values())]] = VALIDATION
        split[rows[places > 1 - shares[TEST]]] = TEST
        for part, share in shares.items():
            if share and not (split == part).any():
                ctx.warn(f"With only {counted(len(rows), 'row')}, none is left for {SPLITS[part]}.")
        if self.forward_in_time(table, ctx):
            self.follow_in_time(table, split, free)
        return split


def _leaves_training_rows(*shares: object) -> None:
    if sum(share for share in shares if isinstance(share, float) and share < 1) >= 1:
        raise ValueError("`validation` and `test` together leave no rows to train on")


class Random(_ByShares):
    """Set rows aside at random, keeping the shares of a category target's classes.

    {use: split.random, validation: 0.15, test: 0.2}
    """

    validation: float = Field(default=0.15, ge=0, lt=1, description="The share for validation.")
    test: float = Field(default=0.2, ge=0, lt=1, description="The share for the final score.")
    group: Selector = Field(
        default=Selector(()),
        description="Rows that agree in these columns, such as one patient's, stay together.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        _leaves_training_rows(self.validation, self.test)
        return self

    def assign(self, table: Table, ctx: Context) -> Ints:
        return self.cut(table, self.validation, self.test, ctx)

    def keeps_time_apart(self, schema: Schema) -> bool:
        return bool(self.group) and set(self.group) <= set(schema.names(role="series"))

    def forward_in_time(self, table: Table, ctx: Context) -> bool:
        return False

    def groups(self, table: Table) -> Ints | None:
        groups = None
        for name in self.group:
            if table.schema[name].kind == "time":
                codes = np.unique(table.times(name), return_inverse=True)[1]
            else:
                codes = table.categories(name).codes.astype(np.int64)
            # A row whose group is not known is related to no other.
            gaps = table.missing(name)
            codes[gaps] = len(table) + np.arange(gaps.sum())
            paired = codes if groups is None else groups * 2 * len(table) + codes
            groups = np.unique(paired, return_inverse=True)[1]
        return groups


class Time(_ByShares):
    """The latest rows are test, and those before them validation. One cut serves all series.

    {use: split.time, validation: 2016-01-01, test: 2017-01-01}
    """

    validation: float | str = Field(
        default=0.15, description="A share below 1, or the date or year at which validation starts."
    )
    test: float | str = Field(
        default=0.15, description="A share below 1, or the date or year at which the test starts."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        for cut in (self.validation, self.test):
            if isinstance(cut, str):
                _date(cut)
            elif not 0 <= cut < np.inf:
                raise ValueError(f"{cut} is neither a share nor a date")
        _leaves_training_rows(self.validation, self.test)
        return self

    def keeps_time_apart(self, schema: Schema) -> Literal[True]:
        return True

    def forward_in_time(self, table: Table, ctx: Context) -> bool:
        return True

    def plan(self, schema: Schema) -> Schema:
        if not (_is_share(self.validation) and _is_share(self.test)):
            if not (times := schema.names(role="time")):
                raise SpecError("A cut at a date needs times.\nName the reader's `time` column.")
            if schema[times[0]].kind == "number" and str in map(type, (self.validation, self.test)):
                raise SpecError(f'"{times[0]}" holds numbers, so give the cut as a number too.')
        return schema

    def assign(self, table: Table, ctx: Context) -> Ints:
        for name in table.schema.names(role="time"):
            if gaps := int(table.missing(name).sum()):
                raise DataError(f'The time "{name}" is missing in {counted(gaps, "row")}.')
        table = table.with_split(self._from_date(table, self.test, TEST))
        shares = (float(cut) if _is_share(cut) else 0 for cut in (self.validation, self.test))
        table = table.with_split(self.cut(table, next(shares), next(shares), ctx))
        return self._from_date(table, self.validation, VALIDATION)

    def _from_date(self, table: Table, cut: float | str, part: int) -> Ints:
        split = table.split
        if _is_share(cut):
            return split
        name = table.schema.names(role="time")[0]
        times = table.times(name)
        try:
            written = cut if isinstance(cut, str) else f"{cut:.0f}"
            since = times >= (cut if times.dtype.kind == "f" else _date(written))
        except ValueError as error:
            raise SpecError(f"`{SPLITS[part]}`: {error}.") from error
        if not since.any():
            raise DataError(f'`{SPLITS[part]}` starts after the last "{name}", {times.max()}.')
        split[since & (split == TRAIN)] = part
        if not (split == part).any():
            raise DataError("`validation` must start before the test rows.")
        return split


def _is_share(cut: float | str) -> bool:
    return isinstance(cut, float) and cut < 1


def _date(text: str) -> np.datetime64:
    try:
        if re.fullmatch(r"\d{4}(-\d\d)?", text):
            return np.datetime64(text)
        moment = datetime.fromisoformat(text)
        return np.datetime64(
            moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
        )
    except ValueError:
        raise ValueError(f'"{text}" is not a date such as 2017-01-31') from None


class ByColumn(Split):
    """Take the split from a column that says train, validation or test. It becomes meta.

    {use: split.column, column: part}
    """

    column: ColumnName = Field(description="The column that holds the split.")
    values: dict[str, Literal["train", "validation", "test"]] = Field(
        default={}, description="What its own labels mean, such as `{0: train, 1: test}`."
    )

    def plan(self, schema: Schema) -> Schema:
        return schema.with_role([self.column], "meta")

    def assign(self, table: Table, ctx: Context) -> Ints:
        written = table.categories(self.column)
        meanings = {"valid": "validation", "val": "validation", "training": "train"}
        meanings |= {name: name for name in SPLITS[:3]} | {"testing": "test"}
        meanings |= {label.casefold(): name for label, name in self.values.items()}
        if unknown := [label for label in written.labels if label.casefold() not in meanings]:
            raise DataError(
                f'Column "{self.column}" holds {quoted(unknown)}, which is not train, validation '
                f"or test.\nSay what it means: `values: {{{unknown[0]}: train}}`."
            )
        if gaps := int((written.codes < 0).sum()):
            raise DataError(f'Column "{self.column}" is empty in {counted(gaps, "row")}.')
        parts = [SPLITS.index(meanings[label.casefold()]) for label in written.labels]
        return np.array(parts, np.int32)[written.codes]
