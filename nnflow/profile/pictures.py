"""The spec for a folder of images."""

import math
from pathlib import Path
from typing import Any

from nnflow.contract import TEST
from nnflow.profile import networks
from nnflow.profile.draft import Draft
from nnflow.profile.source import Source
from nnflow.profile.tables import require_rows

_SMALL = 32 * 32 * 3  # numbers in a picture that a network can take as it is
_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), "validation")


def split_folders(data: Path) -> dict[str, Any]:
    """The reader's `path`, if the folder's own folders are splits and not classes."""
    inner = sorted(own for own in data.glob("[!._]*") if own.is_dir())
    found = {_SPLITS.get(own.name.casefold(), ""): own for own in inner}
    return {"path": found} if "train" in found and "" not in found else {}


def picture_spec(source: Source) -> Draft:
    draft, table = Draft(), source.table
    targets = table.schema.names(role="target")
    require_rows(table, targets)
    source.write(draft, ["Each picture's folder is its class."] if targets else [])
    if targets and table.split.max() < TEST:
        why = "A fifth of the pictures is kept for an honest score. If several show one object, "
        why += "`group` must keep them together."
        draft.add(why, "split.random", validation=networks.validation(len(table)), test=0.2)
    images = table.images("image")
    width = math.prod(images.shape) if images.pixels is not None else math.inf
    if width <= _SMALL:
        why = "The pictures are small enough to learn from their pixels, put between 0 and 1."
        draft.add(why, "scale.divide", by=255)
    else:
        _summarise(draft, len(table), "split" if draft.uses("split.random") else "read")
    if targets:
        networks.add_network(draft, len(table))
        networks.add_evaluators(draft, table)
    else:
        networks.add_map(draft, len(table))
    return draft


def _summarise(draft: Draft, rows: int, above: str) -> None:
    """Add two short descriptions of a large picture."""
    side = 8 if rows < 2000 else 16
    why = "There are far more pixels than pictures. The means of tiles keep where things are."
    draft.add(why, "image.tile", id="tiles", grid=side)
    why = "Low frequencies keep how coarse things are, wherever they lie."
    draft.add(why, "image.fft", id="spectrum", from_=above, keep=side * side, as_="log")
    draft.add("The network gets both.", "join.columns", from_=["tiles", "spectrum"])
    draft.add("On one scale, neither outweighs the other.", "scale.standard")
