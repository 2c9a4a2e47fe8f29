"""Doing a graph of nodes here: in turn, or on threads. Stages do their work without the GIL."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from nnflow.contract import NnflowError
from nnflow.engine.node import Node
from nnflow.engine.step import Step
from nnflow.engine.worker import Worker
from nnflow.numerics.threads import short_turns


class Task(NamedTuple):
    node: Node
    after: tuple[str, ...]  # the names of the tasks that give its inputs


@dataclass(frozen=True)
class Failure:
    """In place of a step that failed, or that waited for one that did."""

    error: NnflowError


Done: TypeAlias = Step | Failure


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


def execute(
    tasks: Mapping[str, Task], given: Mapping[str, Step], worker: Worker, jobs: int
) -> dict[str, Done]:
    """`tasks` come after their inputs. A failure stops only what depends on it."""
    done: dict[str, Done] = dict(given)
    if jobs == 1:
        for name, task in tasks.items():
            done[name] = attempt(worker, task.node, [done[parent] for parent in task.after])
        return done

    futures: dict[str, Future[Done]] = {}

    def work(task: Task) -> Done:
        parents = [given[name] if name in given else futures[name].result() for name in task.after]
        return attempt(worker, task.node, parents)

    # The pool starts tasks in order, so whatever one waits for is already under way.
    pool = ThreadPoolExecutor(jobs)
    try:
        with short_turns():
            for name in _by_depth(tasks):
                futures[name] = pool.submit(work, tasks[name])
            return done | {name: futures[name].result() for name in tasks}
    except BaseException:
        worker.stop.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _by_depth(tasks: Mapping[str, Task]) -> list[str]:
    """Neighbours in this order seldom wait for each other."""
    depths: dict[str, int] = {}
    for name, task in tasks.items():
        depths[name] = 1 + max((depths.get(parent, 0) for parent in task.after), default=0)
    return sorted(tasks, key=depths.__getitem__)
