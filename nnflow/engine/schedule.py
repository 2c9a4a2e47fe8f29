"""Doing a graph of nodes here: in turn, or on threads."""

import pickle
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import NamedTuple, TypeAlias

from nnflow.contract import NnflowError
from nnflow.engine.node import Node
from nnflow.engine.step import Step
from nnflow.engine.worker import Worker


class Task(NamedTuple):
    node: Node
    after: tuple[str, ...]  # the names of the tasks that give its inputs


@dataclass(frozen=True)
class Failure:
    """In place of a step that failed, or that waited for one that did."""

    error: NnflowError


Done: TypeAlias = Step | Failure


def packed(done: Done) -> bytes:
    """For another process. Its ancestors go first, or a long spec would overflow pickle's stack."""
    return pickle.dumps(done.lineage() if isinstance(done, Step) else [done])


def unpacked(content: bytes) -> Done:
    return pickle.loads(content)[-1]


def attempt(worker: Worker, node: Node, parents: Sequence[Done]) -> Done:
    steps = [parent for parent in parents if isinstance(parent, Step)]
    try:
        if len(steps) < len(parents):
            return next(parent for parent in parents if isinstance(parent, Failure))
        return worker.do(node, steps)
    except NnflowError as error:
        return Failure(error)
    finally:
        worker.watcher.finished(node)


def cached_steps(
    tasks: Mapping[str, Task], given: Mapping[str, Step], worker: Worker
) -> dict[str, Step]:
    """`given`, and the steps that need no computing."""
    found = dict(given)
    for name, task in tasks.items():
        if found.keys() >= set(task.after):
            with suppress(NnflowError):  # doing it will say what is wrong
                step = worker.peek(task.node, [found[parent] for parent in task.after])
                if isinstance(step, Step):
                    found[name] = step
    return found


def execute(
    tasks: Mapping[str, Task], given: Mapping[str, Done], worker: Worker, jobs: int
) -> dict[str, Done]:
    """`tasks` come after their inputs. A failure stops only what depends on it."""
    done: dict[str, Done] = dict(given)
    if jobs == 1:
        for name, task in tasks.items():
            done[name] = attempt(worker, task.node, [done[parent] for parent in task.after])
        return done

    sorter = TopologicalSorter({name: tasks.keys() & task.after for name, task in tasks.items()})
    sorter.prepare()
    running: dict[Future[Done], str] = {}
    with ThreadPoolExecutor(jobs) as pool:
        try:
            while sorter.is_active():
                for name in sorter.get_ready():
                    parents = [done[parent] for parent in tasks[name].after]
                    running[pool.submit(attempt, worker, tasks[name].node, parents)] = name
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    done[name := running.pop(future)] = future.result()
                    sorter.done(name)
        except BaseException:
            worker.stop.set()
            pool.shutdown(cancel_futures=True)
            raise
    return {name: done[name] for name in (*given, *tasks)}
