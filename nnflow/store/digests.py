"""Content hashes."""

import hashlib
import json
from pathlib import Path
from typing import Any

from xxhash import xxh3_128


def digest(*pieces: Any) -> str:
    """Of anything that exposes bytes."""
    total = xxh3_128()
    for piece in pieces:
        total.update(piece)
    return total.hexdigest()


def digest_json(value: Any) -> str:
    return digest(json.dumps(value, separators=(",", ":")).encode())


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_128).hexdigest()
