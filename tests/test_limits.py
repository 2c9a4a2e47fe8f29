"""Input past a limit is refused before memory is taken."""

import json
import resource
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np

# One process tries every case, as starting one costs more than all the refusals.
TRY_ALL = """
import json, sys, nnflow
for case in json.load(sys.stdin):
    try:
        if isinstance(case, str):
            nnflow.load(case)
        else:
            (nnflow.sweep if "sweep" in case else nnflow.run)(case)
        print(json.dumps("accepted"))
    except nnflow.NnflowError as error:
        print(json.dumps(str(error)))
"""


def vast_png(path):
    def chunk(kind, content):
        return (
            struct.pack(">I", len(content))
            + kind
            + content
            + struct.pack(">I", zlib.crc32(kind + content))
        )

    header = struct.pack(">IIBBBBB", 60_000, 60_000, 8, 0, 0, 0, 0)
    path.parent.mkdir()
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(bytes(99)))
        + chunk(b"IEND", b"")
    )


def vast_model(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", "{}")
        archive.getinfo("model.json").file_size = 3_000_000_000


def test_refusals_hold_under_a_memory_cap(tmp_path):
    rows = np.c_[np.arange(5000), np.arange(5000) % 7, np.arange(5000) % 3]
    np.savetxt(tmp_path / "d.csv", rows, "%d", ",", header="t,x,y", comments="")
    vast_png(tmp_path / "pictures" / "vast.png")
    vast_model(tmp_path / "vast.nnflow")
    read = {"use": "read.csv", "path": "d.csv", "time": "t", "target": "y"}
    stages = [
        {"use": "encode.thermometer", "levels": 10**9},
        {"use": "encode.thermometer", "levels": 900_000},
        {"use": "time.window", "size": 10**9},
        {"use": "train.bpn", "hidden": [100_000, 100_000]},
        {"use": "train.bpn", "hidden": [4000, 4000], "ensemble": 50},
        {"use": "train.recurrent", "hidden": 100_000},
        {"use": "train.som", "rows": 2000, "cols": 2000},
    ]
    cases = [{"stages": [read, stage]} for stage in stages]
    cases += [{"stages": [{"use": "read.images", "path": "pictures"}]}, "vast.nnflow"]
    cases += [{"stages": [read], "sweep": {"folds": 1000, "repeats": 1000}}]
    done = subprocess.run(
        [sys.executable, "-c", TRY_ALL],
        input=json.dumps(cases),
        capture_output=True,
        text=True,
        cwd=tmp_path,
        check=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2),
    )
    messages = list(map(json.loads, done.stdout.splitlines()))
    assert len(messages) == len(cases)
    assert [m for m in messages if "the limit" not in m and "less than or equal" not in m] == []
