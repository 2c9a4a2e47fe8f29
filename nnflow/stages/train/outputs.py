"""Which output units and which loss suit each target, and how targets are scaled for them."""

from typing import Literal, NamedTuple

import numpy as np

from nnflow.contract import Block, DataError, Examples, Floats, State

Output = Literal["auto", "linear", "logistic", "softmax"]
Loss = Literal["auto", "squared", "cross_entropy"]


class Head(NamedTuple):
    """The output units of one target."""

    width: int
    output: str
    loss: str


def check_pairing(output: Output, loss: Loss) -> None:
    if (output, loss) == ("linear", "cross_entropy"):
        raise ValueError("cross_entropy needs logistic or softmax outputs, not linear ones")


def heads(train: Examples, output: Output, loss: Loss, multilabel: bool = False) -> list[Head]:
    """Settle `auto` for each target, and refuse units that could never reach their targets."""
    made = []
    for block, span in zip(train.blocks, train.spans, strict=True):
        targets = train.targets[:, span]
        units: str = output
        if output == "auto":
            units = "logistic" if multilabel else _natural(block, targets)
            units = "logistic" if (units, loss) == ("linear", "cross_entropy") else units
        _check(block, targets, units)
        squared = units == "linear" or (block.form == "number" and not multilabel)
        natural = "squared" if squared else "cross_entropy"
        made.append(Head(len(block.labels), units, natural if loss == "auto" else loss))
    return made


def saturating(train: Examples, heads: list[Head]) -> list[str]:
    """The targets whose units learn nothing more once they are near 0 or 1."""
    pairs = zip(train.blocks, heads, strict=True)
    return [block.name for block, head in pairs if head[1:] == ("logistic", "squared")]


def scaling(train: Examples, heads: list[Head]) -> State:
    """The `shift` and `scale` of each output: numbers on linear units are learned standardised."""
    shift, scale = np.zeros(train.targets.shape[1]), np.ones(train.targets.shape[1])
    for block, span, head in zip(train.blocks, train.spans, heads, strict=True):
        if head.output == "linear" and not block.classes:
            for j in range(span.start, span.stop):
                known = train.targets[:, j].astype(np.float64)
                known = known[~np.isnan(known)]
                # Dividing first keeps squares in range, and a constant's deviation exactly zero.
                peak = np.abs(known).max() or 1.0
                known /= peak
                shift[j], scale[j] = known.mean() * peak, known.std() * peak
    return {"shift": shift, "scale": scale}


def scaled(targets: Floats, scaling: State) -> Floats:
    """Targets as the output units learn them."""
    shift, scale = scaling["shift"], scaling["scale"]
    return (targets - shift) / np.where(scale, scale, np.inf) if _moves(scaling) else targets


def unscaled(outputs: Floats, scaling: State) -> Floats:
    """The inverse of `scaled`."""
    return outputs * scaling["scale"] + scaling["shift"] if _moves(scaling) else outputs


def _moves(scaling: State) -> bool:
    return bool(np.count_nonzero(scaling["shift"]) or np.count_nonzero(scaling["scale"] - 1))


def _natural(block: Block, targets: Floats) -> str:
    if block.form == "number" or not _shares(targets):
        return "linear"
    if block.classes:
        return (
            "softmax" if _exclusive(targets) and (block.low, block.high) == (0, 1) else "logistic"
        )
    # Bits, thermometers and memberships are mostly on or off; a vector of measurements is not.
    return (
        "logistic" if np.isin(targets, (0, 1)).sum() * 3 > np.isfinite(targets).sum() else "linear"
    )


def _check(block: Block, targets: Floats, units: str) -> None:
    if units != "linear" and not _shares(targets):
        raise DataError(
            f'The target "{block.name}" runs from {np.nanmin(targets):g} to '
            f"{np.nanmax(targets):g}, and a {units} output lies between 0 and 1.\n"
            f"Use `output: linear` with squared loss, or add {{use: scale.range, columns: "
            f"{block.name}, low: 0.1, high: 0.9}} before this stage."
        )
    if units == "softmax" and (block.form == "number" or not _exclusive(targets)):
        raise DataError(
            f'Softmax outputs add up to 1, and those wanted for "{block.name}" do not, as happens '
            "with numbers, null patterns and multiple labels.\nLeave `output` at auto."
        )


def _shares(targets: Floats) -> bool:
    return not ((targets < -1e-6).any() or (targets > 1 + 1e-6).any())


def _exclusive(targets: Floats) -> bool:
    # A product is far quicker than `sum` on short rows.
    sums = targets @ np.ones(targets.shape[1], targets.dtype)
    return not (np.abs(sums - 1) > 1e-3).any()
