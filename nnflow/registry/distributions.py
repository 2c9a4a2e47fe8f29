"""Installed distributions: which hold a module, and in which version.

What a process has imported stays as it was, so a version is looked up once.
"""

import re
import sys
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path

from xxhash import xxh32_hexdigest

from nnflow.stamps import Stamps, stamp

imported = Stamps()
"""Every file and folder that a fingerprint was taken from."""

_NAME = re.compile(r"[\w.-]+")


def entry_points() -> metadata.EntryPoints:
    return _entry_points(_listings())


def holders(top: str, locations: list[Path]) -> list[str]:
    """The distributions that put a module where it is; none if it is installed to be edited."""
    folders = {location.parent.resolve() for location in locations}
    names = sorted(set(_packages(_listings()).get(top, ()))) if folders else []
    return [name for name in names if _folder(metadata.distribution(name)) in folders]


def with_requirements(names: list[str]) -> dict[str, str]:
    """The versions of distributions and of all that they need, since any may change a result."""
    versions: dict[str, str] = {}
    waiting = list(names)
    for given in waiting:
        name = re.sub(r"[-_.]+", "-", given).lower()
        if name in versions or name == "nnflow":
            continue
        try:
            versions[name] = version(name)
        except metadata.PackageNotFoundError:  # needed only on another system
            continue
        needs = [line for line in metadata.requires(name) or () if "extra ==" not in line]
        waiting += [match[0] for line in needs if (match := _NAME.match(line))]
    return dict(sorted(versions.items()))


@cache
def version(name: str) -> str:
    found = metadata.distribution(name)
    if folder := getattr(found, "_path", None):
        imported.add(Path(folder, "METADATA"))
    if not found.read_text("direct_url.json"):
        return found.version
    # Installed from a folder or a repository, its content changes while its version stays.
    lines = (found.read_text("RECORD") or "").splitlines()
    hashes = sorted(line for line in lines if not re.search(r"\.dist-info/|\.pyc,|^\.\.", line))
    return f"{found.version}+{xxh32_hexdigest(str(hashes).encode())}"


def _folder(found: metadata.Distribution) -> Path | None:
    folder = Path(str(found.locate_file(""))).resolve()
    # An .egg-info with no record lies among the sources of a project that is being worked on.
    return folder if folder.name.endswith("-packages") or found.read_text("RECORD") else None


def _listings() -> str:
    """Changes when a package is installed, so that a running process finds it."""
    return repr([stamp(folder) for folder in sys.path])


@lru_cache(maxsize=1)
def _entry_points(listings: str) -> metadata.EntryPoints:
    return metadata.entry_points(group="nnflow")


@lru_cache(maxsize=1)
def _packages(listings: str) -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())
