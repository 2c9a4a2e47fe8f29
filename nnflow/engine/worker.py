"""Getting one node's result: from the cache, or by running it."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa

from nnflow.contract import Context, DataError, Fitted, Source, Trainer
from nnflow.engine.compute import compute
from nnflow.engine.inversion import finished
from nnflow.engine.keys import Key, file_digests, key_of
from nnflow.engine.node import Node, explained
from nnflow.engine.step import Outcome, Step, plan_step, with_reader_columns
from nnflow.numerics.threads import one_blas_thread
from nnflow.stamps import Stamps, stamp
from nnflow.store.cache import Store
from nnflow.store.digests import digest_json
from nnflow.store.result import Result


class Watcher:
    """Told how a run goes, from any thread. This one does nothing with it."""

    def expect(self, nodes: int) -> None: ...
    def progress(self, node: Node, done: float, total: float) -> None: ...
    def finished(self, node: Node) -> None: ...


class Stopped(BaseException):
    """Unwinds a stage whose run has been interrupted, past any `except Exception` in it."""


@dataclass
class Worker:
    store: Store
    force: bool = False
    verify: bool = False  # compute even what is cached, and compare
    watcher: Watcher = field(default_factory=Watcher)
    stamps: Stamps = field(default_factory=Stamps)  # of the data files that keys were made from
    stop: threading.Event = field(default_factory=threading.Event)

    def do(self, node: Node, parents: Sequence[Step]) -> Step:
        with explained(node.where, node.entry):
            step, key, stamps = self._keyed(node, parents)
            found = None if self.force else self._lookup(key, node)
            if found and not self.verify:
                return self._completed(step, found)
            # Only trainers are sure enough to draw that each seed may go ahead by itself.
            turn = _seeded(key, node) if isinstance(node.stage, Trainer) else key
            with self.store.locks.key(digest_json(turn), lambda: self._progress(node, 0, 0)):
                if not (found or self.force):
                    found = self._lookup(key, node)  # another run may just have made it
                outcome = found or self._run(step, key, stamps)
            if self.verify:
                again = self._run(step, key, stamps, keep=False)
                same = len({(o.own.digest, o.own.state) for o in (outcome, again)}) == 1
                outcome = replace(outcome, ran=True, seconds=again.seconds, unstable=not same)
            return self._completed(step, outcome)

    def peek(self, node: Node, parents: Sequence[Step]) -> Step | Key:
        """The step if it is cached, or else the key that it would have."""
        with explained(node.where, node.entry):
            step, key, _ = self._keyed(node, parents)
            found = self._lookup(key, node)
            return self._completed(step, found) if found else _seeded(key, node)

    def _keyed(self, node: Node, parents: Sequence[Step]) -> tuple[Step, Key, Stamps]:
        step, stamps = plan_step(node, parents, strict=False), Stamps()
        key = key_of(step, file_digests(node, self.store.root, stamps))
        self.stamps.update(stamps)
        return step, key, stamps

    def _lookup(self, key: Key, node: Node) -> Outcome | None:
        for candidate in (key, _seeded(key, node)):
            if result := self.store.lookup(digest_json(candidate)):
                return Outcome(result, result, candidate, ran=False)
        return None

    def _run(self, step: Step, key: Key, stamps: Stamps, *, keep: bool = True) -> Outcome:
        node, started = step.node, time.perf_counter()
        self._progress(node, 0, 0)
        ctx = Context(node.entry.use, node.seed, step.planned, fold=node.fold)
        ctx.on_progress = lambda done, total: self._progress(node, done, total)
        if model := step.model():
            ctx.model = Fitted(model.stage, self.store.state(model.done.own))
        inputs = [(p.done.result, self.store.table(p.done.result)) for p in step.parents]
        table, state = compute(step.stage, [table for _, table in inputs], ctx)
        if key["files"] and self._edited(node, key, stamps):
            ctx.warn("A file changed while it was being read, so this result will not be reused.")
            self.stamps.doubtful, keep = True, False
        key = _seeded(key, node) if ctx.drew else key
        name = digest_json(key if keep else [key, "never looked up"])
        result = self.store.save(name, table, state, ctx.warnings, inputs)
        return Outcome(result, result, key, True, time.perf_counter() - started)

    def _edited(self, node: Node, key: Key, then: Stamps) -> bool:
        touched = [path for path, was in then.seen.items() if stamp(path) != was]
        if not (touched or then.doubtful):
            return False
        # Folders change for other reasons too, but a file may have been changed and changed back.
        return bool(file_digests(node, self.store.root, Stamps()) != key["files"]) or any(
            Path(path).is_file() for path in touched
        )

    def _completed(self, step: Step, outcome: Outcome) -> Step:
        if not step.parents:
            pa.default_memory_pool().release_unused()  # parsing leaves a file's worth behind
            return replace(with_reader_columns(step, outcome.own.schema), outcome=outcome)
        step = replace(step, written=_written(step, outcome.own))
        with one_blas_thread:
            result = finished(step, outcome.own, self.store, force=self.force)
        return replace(step, schema=result.schema, outcome=replace(outcome, result=result))

    def _progress(self, node: Node, done: float, total: float) -> None:
        if self.stop.is_set():
            raise Stopped
        self.watcher.progress(node, done, total)


def _seeded(key: Key, node: Node) -> Key:
    return {**key, "seed": node.seed}


def _written(step: Step, result: Result) -> dict[str, Source]:
    """What the plan declared, and any column that changed without its saying so."""
    written = {name: source for name, source in step.written.items() if name in result.schema}
    if step.stage.row_use not in ("training", "summary"):
        earlier = step.parents[0].done.result.places
        for name in result.schema.names():
            if name not in written and earlier[name].digest != result.places[name].digest:
                if result.schema[name].role == "prediction":
                    raise DataError(
                        f'It changed "{name}", which its `plan` does not declare, so `predict` '
                        "would leave it out.\nDeclare it there with `schema.with_column`."
                    )
                written[name] = Source(tuple(dict.fromkeys([name, *step.reads()])))
    return written
