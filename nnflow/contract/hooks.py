"""The one hook."""

import time
from collections.abc import Mapping

import pluggy

IMPORTED_AT = time.time_ns()
"""No plugin was imported earlier, so one whose file is older has not been edited since."""

hookspec = pluggy.HookspecMarker("nnflow")
hookimpl = pluggy.HookimplMarker("nnflow")


@hookspec
def nnflow_stages() -> Mapping[str, type | str] | None:
    """Stage names, each with its class or with `module:Class`, imported when a spec uses it."""
