"""The table that a stage is given when it is exported."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from nnflow.contract.context import Context
from nnflow.contract.onnx.functions import Array, operator
from nnflow.contract.onnx.labels import Labels
from nnflow.contract.onnx.tensor import Tensor, Untraceable
from nnflow.contract.schema import Column, Kind, Role, Schema
from nnflow.contract.table import Table
from nnflow.contract.values import Categories, OneHot, Vector


class Builder(Table):
    """A `Table` whose arrays have no values yet: what is done with them becomes the graph.

    `labels` takes the place of `categories`, and `seconds` that of `times`.
    """

    __slots__ = ("ctx",)

    def __init__(self, schema: Schema, data: dict[str, Any], ctx: Context) -> None:
        super().__init__(schema, data, None)  # type: ignore[arg-type]
        self.ctx = ctx

    def _looked_at(self, *_: Any, **__: Any) -> NoReturn:
        raise Untraceable("it needs the rows themselves")

    __len__ = cells = categories = times = take = _looked_at

    def held(self, name: str) -> Array:
        """A column as it is kept: `Labels`, a one-hot vector's codes, or else a tensor."""
        found = self._cells[self.schema[name].name]
        return found if isinstance(found, Labels) else found.copy()

    def numbers(self, name: str, *, copy: bool = True) -> Array:
        if (code := self.onehot(name)) is not None:
            on = code.codes[:, None] == np.arange(len(code.labels))
            return np.where(on, np.float32(code.high), np.float32(code.low))
        if self.schema[name].kind not in ("number", "vector"):
            raise Untraceable(f'it takes the {self.schema[name].kind} "{name}" for numbers')
        return self.held(name).astype(np.float32 if self.held(name).ndim > 1 else np.float64)

    def labels(self, name: str) -> Labels:
        """A category, or a number as one."""
        category = self.schema[name].kind == "category"
        return self.held(name) if category else Labels.of(self.numbers(name))

    def seconds(self, name: str) -> Array:
        """A time, in seconds since 1970."""
        return self.held(name)

    def onehot(self, name: str) -> OneHot | None:
        column = self.schema[name]
        if "onehot" not in column.info:
            return None
        return OneHot(self.held(name), column.labels, *column.info["onehot"])

    def values(self, name: str) -> Any:
        column = self.schema[name]
        if column.kind == "category":
            return self.labels(name)
        if (code := self.onehot(name)) is not None:
            return code
        return Vector(self.numbers(name), column.labels) if column.labels else self.numbers(name)

    def missing(self, name: str) -> Array:
        if isinstance(found := self.held(name), Labels):
            return found.missing
        if "onehot" in self.schema[name].info:
            return found == OneHot.MISSING
        return np.isnan(found).any(axis=1) if found.ndim > 1 else np.isnan(found)

    def _flag(self, name: str) -> Array:
        return self.held(name) if name in self else np.False_

    def with_column(self, name: str, values: Any, **options: Any) -> "Builder":
        return self._own(super().with_column(name, values, **options))

    def with_columns(self, written: Mapping[str, Any]) -> "Builder":
        columns, data = dict(self.schema.columns), dict(self._cells)
        for name, values in written.items():
            columns[name], data[name] = _unpacked(columns.get(name, Column(name, "number")), values)
        return Builder(Schema(columns), data, self.ctx)

    def skipping(self, rows: Array) -> "Builder":
        """Give these rows no prediction. A graph cannot raise an error, so it does this instead."""
        return self._own(super().skipping(rows)) if rows is not np.False_ else self

    def with_role(self, names: Iterable[str], role: Role) -> "Builder":
        return self._own(super().with_role(names, role))

    def described_by(self, columns: Iterable[Column]) -> "Builder":
        return self._own(super().described_by(columns))

    def renamed(self, names: Mapping[str, str]) -> "Builder":
        return self._own(super().renamed(names))

    def beside(self, *others: Table) -> "Builder":
        return self._own(super().beside(*others))

    def within(self, ctx: Context) -> "Builder":
        return Builder(self.schema, self._cells, ctx)

    def _own(self, table: Table) -> "Builder":
        return Builder(table.schema, table._cells, self.ctx)


def _unpacked(old: Column, values: Any) -> tuple[Column, Any]:
    if isinstance(values, Categories):
        values = Labels(values.codes, values.labels)
    array = values.values if isinstance(values, Vector) else values
    array = values.codes if isinstance(values, Labels | OneHot) else array
    if type(array) is not Tensor or array.shape[:1] != (None,) or array.ndim > 2:
        raise Untraceable(f'it does not make "{old.name}" from the columns that it is given')
    if isinstance(values, Labels):
        return Column(old.name, "category", old.role), values
    if isinstance(values, OneHot):
        info = {"onehot": [values.low, values.high]}
        return replace(old, kind="vector", labels=tuple(values.labels), info=info), array.copy()
    if array.dtype.kind == "O":
        return Column(old.name, "category", old.role), Labels.of(array.copy())
    kind: Kind = "vector" if array.ndim > 1 else "number"
    labels = values.labels if isinstance(values, Vector) else old.labels
    if kind == "number":
        return Column(old.name, kind, old.role), array.copy()
    if len(labels) != array.shape[1]:
        labels = list(map(str, range(array.shape[1] or 0)))
    return replace(old, kind=kind, labels=tuple(labels), info={}), array.astype(np.float32)


class TracedInputs:
    """As `Inputs`, with `onehots` in the place of the arrays that describe one-hot columns."""

    def __init__(self, builder: Builder, names: Iterable[str]) -> None:
        codes = {name: builder.onehot(name) for name in sorted(names)}
        self.onehots = [code for code in codes.values() if code is not None]
        self._builder = builder
        self._coded = [name for name, code in codes.items() if code is not None]
        self._plain = [name for name, code in codes.items() if code is None]

    @property
    def dense(self) -> Array:
        """(rows, units) float32, which has no units if every input is one-hot."""
        return self._dense.copy()

    @cached_property
    def _dense(self) -> Array:
        if not self._plain:
            return self.onehots[0].codes[:, None][:, :0].astype(np.float32)
        plain = map(self._builder.numbers, self._plain)
        return np.column_stack([x.astype(np.float32) for x in plain])

    def matrix(self) -> Array:
        plain = [self.dense] if self._plain else []
        return np.hstack([*plain, *map(self._builder.numbers, self._coded)])

    def incomplete(self) -> Array:
        if not self._plain:
            return np.False_
        # Zero times anything is zero, unless it is missing or infinite.
        return operator("IsNaN", (self.dense * 0).sum(axis=1), dtype=bool)

    def __len__(self) -> NoReturn:
        raise Untraceable("it needs the rows themselves")
