"""Loading one plugin, to learn which stages it offers and which code stands behind them."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module, metadata
from typing import Literal, NamedTuple, TypeAlias

import pluggy

from nnflow.contract import SpecError, hooks
from nnflow.registry.blame import blame
from nnflow.registry.fingerprint import Code, Fingerprint
from nnflow.registry.local import Bundle
from nnflow.registry.pinning import pin

Stages: TypeAlias = Mapping[str, type | str]

_importing = threading.RLock()


class Plugin(NamedTuple):
    kind: Literal["built in", "package", "file"]
    name: str

    def __str__(self) -> str:
        return "nnflow itself" if self.kind == "built in" else f"the plugin {self.kind} {self.name}"


BUILT_IN = Plugin("built in", "nnflow")


class Offer(NamedTuple):
    plugin: Plugin
    stages: Stages
    fingerprint: Fingerprint | None


def built_in() -> Offer:
    return Offer(BUILT_IN, _asked(import_module("nnflow.stages")), None)


def local(bundle: Bundle) -> Offer:
    def load() -> Stages:
        return {
            use: bundle.qualified(target) if isinstance(target, str) else target
            for use, target in _asked(bundle.load()).items()
        }

    plugin = Plugin("file", bundle.path.name)
    return _offer(plugin, bundle.package, load, lambda stages: Code.of_bundle(bundle))


def installed(point: metadata.EntryPoint) -> Offer:
    plugin = Plugin("package", point.dist.name if point.dist else point.module)
    top = point.module.partition(".")[0]

    def load() -> Stages:
        for use in (stages := _asked(point.load())):
            if use.partition(".")[0] != point.name:
                raise SpecError(
                    f'Its stage "{use}" must start with "{point.name}.", its entry point.'
                )
        return stages

    def survey(stages: Stages) -> Code:
        homes = (t if isinstance(t, str) else getattr(t, "__module__", "") for t in stages.values())
        tops = sorted(home.replace(":", ".").partition(".")[0] for home in homes)
        return Code.of_packages([top, *tops], plugin.name)

    return _offer(plugin, top, load, survey)


def _offer(
    plugin: Plugin, top: str, load: Callable[[], Stages], survey: Callable[[Stages], Code]
) -> Offer:
    files: set[str] = set()
    with _importing, loading(plugin, files):
        pin(top, code := survey({}))
        files.update(map(str, code.modules))
        stages = load()
        # Loading may bring more code to light, as when a plugin adds to `sys.path`.
        if pin(top, code := survey(stages)):
            stages = load()
    return Offer(plugin, stages, code.fingerprint)


def _asked(module: object) -> Stages:
    manager = pluggy.PluginManager("nnflow")
    manager.add_hookspecs(hooks)
    manager.register(module)
    if not manager.hook.nnflow_stages.get_hookimpls():
        raise SpecError("It has no function `nnflow_stages` marked with `@hookimpl`.")
    stages = next(iter(manager.hook.nnflow_stages()), None)
    if not (isinstance(stages, Mapping) and all(isinstance(use, str) for use in stages)):
        raise SpecError('Its `nnflow_stages` must return a dict, such as {"acme.asinh": Asinh}.')
    return stages


@contextmanager
def loading(plugin: Plugin, files: Collection[str] = ()) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, SpecError) else blame(error, files)
        raise SpecError(f"Could not load {plugin}.\n{cause}") from error
