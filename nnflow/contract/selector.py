"""Options that name columns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated, Any, get_args

from pydantic import AfterValidator
from pydantic_core import core_schema as core

from nnflow.contract.errors import SpecError, suggest
from nnflow.contract.schema import KINDS, Column, Kind, Role, Schema

_ROLES = [role for role in get_args(Role) if role != "engine"]


class Name(str):
    """Text that names a column, so that the planner can find it among a stage's options."""


ColumnName = Annotated[str, AfterValidator(Name)]


@dataclass(frozen=True)
class Selector:
    """A name, a list of names and globs, or `{kind: ..., role: ..., except: [...]}`.

    By the time a stage's methods run it has been resolved, and iterates over column names.
    `Selector()` is every input that the stage handles, and `Selector(())` is no column.
    """

    names: tuple[str, ...] | None = None
    kind: tuple[Kind, ...] = ()
    role: tuple[Role, ...] = ()
    exclude: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[str]:
        return iter(self.names or ())

    def __len__(self) -> int:
        return len(self.names or ())

    def resolve(
        self,
        schema: Schema,
        handles: Callable[[Column], bool] = lambda column: True,
        *,
        strict: bool = True,
    ) -> "Selector":
        """The names in `schema`. Globs and defaults match only what the stage `handles`."""
        if self.names is None:
            names = [
                c.name
                for c in schema
                if c.role in (self.role or ("input",))
                and (c.kind in self.kind if self.kind else handles(c))
            ]
        else:
            names = _matches(self.names, schema, handles, strict)
        left_out = set(_matches(self.exclude, schema, lambda column: True, strict))
        return Selector(tuple(name for name in names if name not in left_out))

    def plain(self) -> Any:
        """As a spec would write it."""
        if self.names is not None and not self.exclude:
            return list(self.names)
        form = {"names": self.names, "kind": self.kind, "role": self.role, "except": self.exclude}
        return {key: list(value) for key, value in form.items() if value}

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core.CoreSchema:
        items: dict[str, core.CoreSchema] = {
            "names": core.str_schema(),
            "kind": core.literal_schema(list(KINDS)),
            "role": core.literal_schema(_ROLES),
            "except": core.str_schema(),
        }
        fields = {
            key: core.typed_dict_field(
                core.no_info_before_validator_function(_listed, core.list_schema(item)),
                required=False,
            )
            for key, item in items.items()
        }
        form = core.typed_dict_schema(fields, extra_behavior="forbid")
        return core.no_info_wrap_validator_function(
            _validate, form, serialization=core.plain_serializer_function_ser_schema(cls.plain)
        )

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: Any) -> dict[str, Any]:
        def some(item: dict[str, Any]) -> dict[str, Any]:
            return {"anyOf": [item, {"type": "array", "items": item}]}

        names = some({"type": ["string", "number"]})
        kind, role = some({"enum": list(KINDS)}), some({"enum": _ROLES})
        form = {"names": names, "kind": kind, "role": role, "except": names}
        mapping = {"type": "object", "properties": form, "additionalProperties": False}
        return {"anyOf": [*names["anyOf"], mapping], "format": "columns"}


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _validate(value: Any, check: Callable[[Any], dict[str, Any]]) -> Selector:
    if isinstance(value, Selector):
        return value
    form = check(value if isinstance(value, dict) else {"names": value})
    if "names" in form and ("kind" in form or "role" in form):
        raise ValueError("give either names, or a kind and a role")
    names = tuple(form["names"]) if "names" in form else None
    return Selector(names, *(tuple(form.get(key, ())) for key in ("kind", "role", "except")))


def _matches(
    patterns: tuple[str, ...], schema: Schema, handles: Callable[[Column], bool], strict: bool
) -> list[str]:
    names: list[str] = []
    for pattern in patterns:
        exact = schema.find(pattern)
        if exact is not None and schema[exact].role != "engine":
            names.append(exact)
            continue
        globbed = [name for name in schema.names() if fnmatchcase(name, pattern)]
        usable = [name for name in globbed if handles(schema[name])]
        if strict and not globbed:
            raise SpecError(f'No column matches "{pattern}". {suggest(pattern, schema.names())}')
        if strict and not usable:
            raise SpecError(f'"{pattern}" matches no column of a kind that this stage handles.')
        names += usable
    return list(dict.fromkeys(names))
