"""What is known about a table's columns, and where a stage says that they come from."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self, get_args

from nnflow.contract.errors import SpecError, suggest

Kind = Literal["number", "category", "time", "vector", "image"]
Role = Literal["input", "target", "meta", "time", "series", "prediction", "engine"]
KINDS: tuple[Kind, ...] = get_args(Kind)

# Engine columns travel with every table, and no selector matches them.
ROW = "_row"  # the source row, from 0; missing for an invented row
SPLIT = "_split"
SKIP = "_skip"  # not learned from, scored, shown or exported
NULL = "_null"  # a null pattern, which only trainers learn from; there only once one is added
ENGINE_COLUMNS = (ROW, SPLIT, SKIP, NULL)


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    kind: Kind
    role: Role = "input"
    code: str | None = None  # the encoding that made a vector: "onehot", "fuzzy", ...
    labels: tuple[str, ...] = ()  # of a vector's elements; not known while planning
    info: Mapping[str, Any] = field(default_factory=dict)  # plain JSON, such as `every`, `shape`


class Source(NamedTuple):
    """The columns of a stage's input that one output column is made from."""

    columns: tuple[str, ...]
    copied: bool = False  # the very values of its one source, perhaps under another name
    branch: int = 0  # which input, for a join


class Schema:
    """Ordered columns. It is immutable: each `with_...` gives a new one."""

    __slots__ = ("columns", "optional", "sources")

    def __init__(
        self,
        columns: Iterable[Column] | dict[str, Column] = (),
        sources: Mapping[str, Source] | None = None,
        optional: frozenset[str] = frozenset(),
    ) -> None:
        self.columns = columns if isinstance(columns, dict) else {c.name: c for c in columns}
        self.sources = sources or {}  # the columns that the stage being planned writes
        self.optional = optional  # the columns that it may turn out to drop

    def __iter__(self) -> Iterator[Column]:
        return iter(self.columns.values())

    def __len__(self) -> int:
        return len(self.columns)

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> Column:
        if name not in self.columns:
            raise SpecError(f'There is no column "{name}". {suggest(name, self.names())}')
        return self.columns[name]

    def __repr__(self) -> str:
        return f"Schema({', '.join(f'{c.name}: {c.kind} {c.role}' for c in self)})"

    def names(self, *, role: Role | None = None, kind: Kind | None = None) -> list[str]:
        """Names in order; the engine's own only if that role is asked for."""
        return [
            c.name
            for c in self
            if (c.role == role if role else c.role != "engine") and kind in (None, c.kind)
        ]

    def find(self, name: str) -> str | None:
        """The column of this name, or else the only one that differs in case or outer spaces."""
        if name in self.columns:
            return name
        wanted = name.strip().casefold()
        alike = [other for other in self.columns if other.strip().casefold() == wanted]
        return alike[0] if len(alike) == 1 else None

    def from_target(self, name: str) -> bool:
        """Whether it is a target, or a meta column made from one, which must not be an input."""
        column = self.columns.get(name)
        return column is not None and (column.role == "target" or "from_target" in column.info)

    def with_column(
        self,
        name: str,
        *,
        kind: Kind = "number",
        role: Role | None = None,
        source: str | Iterable[str] | None = None,
        code: str | None = None,
    ) -> Self:
        """Declare a column that the stage adds or rewrites, and the columns it is made from.

        With no `source`, prediction keeps every input for it.
        """
        role = role or (self[name].role if name in self else "input")
        if source is None:
            source = () if role == "engine" else self._possible_sources(name)
        made_from = Source((source,) if isinstance(source, str) else tuple(source))
        return self.with_columns([(Column(name, kind, role, code), made_from)])

    def _possible_sources(self, name: str) -> list[str]:
        added = {own for own, source in self.sources.items() if own not in source.columns}
        return [
            c.name for c in self if (c.role == "input" or c.name == name) and c.name not in added
        ]

    def with_columns(self, written: Iterable[tuple[Column, Source]]) -> Self:
        """Declare many at once, in time that follows their number."""
        columns, sources = dict(self.columns), dict(self.sources)
        for column, source in written:
            if column.role == "meta" and any(map(self.from_target, source.columns)):
                column = replace(column, info={**column.info, "from_target": True})
            columns[column.name], sources[column.name] = column, source
        return type(self)(columns, sources, self.optional)

    def with_role(self, names: Iterable[str], role: Role) -> Self:
        """Change roles. The engine carries this out, so `apply` need not."""
        changed = {name: replace(self[name], role=role) for name in names}
        return type(self)(self.columns | changed, self.sources, self.optional)

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Give columns new names, old to new, in their old places."""
        columns = [replace(c, name=names[c.name]) if c.name in names else c for c in self]
        sources = {names.get(old, old): source for old, source in self.sources.items()}
        copies = {new: Source((old,), copied=True) for old, new in names.items()}
        return type(self)(columns, copies | sources, self.optional)

    def without(self, names: Iterable[str]) -> Self:
        gone = set(names)
        sources = {name: source for name, source in self.sources.items() if name not in gone}
        return type(self)((c for c in self if c.name not in gone), sources, self.optional - gone)

    def may_drop(self, names: Iterable[str]) -> Self:
        """Mark columns that the stage may drop, or never make, once it has seen the data."""
        return type(self)(self.columns, self.sources, self.optional | frozenset(names))


def describe(column: Column) -> Mapping[str, Any]:
    """A column as plain JSON, which `restore` reads."""
    extras = {"code": column.code, "labels": list(column.labels), "info": dict(column.info)}
    facts = {"name": column.name, "kind": column.kind, "role": column.role}
    return facts | {key: value for key, value in extras.items() if value}


def restore(facts: Mapping[str, Any]) -> Column:
    return Column(
        facts["name"],
        facts["kind"],
        facts["role"],
        facts.get("code"),
        tuple(facts.get("labels", ())),
        facts.get("info", {}),
    )
