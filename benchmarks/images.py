"""500 JPEGs of 1000x1000, tiled or compressed, against a Pillow and NumPy loop.

nnflow's time is a whole run from an empty cache: it also hashes the files and stores its results.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measure import Row, race, scaled
from numpy.typing import NDArray
from PIL import Image

import nnflow
from nnflow.numerics.images import frequencies

COUNT, SIDE, TILE, KEEP = scaled(500), 1000, 50, 100

# Run in a process of its own, since a peak never falls. getrusage would count this one's too.
PEAK = """
import json, re, sys, nnflow
nnflow.run(json.loads(sys.argv[1]), cache=sys.argv[2])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def draw(folder: Path) -> None:
    """Shading under grain, about 250 kB each."""
    rng = np.random.default_rng(0)
    grain, line = rng.normal(0, 8, (2 * SIDE, SIDE)).astype(np.float32), np.arange(SIDE)
    folder.mkdir()
    for number in range(COUNT):
        shading = np.outer(np.sin(line / rng.uniform(20, 200)), np.cos(line / rng.uniform(20, 200)))
        pixels = 120 + 60 * shading + grain[number : number + SIDE]
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{number:03}.jpg", quality=85)


def loop(folder: Path, work: Callable[[NDArray[Any]], NDArray[Any]]) -> NDArray[Any]:
    files = sorted(folder.iterdir())
    return np.stack([work(np.asarray(Image.open(file), np.float32)).ravel() for file in files])


def tiled(pixels: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(pixels.reshape(SIDE // TILE, TILE, SIDE // TILE, TILE).mean(axis=(1, 3)))


def compressed(pixels: NDArray[Any]) -> NDArray[Any]:
    u, v = frequencies(KEEP, (SIDE, SIDE)).T
    return np.abs(np.fft.rfft2(pixels, norm="forward")[np.where(v < 0, -u, u), np.abs(v)])


def from_nothing(spec: dict[str, Any], scratch: Path) -> nnflow.Run:
    return nnflow.run(spec, cache=tempfile.mkdtemp(dir=scratch))


def rows() -> Iterator[Row]:
    jobs = {
        "tiled": ({"use": "image.tile", "size": TILE}, tiled),
        "FFT-compressed": ({"use": "image.fft", "keep": KEEP}, compressed),
    }
    with tempfile.TemporaryDirectory() as name:
        folder, scratch = Path(name, "pictures"), Path(name, "caches")
        draw(folder)
        for title, (stage, work) in jobs.items():
            scratch.mkdir()
            spec = {"stages": [{"use": "read.images", "path": str(folder)}, stage]}
            ours, theirs = partial(from_nothing, spec, scratch), partial(loop, folder, work)
            gap = np.abs(ours().raw("image").numbers("image") - theirs()).max()
            times = race(ours, theirs, warm=False)
            command = [sys.executable, "-c", PEAK, json.dumps(spec), str(scratch / "peak")]
            peak = int(subprocess.run(command, capture_output=True, check=True).stdout) / 1000
            quality = (
                f"results differ by at most {gap:.1g} of 255; peak {peak:.0f} MB, against "
                f"{COUNT * SIDE**2 * 4 / 1e6:.0f} MB for the pixels as floats"
            )
            job = f"{COUNT} JPEGs of {SIDE}x{SIDE}, {title}"
            yield Row(job, "Pillow + NumPy loop", *times, 2, quality, equal=gap < 0.01)
            shutil.rmtree(scratch)
