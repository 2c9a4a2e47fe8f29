"""What another process must share with this one for their results to be the same."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from nnflow.contract import DataError
from nnflow.engine.schedule import Task
from nnflow.engine.step import Step
from nnflow.engine.worker import Worker
from nnflow.registry import fingerprint
from nnflow.registry.catalogue import Registry
from nnflow.registry.local import Bundle
from nnflow.store.cache import Store


class Setting(NamedTuple):
    cache: Path
    bundles: list[Bundle]
    uses: list[str]  # the stages that come from plugins
    versions: dict[str, str]
    force: bool
    verify: bool

    @staticmethod
    def of(
        worker: Worker, registry: Registry, tasks: Mapping[str, Task], given: Mapping[str, Step]
    ) -> "Setting":
        nodes = [task.node for task in tasks.values()] + [step.node for step in given.values()]
        uses = sorted({node.entry.use for node in nodes if node.entry.fingerprint})
        versions = _versions(registry, uses)
        return Setting(
            worker.store.root, registry.bundles, uses, versions, worker.force, worker.verify
        )

    def worker(self) -> Worker:
        """In the other process. It loads the plugins, so nodes can be unpickled only after it."""
        own = _versions(Registry(self.bundles), self.uses)
        if other := [
            f"{name} {own.get(name, 'missing')} instead of {version}"
            for name, version in self.versions.items()
            if own.get(name) != version
        ]:
            raise DataError(f"has other versions: {'; '.join(other)}.")
        return Worker(Store(self.cache), self.force, self.verify)


def _versions(registry: Registry, uses: list[str]) -> dict[str, str]:
    own = fingerprint.of_nnflow()
    versions = {"nnflow's code": own.code[:12], **own.libraries}
    for use in uses:
        if plugin := registry[use].fingerprint:
            versions |= {f"the code of {use}": plugin.code[:12], **plugin.libraries}
    return versions
