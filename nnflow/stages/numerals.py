"""Labels that spell numbers."""

import numpy as np

from nnflow.contract import Categories, Context, DataError, Floats, counted, onnx


def number_of(label: str) -> float:
    """NaN if it spells none."""
    try:
        return float(label)
    except ValueError:
        return np.nan


def as_numbers(x: Categories) -> Floats:
    """The number that each row's label spells, or NaN."""
    return onnx.take(np.array([*map(number_of, x.labels), np.nan]), x.codes)


def checked_numbers(texts: Categories, name: str, ctx: Context) -> Floats:
    """Labels read as numbers. Any other label is an error in training, and missing after it."""
    numbers = as_numbers(texts)
    if (words := (texts.codes >= 0) & ~np.isfinite(numbers)).any():
        problem = (
            f'Column "{name}" is not a number in {counted(int(words.sum()), "row")}, '
            f'as with "{texts.labels[texts.codes[words.argmax()]]}".'
        )
        if not ctx.predicting:
            raise DataError(f"{problem}\nTurn such labels into numbers or null with derive.map.")
        ctx.warn(problem)
        numbers[words] = np.nan
    return numbers
