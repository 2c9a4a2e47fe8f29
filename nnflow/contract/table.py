"""The table that flows along each edge."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nnflow.contract import cells, limits
from nnflow.contract.cells import Cells
from nnflow.contract.errors import DataError
from nnflow.contract.images import Images
from nnflow.contract.schema import NULL, ROW, SKIP, SPLIT, Column, Role, Schema, describe
from nnflow.contract.values import Categories, Floats, Ints, Mask, OneHot, Values, Vector

# In the order of time. Rows are `unused` only inside a fold, which must not see the test rows.
SPLITS = ("train", "validation", "test", "unused")
TRAIN, VALIDATION, TEST, UNUSED = range(4)


class _Gather(NamedTuple):
    """Rows that are not gathered until someone asks: most stages read few of the columns."""

    cells: Cells
    rows: Ints


class Table:
    """Columns of equal length, each with a kind and a role. Every change gives a new table."""

    __slots__ = ("_cells", "_rows", "schema")

    def __init__(self, schema: Schema, data: dict[str, Any], rows: int) -> None:
        self.schema = schema
        self._cells = data
        self._rows = rows

    @staticmethod
    def of(columns: Mapping[str, Values], **roles: str | Iterable[str]) -> "Table":
        """A new table of inputs, but for `roles`: `Table.of({"x": x, "y": y}, target="y")`."""
        rows = len(next(iter(columns.values()), ()))
        table = Table(Schema(), {}, rows).with_columns(columns)
        for role, names in roles.items():
            table = table.with_role([names] if isinstance(names, str) else names, role)  # type: ignore[arg-type]
        return table

    def __len__(self) -> int:
        return self._rows

    def __contains__(self, name: object) -> bool:
        return name in self._cells

    def __repr__(self) -> str:
        return f"Table({self._rows} rows, {self.schema})"

    # Reading

    def cells(self, name: str) -> Cells:
        column = self.schema[name]
        if isinstance(found := self._cells[name], _Gather):
            found = self._cells[name] = cells.take(column, *found)
        return found

    def numbers(self, name: str, *, copy: bool = True) -> Floats:
        """A number as 1-D float64; a vector or flattened image as 2-D float32. Missing is NaN.

        With `copy=False` the array may be shared, and must not be written to.
        """
        column = self.schema[name]
        if column.kind == "number":
            array = cells.to_numpy(column, self.cells(name))
            return array.astype(np.float64, copy=copy)
        if column.kind == "image":
            return self.images(name).flat(copy=copy)
        if column.kind != "vector":
            raise DataError(f'Column "{name}" is a {column.kind}, and numbers are needed here.')
        if (onehot := self.onehot(name)) is not None:
            limits.CELLS.check(self._rows * len(column.labels), f'Expanding "{name}"')
            return onehot.dense()
        return cells.to_numpy(column, self.cells(name)).astype(np.float32, copy=copy)

    def categories(self, name: str) -> Categories:
        """A category, or a number as one, with just the labels of these rows in natural order."""
        column, found = self.schema[name], self.cells(name)
        if column.kind == "number":
            return Categories.of_numbers(cells.to_numpy(column, found))
        if column.kind != "category":
            raise DataError(f'Column "{name}" is a {column.kind}, and a category is needed here.')
        return (found if isinstance(found, Categories) else Categories.of(found)).compact()

    def times(self, name: str) -> NDArray[Any]:
        """A time as datetime64[us]; a number that serves as one, such as a year, as it is."""
        column = self.schema[name]
        if column.kind == "time":
            return cells.to_numpy(column, self.cells(name)).copy()
        return self.numbers(name)

    def onehot(self, name: str) -> OneHot | None:
        """A vector's codes, if it is stored as one-hot."""
        column = self.schema[name]
        if "onehot" not in column.info:
            return None
        codes = cells.to_numpy(column, self.cells(name))
        return OneHot(codes, column.labels, *column.info["onehot"])

    def images(self, name: str) -> Images:
        return Images(self.schema[name], self.cells(name))

    def values(self, name: str) -> Values:
        """A column of any kind, in a form that `with_column` takes back unchanged."""
        column = self.schema[name]
        if column.kind == "vector":
            onehot = self.onehot(name)
            return (
                Vector(self.numbers(name, copy=False), column.labels) if onehot is None else onehot
            )
        if "shape" in column.info:
            return cells.to_numpy(column, self.cells(name))
        return self.cells(name)

    def missing(self, name: str) -> Mask:
        """The rows where the value, or any element of it, is missing."""
        column, found = self.schema[name], self.cells(name)
        if isinstance(found, Categories):
            return found.codes < 0
        if isinstance(found, pa.Array) and column.kind != "vector" and "shape" not in column.info:
            return cells.bits(found.is_null(nan_is_null=True), 1)
        array = cells.to_numpy(column, found)
        gaps: Mask = array == OneHot.MISSING if "onehot" in column.info else array != array
        return np.asarray(gaps.any(axis=tuple(range(1, gaps.ndim)))) if gaps.ndim > 1 else gaps

    def array(self, name: str) -> pa.Array:
        return cells.to_arrow(self.cells(name))

    @property
    def arrow(self) -> pa.Table:
        """The whole table. Each field's metadata gives its role and kind."""
        arrays = [self.array(column.name) for column in self.schema]
        fields = [field_of(c, a.type) for c, a in zip(self.schema, arrays, strict=True)]
        return pa.Table.from_arrays(arrays, schema=pa.schema(fields))

    # Rows

    @property
    def split(self) -> Ints:
        """TRAIN, VALIDATION, TEST or UNUSED for each row."""
        if SPLIT not in self:
            return np.zeros(self._rows, np.int32)
        found = self.cells(SPLIT)
        return (found if isinstance(found, Categories) else Categories.of(found)).codes_in(SPLITS)

    @property
    def series(self) -> Ints:
        """A code for each row's series, from all the series columns. It rises with their labels."""
        codes = np.zeros(self._rows, np.int64)
        for name in sorted(self.schema.names(role="series")):
            labels = self.categories(name)
            codes = codes * (len(labels.labels) + 1) + labels.codes + 1
        return codes

    @property
    def skipped(self) -> Mask:
        return self._flag(SKIP)

    @property
    def null_patterns(self) -> Mask:
        return self._flag(NULL)

    @property
    def invented(self) -> Mask:
        """The rows that a stage made up. They are never scored."""
        return self.missing(ROW) if ROW in self else np.zeros(self._rows, np.bool_)

    def rows_in(self, split: int, *, null_patterns: bool = False) -> Mask:
        """The rows of one split that may be learned from."""
        rows: Mask = (self.split == split) & ~self.skipped
        return rows if null_patterns else rows & ~self.null_patterns

    def _flag(self, name: str) -> Mask:
        if name not in self:
            return np.zeros(self._rows, np.bool_)
        return cells.to_numpy(self.schema[name], self.cells(name)).astype(np.bool_)

    def take(self, rows: Ints | Mask) -> "Table":
        """Some rows, to work on; -1 gives a row of missing values. Stages return every row."""
        places: Ints = rows.nonzero()[0] if rows.dtype == np.bool_ else rows  # type: ignore[assignment]
        data = {
            name: _Gather(self.cells(name) if isinstance(found, _Gather) else found, places)
            for name, found in list(self._cells.items())
        }
        return Table(self.schema, data, len(places))

    def skipping(self, rows: Mask) -> "Table":
        """Mark more rows as skipped."""
        return self.with_column(SKIP, self.skipped | rows, role="engine")

    def with_split(self, split: Ints) -> "Table":
        return self.with_column(SPLIT, Categories(split, SPLITS), role="engine")

    def inventing(self, rows: "Table", *, null_patterns: bool = False) -> "Table":
        """Add made-up training rows at the end. Columns that `rows` lacks are missing there."""
        count = len(rows)
        own = self.with_column(NULL, self.null_patterns, role="engine") if null_patterns else self
        flags = rows.null_patterns | null_patterns
        rows = rows.without([ROW]).with_split(np.full(count, TRAIN, np.int32))
        rows = rows.with_columns({SKIP: np.zeros(count, np.bool_), NULL: flags})
        blank = own.take(np.full(count, -1))
        data = {
            c.name: cells.concatenate(
                c, own.cells(c.name), (rows if c.name in rows else blank).cells(c.name)
            )
            for c in own.schema
        }
        return Table(own.schema, data, self._rows + count)

    # Columns

    def with_column(
        self,
        name: str,
        values: Values,
        *,
        role: Role | None = None,
        info: Mapping[str, Any] | None = None,
    ) -> "Table":
        """Add or replace a column. Its kind follows from `values`, its role from the plan."""
        table = self.with_columns({name: values})
        column = table.schema.columns[name]
        if info or role not in (None, column.role):
            merged = {**column.info, **(info or {})}
            table.schema.columns[name] = replace(column, role=role or column.role, info=merged)
        return table

    def with_columns(self, written: Mapping[str, Values]) -> "Table":
        """Add or replace many at once, in time that follows their number."""
        columns, data = dict(self.schema.columns), dict(self._cells)
        for name, values in written.items():
            if not hasattr(values, "__len__") or getattr(values, "ndim", 1) == 0:
                raise DataError(f'Column "{name}" needs a value for each row, and got {values!r}.')
            if len(values) != self._rows:
                raise DataError(f'Column "{name}" has {len(values)} rows instead of {self._rows}.')
            columns[name], data[name] = cells.unpack(name, values, columns.get(name))
        return Table(Schema(columns), data, self._rows)

    def with_role(self, names: Iterable[str], role: Role) -> "Table":
        return Table(self.schema.with_role(names, role), self._cells, self._rows)

    def described_by(self, columns: Iterable[Column]) -> "Table":
        """Just these columns, in this order, with these descriptions."""
        schema = Schema(columns)
        return Table(schema, {name: self._cells[name] for name in schema.columns}, self._rows)

    def select(self, names: Iterable[str]) -> "Table":
        return self.described_by(self.schema[name] for name in names)

    def without(self, names: Iterable[str]) -> "Table":
        return self.described_by(self.schema.without(names))

    def renamed(self, names: Mapping[str, str]) -> "Table":
        data = {names.get(name, name): found for name, found in self._cells.items()}
        return Table(Schema(self.schema.renamed(names)), data, self._rows)

    def beside(self, *others: "Table") -> "Table":
        """With the columns of `others`, which have the same rows, added or put in place."""
        columns, data = dict(self.schema.columns), dict(self._cells)
        for other in others:
            columns |= other.schema.columns
            data |= other._cells
        return Table(Schema(columns), data, self._rows)


def field_of(column: Column, type_: pa.DataType) -> pa.Field:
    metadata = {
        key: value if isinstance(value, str) else json.dumps(value, sort_keys=True)
        for key, value in describe(column).items()
        if key != "name"
    }
    return pa.field(column.name, type_, metadata=metadata)
