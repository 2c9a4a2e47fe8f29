"""Sending a graph of nodes to dask.distributed. Tables stay in the shared cache folder."""

import os
import pickle
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from nnflow.contract import DataError, NnflowError, SpecError
from nnflow.engine.schedule import Done, Failure, Task, attempt, packed, unpacked
from nnflow.engine.setting import Setting
from nnflow.engine.step import Step
from nnflow.engine.worker import Worker

if TYPE_CHECKING:
    from distributed import Client

_PATIENCE = 8  # seconds to wait for a scheduler, and for a first worker
_ABANDONED = 60  # seconds that a run goes on without any worker


def execute(
    tasks: Mapping[str, Task],
    given: Mapping[str, Step],
    worker: Worker,
    setting: Setting,
    address: str,
) -> dict[str, Done]:
    """As `schedule.execute`, on the cluster whose scheduler is at `address`."""
    # A worker that sees this file has the same cache.
    token = worker.store.locks.folder / f"{os.urandom(16).hex()}.lock"
    sent = pickle.dumps((token, setting))
    # All is pickled here, so that the scheduler, which has no plugins, never has to open it.
    graph: dict[str, Any] = {f"{token.stem}-{n}": packed(s) for n, s in given.items()}
    keys = {name: f"{task.node.id}-{name}-{token.stem}" for name, task in tasks.items()}
    for name, task in tasks.items():
        inputs = [keys.get(parent, f"{token.stem}-{parent}") for parent in task.after]
        graph[keys[name]] = (_work, sent, pickle.dumps(task.node), *inputs)
    token.touch()
    try:
        with _connected(address) as client:
            _check_workers(client, sent)
            futures = client.get(graph, list(keys.values()), sync=False)
            results = _collect(client, dict(zip(futures, tasks, strict=True)), tasks, worker)
    finally:
        token.unlink(missing_ok=True)
    return {**given, **{name: results[name] for name in tasks}}


@contextmanager
def _connected(address: str) -> Iterator["Client"]:
    try:
        from distributed import Client
    except ImportError as error:
        raise SpecError("--scheduler needs Dask.\nInstall nnflow with its `dask` extra.") from error
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DataError(f"Could not reach a Dask scheduler at {address}: {error}.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError as error:
            raise DataError(f"The Dask scheduler at {address} has no workers.") from error
        yield client


def _check_workers(client: "Client", setting: bytes) -> None:
    try:
        complaints = client.run(_complaint, setting)
    except Exception as error:
        raise DataError(f"A Dask worker cannot run nnflow: {error}") from error
    if found := [f"The Dask worker {name} {text}" for name, text in complaints.items() if text]:
        raise DataError("\n".join(found))


def _collect(
    client: "Client", names: dict[Any, str], tasks: Mapping[str, Task], worker: Worker
) -> dict[str, Done]:
    results: dict[str, Done] = {}
    waiting, staffed = set(names), time.monotonic()
    while waiting:
        time.sleep(0.05)
        if (idle := time.monotonic() - staffed) > 1 and client.nthreads():
            staffed = time.monotonic()
        elif idle > _ABANDONED:
            raise DataError("Every Dask worker is gone. What they finished is cached.")
        ready = [future for future in waiting if future.done()]
        if lost := next((future for future in ready if future.status != "finished"), None):
            cause = lost.exception() if lost.status == "error" else "it was cancelled"
            raise DataError(f"{tasks[names[lost]].node.where}\n  Dask could not run it: {cause}")
        for future, content in zip(ready, client.gather(ready), strict=True):
            results[names[future]] = unpacked(content)
            worker.watcher.finished(tasks[names[future]].node)
        waiting.difference_update(ready)
    return results


# What follows runs on the workers.


@lru_cache(maxsize=4)
def _worker(setting: bytes) -> Worker:
    wanted: Setting
    token, wanted = pickle.loads(setting)
    if not token.exists() or not os.access(wanted.cache, os.W_OK):
        raise DataError(
            f"has no access to the cache {wanted.cache}.\n"
            "Give --cache a folder that every worker can write under the same path."
        )
    try:
        return wanted.worker()
    except DataError as error:
        raise DataError(f"{error}\nInstall the same everywhere.") from error


def _complaint(setting: bytes) -> str:
    try:
        _worker(setting)
    except NnflowError as error:
        return str(error)
    return ""


def _work(setting: bytes, node: bytes, *parents: bytes) -> bytes:
    if complaint := _complaint(setting):  # it joined after the run began
        return packed(Failure(DataError(f"A Dask worker {complaint}")))
    done = attempt(_worker(setting), pickle.loads(node), list(map(unpacked, parents)))
    return packed(done)
