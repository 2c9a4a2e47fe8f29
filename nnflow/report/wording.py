"""Values as they read on the page."""

import json
import math
import re
from numbers import Integral, Real
from typing import Any

# What XML forbids, and the marks that would turn the direction of the text around them.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def short(value: object, most: int = 60) -> str:
    """One line, without its middle if it is too long: names often differ only at their ends."""
    text = printable(str(value)).replace("\n", "\\n")
    tail = most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def cell(value: Any, most: int = 300) -> str:
    if not is_number(value):
        return "" if value is None else written(value, most)
    if isinstance(value, Integral):
        return f"{int(value):,}"
    number = float(value) + 0.0  # no negative zero
    if math.isnan(number):
        return ""
    return f"{number:,.0f}" if 1e4 <= abs(number) < 1e15 else f"{number:.4g}"


def score(value: float) -> str:
    """With all four digits, so that a perfect 1.000 does not read as a count."""
    return f"{value + 0.0:#.4g}" if abs(value) < 999 else cell(value)


def written(value: object, most: int = 120) -> str:
    """An option's value, much as a spec has it."""
    return short(_flow(value), most)


def _flow(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_flow, value))}]"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.1f} min"


def first(count: int, shown: int, noun: str) -> str:
    """What to say where a list was cut."""
    return f"The first {shown} of {count:,} {noun}." if count > shown else ""
