"""Plain text for the terminal. Nothing in a user's names or data can act as markup or a code."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

# Control characters but the newline, and those that turn the direction of writing.
_ACTIVE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(text: str) -> None:
    """A result, on stdout."""
    print(harmless(text))


def tell(text: str) -> None:
    """Anything else, on stderr."""
    print(harmless(text), file=sys.stderr)


def as_json(value: Any) -> str:
    return json.dumps(value, indent=1, default=str)


def cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return harmless(str(value)).replace("\n", "\\n")


def columns(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Aligned columns, with numbers to the right."""
    values = list(rows)
    texts = [[cell(value) for value in row] for row in (header, *values)]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    right = [any(type(row[i]) in (int, float) for row in values) for i in range(len(header))]
    lines = (
        "  ".join(
            text.rjust(width) if number else text.ljust(width)
            for text, width, number in zip(row, widths, right, strict=True)
        )
        for row in texts
    )
    return "\n".join(line.rstrip() for line in lines)


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} TB"
