"""Labels units by the targets of the training rows that they win."""

import numpy as np

from nnflow.contract import Block, Context, DataError, Floats, Ints, State, Table, Values, limits
from nnflow.stages.train.units.inputs import strides


def label_units(train: Table, name: str, won_by: Ints, prototypes: Floats, ctx: Context) -> State:
    """Each unit's mean target, or its shares of the classes.

    A unit that won no row with a target takes the label of the nearest prototype that did.
    """
    from nnflow.numerics.som.winners import winners

    block, units = _block(train, name), len(prototypes)
    limits.WEIGHTS.check(units * len(block.labels), f'Labelling the units by "{name}"')
    targets = block.encode(train)
    known = ~np.isnan(targets).any(axis=1) & (won_by >= 0)
    if not block.labels or not known.any():
        raise DataError(f'No training row has a value for the target "{name}".')
    targets, won_by = targets[known], won_by[known]
    if np.isinf(targets).any():
        raise DataError(f'The target "{name}" has an infinite value.')
    hits = np.bincount(won_by, minlength=units)[:, None]
    sums = np.column_stack([np.bincount(won_by, output, units) for output in targets.T])
    if block.classes:
        # One more row, shared out as the classes are, settles ties and keeps every share above 0.
        outputs = (sums + sums.sum(axis=0) / len(targets)) / (hits + 1)
    else:
        outputs = sums / np.maximum(hits, 1)
    empty, full = np.flatnonzero(hits == 0), np.flatnonzero(hits)
    places = np.nan_to_num(prototypes)
    for stride in strides(len(empty), places[full], ctx):
        outputs[empty[stride]] = outputs[full[winners(places[empty[stride]], places[full]).first]]
    return {"block": block, "outputs": outputs}


def predictions(labelling: State, units: Ints) -> dict[str, Values]:
    """The prediction columns for rows won by `units`; -1 gets none."""
    outputs = np.where(units[:, None] >= 0, labelling["outputs"][units], np.nan)
    return Block(*labelling["block"]).decode(outputs)


def _block(train: Table, name: str) -> Block:
    if train.schema[name].kind == "category":
        # One class is enough here: a map of good rows alone finds the novel ones.
        return Block(name, "category", list(train.categories(name).labels))
    return Block.of(train, name)
