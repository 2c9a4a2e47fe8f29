"""Reading Python source for what it does, what it imports and which files it names."""

import ast
import re
from collections.abc import Iterable
from functools import lru_cache
from hashlib import file_digest
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_128, xxh3_128_hexdigest

from nnflow.stamps import Stamps

_IMPORT_STRING = re.compile(r"([A-Za-z_][\w.]*):[A-Z]\w*")  # as the hook may give for a class
_PATH = re.compile(r"[\w ./-]{1,200}")
_DATA_FILE = re.compile(r".*\w\.(?!py$)[A-Za-z]\w{0,7}")


class Reading(NamedTuple):
    digest: str  # the same whatever the comments, docstrings and layout
    imports: tuple[str, ...]  # every dotted name that may be a module; relative ones start with "."
    paths: tuple[str, ...] = ()  # every text that may be the name of a file or a folder


@lru_cache(maxsize=1024)
def read(source: bytes) -> Reading:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # importing it will say so, if it is ever imported
        return Reading(xxh3_128_hexdigest(source), ())
    imports: list[str] = []
    paths: dict[str, None] = {}
    for node in ast.walk(tree):
        if isinstance(getattr(node, "body", None), list):
            node.body = [line for line in node.body if not _idle(line)]  # type: ignore[attr-defined]
        imports += _imported(node)
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            paths |= dict.fromkeys(filter(_PATH.fullmatch, [node.value]))
    digest = xxh3_128_hexdigest(ast.dump(tree).encode())
    return Reading(digest, tuple(dict.fromkeys(imports)), tuple(paths))


def named_files(source: bytes, folders: Iterable[Path], stamps: Stamps) -> dict[Path, str]:
    """The digests of files that a module spells out, as in `folder / "data" / "rates.csv"`."""
    paths = read(source).paths
    names = list(filter(_DATA_FILE.fullmatch, paths))
    digests = {}
    for folder in folders if names else ():
        below = filter(Path.is_dir, (folder / path for path in paths if path.isidentifier()))
        for file in (place / name for place in (folder, *below) for name in names):
            if stamps.add(file) and file.is_file():
                with file.open("rb") as content:
                    digests[file.resolve()] = file_digest(content, xxh3_128).hexdigest()
    return digests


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
