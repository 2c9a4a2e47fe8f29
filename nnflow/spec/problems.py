"""Collecting every error in a spec, so that they come at once."""

import re
from textwrap import indent

from nnflow.contract import SpecError


def located(where: str, message: object) -> str:
    return f"{where}\n{indent(str(message), '  ')}"


class Problems:
    def __init__(self) -> None:
        self.found: list[str] = []

    def __bool__(self) -> bool:
        return bool(self.found)

    def add(self, where: str, message: object) -> None:
        self.found.append(located(where, message))

    def raise_any(self) -> None:
        if self.found:
            raise SpecError("\n\n".join(sorted(dict.fromkeys(self.found), key=_line)))


def _line(problem: str) -> int:
    number = re.search(r":(\d+)(:|$)", problem.partition("\n")[0])
    return int(number[1]) if number else 0
