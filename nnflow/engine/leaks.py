"""Orders of stages that would let test rows into training."""

from nnflow.contract import Schema, Split
from nnflow.engine.graph import Graph
from nnflow.engine.node import Node


def leak_across(
    split: Node, stage: Split, schema: Schema | None, graph: Graph
) -> list[tuple[Node, str]]:
    """The stages that leak because of this split, each with the reason.

    `schema` is the split's input, unless errors above it leave that unknown.
    """
    upstream = set(graph.upstream(split.id))
    apart = True if schema is None else stage.keeps_time_apart(schema)
    named = f'the split "{split.id}"'
    leaks = []
    for node in graph.nodes.values():
        before, row_use = node.id in upstream, node.stage.row_use
        in_time = node.stage.looks_along_time and (
            (before or split.id in graph.upstream(node.id))
            and graph.reader_of(node.id) == graph.reader_of(split.id)
        )
        if in_time and apart is False:
            reason = (
                f"Rows overlap in time here, and {named} deals them out at random, so test values "
                "would leak into training.\nUse split.time, or set `group` to the series column."
            )
        elif before and row_use == "future":
            reason = (
                f"This stage looks ahead before {named} is made, so training targets would leak "
                "from test rows.\nMove it after the split."
            )
        elif before and node.stage.learns:
            reason = (
                f"This stage learns from the rows, and comes before {named}, so test rows would "
                "leak into it.\nMove it after the split."
            )
        elif before and in_time and not apart:
            reason = (
                f"This stage looks back before {named} is made, so test rows could leak into "
                "training rows.\nMove it after the split."
            )
        else:
            continue
        leaks.append((node, reason))
    return leaks
