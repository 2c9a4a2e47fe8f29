"""Kill runs at random moments, and start many at once, on one cache.

The tests do a few of each. Run this file for 50 kills and 8 simultaneous runs.
"""

import json
import random
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from samples import command


def start(spec, cache):
    return subprocess.Popen(
        command("run", spec, "--json", "--cache", cache), stdout=subprocess.PIPE
    )


def digests(process):
    printed, _ = process.communicate(timeout=600)
    assert process.returncode == 0
    return {stage["id"]: stage["digest"] for stage in json.loads(printed)["stages"]}


def under_way(process, cache):
    """Wait out the imports, during which a kill would prove nothing."""
    while not (cache / "locks").exists() and process.poll() is None:
        time.sleep(0.001)
    return process


def kills(spec, cache, count):
    """What the same command gives after each kill."""
    process, draws, results = under_way(start(spec, cache), cache), random.Random(0), []
    began = time.monotonic()
    digests(process)
    span = time.monotonic() - began
    for _ in range(count):
        shutil.rmtree(cache)
        with under_way(start(spec, cache), cache) as process:
            time.sleep(draws.uniform(0, span))
            process.kill()
        results.append(digests(start(spec, cache)))
    return results


def crowd(spec, cache, count):
    return [digests(process) for process in [start(spec, cache) for _ in range(count)]]


if __name__ == "__main__":
    penguins = Path(__file__).resolve().parents[1] / "pipelines" / "penguins.yaml"
    with tempfile.TemporaryDirectory() as folder:
        right = digests(start(penguins, Path(folder, "quiet")))
        killed = kills(penguins, Path(folder, "killed"), 50).count(right)
        crowded = crowd(penguins, Path(folder, "crowded"), 8).count(right)
    print(f"The right digests: after {killed} of 50 kills, and in {crowded} of 8 runs at once.")
    raise SystemExit((killed, crowded) != (50, 8))
