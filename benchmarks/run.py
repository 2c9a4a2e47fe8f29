"""Time nnflow beside its peers, and print the results as a Markdown table.

It needs Linux, idle cores, and the real data in the folder that NNFLOW_DATA names.
"""

import argparse
import os
import platform
import re
import subprocess
import sys
import venv
from pathlib import Path

from measure import HEADER, ROOT

HERE = Path(__file__).resolve().parent
# Each is a module whose `rows()` yields results.
MAIN = ["flights", "first_run", "sweeps", "prediction", "images", "training", "maps"]
FURTHER = ["learners", "preparation", "counterparts", "scaling", "quality", "realmlp"]

GROUP = """
import importlib, sys
for row in importlib.import_module(sys.argv[1]).rows():
    print(row, flush=True)
"""
VERSIONS = """
import importlib.metadata, platform, sys
found = {package.name.lower(): package.version for package in importlib.metadata.distributions()}
named = [f"{name} {found[name]}" for name in sys.argv[1:] if name in found]
print(f"Python {platform.python_version()}", *named, sep=", ")
"""


def environment(name: str, *requirements: object) -> Path:
    """An environment with this checkout installed as users install it, made on first use."""
    folder = HERE / f".venv-{name}"
    if not folder.exists():
        venv.create(folder, with_pip=True)
    print(f"Installing into {folder}", file=sys.stderr)
    install(folder, ROOT, *requirements)
    return folder


def install(folder: Path, *words: object) -> None:
    pip = [folder / "bin" / "python", "-m", "pip", "install", "--quiet"]
    subprocess.run([*pip, *words], check=True, stdout=sys.stderr)


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    processor = model[1] if model else platform.machine()
    return f"{len(os.sched_getaffinity(0))} cores of {processor}, {memory:.0f} GB of memory, Linux."


def versions(folder: Path, *names: str) -> str:
    words = [folder / "bin" / "python", "-c", VERSIONS, *names]
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout.strip()


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    groups = f"by default {', '.join(MAIN)}; also {', '.join(FURTHER)}"
    parser.add_argument("groups", nargs="*", metavar="NAME", default=MAIN, help=groups)
    parser.add_argument("--alone", type=Path, metavar="ENV", help="an environment with just nnflow")
    parser.add_argument("--peers", type=Path, metavar="ENV", help="one with the peers as well")
    parser.add_argument("--quick", action="store_true", help="only check that the groups work")
    given = parser.parse_args()
    for name in set(given.groups) - {*MAIN, *FURTHER}:
        parser.error(f"There is no group {name}: {groups}.")
    return given


def main() -> int:
    given = arguments()
    alone = (given.alone or environment("alone")).absolute()
    peers = (given.peers or environment("peers", "-r", HERE / "requirements.txt")).absolute()
    if "quality" in given.groups and not given.peers:
        install(peers, "--no-deps", "ISLP", "plotnine", "statsmodels")  # for their tables alone
    if "scaling" in given.groups and not given.alone:
        install(alone, "onnx")
    if "realmlp" in given.groups and not given.peers:
        install(peers, "pytabkit")  # it brings PyTorch
    # The first two would keep OpenBLAS from choosing its best code.
    unset = {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "NNFLOW_CACHE"}
    settings = {name: value for name, value in os.environ.items() if name not in unset}
    settings |= {"BENCHMARK_NNFLOW": str(alone / "bin" / "nnflow"), "PYTHONPATH": str(HERE)}
    # GridSearchCV's workers would each warn that their fixed number of epochs ran out.
    settings["PYTHONWARNINGS"] = "ignore:Stochastic Optimizer"
    if given.quick:
        settings["BENCHMARK_QUICK"] = "1"
        print("A quick check on little data: these figures mean nothing.\n")
    names = re.findall(r"^\w\S*", (HERE / "requirements.txt").read_text().lower(), re.MULTILINE)
    print(hardware())
    print(f"Ours: {versions(alone, 'nnflow', 'numpy', 'numba', 'pyarrow')}.")
    print(f"Peers: {versions(peers, 'numpy', 'pillow', *names)}.\n\n{HEADER}", flush=True)
    failed = []
    for name in given.groups:
        # -P, so that the installed nnflow is timed even from the root of the checkout.
        words = [peers / "bin" / "python", "-P", "-c", GROUP, name]
        if subprocess.run(words, env=settings).returncode:
            failed.append(name)
    if failed:
        print(f"\nThese groups failed: {', '.join(failed)}.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
