"""Reading Python source for what it does and what it imports."""

import ast
import re
from functools import lru_cache
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

_IMPORT_STRING = re.compile(r"([A-Za-z_][\w.]*):[A-Z]\w*")  # as the hook may give for a class


class Reading(NamedTuple):
    digest: str  # the same whatever the comments, docstrings and layout
    imports: tuple[str, ...]  # every dotted name that may be a module; relative ones start with "."


@lru_cache(maxsize=1024)
def read(source: bytes) -> Reading:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # importing it will say so, if it is ever imported
        return Reading(xxh3_128_hexdigest(source), ())
    imports: list[str] = []
    for node in ast.walk(tree):
        if isinstance(getattr(node, "body", None), list):
            node.body = [line for line in node.body if not _idle(line)]  # type: ignore[attr-defined]
        imports += _imported(node)
    return Reading(xxh3_128_hexdigest(ast.dump(tree).encode()), tuple(dict.fromkeys(imports)))


def _idle(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


def _imported(node: ast.AST) -> list[str]:
    match node:
        case ast.Import(names=names):
            return [alias.name for alias in names]
        case ast.ImportFrom(module=module, names=names, level=level):
            stem = "." * level + (f"{module}." if module else "")
            return [stem + alias.name for alias in names]
        case ast.Constant(value=str(text)) if target := _IMPORT_STRING.fullmatch(text):
            return [target[1]]
        case ast.Call(
            func=ast.Name(id="import_module" | "__import__") | ast.Attribute(attr="import_module"),
            args=[ast.Constant(value=str(name)), *_],
        ):
            return [name]
    return []
