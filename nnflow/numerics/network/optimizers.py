"""Rules that turn a gradient into a change of weights."""

import math
from typing import NamedTuple

from nnflow.numerics.arrays import Floats
from nnflow.numerics.jit import inner, variable
from nnflow.numerics.network.lanes import (
    LANES,
    absolute,
    filled,
    if_above,
    load,
    short_loops,
    sqrt,
    store,
)

ADAM, SGD, RPROP = range(3)
OPTIMIZERS = {"adam": ADAM, "sgd": SGD, "rprop": RPROP}

_SQUARES = 0.999  # how much of its mean squared gradient Adam keeps at each step
_TINY = 1e-25  # a moment left to decay below this would turn denormal, which is slow


class Rule(NamedTuple):
    """An optimizer's settings. All but `kind` must be floats, or the kernels compile again."""

    kind: int
    rate: float  # RPROP's first step
    fall: float  # taken from the rate at each step
    momentum: float  # for Adam, how much of its mean gradient it keeps
    decay: float  # each step takes rate * decay of a weight, apart from the gradient


class Move(NamedTuple):
    """One step of a rule, and what it changes."""

    rule: Rule
    rate: float
    kept: float  # the share of a weight that decay leaves
    weights: Floats
    memory: Floats  # (3, weights), zeros at first: the gradient, and two rows of the rule's own
    alive: Floats  # multiplies the weights, to hold pruned ones at zero; empty if none is pruned


@inner(forceinline=True)
def pace(rule: Rule, step: int, weights: Floats, memory: Floats, alive: Floats) -> Move:
    """Step number `step`, from 0."""
    rate = rule.rate - rule.fall * step
    kept = 1 - rate * rule.decay
    if rule.kind == ADAM and step < 20_000:  # until then, its means still lean towards zero
        rate *= math.sqrt(1 - _SQUARES ** (step + 1.0)) / (1 - rule.momentum ** (step + 1.0))
    return Move(rule, rate, kept, weights, memory, alive)


@inner()
def update(move: Move, kept: float, start: int, stop: int) -> None:
    """Move `weights[start:stop]`, a whole number of lanes, and clear their gradient.

    `kept` is the move's own, or 1 for biases, which do not decay.
    """
    short_loops()
    # With the kind known, the usual loop keeps its constants in registers.
    if move.rule.kind == ADAM:
        _update(variable(ADAM), move, kept, start, stop)
    else:
        _update(move.rule.kind, move, kept, start, stop)


@inner(forceinline=True)
def _update(kind: int, move: Move, kept: float, start: int, stop: int) -> None:
    short_loops()
    rule, rate, _, weights, memory, alive = move
    size = memory.shape[1]
    for at in range(start, stop, LANES):
        gradient, first = load(memory, at), load(memory, size + at)
        if kind == ADAM:
            first = first * rule.momentum + gradient * (1 - rule.momentum)
            second = load(memory, 2 * size + at) * _SQUARES + gradient * gradient * (1 - _SQUARES)
            store(memory, 2 * size + at, second + _TINY)
            change = first * rate / (sqrt(second) + 1e-9)
        elif kind == SGD:
            first = first * rule.momentum + gradient
            change = first * rate
        else:  # iRPROP-: a step grows while the sign holds; when it turns, shrink it and wait
            step, agreement = load(memory, 2 * size + at), first * gradient
            step = if_above(step, 0, step, rule.rate)
            step = step * if_above(agreement, 0, 1.2, if_above(0, agreement, 0.5, 1))
            step = if_above(step, 50, 50, if_above(step, 1e-6, step, 1e-6))
            store(memory, 2 * size + at, step)
            first = if_above(0, agreement, 0, gradient)
            change = step * if_above(first, 0, 1, if_above(0, first, -1, 0))
        store(memory, at, filled(0))
        store(memory, size + at, if_above(_TINY, absolute(first), 0, first))
        moved = load(weights, at) * kept - change
        store(weights, at, moved * load(alive, at) if len(alive) else moved)
