"""What the engine lends a stage while it runs."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from nnflow.contract.schema import Schema
from nnflow.contract.table import Table

if TYPE_CHECKING:
    from nnflow.contract.stage import Stage

State: TypeAlias = Mapping[str, Any]
"""What a stage learned: text keys; arrays, scalars, text, None, and lists or mappings of them."""


class Fitted(NamedTuple):
    """An upstream model, with its columns resolved."""

    stage: "Stage"
    state: State


class Fold(NamedTuple):
    number: int  # from 0
    folds: int
    in_time: bool  # whether some stage looks along time


class _Seed:
    """Notes when the seed is read, since the result then depends on it."""

    def __get__(self, ctx: "Context | None", owner: type) -> int:
        if ctx is None:
            return 0  # the default
        vars(ctx)["drew"] = True
        return vars(ctx)["seed"]

    def __set__(self, ctx: "Context", seed: int) -> None:
        vars(ctx)["seed"] = seed


@dataclass
class Context:
    use: str = ""
    seed: _Seed = _Seed()
    planned: Schema = field(default_factory=Schema)  # what this stage's `plan` returned
    predicting: bool = False  # new data is being replayed, so nothing is learned or scored
    validation: Table | None = None  # during `fit`, if the stage `needs` it and there are such rows
    model: Fitted | None = None  # if the stage `needs` it and there is one upstream
    fold: Fold | None = None  # for a split, and for stages whose `test` rows alone are scored
    on_progress: Callable[[float, float], None] | None = None
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def rng(self) -> np.random.Generator:
        """The stage's own stream. Taking it, or `seed`, puts the seed in the cache key."""
        return np.random.default_rng([self.seed, zlib.crc32(self.use.encode())])

    @property
    def drew(self) -> bool:
        return "drew" in vars(self)

    def warn(self, message: str) -> None:
        """Tell the user something. It is stored with the result, so a cached run repeats it."""
        if message not in self.warnings:
            self.warnings.append(message)

    def progress(self, done: float, total: float) -> None:
        """Move the progress bar. Call it several times a second: it is where Ctrl-C stops a run."""
        if self.on_progress:
            self.on_progress(done, total)
