"""The container of a `.nnflow` file: a zip of `model.json` and the Arrow files that it names."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nnflow.contract import DataError, limits
from nnflow.store.digests import digest
from nnflow.store.files import replacing

FORMAT = 1
_DESCRIPTION, _SEAL = "model.json", "checksums.json"


def write(path: Path, description: Mapping[str, Any], members: Mapping[str, bytes]) -> None:
    heading = {"nnflow_model": FORMAT, **description}
    members = {_DESCRIPTION: json.dumps(heading, indent=1).encode(), **members}
    limits.MODEL_BYTES.check(sum(map(len, members.values())), "This model")
    seal = json.dumps({name: digest(content) for name, content in members.items()}).encode()
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, content in {**members, _SEAL: seal}.items():
            # A bare ZipInfo has a fixed date, so equal models are equal files.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)


def read(path: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
    if not path.is_file():
        raise DataError(f"There is no model file {path}.")
    try:
        with zipfile.ZipFile(path) as archive:
            listed = archive.infolist()
            limits.MODEL_BYTES.check(sum(entry.file_size for entry in listed), path.name)
            if any(
                e.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for e in listed
            ):
                raise ValueError("an unknown compression")
            members = {e.filename: archive.open(e).read(e.file_size) for e in listed}
        description = json.loads(members[_DESCRIPTION])
        if description["nnflow_model"] > FORMAT:
            raise DataError(
                f"{path.name} is a model file of format {description['nnflow_model']}, and this "
                f"nnflow reads up to format {FORMAT}.\nIt is newer: upgrade nnflow."
            )
        seal = json.loads(members.pop(_SEAL))
        if seal != {name: digest(content) for name, content in members.items()}:
            raise ValueError("its checksums do not match")
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        RuntimeError,
        LookupError,
        ValueError,
        TypeError,
    ) as error:
        raise damaged(path, error) from error
    return description, members


def damaged(path: Path, cause: Exception) -> DataError:
    detail = str(cause).partition("\n")[0][:200] or type(cause).__name__
    return DataError(
        f"{path.name} is not a whole nnflow model file: it is cut short, altered or something "
        f"else ({detail}).\nExport it again."
    )
