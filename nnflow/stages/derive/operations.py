"""What a formula can do. Every value is an Arrow array or scalar of one of four types."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

NUMBER, TEXT, TIME, TRUTH = pa.float64(), pa.string(), pa.timestamp("us"), pa.bool_()
Value = Any


class Operation(NamedTuple):
    """`takes` has a type for each argument. None stands for any, the same for all so marked."""

    work: Callable[..., Value]
    takes: tuple[pa.DataType | None, ...]
    more: bool = False  # whether the last argument may repeat


def finite(numbers: Value) -> Value:
    """With division by zero and the like as missing, which later comparisons then respect."""
    return pc.if_else(pc.is_finite(numbers), numbers, None)


def _math(work: Callable[..., Value], count: int = 1) -> Operation:
    return Operation(lambda *numbers: finite(work(*numbers)), (NUMBER,) * count)


def _calendar(work: Callable[..., Value]) -> Operation:
    return Operation(lambda time: work(time).cast(NUMBER), (TIME,))


def _quotient(a: Value, b: Value) -> Value:
    return pc.floor(pc.divide(a, b))


def _extreme(work: Callable[..., Value]) -> Operation:
    return Operation(lambda *numbers: work(*numbers, skip_nulls=False), (NUMBER, NUMBER), more=True)


def _clip(x: Value, low: Value, high: Value) -> Value:
    return FUNCTIONS["min"].work(FUNCTIONS["max"].work(x, low), high)


def _days(later: Value, earlier: Value) -> Value:
    microseconds = pc.subtract(later, earlier).cast(pa.int64())
    return pc.divide(microseconds.cast(NUMBER, safe=False), 86_400e6)


def _among(value: Value, *choices: Value) -> Value:
    return reduce(pc.or_kleene, (pc.equal(value, choice) for choice in choices))


OPERATORS = {
    "+": Operation(pc.add, (NUMBER, NUMBER)),
    "-": Operation(pc.subtract, (NUMBER, NUMBER)),
    "*": Operation(pc.multiply, (NUMBER, NUMBER)),
    "/": _math(pc.divide, 2),
    "//": _math(_quotient, 2),
    "%": _math(lambda a, b: pc.subtract(a, pc.multiply(_quotient(a, b), b)), 2),
    "**": _math(pc.power, 2),
    "==": Operation(pc.equal, (None, None)),
    "!=": Operation(pc.not_equal, (None, None)),
    "<": Operation(pc.less, (None, None)),
    "<=": Operation(pc.less_equal, (None, None)),
    ">": Operation(pc.greater, (None, None)),
    ">=": Operation(pc.greater_equal, (None, None)),
    "in": Operation(_among, (None, None), more=True),
    "and": Operation(lambda *truths: reduce(pc.and_kleene, truths), (TRUTH,), more=True),
    "or": Operation(lambda *truths: reduce(pc.or_kleene, truths), (TRUTH,), more=True),
    "not": Operation(pc.invert, (TRUTH,)),
    "if": Operation(pc.if_else, (TRUTH, None, None)),
}

FUNCTIONS = {
    "abs": _math(pc.abs),
    "sign": _math(pc.sign),
    "sqrt": _math(pc.sqrt),
    "exp": _math(pc.exp),
    "log": _math(pc.ln),
    "log2": _math(pc.log2),
    "log10": _math(pc.log10),
    "log1p": _math(pc.log1p),
    "sin": _math(pc.sin),
    "cos": _math(pc.cos),
    "tan": _math(pc.tan),
    "atan2": _math(pc.atan2, 2),
    "floor": _math(pc.floor),
    "ceil": _math(pc.ceil),
    "round": _math(pc.round),
    "min": _extreme(pc.min_element_wise),
    "max": _extreme(pc.max_element_wise),
    "clip": Operation(_clip, (NUMBER, NUMBER, NUMBER)),
    "missing": Operation(pc.is_null, (None,)),
    "coalesce": Operation(pc.coalesce, (None, None), more=True),
    "concat": Operation(lambda *texts: pc.binary_join_element_wise(*texts, ""), (TEXT,), more=True),
    "days": Operation(_days, (TIME, TIME)),
    "year": _calendar(pc.year),
    "month": _calendar(pc.month),
    "day": _calendar(pc.day),
    "weekday": _calendar(lambda time: pc.day_of_week(time, count_from_zero=False)),
    "hour": _calendar(pc.hour),
    "minute": _calendar(pc.minute),
}
