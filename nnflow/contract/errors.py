"""Errors that users see. A message says what is wrong and, on a line of its own, what to do."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import partial


class NnflowError(Exception):
    """Any failure that nnflow can explain without a traceback."""

    exit_status = 1


class DataError(NnflowError):
    """The data is bad, or a stage could not do its work on it."""


class SpecError(NnflowError):
    """The spec or the command is wrong, whatever the values in the data."""

    exit_status = 2


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that points to the nearest valid name, or else lists the first few."""
    names = list(valid)
    folded = {other.casefold(): other for other in names}
    words = [word for word in name.casefold().split("_") if word in folded and len(word) > 3]
    close = partial(get_close_matches, name.casefold(), folded, n=1)
    if nearest := close(cutoff=0.8) or words or close():
        return f'Did you mean "{folded[nearest[0]]}"?'
    return f"Choose from {quoted(names, most=12)}." if names else "There is none to choose from."


def quoted(names: Iterable[object], most: int = 5) -> str:
    """Names for a message: `"a", "b" and 7 more`."""
    listed = list(names)
    shown = ", ".join(f'"{name}"' for name in listed[:most])
    return f"{shown} and {len(listed) - most:,} more" if len(listed) > most else shown


def counted(count: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
