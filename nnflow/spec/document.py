"""A spec as a tree that remembers where each value stands and how it was written."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from nnflow.contract import DataError, SpecError, limits
from nnflow.spec.problems import Problems

_TAG = "tag:yaml.org,2002:"


@dataclass(frozen=True, eq=False)
class Item:
    value: Any  # a scalar, a list of items, or a dict of items
    where: str  # `file:line`, or the override that set it
    text: str | None = None  # a scalar as it was written

    @staticmethod
    def of(value: Any, where: str) -> "Item":
        """From Python values."""
        if isinstance(value, Item):
            return value
        value = value.tolist() if hasattr(value, "tolist") else value  # from NumPy
        value = value.isoformat() if isinstance(value, date) else value  # as YAML gives it
        if isinstance(value, Mapping):
            return Item({str(key): Item.of(item, where) for key, item in value.items()}, where)
        if isinstance(value, list | tuple | range):
            return Item([Item.of(item, where) for item in value], where)
        return Item(value, where, str(value) if isinstance(value, int | float) else None)

    def plain(self, instead: Mapping["Item", Any] | None = None) -> Any:
        """As Python values, with some items replaced."""
        if instead and self in instead:
            return instead[self]
        if isinstance(self.value, dict):
            return {key: item.plain(instead) for key, item in self.value.items()}
        if isinstance(self.value, list):
            return [item.plain(instead) for item in self.value]
        return self.value

    def at(self, path: Iterable[str | int]) -> "Item":
        """The item that a validation error points to. Its path also names the arms of unions."""
        item = self
        for step in path:
            if isinstance(item.value, dict):
                item = item.value.get(step, item)
            elif isinstance(item.value, list) and isinstance(step, int) and step < len(item.value):
                item = item.value[step]
        return item

    def with_entries(self, entries: Mapping[str, "Item"]) -> "Item":
        return replace(self, value={**self.value, **entries})

    def without(self, *keys: str) -> "Item":
        return replace(self, value={k: item for k, item in self.value.items() if k not in keys})


def parse(text: str, name: str, problems: Problems, *, lines: bool = True) -> Item:
    """YAML 1.2, and so JSON. What makes it unreadable is raised; the rest joins `problems`."""
    yaml = YAML(typ="safe", pure=True)
    builder = _Builder(yaml, name, lines, problems)
    try:
        _check_depth(text)
        root = yaml.compose(text)
        return Item(None, builder.where(0)) if root is None else builder.item(root, 0)
    except MarkedYAMLError as error:
        mark, start = error.problem_mark or error.context_mark, error.context_mark
        message = f"This is not valid YAML: {error.problem}"
        if start and error.context and start.line != mark.line:
            message += f", {error.context} that starts in line {start.line + 1}"
        if "'\\t'" in message:
            message += ".\nIndent with spaces, not tabs"
        elif "\xa0" in text:
            line = text.count("\n", 0, text.index("\xa0")) + 1
            message += f".\nLine {line} has a non-breaking space: type a plain one"
        raise SpecError(f"{builder.where(mark.line)}\n  {message}.") from error
    except YAMLError as error:
        cause = str(error).partition("\n")[0]
        raise SpecError(f"{name}\n  This is not valid YAML: {cause}.") from error
    except DataError as error:
        raise SpecError(f"{name}\n  {error}") from error


def _check_depth(text: str) -> None:
    """Before composing, which recurses once for each level."""
    depth = 0
    for count, event in enumerate(YAML(typ="safe", pure=True).parse(text)):
        depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
        limits.SPEC_DEPTH.check(depth, "This spec")
        limits.SPEC_VALUES.check(count // 2, "This spec")


@dataclass
class _Builder:
    yaml: YAML
    name: str
    lines: bool
    problems: Problems
    values: int = 0

    def where(self, line: int) -> str:
        return f"{self.name}:{line + 1}" if self.lines else self.name

    def item(self, node: Node, depth: int) -> Item:
        # An alias is the same node again, so both of these count it in full.
        self.values += 1
        limits.SPEC_VALUES.check(self.values, "This spec")
        limits.SPEC_DEPTH.check(depth, "This spec")
        where = self.where(node.start_mark.line)
        if not str(node.tag).startswith(_TAG) or "python" in str(node.tag):
            self.problems.add(where, f"The tag {node.tag} means nothing here.")
        if isinstance(node, ScalarNode):
            return Item(self._scalar(node), where, node.value)
        if isinstance(node, MappingNode):
            return Item(self._mapping(node, depth), where)
        return Item([self.item(child, depth + 1) for child in node.value], where)

    def _scalar(self, node: ScalarNode) -> Any:
        if str(node.tag).removeprefix(_TAG) not in ("int", "float", "bool", "null"):
            return node.value
        if not node.value:
            self.problems.add(self.where(node.start_mark.line), "This entry is empty.")
        try:
            return self.yaml.constructor.construct_object(node)
        except (ValueError, LookupError):
            return node.value

    def _mapping(self, node: MappingNode, depth: int) -> dict[str, Item]:
        own: dict[str, Item] = {}
        merged: dict[str, Item] = {}
        lines: dict[str, int] = {}
        for key, value in node.value:
            line = key.start_mark.line
            if not isinstance(key, ScalarNode):
                self.problems.add(self.where(line), "A key must be a plain name.")
            elif key.value in lines:
                both = f"in line {lines[key.value] + 1} and in line {line + 1}"
                self.problems.add(self.where(line), f'"{key.value}" is given twice, {both}.')
            elif value.value == "" and str(value.tag) == f"{_TAG}null":
                self.problems.add(self.where(line), _no_value(key.value))
            elif str(key.tag) == f"{_TAG}merge":
                merged = self._merged(self.item(value, depth + 1)) | merged
            else:
                lines[key.value] = line
                own[key.value] = replace(self.item(value, depth + 1), where=self.where(line))
        return merged | own

    def _merged(self, item: Item) -> dict[str, Item]:
        merged: dict[str, Item] = {}
        for part in item.value if isinstance(item.value, list) else [item]:
            if isinstance(part.value, dict):
                merged = part.value | merged
            else:
                self.problems.add(part.where, "`<<` needs a mapping to merge.")
        return merged


def _no_value(key: str) -> str:
    if ":" in key:
        return f'"{key}" has no value.\nPut a space after the colon.'
    return f'"{key}" has no value.\nGive it one, or remove it.'
