"""Which code and which libraries stand behind a stage."""

import platform
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

import nnflow
from nnflow.registry import sources
from nnflow.registry.local import Bundle
from nnflow.stamps import Stamps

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


class Fingerprint(NamedTuple):
    code: str
    libraries: Mapping[str, str]
    files: frozenset[str] = frozenset()  # of a plugin, to point at its own line when it fails


# What a process has imported stays as it was, so these are taken once, and so are their stamps.
imported = Stamps()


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
    libraries = {name: _version(name) for name in _CORE.values()}
    return Fingerprint(xxh3_128_hexdigest(code), {"python": platform.python_version(), **libraries})


def of_bundle(bundle: Bundle) -> Fingerprint:
    return _of_sources(bundle.modules, known=set(filter(str.isidentifier, bundle.modules)))


@cache
def of_packages(*tops: str) -> Fingerprint:
    """For an installed plugin, whose source counts even where its version stays the same."""
    return _of_sources({k: v for top in tops for k, v in _package(top).items()}, known=set(tops))


def _of_sources(given: Mapping[str, tuple[Path, bytes]], known: set[str]) -> Fingerprint:
    modules = dict(given)
    libraries: dict[str, str] = {}
    known = known | {"", "nnflow", *_CORE, *sys.stdlib_module_names}
    while tops := _imports(source for _, source in modules.values()) - known:
        known |= tops
        for top in sorted(tops):
            if versions := _released(top):
                libraries |= versions
            else:
                modules |= _package(top)
    # In order of discovery and without names, so that renaming a plugin file changes nothing.
    code = "".join(sources.read(source).digest for _, source in modules.values())
    files = frozenset(str(file) for file, _ in modules.values())
    return Fingerprint(xxh3_128_hexdigest(code.encode()), libraries, files)


def _imports(texts: Iterable[bytes]) -> set[str]:
    return {name.partition(".")[0] for text in texts for name in sources.read(text).imports}


def _locations(top: str) -> list[Path]:
    spec = find_spec(top)
    if spec is None:
        return []
    return [Path(p) for p in spec.submodule_search_locations or [spec.origin or ""] if p]


@cache
def _package(top: str) -> dict[str, tuple[Path, bytes]]:
    modules = {}
    for location in _locations(top):
        for file in sorted(location.rglob("*.py")) if location.is_dir() else [location]:
            imported.add(file)
            modules[f"{top}/{file.relative_to(location)}"] = file, file.read_bytes()
    return modules


@cache
def _released(top: str) -> dict[str, str]:
    """The versions of the distributions that hold a module, unless it is installed to be edited."""
    folders = {location.parent.resolve() for location in _locations(top)}
    if not folders:
        return {}
    return {
        name: _version(name)
        for name in sorted(set(_distributions().get(top, ())))
        if Path(str(metadata.distribution(name).locate_file(""))).resolve() in folders
    }


_distributions = cache(metadata.packages_distributions)


def _version(name: str) -> str:
    found = metadata.distribution(name)
    if folder := getattr(found, "_path", None):
        imported.add(Path(folder, "METADATA"))
    return found.version
