"""`graph`: the DAG as text, Mermaid or DOT."""

import re
from enum import StrEnum
from typing import Annotated

from typer import Option

from nnflow.cli.shared import Sets, SpecPath
from nnflow.cli.terminal import columns, say


class Format(StrEnum):
    text = "text"
    mermaid = "mermaid"
    dot = "dot"


def graph(
    spec: SpecPath,
    format: Annotated[Format, Option("--format", "-f", help="How to write it.")] = Format.text,
    sets: Sets = None,
) -> None:
    """Print the DAG. It reads no data."""
    from nnflow.engine.graph import build_graph
    from nnflow.spec.loader import load_spec
    from nnflow.spec.overrides import parse_assignments

    loaded = load_spec(spec, parse_assignments(sets or ()))
    nodes = build_graph(loaded).nodes
    loaded.problems.raise_any()
    if format is Format.text:
        rows = [(name, node.entry.use, ", ".join(node.inputs)) for name, node in nodes.items()]
        say(columns(("stage", "use", "from"), rows))
        return
    # Numbered, since an id such as `end` or `node` means something in these languages.
    marks = {name: f"n{number}" for number, name in enumerate(nodes)}
    edges = [(marks[parent], marks[name]) for name, node in nodes.items() for parent in node.inputs]
    if format is Format.mermaid:
        boxes = [
            f'{marks[n]}["{_coded(n, "#")}<br/>{_coded(v.entry.use, "#")}"]'
            for n, v in nodes.items()
        ]
        say("\n  ".join(["flowchart TD", *boxes, *(f"{a} --> {b}" for a, b in edges)]))
    else:
        boxes = [
            f'{marks[n]} [label="{_coded(n, "&#")}\\n{_coded(v.entry.use, "&#")}"];'
            for n, v in nodes.items()
        ]
        lines = [
            "digraph nnflow {",
            "node [shape=box];",
            *boxes,
            *(f"{a} -> {b};" for a, b in edges),
        ]
        say("\n  ".join(lines) + "\n}")


def _coded(text: str, entity: str) -> str:
    """With every character that could be markup as a numeric entity."""
    return re.sub(r"[^\w .-]", lambda match: f"{entity}{ord(match[0])};", text)
