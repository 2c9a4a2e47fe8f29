"""Local plugin files, run from the very bytes that were fingerprinted.

A plugin and the helpers beside it load into a package named after their content. So an edit takes
effect in a running process, no stale `.pyc` is ever read, two projects may each have a `helpers`,
and the whole bundle can be sent to another machine.
"""

import builtins
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

from xxhash import xxh3_64_hexdigest

from nnflow.registry import sources
from nnflow.stamps import Stamps

_PRIVATE = "_"  # stands for the package while relative names are resolved


@dataclass(frozen=True)
class Bundle:
    path: Path
    modules: dict[str, tuple[Path, bytes]]  # by dotted name, the plugin itself first
    data: dict[Path, str]  # the digests of other files that they name

    @staticmethod
    def read(path: Path, stamps: Stamps) -> "Bundle":
        """The file, and every module in or below its folder that it imports, however indirectly."""
        modules: dict[str, tuple[Path, bytes]] = {}
        waiting = [(re.sub(r"\W", "_", path.stem), path)]
        while waiting:
            name, file = waiting.pop()
            if name not in modules:
                stamps.add(file)
                modules[name] = file, b"" if modules and not file.exists() else file.read_bytes()
                for imported in sources.read(modules[name][1]).imports:
                    waiting += _beside(path.parent, _absolute(imported, name, file), stamps)
        data: dict[Path, str] = {}
        for file, source in modules.values():
            data |= sources.named_files(source, [file.parent, Path.cwd()], stamps)
        return Bundle(path, modules, data)

    @cached_property
    def package(self) -> str:
        return f"_nnflow_plugin_{xxh3_64_hexdigest(repr((self.modules, self.data)).encode())}"

    def load(self) -> ModuleType:
        if self.package not in sys.modules:
            sys.meta_path.insert(0, _Importer(self))
        return import_module(f"{self.package}.{next(iter(self.modules))}")

    def qualified(self, module: str) -> str:
        """The name under which a module, or `module:Class`, of the plugin can be imported."""
        top = re.split("[.:]", module)[0]
        return f"{self.package}.{module}" if top in self.modules and _may_be_local(top) else module


def _may_be_local(top: str) -> bool:
    return top != "nnflow" and top not in sys.stdlib_module_names


def _absolute(imported: str, module: str, file: Path) -> str:
    if not imported.startswith("."):
        return imported if _may_be_local(imported.partition(".")[0]) else ""
    package = f"{_PRIVATE}.{module}"
    if file.name != "__init__.py":
        package = package.rpartition(".")[0]
    try:
        return resolve_name(imported, package).partition(".")[2]
    except ImportError:
        return ""


def _beside(folder: Path, dotted: str, stamps: Stamps) -> list[tuple[str, Path]]:
    """The local modules and packages along a dotted name."""
    parts = dotted.split(".") if dotted else []
    found: list[tuple[str, Path]] = []
    for depth in range(1, len(parts) + 1):
        stem = folder.joinpath(*parts[:depth])
        package, module = stem / "__init__.py", stem.with_name(f"{stem.name}.py")
        is_package, is_module = stamps.add(package), stamps.add(module)
        found.append((".".join(parts[:depth]), module if is_module and not is_package else package))
        if not stem.is_dir():
            break
    # A folder with no __init__.py counts only on the way to a real module.
    while found and not found[-1][1].exists():
        found.pop()
    return found


class _Importer:
    """Finds and runs the modules of one bundle."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        package, _dot, own = name.partition(".")
        if package != self.bundle.package or (own and own not in self.bundle.modules):
            return None
        is_package = not own or self.bundle.modules[own][0].name == "__init__.py"
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if own := module.__name__.partition(".")[2]:
            file, source = self.bundle.modules[own]
            own_builtins = vars(builtins) | {"__import__": self._import}
            vars(module).update(__file__=str(file), __builtins__=own_builtins)
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))

    def _import(
        self,
        name: str,
        scope: Any = None,
        local_scope: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        own = name if level else self.bundle.qualified(name)
        module = __import__(own, scope, local_scope, fromlist, level)
        if own == name or fromlist:
            return module
        return sys.modules[self.bundle.qualified(name.partition(".")[0])]
