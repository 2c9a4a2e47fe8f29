"""What the encoders of categories share: finding a row's class, and naming a predicted one."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from nnflow.contract import (
    Categories,
    Column,
    Context,
    DataError,
    Floats,
    Ints,
    Kind,
    Mask,
    OneHot,
    State,
    Table,
    Values,
    Vector,
    counted,
    onnx,
    probability,
    quoted,
)
from nnflow.stages.encode.base import UnitEncoder
from nnflow.stages.numerals import as_numbers

_RARE, _MISSING = "(rare)", "(missing)"


def lookup(table: Table, name: str, known: Sequence[str]) -> tuple[Categories, Ints]:
    """A column's categories, and the place in `known` of each of its labels, or -1."""
    # `Table.categories` would sort the labels, which takes longer than all the rest.
    x = table.cells(name) if table.schema[name].kind == "category" else table.categories(name)
    x = x if isinstance(x, Categories) else Categories.of(x)
    if len(x.labels) == 1 and x.labels[0] in known:  # one row is not worth a dictionary
        return x, np.array([known.index(x.labels[0])])
    return x, Categories(np.arange(len(x.labels)), x.labels).codes_in(known)


def by_row(x: Categories, values: Ints, missing: int) -> Ints:
    """Each row's entry of `values`, which has one for each label."""
    return np.concatenate((values, (missing,)), dtype=np.int32).take(x.codes)


def describe(x: Categories, rows: Mask) -> str:
    """`"ash", "yew" in 3 rows`."""
    labels = [x.labels[code] if code >= 0 else _MISSING for code in np.unique(x.codes[rows])]
    return f"{quoted(sorted(labels))} in {counted(int(rows.sum()), 'row')}"


def decoded(name: str, odds: Floats, labels: Sequence[str], numeric: bool) -> Mapping[str, Values]:
    """The likeliest class, as a number if the target was one, and the odds of them all."""
    winners = Categories(np.where(np.isnan(odds[:, 0]), -1, odds.argmax(axis=1)), labels)
    columns: dict[str, Values] = {name: winners, probability(name): Vector(odds.clip(0, 1), labels)}
    if numeric:
        columns[name] = as_numbers(winners)
    return columns


class ClassEncoder(UnitEncoder):
    """Numbers the categories of the training rows.

    The state has the `labels` of the classes; the `rare` categories, which share the class at
    the place `shared`; the class of a missing value, `gap`; and whether it was `numeric`.
    """

    kinds: ClassVar[tuple[Kind, ...]] = ("category", "number")
    unseen: ClassVar[str]
    """What becomes of a category that training did not have."""

    min_count: int = Field(
        default=1, ge=1, description="Categories with fewer training rows share the code `(rare)`."
    )
    unknown: Literal["zeros", "error"] = Field(
        default="zeros",
        description="For an input category that training did not have: a blank code, or an error.",
    )

    def handles(self, column: Column) -> bool:
        return column.kind == "category"

    def fit_column(self, train: Table, name: str, ctx: Context) -> State:
        x, target = train.categories(name), train.schema[name].role == "target"
        counts = x.counts()
        common = (counts >= self.min_count).tolist()
        labels = [label for label, kept in zip(x.labels, common, strict=True) if kept]
        rare = [label for label, kept in zip(x.labels, common, strict=True) if not kept]
        learned = {"rare": rare, "shared": len(labels), "gap": OneHot.NONE}
        if rare:
            labels.append(_unused(_RARE, x.labels))
        if target and not labels:
            raise DataError(f'No training row has a value for the target "{name}".')
        if not x.labels:
            ctx.warn(f'Column "{name}" has no value in the training rows.')
        if not target and (counts.sum() < len(x) or not labels):
            learned["gap"] = len(labels)
            labels.append(_unused(_MISSING, x.labels))
        return learned | {"labels": labels, "numeric": train.schema[name].kind == "number"}

    def classes(self, table: Table, name: str, learned: State, ctx: Context) -> Ints:
        """Each row's class: `OneHot.NONE` for a blank code, `OneHot.MISSING` for no target."""
        rare, shared = learned["rare"], learned["shared"]
        # Rare categories are looked up past the common ones, and then all given the shared place.
        known = learned["labels"][:shared] + rare if rare else learned["labels"]
        if isinstance(table, onnx.Builder):
            own = table.labels(name)
            found = np.minimum(own.codes_in(known), shared) if rare else own.codes_in(known)
            gap: int = learned["gap"]
            return np.where(own.missing, gap, found) if gap >= 0 else found
        x, places = lookup(table, name, known)
        codes = by_row(x, np.minimum(places, shared) if rare else places, learned["gap"])
        if not np.count_nonzero(blank := codes < 0):
            return codes
        unseen = blank & ~table.skipped & ((x.codes >= 0) | ~table.null_patterns)
        if table.schema[name].role == "target":
            if (unseen & table.null_patterns).any():
                raise DataError(
                    f'The null patterns have a class of "{name}" that no real row has.\n'
                    "Put augment.null after this stage."
                )
            codes[blank & ~table.null_patterns] = OneHot.MISSING
            if (unseen := unseen & (x.codes >= 0)).any():
                ctx.warn(
                    f'The target "{name}" has {describe(x, unseen)}, which training did not have '
                    "and so cannot be predicted."
                )
        elif unseen.any():
            found = f'Column "{name}" has {describe(x, unseen)}, which training did not have'
            if self.unknown == "error":
                raise DataError(f"{found}.\nCorrect the data, or set `unknown: zeros`.")
            ctx.warn(f"{found}; {self.unseen}.")
        return codes

    def onnx_errors(self, builder: onnx.Builder, name: str, learned: State) -> Mask | None:
        if self.unknown != "error":
            return None
        return self.classes(builder, name, learned, builder.ctx) < 0


def _unused(label: str, taken: Sequence[str]) -> str:
    return _unused(f"({label})", taken) if label in taken else label
