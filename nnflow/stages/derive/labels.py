"""New labels from old ones. The work is done once for each label, however many rows hold it."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, field_validator, model_validator

from nnflow.contract import (
    Categories,
    Context,
    DataError,
    Kind,
    Schema,
    Selector,
    SpecError,
    State,
    Table,
    onnx,
    suggest,
)
from nnflow.contract.values import label_of
from nnflow.stages.derive.column import Derive
from nnflow.stages.numerals import checked_numbers, number_of


class Relabel(Derive):
    kinds: ClassVar[tuple[Kind, ...]] = ("category", "number")
    columnwise: ClassVar[bool] = True

    columns: Selector = Field(description="The columns to work on.")
    name: str | None = Field(
        default=None,
        min_length=1,
        description="Add the result under this name, instead of replacing the one column.",
    )
    type: Literal["category", "number"] = Field(
        default="category", description="The kind of the result."
    )

    @abstractmethod
    def relabel(self, old: Categories, name: str, table: Table, ctx: Context) -> pa.Array:
        """The new text, or null, for each of `old.labels`."""

    def plan(self, schema: Schema) -> Schema:
        if self.name and len(self.columns) > 1:
            raise SpecError(f"`name` names one result, and `columns` matches {len(self.columns)}.")
        for name in self.columns:
            schema = self.declare(schema, self.name or name, self.type, [name])
        return schema

    def apply(self, table: Table, state: State, ctx: Context) -> Table:
        for name in self.columns:
            # Free text has a label for each row, which `categories` would sort for nothing.
            text = table.schema[name].kind == "category"
            old = Categories.of(table.array(name)) if text else table.categories(name)
            renamed = Categories.of(self.relabel(old, name, table, ctx))
            new = Categories(np.append(renamed.codes, -1)[old.codes], renamed.labels)
            written = self.name or name
            values = checked_numbers(new, written, ctx) if self.type == "number" else new.compact()
            table = table.with_column(written, values)
        return table


class Map(Relabel):
    """Give labels new names, as when six kinds of defect become accept and reject.

    A missing value stays missing.

        {use: derive.map, columns: label, values: {free: accept}, default: reject}
    """

    values: dict[str, str | None] = Field(
        min_length=1, description="The new label for each old one; null makes it missing."
    )
    default: str | None = Field(
        default=None, description="The new label for all others; without it they stay as they are."
    )

    @model_validator(mode="after")
    def _numbers(self) -> Self:
        for label in [*self.values.values(), self.default] if self.type == "number" else []:
            if label is not None and not np.isfinite(number_of(label)):
                raise ValueError(f'"{label}" is not a number, and `type` is number')
        return self

    def relabel(self, old: Categories, name: str, table: Table, ctx: Context) -> pa.Array:
        keys = self._keys(table, name)
        places = Categories(np.arange(len(old.labels)), old.labels).codes_in(keys).tolist()
        # With several columns, each may rightly lack some of the labels.
        if len(self.columns) == 1 and not ctx.predicting:
            for place in sorted(set(range(len(keys))) - set(places)):
                key = list(self.values)[place]
                ctx.warn(f'Column "{name}" has no label "{key}". {suggest(key, old.labels[:1000])}')
        listed = list(self.values.values())
        new = [
            listed[place] if place >= 0 else self.default or label
            for place, label in zip(places, old.labels, strict=True)
        ]
        return pa.array(new, pa.string())

    def onnx(self, builder: onnx.Builder, state: State) -> Table:
        written = {}
        for name in self.columns:
            old = builder.labels(name)
            places = old.codes_in(self._keys(builder, name))
            changed = ~old.missing if self.default else places >= 0
            new = old.replaced(changed, places, [*self.values.values(), self.default])
            written[self.name or name] = new.numbers() if self.type == "number" else new
        return builder.with_columns(written)

    def _keys(self, table: Table, name: str) -> Sequence[str]:
        numeric = table.schema[name].kind == "number"
        return [label_of(number_of(key)) if numeric else key for key in self.values]


class Extract(Relabel):
    r"""Take the first match of a regular expression out of text; missing where there is none.

    The result is the pattern's first group or, if it has none, the whole match.

        {use: derive.extract, columns: Name, name: title, pattern: ', (\w+)\.'}
    """

    pattern: str = Field(
        min_length=1, max_length=10_000, description="A regular expression, in the syntax of RE2."
    )
    default: str | None = Field(default=None, description="The result where nothing matches.")

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        try:
            pc.match_substring_regex(pa.array([""]), pattern)
            _extracted(pa.array([""]), pattern)
        except pa.ArrowInvalid as error:
            raise ValueError(str(error)) from None
        return pattern

    def relabel(self, old: Categories, name: str, table: Table, ctx: Context) -> pa.Array:
        found = _extracted(pa.array(old.labels, pa.string()), self.pattern)
        if found.null_count == len(found) and not ctx.predicting:
            raise DataError(f'The pattern matches nothing in column "{name}".')
        return found if self.default is None else found.fill_null(self.default)


def _extracted(texts: pa.Array, pattern: str) -> pa.Array:
    # Arrow extracts only named groups, so the whole text is replaced by the group instead.
    whole = f"^(?s:.*?)({pattern})(?s:.*)$"
    try:
        found = pc.replace_substring_regex(texts, whole, r"\2")
    except pa.ArrowInvalid:
        found = pc.replace_substring_regex(texts, whole, r"\1")
    matched = pc.and_(pc.match_substring_regex(texts, pattern), pc.not_equal(found, ""))
    return pc.if_else(matched, found, None)
