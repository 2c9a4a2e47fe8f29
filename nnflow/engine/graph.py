"""A spec's stages as a DAG."""

from dataclasses import dataclass, field

import networkx as nx

from nnflow.contract import Join, Reader, Stage, suggest
from nnflow.engine.node import Node
from nnflow.spec.loader import Declared, Spec


@dataclass
class Graph:
    """Ids, with an edge for each table that flows. A stage with errors has no node."""

    declared: dict[str, Declared]
    inputs: dict[str, tuple[str, ...]]
    dag: nx.DiGraph
    order: list[str]  # inputs first, and otherwise as written
    nodes: dict[str, Node] = field(default_factory=dict)

    def upstream(self, name: str) -> list[str]:
        found = nx.ancestors(self.dag, name)
        return [other for other in self.order if other in found]

    def reader_of(self, name: str) -> str:
        """The stage that a stage's rows come from."""
        while self.inputs[name]:
            name = self.inputs[name][0]
        return name


def build_graph(spec: Spec) -> Graph:
    """What is wrong with the wiring joins `spec.problems`, and is left out."""
    declared: dict[str, Declared] = {}
    for stage in spec.stages:
        if stage.id in declared:
            first = declared[stage.id].item.where
            spec.problems.add(stage.where("id"), f"This id is already taken, at {first}.")
        declared.setdefault(stage.id, stage)
    inputs = {}
    for above, stage in zip([None, *declared], declared.values(), strict=False):
        try:
            inputs[stage.id] = _inputs(stage, above, declared)
        except ValueError as error:
            spec.problems.add(stage.where("from"), error)
            inputs[stage.id], declared[stage.id] = (), stage._replace(stage=None)

    dag = _dag(inputs)
    while not nx.is_directed_acyclic_graph(dag):
        cycle = [name for name, _ in nx.find_cycle(dag)]
        message = f"These stages form a cycle: {' -> '.join([*cycle, cycle[0]])}."
        spec.problems.add(declared[cycle[0]].where("from"), message)
        inputs[cycle[0]], declared[cycle[0]] = (), declared[cycle[0]]._replace(stage=None)
        dag = _dag(inputs)
    places = {name: place for place, name in enumerate(declared)}
    order = list(nx.lexicographical_topological_sort(dag, places.get))
    for name in order:
        inputs[name] = tuple(_past_summary(parent, declared, inputs) for parent in inputs[name])

    graph = Graph(declared, inputs, _dag(inputs), order)
    for name in order:
        if (stage := declared[name]).entry and stage.stage:
            node = Node(
                name, stage.entry, stage.stage, inputs[name], stage.where(), spec.seed, spec.folder
            )
            graph.nodes[name] = node
    return graph


def _inputs(stage: Declared, above: str | None, declared: dict[str, Declared]) -> tuple[str, ...]:
    kind = stage.entry.stage if stage.entry else None
    if (kind and issubclass(kind, Reader)) or (not kind and not above):
        if stage.parents and kind:
            raise ValueError("A reader has no input, so it takes no `from`.")
        return ()
    parents = stage.parents or ([above] if above else [])
    if not parents:
        raise ValueError("There is no stage above to take a table from.\nStart with a reader.")
    for parent in parents:
        if parent not in declared:
            raise ValueError(f'There is no stage "{parent}". {suggest(parent, declared)}')
    if kind and issubclass(kind, Join) and len(set(parents)) < max(len(parents), 2):
        raise ValueError("A join takes two or more different inputs: `from: [one, other]`.")
    if kind and not issubclass(kind, Join) and len(parents) > 1:
        raise ValueError("This stage takes one input.\nBring them together with a join first.")
    return tuple(parents)


def _past_summary(
    parent: str, declared: dict[str, Declared], inputs: dict[str, tuple[str, ...]]
) -> str:
    """No stage wants a table of scores, so what follows an evaluator gets the evaluator's input."""
    kind = entry.stage if (entry := declared[parent].entry) else Stage
    return inputs[parent][0] if kind.row_use == "summary" and inputs[parent] else parent


def _dag(inputs: dict[str, tuple[str, ...]]) -> nx.DiGraph:
    dag = nx.DiGraph()
    dag.add_nodes_from(inputs)
    dag.add_edges_from((parent, name) for name, parents in inputs.items() for parent in parents)
    return dag
