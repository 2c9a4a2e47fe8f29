"""Progress bars on stderr, if it is a terminal."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from nnflow.cli.terminal import harmless
from nnflow.engine.node import Node
from nnflow.engine.worker import Watcher

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


class _Bars(Watcher):
    """One bar for the whole run, and one for each stage at work."""

    def __init__(self, display: "Progress") -> None:
        self.display = display
        self.lock = threading.Lock()
        self.whole: TaskID | None = None
        self.bars: dict[Node, TaskID] = {}

    def expect(self, nodes: int) -> None:
        if self.whole is not None:
            self.display.remove_task(self.whole)
        self.whole = self.display.add_task("all stages", total=nodes)

    def progress(self, node: Node, done: float, total: float) -> None:
        with self.lock:
            if node not in self.bars:
                name = harmless(f"{node.id} ({node.entry.use})")
                self.bars[node] = self.display.add_task(name, total=None)
            if total:
                self.display.update(self.bars[node], completed=done, total=total)

    def finished(self, node: Node) -> None:
        with self.lock:
            if node in self.bars:
                self.display.remove_task(self.bars.pop(node))
        if self.whole is not None:
            self.display.advance(self.whole)


@contextmanager
def bars() -> Iterator[Watcher]:
    if not sys.stderr.isatty():
        yield Watcher()
        return
    from rich import progress
    from rich.console import Console

    parts = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    with progress.Progress(
        *parts, console=console, transient=True, redirect_stdout=False
    ) as display:
        yield _Bars(display)
