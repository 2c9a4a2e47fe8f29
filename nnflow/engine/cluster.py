"""Sending a graph of nodes to dask.distributed. Tables stay in the shared cache folder."""

import os
import pickle
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from nnflow.contract import DataError, NnflowError, SpecError
from nnflow.engine.schedule import Done, Failure, Task, attempt
from nnflow.engine.step import Step
from nnflow.engine.worker import Worker
from nnflow.registry import fingerprint
from nnflow.registry.catalogue import Registry
from nnflow.registry.local import Bundle
from nnflow.store.cache import Store

if TYPE_CHECKING:
    from distributed import Client

_PATIENCE = 8  # seconds to wait for a scheduler, and for a first worker
_ABANDONED = 60  # seconds that a run goes on without any worker


class _Setting(NamedTuple):
    """What a worker must share with the client for their results to be the same."""

    cache: Path
    token: Path  # a file in the cache that the client has just written
    bundles: list[Bundle]
    versions: dict[str, str]
    uses: list[str]
    force: bool
    verify: bool


def execute(
    tasks: Mapping[str, Task],
    given: Mapping[str, Step],
    worker: Worker,
    registry: Registry,
    address: str,
) -> dict[str, Done]:
    """As `schedule.execute`, on the cluster whose scheduler is at `address`."""
    nodes = [task.node for task in tasks.values()] + [step.node for step in given.values()]
    uses = sorted({node.entry.use for node in nodes if node.entry.fingerprint})
    token = worker.store.locks.folder / f"{os.urandom(16).hex()}.lock"
    setting = pickle.dumps(
        _Setting(
            worker.store.root,
            token,
            registry.bundles,
            _versions(registry, uses),
            uses,
            worker.force,
            worker.verify,
        )
    )
    # All is pickled here, so that the scheduler, which has no plugins, never has to open it.
    graph: dict[str, Any] = {f"{token.stem}-{n}": pickle.dumps(s) for n, s in given.items()}
    keys = {name: f"{task.node.id}-{name}-{token.stem}" for name, task in tasks.items()}
    for name, task in tasks.items():
        inputs = [keys.get(parent, f"{token.stem}-{parent}") for parent in task.after]
        graph[keys[name]] = (_work, setting, pickle.dumps(task.node), *inputs)
    token.touch()
    try:
        with _connected(address) as client:
            _check_workers(client, setting)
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
            results[names[future]] = pickle.loads(content)
            worker.watcher.finished(tasks[names[future]].node)
        waiting.difference_update(ready)
    return results


def _versions(registry: Registry, uses: list[str]) -> dict[str, str]:
    own = fingerprint.of_nnflow()
    versions = {"nnflow's code": own.code[:12], **own.libraries}
    for use in uses:
        if plugin := registry[use].fingerprint:
            versions |= {f"the code of {use}": plugin.code[:12], **plugin.libraries}
    return versions


# What follows runs on the workers.


@lru_cache(maxsize=4)
def _worker(setting: bytes) -> Worker:
    wanted: _Setting = pickle.loads(setting)
    if not wanted.token.exists() or not os.access(wanted.cache, os.W_OK):
        raise DataError(
            f"has no access to the cache {wanted.cache}.\n"
            "Give --cache a folder that every worker can write under the same path."
        )
    own = _versions(Registry(wanted.bundles), wanted.uses)
    if other := [
        f"{name} {own.get(name, 'missing')} instead of {version}"
        for name, version in wanted.versions.items()
        if own.get(name) != version
    ]:
        raise DataError(f"has other versions: {'; '.join(other)}.\nInstall the same everywhere.")
    return Worker(Store(wanted.cache), wanted.force, wanted.verify)


def _complaint(setting: bytes) -> str:
    try:
        _worker(setting)
    except NnflowError as error:
        return str(error)
    return ""


def _work(setting: bytes, node: bytes, *parents: bytes) -> bytes:
    if complaint := _complaint(setting):  # it joined after the run began
        return pickle.dumps(Failure(DataError(f"A Dask worker {complaint}")))
    done = attempt(_worker(setting), pickle.loads(node), list(map(pickle.loads, parents)))
    return pickle.dumps(done)
