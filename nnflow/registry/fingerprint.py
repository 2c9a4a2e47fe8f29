"""Which code and which libraries stand behind a stage."""

import platform
import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

import nnflow
from nnflow.registry import distributions, sources
from nnflow.registry.distributions import imported
from nnflow.registry.local import Bundle

# Those that can change a built-in stage's result, by the name that they are imported under.
_CORE = {
    "numpy": "numpy",
    "pyarrow": "pyarrow",
    "numba": "numba",
    "llvmlite": "llvmlite",
    "scipy": "scipy",
    "pydantic": "pydantic",
    "PIL": "pillow",
    "clevercsv": "clevercsv",
    "fastexcel": "fastexcel",
}
_EVERYONES = frozenset({"", "__main__", "nnflow", *_CORE, *sys.stdlib_module_names})
_CODE = (".py", *EXTENSION_SUFFIXES)


class Fingerprint(NamedTuple):
    code: str
    libraries: Mapping[str, str]
    files: frozenset[str] = frozenset()  # of a plugin, to point at its own line when it fails


@cache
def of_nnflow() -> Fingerprint:
    for folder in sys.path[1:]:  # installing, upgrading or removing a package changes a listing
        imported.add(folder)
    root = Path(nnflow.__file__).parent
    files = sorted(root.rglob("*.py"))
    for file in files:
        imported.add(file)
    code = b"\0".join(
        file.relative_to(root).as_posix().encode() + b"\0" + file.read_bytes() for file in files
    )
    libraries = {name: distributions.version(name) for name in _CORE.values()}
    return Fingerprint(xxh3_128_hexdigest(code), {"python": platform.python_version(), **libraries})


@dataclass
class Code:
    """All that stands behind a plugin: its modules, those they import, and the files they name."""

    modules: dict[Path, bytes] = field(default_factory=dict)
    data: dict[Path, str] = field(default_factory=dict)  # digests
    libraries: dict[str, str] = field(default_factory=dict)
    tops: set[str] = field(default_factory=set)  # the importable packages among `modules`

    @staticmethod
    def of_bundle(bundle: Bundle) -> "Code":
        code = Code(dict(bundle.modules.values()), dict(bundle.data))
        code._follow_imports(set(bundle.modules), own=None)
        return code

    @staticmethod
    def of_packages(tops: Iterable[str], distribution: str) -> "Code":
        """For an installed plugin, whose source counts even where its version stays the same."""
        code = Code()
        for top in dict.fromkeys(tops):
            if top not in _EVERYONES:
                code._add_package(top)
        code._follow_imports(code.tops, own=distribution)
        return code

    @property
    def digests(self) -> dict[Path, str]:
        return {file: sources.read(text).digest for file, text in self.modules.items()} | self.data

    @property
    def fingerprint(self) -> Fingerprint:
        # In order of discovery and without names, so that renaming a plugin file changes nothing.
        digest = xxh3_128_hexdigest("".join(self.digests.values()).encode())
        return Fingerprint(digest, self.libraries, frozenset(map(str, self.modules)))

    def _follow_imports(self, found: Collection[str], own: str | None) -> None:
        known = _EVERYONES.union(found)
        while tops := _imports(self.modules.values()) - known:
            known |= tops
            for top in sorted(tops):
                holders = distributions.holders(top, _locations(top))
                if holders and own not in holders:
                    self.libraries |= distributions.with_requirements(holders)
                else:
                    self._add_package(top)

    def _add_package(self, top: str) -> None:
        for location in _locations(top):
            self.tops.add(top)
            files = sorted(location.rglob("*")) if location.is_dir() else [location]
            for file in (file for file in files if file.name.endswith(_CODE) and file.is_file()):
                imported.add(file)
                self.modules[file] = file.read_bytes()
                self.data |= sources.named_files(self.modules[file], [file.parent], imported)


def _imports(texts: Iterable[bytes]) -> set[str]:
    return {name.partition(".")[0] for text in texts for name in sources.read(text).imports}


def _locations(top: str) -> list[Path]:
    try:
        spec = find_spec(top)
    except ValueError:  # a module that was made in memory
        return []
    if spec is None:
        return []
    return [Path(p) for p in spec.submodule_search_locations or [spec.origin or ""] if p]
