"""Threads that share every step of one large network."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from nnflow.numerics.jit import inner
from nnflow.numerics.network.lanes import instruction
from nnflow.numerics.threads import started

Gate = NDArray[np.int64]  # one number: the arrivals so far, or a negative one to give up

_TRIAL = 20  # runs between trials of the size that was slower


@instruction
def _arrive(_: Any, gate: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        count = context.make_array(gate)(context, builder, values[0]).data
        builder.atomic_rmw("add", count, context.get_constant(types.int64, 1), "acq_rel")

    return types.void(gate), lower


@instruction
def _arrivals(_: Any, gate: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        count = context.make_array(gate)(context, builder, values[0]).data
        return builder.load_atomic(count, "acquire", 8)

    return types.int64(gate), lower


@inner()
def meet(gate: Gate, arrivals: int) -> None:
    """Wait until there have been so many arrivals. It spins: waking would take a step's time."""
    _arrive(gate)
    while 0 <= _arrivals(gate) < arrivals:
        pass


class Team:
    """Runs work on one thread or on `size`, whichever proves faster as the machine's load changes.

    The work must give the same result either way.
    """

    def __init__(self, size: int) -> None:
        self.costs = {1: 0.0, size: 0.0}  # the seconds that a row last took
        self.runs = 0

    def next(self) -> tuple[int, bool]:
        """How many threads to use, and whether that is a trial, which should be kept short."""
        self.runs += 1
        trial = len(self.costs) > 1 and (self.runs % _TRIAL == 0 or not all(self.costs.values()))
        choose = max if trial and all(self.costs.values()) else min
        return choose(self.costs, key=self.costs.__getitem__), trial

    def run(self, work: Callable[[Gate, int, int], None], threads: int, rows: int) -> None:
        """Call `work(gate, worker, threads)` on each thread."""
        gate, start = np.zeros(1, np.int64), time.perf_counter()
        try:
            others = [started(partial(work, gate, i, threads)) for i in range(1, threads)]
            work(gate, 0, threads)
        except BaseException:  # such as Ctrl-C, after which the others would wait for ever
            gate[0] = -(2**62)
            raise
        for other in others:
            other.result()
        self.costs[threads] = (time.perf_counter() - start) / rows
