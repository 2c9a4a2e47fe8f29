"""The one hook."""

from collections.abc import Mapping

import pluggy

hookspec = pluggy.HookspecMarker("nnflow")
hookimpl = pluggy.HookimplMarker("nnflow")


@hookspec
def nnflow_stages() -> Mapping[str, type | str] | None:
    """Stage names, each with its class or with `module:Class`, imported when a spec uses it."""
