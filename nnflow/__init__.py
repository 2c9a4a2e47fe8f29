"""Cached, leak-free pipelines that prepare data and train small neural networks.

Names load on first use, so that a run with nothing to do imports no heavy library.
"""

from importlib import import_module

__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nnflow.contract import *  # noqa: F403
    from nnflow.engine.checks import check as check
    from nnflow.engine.model import Model as Model
    from nnflow.engine.model_format import load as load
    from nnflow.engine.run_results import Run as Run
    from nnflow.engine.runs import run as run
    from nnflow.engine.sweeps import Sweep as Sweep
    from nnflow.engine.sweeps import sweep as sweep
    from nnflow.profile.start import init as init
    from nnflow.report.page import write_report as write_report

_HOMES = {
    "check": "engine.checks",
    "Model": "engine.model",
    "init": "profile.start",
    "load": "engine.model_format",
    "Run": "engine.run_results",
    "run": "engine.runs",
    "Sweep": "engine.sweeps",
    "sweep": "engine.sweeps",
    "write_report": "report.page",
}


def __getattr__(name: str) -> object:
    if name == "__all__":
        return __dir__()
    if not name.startswith("_"):
        home = import_module(f"{__name__}.{_HOMES.get(name, 'contract')}")
        if name in _HOMES or name in home.__all__:
            return getattr(home, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *import_module(f"{__name__}.contract").__all__])
