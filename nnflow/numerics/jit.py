"""The one way that nnflow compiles a function."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[F], F]:
    """Compile on the first call, keep the machine code on disk, and run without the GIL."""

    def compiled(function: F) -> F:
        settings = {"nogil": True, "error_model": "numpy", **options}
        try:
            return cast(F, numba.njit(cache=True, **settings)(function))
        except RuntimeError:  # neither the install nor the home folder can be written
            return cast(F, numba.njit(**settings)(function))

    return compiled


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
