"""`cache info`, `cache verify` and `cache prune`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

import nnflow
from nnflow.cli.shared import Cache, Json
from nnflow.cli.terminal import as_json, say, size

if TYPE_CHECKING:
    from nnflow.store.cache import Store

Beside = Annotated[
    Path, Argument(metavar="[SPEC]", help="A spec or a folder; the cache is the one beside it.")
]
_BYTES = {"": 1, "b": 1} | {
    f"{prefix}{unit}": base**power
    for power, prefix in enumerate("kmgt", 1)
    for unit, base in (("", 1000), ("b", 1000), ("ib", 1024))
}
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}


def info(spec: Beside = Path(), cache: Cache = None, json: Json = False) -> None:
    """Print the cache's size and how many results it holds."""
    from nnflow.store.upkeep import usage

    found = usage(store := _store(spec, cache))
    if json:
        say(as_json({"path": store.root, **found._asdict()}))
    else:
        say(f"{store.root}: {found.entries:,} entries, {found.files:,} files, {size(found.bytes)}")


def verify(spec: Beside = Path(), cache: Cache = None) -> None:
    """Hash every stored file again, and name those that are damaged."""
    from nnflow.store.upkeep import damaged, usage

    if bad := damaged(store := _store(spec, cache)):
        listed = "".join(f"\n  {path}" for path in bad)
        raise nnflow.DataError(f"These are damaged or gone:{listed}\nA run computes them again.")
    say(f"All {usage(store).entries:,} entries are whole.")


def prune(
    spec: Beside = Path(),
    max_size: Annotated[
        str | None,
        Option("--max-size", "--size", metavar="SIZE", help="Evict down to this: 500MB, 2GB, 0."),
    ] = None,
    older_than: Annotated[
        str | None,
        Option("--older-than", "--age", metavar="AGE", help="Evict what is unused for 12h, 30d."),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    cache: Cache = None,
    json: Json = False,
) -> None:
    """Evict results, least recently used first. The history, and what live runs use, stay."""
    from nnflow.store import upkeep

    most, age = _amount(max_size, _BYTES, "500MB"), _amount(older_than, _SECONDS, "30d")
    gone = upkeep.prune(_store(spec, cache), size=most, age=age, dry_run=dry_run)
    if json:
        say(as_json({"dry_run": dry_run, **gone._asdict()}))
    else:
        verb = "Would remove" if dry_run else "Removed"
        say(f"{verb} {gone.entries:,} entries and {gone.files:,} files, {size(gone.bytes)}.")


def _amount(text: str | None, units: dict[str, int], example: str) -> int | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]*)", text.lower())
    if not match or (match[2] not in units and float(match[1])):
        raise BadParameter(f"{text!r} is not an amount such as {example}.")
    return round(float(match[1]) * units.get(match[2], 0))


def _store(spec: Path, cache: Path | None) -> "Store":
    from nnflow.store.cache import Store, cache_folder

    if not spec.exists():
        raise nnflow.SpecError(f"There is no spec or folder {spec}.")
    root = cache_folder(cache, spec if spec.is_dir() else spec.parent)
    if not ((root / "objects").is_dir() and (root / "results").is_dir()):
        raise nnflow.DataError(f"There is no cache in {root}.\nName a spec, or use --cache.")
    return Store(root)
