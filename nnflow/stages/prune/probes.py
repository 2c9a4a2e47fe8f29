"""Set a trained model up so that its error can be measured with inputs held at their means."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import numpy as np

from nnflow.contract import Examples, Floats, Inputs, Learner, State
from nnflow.numerics.sensitivity import MatrixProbe, Probe, SumProbe
from nnflow.stages.train import feedforward


def unit_means(inputs: Inputs) -> Floats:
    means = [inputs.dense.mean(axis=0, dtype=np.float64)]
    for codes, width, low, high in zip(
        inputs.codes.T, inputs.widths, inputs.lows, inputs.highs, strict=True
    ):
        shares = np.bincount(codes[codes >= 0], minlength=width) / len(codes)
        means.append(low + shares * (high - low))
    return np.concatenate(means).astype(np.float32)


def probe_of(
    learner: Learner,
    model: State,
    examples: Examples,
    means: Floats,
    spans: list[list[slice]],
    alive: Callable[[], None],
) -> Probe:
    """`spans` has the units of each input to judge. `alive` is called at every measurement."""
    inputs, known = examples.inputs, ~np.isnan(examples.targets)
    scales = np.ones(known.shape[1])
    # Several targets count alike, whatever their units.
    for span in examples.spans if len(examples.blocks) > 1 else ():
        if known[:, span].any():
            scales[span] = np.nanvar(examples.targets[:, span], axis=0).sum() or 1.0

    def plain(x: Floats) -> Inputs:
        """A mean is no one-hot code, so every unit is passed as a number."""
        none = {
            name: getattr(inputs, name)[..., :0] for name in ("codes", "widths", "lows", "highs")
        }
        return replace(inputs, dense=np.ascontiguousarray(x, np.float32), **none)

    def error(outputs: Floats) -> float:
        alive()
        squares = np.square(outputs - examples.targets, dtype=np.float64) / scales
        return float(squares[known].mean())

    if not {"layers", "onehots"} <= model.keys():
        return MatrixProbe(
            inputs.matrix(), means, spans, lambda x: error(learner.outputs(plain(x), model))
        )

    # A feed-forward network is split after the product in its first layer.
    first, members = model["layers"][0], []
    lows = feedforward.lows(inputs)
    for i, layer in enumerate(first):
        rest = np.vstack([layer[0] - lows @ layer[1:], np.eye(first.shape[2])]).astype(np.float32)
        layers = [rest[None], *(later[i : i + 1] for later in model["layers"][1:])]
        members.append({**model, "onehots": [], "layers": layers})

    def error_from_sums(sums: Floats) -> float:
        parts = zip(np.split(sums, len(members), axis=1), members, strict=True)
        return error(np.mean([feedforward.outputs(plain(part), m) for part, m in parts], axis=0))

    weights = np.hstack(first[:, 1:]).astype(float)
    share = _shares(inputs, means, weights)
    sums = sum(map(share, inputs.spans.values()), means @ weights)
    return SumProbe(sums, lambda i: reduce(np.add, map(share, spans[i])), error_from_sums)


def _shares(inputs: Inputs, means: Floats, weights: Floats) -> Callable[[slice], Floats]:
    """What a column's units add to the weighted sums, beyond what their means would."""
    starts = inputs.dense.shape[1] + inputs.widths.cumsum() - inputs.widths
    coded = {start: i for i, start in enumerate(starts.tolist())}

    def share(span: slice) -> Floats:
        own = weights[span]
        if (i := coded.get(span.start)) is None:
            return np.dot(inputs.dense[:, span] - means[span], own)
        codes, low, high = inputs.codes[:, i], inputs.lows[i], inputs.highs[i]
        lit = np.where(codes[:, None] < 0, 0, own[codes])
        return (high - low) * lit + (low - means[span]) @ own

    return share
