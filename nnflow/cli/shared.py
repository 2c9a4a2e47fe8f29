"""The arguments that several commands take."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from nnflow.engine.session import Options

SpecPath = Annotated[Path, Argument(metavar="SPEC", help="A YAML or JSON spec.")]
Sets = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override the spec: net.hidden=[32], seed=3."),
]
Cache = Annotated[
    Path | None,
    Option(metavar="FOLDER", help="By default NNFLOW_CACHE, or else .nnflow beside the spec."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Force = Annotated[bool, Option("--force", help="Run every stage, cached or not.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
]
StageId = Annotated[
    str | None,
    Option("--stage", metavar="ID", help="By default the only trainer that no other follows."),
]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE", help="A local plugin file to load.")
]


@contextmanager
def working(sets: list[str] | None, cache: Path | None) -> Iterator["Options"]:
    """The API's options for these arguments, while progress shows."""
    from nnflow.cli.progress import bars
    from nnflow.spec.overrides import parse_assignments

    changes = parse_assignments(sets or ())
    # Whatever a plugin prints must not end up in JSON or CSV.
    with bars() as watcher, redirect_stdout(sys.stderr):
        yield {"set": changes, "cache": cache, "watcher": watcher}
