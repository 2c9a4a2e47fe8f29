"""The one way that nnflow compiles a function."""

import hashlib
import logging
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., Any])

variable = cast(type[int], np.intp)
"""Passes a constant as an ordinary integer: Numba compiles a function anew for each literal."""

_DEFAULTS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_IMPORT = re.compile(r"^from (\S+) import (\([^)]*|.*)", re.MULTILINE)


def kernel(**options: Any) -> Callable[[F], F]:
    """Compile on the first call, keep the machine code on disk, and run without the GIL."""

    def compiled(function: F) -> F:
        dispatcher = numba.njit(**_DEFAULTS | options)(function)
        # Raised when no folder can be written, or the function is in no importable module.
        with suppress(RuntimeError, KeyError):
            dispatcher._cache = _Cache(function, allocates=options.get("_nrt", True))
        return cast(F, dispatcher)

    return compiled


def inner(**options: Any) -> Callable[[F], F]:
    """Compile a function that only kernels call, and that allocates nothing.

    It needs no entry from Python and counts no references, so it compiles and runs sooner.
    """
    # Unless it is set, `forceinline` is taken from the first caller.
    own = {"no_cpython_wrapper": True, "_nrt": False, "forceinline": False}
    return cast(Callable[[F], F], numba.njit(**_DEFAULTS | own | options))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache, made to notice edits in imported files and to load without the compiler."""

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        super().__init__(function)
        self.allocates = allocates
        stamp = _stamp(function.__module__)
        # Numba writes the index before the code, so a reused name could lead to older code.
        name = f"{self._impl.filename_base}.{stamp[:12]}"
        self._cache_file = _Files(self.cache_path, name, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it can compile, which takes ten times as long.
        if self.allocates:
            rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _Files(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Code beside its key: processes that compile at once may pick one file for two signatures."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (key, data))

    def load(self, key: Any) -> Any:
        found = super().load(key)
        return found[1] if found and found[0] == key else None


@cache
def _stamp(name: str) -> str:
    """A hash of a module and of all that it takes, by `from ... import`, from its own package."""
    module = sys.modules[name]
    source = Path(module.__file__ or "").read_text(encoding="utf-8")
    imported = set()
    for origin, names in _IMPORT.findall(source):
        origin = resolve_name(origin, module.__package__)
        if origin.partition(".")[0] == name.partition(".")[0]:
            imported |= {origin, *(f"{origin}.{word}" for word in re.findall(r"\w+", names))}
    # A package's __init__ is left out, since it imports its modules in turn.
    files = [m for m in sorted(imported) if m in sys.modules and not _is_package(m)]
    return hashlib.sha256("".join([source, *map(_stamp, files)]).encode()).hexdigest()


def _is_package(name: str) -> bool:
    return hasattr(sys.modules[name], "__path__")


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says once why a first run is slow."""

    announced = False

    def on_start(self, _: object) -> None:
        if not self.announced:
            self.announced = True
            logging.getLogger("nnflow").info(
                "Compiling numeric code for this machine. This happens once; later runs reuse it."
            )

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())
