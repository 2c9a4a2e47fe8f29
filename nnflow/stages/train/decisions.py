"""Targets as threshold units see them: each is a choice among classes, or between two values."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nnflow.contract import DataError, Examples, Floats, State

Labels = NDArray[np.int64]


def decisions(train: Examples, other_fix: str) -> tuple[list[Labels], State]:
    """Each decision's answer for every row, and the state that `decided` needs.

    A category is one decision, and so is each number or element that takes only two values.
    """
    answers: list[Labels] = []
    names: list[str] = []
    levels: list[Floats] = []
    for block, span in zip(train.blocks, train.spans, strict=True):
        targets = train.targets[:, span]
        if block.classes:
            if (targets.max(axis=1) == targets.min(axis=1)).any():
                raise DataError(
                    f'Some rows belong to no class of "{block.name}", and threshold units always '
                    "choose one.\nGive augment.null a `label`, which becomes a class of its own."
                )
            answers.append(targets.argmax(axis=1))
            names.append(block.name)
            levels.append(np.tile([block.low, block.high], (len(block.labels), 1)))
            continue
        for label, values in zip(block.labels, targets.T, strict=True):
            low, high = values.min(), values.max()
            if ((values != low) & (values != high)).any():
                raise DataError(
                    f'The target "{block.name}" takes more than two values, and threshold units '
                    "only tell classes apart.\nMake it a category with the reader's `types` or "
                    f"with {{use: encode.bins}}, or {other_fix}."
                )
            answers.append((values > low).astype(np.int64))
            names.append(block.name if block.form == "number" else f"{block.name}[{label}]")
            levels.append(np.array([[low, high]], np.float64))
    return answers, {"names": names, "levels": levels}


def classes(layout: State) -> list[int]:
    """How many answers each decision has."""
    return [max(len(levels), 2) for levels in layout["levels"]]


def decided(layout: State, answers: Sequence[Labels]) -> Floats:
    """The outputs that stand for these answers."""
    parts = []
    for levels, answer in zip(layout["levels"], answers, strict=True):
        on = answer[:, None] == (np.arange(len(levels)) if len(levels) > 1 else 1)
        parts.append(np.where(on, levels[:, 1], levels[:, 0]))
    return np.hstack(parts)
