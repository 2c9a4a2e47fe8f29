"""The DAG as a transit map: a row for each stage, and a lane for each output still awaited.

A stage holds its lane down to the last stage that reads it, so no edge passes through another
stage, and the map grows in width only with the branches that are open at once.
"""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

ROW = 40  # pixels
_LANE, _WIDEST, _MARGIN = 18, 108, 9


class Dag(NamedTuple):
    width: float
    height: float
    stops: list[tuple[float, float]]  # x and y of each stage
    edges: list[str]  # SVG paths


def lanes_of(inputs: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """`inputs` lists every stage after those that it reads."""
    last_reader = {parent: name for name, parents in inputs.items() for parent in parents}
    lanes: dict[str, int] = {}
    held: set[int] = set()
    for name, parents in inputs.items():
        ending = {lanes[parent] for parent in parents if last_reader[parent] == name}
        lanes[name] = min(ending) if ending else next(n for n in count() if n not in held)
        held -= ending
        if name in last_reader:
            held.add(lanes[name])
    return lanes


def lay_out(inputs: Mapping[str, Sequence[str]]) -> Dag:
    lanes = lanes_of(inputs)
    last = max(lanes.values())
    gap = min(_LANE, _WIDEST / max(last, 1))
    stops = {
        name: (round(_MARGIN + lane * gap, 1), (row + 0.5) * ROW)
        for row, (name, lane) in enumerate(lanes.items())
    }
    edges = [_edge(*stops[parent], *stops[name]) for name in inputs for parent in inputs[name]]
    return Dag(2 * _MARGIN + last * gap, ROW * len(stops), list(stops.values()), edges)


def _edge(x: float, y: float, to_x: float, to_y: float) -> str:
    """Down its own lane, then across in the gap between two rows."""
    turn, middle = to_y - 0.8 * ROW, to_y - 0.45 * ROW
    return f"M{x:g} {y:g}V{turn:g}C{x:g} {middle:g} {to_x:g} {middle:g} {to_x:g} {to_y:g}"
