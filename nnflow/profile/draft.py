"""A spec in the making: stages with their reasons, and how they are written as YAML."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import filter as matching
from textwrap import wrap
from typing import Any

from nnflow.contract import quoted

LONG = 16  # more names than anyone wants to read in one option

_WIDTH = 100
_PLAIN = re.compile(r"[A-Za-z_][\w./-]*|\.\./[\w./-]*|\d+(h|d|w|mo|y|min|s)", re.ASCII)
_RESERVED = {"true", "false", "null", "yes", "no", "on", "off"}


class Draft:
    def __init__(self) -> None:
        self.stages: list[tuple[Sequence[str], dict[str, Any]]] = []

    def add(self, why: str | Sequence[str], use: str, **options: Any) -> None:
        """A stage under its reasons. `as_` stands for `as`, and options of None are left out."""
        stated = {key.rstrip("_"): value for key, value in options.items() if value is not None}
        wiring = {"id": stated.pop("id")} if "id" in stated else {}
        self.stages.append(([why] if isinstance(why, str) else why, wiring | {"use": use} | stated))

    def uses(self, use: str) -> bool:
        return any(stage["use"] == use for _, stage in self.stages)

    def yaml(self) -> str:
        lines = ["stages:"]
        for reasons, stage in self.stages:
            for why in reasons:
                lines += [f"  # {line}" for line in wrap(_escaped(why), _WIDTH - 4)]
            if len(line := f"  - {_flow(stage)}") <= _WIDTH:
                lines.append(line)
                continue
            for number, (key, value) in enumerate(stage.items()):
                lines += _option(f"  {' ' if number else '-'} {key}: ", value)
        return "\n".join(lines) + "\n"


def shortened(names: Iterable[str], among: Collection[str]) -> list[str]:
    """Names and globs that pick just these from `among`. A short list stays as it is."""
    names = list(names)
    if len(names) <= LONG // 2:
        return names
    families: dict[str, list[str]] = {}
    for name in names:
        families.setdefault(re.sub(r"\d+", "*", name), []).append(name)
    wanted, short = set(names), []
    for glob, family in families.items():
        exact = len(family) > 2 and glob not in among
        exact = exact and set(family) <= set(matching(among, glob)) <= wanted
        short += [glob] if exact else family
    return short


def some(names: Iterable[str]) -> str:
    """Names for a comment."""
    return quoted((name if len(name) <= 40 else f"{name[:37]}..." for name in names), most=4)


def one_or_all(names: Sequence[str]) -> str | list[str] | None:
    return names[0] if len(names) == 1 else list(names) or None


def _option(start: str, value: Any) -> list[str]:
    """One option in block style. A long list or mapping is broken between its items."""
    if not isinstance(value, Mapping | list) or not value:
        return [start + _flow(value)]
    (first, *items), (opening, closing) = _items(value), "[]" if isinstance(value, list) else "{}"
    lines = [start + opening + first]
    for item in items:
        if len(lines[-1]) + len(item) + 3 > _WIDTH:
            lines[-1:] = f"{lines[-1]},", " " * (len(start) + 1) + item
        else:
            lines[-1] += f", {item}"
    return [*lines[:-1], lines[-1] + closing]


def _items(value: Mapping[Any, Any] | Sequence[Any]) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{_flow(key)}: {_flow(item)}" for key, item in value.items()]
    return list(map(_flow, value))


def _flow(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{{', '.join(_items(value))}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(_items(value))}]"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    if _PLAIN.fullmatch(value) and value.lower() not in _RESERVED:
        return value
    return '"' + _escaped(value.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _escaped(text: str) -> str:
    """With nothing that could end a line, or act on a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
