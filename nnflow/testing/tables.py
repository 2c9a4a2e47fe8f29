"""A table to try stages on, and the ways in which the rules disturb one."""

from collections.abc import Iterable, Mapping
from typing import Literal

import numpy as np

from nnflow.contract import Categories, Ints, Kind, Mask, Table, Values
from nnflow.contract.schema import ENGINE_COLUMNS

_ROWS, _SERIES = 90, 2
_INPUTS: dict[str, Kind] = {
    "x": "number",
    "y": "number",
    "z": "number",
    "color": "category",
    "born": "time",
    "spectrum": "vector",
    "picture": "image",
}


def example_table(
    kinds: Iterable[Kind] = ("number", "category"),
    target: Literal["number", "category"] = "number",
    extra: Mapping[str, Kind] | None = None,
) -> Table:
    """90 generated rows with no gaps, whose numbers lie between 0 and 1.

    The inputs are the numbers `x`, `y` and `z`; those of `color`, `born`, `spectrum` and `picture`
    (a category, time, vector and image) whose kind is in `kinds`; and any `extra` ones. The target
    `outcome` follows `x` and `y`. `day` is the time, `shop` the series, and `note` is meta.
    """
    rng, wanted = np.random.default_rng(0), {"number", *kinds}
    drawn = {name: _drawn(kind, rng) for name, kind in _INPUTS.items()}
    inputs = {name: drawn[name] for name, kind in _INPUTS.items() if kind in wanted}
    inputs |= {name: _drawn(kind, rng) for name, kind in (extra or {}).items()}
    score = 20 * np.asarray(drawn["x"]) + 10 * np.asarray(drawn["y"]) + rng.uniform(0, 1, _ROWS)
    series, days = np.divmod(np.arange(_ROWS), _ROWS // _SERIES)
    others = {
        "outcome": score if target == "number" else np.where(score > 15, "high", "low"),
        "day": np.datetime64("2024-01-01") + days,
        "shop": Categories(series, ["north", "south"]),
        "note": rng.choice(["new", "old"], _ROWS),
    }
    return Table.of(inputs | others, target="outcome", time="day", series="shop", meta="note")


def _drawn(kind: Kind, rng: np.random.Generator) -> Values:
    if kind == "category":
        return rng.choice(["red", "green", "blue"], _ROWS)
    if kind == "time":
        return np.datetime64("2000-01-01T00") + rng.integers(0, 100_000, _ROWS)
    if kind == "image":
        return rng.integers(0, 256, (_ROWS, 4, 6), np.uint8)
    return rng.uniform(0.05, 1, (_ROWS, 3) if kind == "vector" else _ROWS)


def contents(table: Table) -> list[str]:
    """The columns that may be disturbed: all but those that say where a row stands."""
    return [
        c.name
        for c in table.schema
        if c.name not in ENGINE_COLUMNS and c.role not in ("time", "series")
    ]


def copied(table: Table, names: Iterable[str], rows: Mask, origins: Ints | int) -> Table:
    """With the values that `rows` have in some columns taken from `origins`; -1 is missing."""
    places = np.arange(len(table))
    places[rows] = origins
    return table.beside(table.select(names).take(places))


def outlandish(table: Table, rows: Mask, factor: float) -> Table:
    """With numbers far out of range in `rows`, and categories that occur nowhere else."""
    written: dict[str, Values] = {}
    for name in contents(table):
        kind = table.schema[name].kind
        if kind == "category":
            old = table.categories(name)
            codes = np.where(rows, len(old.labels), old.codes)
            written[name] = Categories(codes, [*old.labels, "(never seen)"])
        elif kind in ("number", "vector") and table.onehot(name) is None:
            numbers = table.numbers(name)
            numbers[rows] = (np.abs(numbers[rows]) + 1) * factor
            written[name] = numbers
    return table.with_columns(written)
