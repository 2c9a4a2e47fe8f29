"""Stages that say which rows are for training, and how they rotate in cross-validation."""

import numpy as np
from pydantic import Field, field_validator

from nnflow.contract.context import Context, Fold, State
from nnflow.contract.errors import DataError, counted
from nnflow.contract.schema import Schema
from nnflow.contract.stage import Stage
from nnflow.contract.table import TEST, TRAIN, UNUSED, VALIDATION, Table
from nnflow.contract.values import Floats, Ints, Mask


class Split(Stage):
    """Write `assign`. As it is, this keeps the split that the table already has."""

    train_size: float | None = Field(
        default=None,
        gt=0,
        description="Learn from only this many training rows, or this share (up to 1) of them. "
        "A smaller set lies within a larger one, so sweeping it gives a learning curve.",
    )

    @field_validator("train_size")
    @classmethod
    def _whole(cls, size: float | None) -> float | None:
        if size is not None and size > 1 and not size.is_integer():
            raise ValueError("give a whole number of rows, or a share up to 1")
        return size

    def assign(self, table: Table, ctx: Context) -> Ints:
        """TRAIN, VALIDATION or TEST for each row."""
        return table.split

    def keeps_time_apart(self, schema: Schema) -> bool | None:
        """Whether a series' training rows all come before its other rows; None if only the data
        can tell. Stages that look along time need this."""
        return None

    def forward_in_time(self, table: Table, ctx: Context) -> bool:
        return bool(table.schema.names(role="time") or (ctx.fold and ctx.fold.in_time))

    def groups(self, table: Table) -> Ints | None:
        """A code for each row, if rows that share one must stay together."""
        return None

    def places(self, table: Table, ctx: Context) -> Floats:
        """Where each row stands, from 0 to 1, in the order in which shares are cut off."""
        if self.forward_in_time(table, ctx):
            return places_in_time(table)
        return shuffled_places(table, self.groups(table), ctx.rng)

    @staticmethod
    def follow_in_time(table: Table, split: Ints, rows: Mask) -> None:
        """Give the skipped ones among `rows` the split of their time: others look back at them."""
        if (rows & table.skipped).any():
            order = np.argsort(places_in_time(table), kind="stable")
            order = order[rows[order]]
            split[order] = np.maximum.accumulate(split[order])

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        if table.invented.any():
            raise DataError(
                "A stage above has invented rows from all the data, so test rows would leak into "
                "training.\nMove it after the split."
            )
        split = self.assign(table, ctx)
        if ctx.fold:
            split = self._rotated(table, split, ctx.fold, ctx)
        table = table.with_split(split).skipping(split == UNUSED)
        if not table.rows_in(TRAIN).any():
            raise DataError(f"None of the {counted(len(table), 'row')} is left for training.")
        return table if self.train_size is None else self._limited(table, self.train_size, ctx)

    def _rotated(self, table: Table, split: Ints, fold: Fold, ctx: Context) -> Ints:
        """Put the real test rows out of reach, and make one fold of the others `test`."""
        rows = np.flatnonzero((split < TEST) & ~table.skipped)
        validation = np.mean(split[rows] == VALIDATION)
        places = self.places(table.take(rows), ctx)
        if self.forward_in_time(table, ctx):
            block = (places * (fold.folds + 1)).astype(int) - 1
            others = rows[block < fold.number]
        else:
            block = (places * fold.folds).astype(int)
            others = rows[block != fold.number]
        held = rows[block == fold.number]
        if not len(held) or not len(others):
            raise DataError(f"There are too few rows, groups or times for {fold.folds} folds.")
        rotated = np.where(table.skipped & (split < TEST), TRAIN, UNUSED)
        rotated[held] = TEST
        stopping = self.places(table.take(others), ctx) > 1 - validation
        rotated[others] = np.where(stopping, VALIDATION, TRAIN)
        if self.forward_in_time(table, ctx):
            self.follow_in_time(table, rotated, split < TEST)
        return rotated

    def _limited(self, table: Table, size: float, ctx: Context) -> Table:
        rows = np.flatnonzero(table.rows_in(TRAIN))
        count = int(size) if size > 1 else max(round(size * len(rows)), 1)
        if count > len(rows):
            raise DataError(f"`train_size` is {count:,}, but only {len(rows):,} rows can train.")
        # The last places are the latest rows, which a forecast has most use for.
        order = np.argsort(self.places(table.take(rows), ctx), kind="stable")
        left_out = np.zeros(len(table), np.bool_)
        left_out[rows[order[:-count]]] = True
        return table.skipping(left_out)


def shuffled_places(table: Table, groups: Ints | None, rng: np.random.Generator) -> Floats:
    """A random order that spreads each class of the first category target evenly."""
    targets = sorted(table.schema.names(role="target", kind="category"))
    classes = table.categories(targets[0]).codes + 1 if targets else np.zeros(len(table), np.int32)
    sizes = np.ones(len(table), np.int64)
    if groups is not None:
        _, first, groups, sizes = np.unique(
            groups, return_index=True, return_inverse=True, return_counts=True
        )
        classes = classes[first]
    order = rng.permutation(len(sizes))
    if targets:
        # NumPy sorts narrow integers in linear time.
        drawn = classes.astype(np.min_scalar_type(classes.max(initial=0)))[order]
        by_class = np.argsort(drawn, kind="stable")
        order = order[by_class]
        own, weights = drawn[by_class], sizes if groups is None else sizes[order]
        totals = np.bincount(own, weights)
        # A sort by two keys that only has to merge the classes: complex numbers sort by both parts.
        keys = np.empty(len(order), np.complex128)
        keys.real = (_middles(weights) - (totals.cumsum() - totals)[own]) / totals[own]
        keys.imag = by_class
        order = order[np.argsort(keys, kind="stable")]
    places = np.empty(len(order))
    places[order] = _middles(sizes if groups is None else sizes[order]) / max(len(table), 1)
    return places if groups is None else places[groups]


def places_in_time(table: Table) -> Floats:
    """Earliest first. Rows of one moment share a place, so that one cut serves all series."""
    times = table.schema.names(role="time")
    moments = table.times(times[0]) if times else _shares_of_series(table.series)
    _, moment, sizes = np.unique(moments, return_inverse=True, return_counts=True)
    return _middles(sizes)[moment] / max(len(table), 1)


def _shares_of_series(series: Ints) -> Floats:
    """With no times, all that is known is how far through its own series a row is."""
    _, series, sizes = np.unique(series, return_inverse=True, return_counts=True)
    order = np.argsort(series, kind="stable")
    shares = np.empty(len(series))
    shares[order] = np.arange(len(series)) + 0.5 - (sizes.cumsum() - sizes)[series[order]]
    return shares / sizes[series]


def _middles(sizes: Ints) -> Floats:
    return sizes.cumsum() - sizes / 2
