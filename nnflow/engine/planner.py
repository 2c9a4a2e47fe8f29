"""Checking a whole spec against its real columns, before anything learns."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from nnflow.contract import DataError, NnflowError, Reader, SpecError, Split, options
from nnflow.contract.selector import Name, Selector
from nnflow.engine.graph import Graph, build_graph
from nnflow.engine.leaks import leak_across
from nnflow.engine.node import Node, explained
from nnflow.engine.step import Step, plan_step
from nnflow.engine.trail import in_original_units
from nnflow.spec.loader import Declared, Spec


@dataclass
class Plan:
    graph: Graph
    steps: dict[str, Step]  # readers are done, and the rest only planned


@dataclass
class Planner:
    """Remembers what it has planned, so that the trials of a sweep share the work."""

    read: Callable[[Node], Step]
    known: dict[tuple[object, ...], Step] = field(default_factory=dict)

    def plan(self, spec: Spec) -> Plan:
        """Raises every error of the spec at once."""
        graph = build_graph(spec)
        steps: dict[str, Step] = {}
        # Past a faulty stage: the last sound step, and the faulty stages since.
        guesses: dict[str, tuple[Step, list[Declared]]] = {}
        failures: list[DataError] = []
        for name in graph.order:
            node, inputs = graph.nodes.get(name), graph.inputs[name]
            if node and all(parent in steps for parent in inputs):
                try:
                    steps[name] = self._step(node, [steps[parent] for parent in inputs])
                    continue
                except NnflowError as error:
                    if isinstance(error, DataError) and isinstance(node.stage, Reader):
                        failures.append(error)
                    else:
                        spec.problems.found.append(_at_option(str(error), graph.declared[name]))
            if len(inputs) == 1 and (inputs[0] in steps or inputs[0] in guesses):
                sound, faulty = guesses.get(inputs[0]) or (steps[inputs[0]], [])
                if node and faulty:
                    _check_names(graph.declared[name], node, sound, faulty, spec)
                guesses[name] = sound, [*faulty, graph.declared[name]]
        for name, node in graph.nodes.items():
            if isinstance(node.stage, Split):
                step = steps.get(name)
                stage, schema = (step.stage, step.before) if step else (node.stage, None)
                assert isinstance(stage, Split)
                for leaking, reason in leak_across(node, stage, schema, graph):
                    spec.problems.add(leaking.where, reason)
        if spec.problems:
            spec.problems.found += map(str, failures)
            spec.problems.raise_any()
        if len(failures) > 1:
            raise DataError("\n\n".join(map(str, failures)))
        if failures:
            raise failures[0]
        return Plan(graph, steps)

    def _step(self, node: Node, parents: list[Step]) -> Step:
        # A stage object is made once for each way of writing it, so its identity will do.
        known_as = (id(node.stage), node.id, None if parents else node.seed, *parents)
        if known_as not in self.known:
            if parents:
                with explained(node.where, node.entry):
                    step = plan_step(node, parents, strict=True)
                    self.known[known_as] = replace(step, schema=in_original_units(step))
            else:
                self.known[known_as] = self.read(node)
        return self.known[known_as]


def _check_names(
    declared: Declared, node: Node, sound: Step, faulty: list[Declared], spec: Spec
) -> None:
    """Report the column names that would be unknown even if the stages above were mended."""
    above = str([stage.item.plain() for stage in faulty]).casefold()
    stems = tuple(f"{name}_" for name in sound.schema.names())
    selectors = options.found(node.stage, Selector)
    names = [*options.found(node.stage, Name), *(n for s in selectors for n in (*s, *s.exclude))]
    unknown_code = any(stage.entry and stage.entry.fingerprint for stage in faulty)
    for name in names:
        if not (unknown_code or name.startswith(stems) or name.strip("*").casefold() in above):
            try:
                Selector((name,)).resolve(sound.schema)
            except SpecError as error:
                spec.problems.found.append(_at_option(f"{node.where}\n  {error}", declared))


def _at_option(message: str, declared: Declared) -> str:
    """Point at the line of the option that holds the first name which the message quotes."""
    where, _, cause = message.partition("\n")
    if where == declared.where() and (name := re.search(r'"([^"]+)"', cause)):
        for key, item in declared.item.without("use", "id", "from").value.items():
            if name[1] in options.found(item.plain(), str):
                return f"{declared.where(key)}\n{cause}"
    return message
