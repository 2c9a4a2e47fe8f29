"""Every stage that a spec may use: built in, installed, or in its local plugin files."""

import traceback
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata
from pkgutil import resolve_name
from types import ModuleType
from typing import Literal, NamedTuple

import pluggy

from nnflow.contract import SpecError, Stage, hooks, suggest
from nnflow.registry import fingerprint
from nnflow.registry.fingerprint import Fingerprint
from nnflow.registry.local import Bundle
from nnflow.registry.vetting import vet


class Plugin(NamedTuple):
    kind: Literal["built in", "package", "file"]
    name: str

    def __str__(self) -> str:
        return "nnflow itself" if self.kind == "built in" else f"the plugin {self.kind} {self.name}"


BUILT_IN = Plugin("built in", "nnflow")


@dataclass(frozen=True)
class Entry:
    use: str
    stage: type[Stage]
    plugin: Plugin
    fingerprint: Fingerprint | None  # of a plugin; nnflow's own goes with every stage


class _Claim(NamedTuple):
    target: type | str
    plugin: Plugin
    module: ModuleType
    bundle: Bundle | None = None


class UnknownStage(SpecError):
    pass


class Registry:
    """Loads an installed plugin only once a name with its prefix is asked for."""

    def __init__(self, bundles: Iterable[Bundle] = ()) -> None:
        self.bundles: list[Bundle] = []
        self._claims: dict[str, list[_Claim]] = {}
        self._entries: dict[str, Entry] = {}
        self._prefixes: set[str] = set()
        self._register(import_module("nnflow.stages"), BUILT_IN)
        for bundle in bundles:
            self.add(bundle)

    def add(self, bundle: Bundle) -> None:
        if bundle not in self.bundles:
            plugin = Plugin("file", bundle.path.name)
            with _loading(plugin, [str(file) for file, _ in bundle.modules.values()]):
                self._register(bundle.load(), plugin, bundle)
            self.bundles.append(bundle)

    def __getitem__(self, use: str) -> Entry:
        if use not in self._entries:
            self._load_installed(use.partition(".")[0])
            claims = self._claims.get(use, [])
            if not claims:
                raise UnknownStage(f'There is no stage "{use}". {self._hint(use)}')
            if len(claims) > 1:
                rivals = " and ".join(str(claim.plugin) for claim in claims)
                raise SpecError(f'The name "{use}" is claimed by {rivals}.\nRename or remove one.')
            self._entries[use] = _entry(use, claims[0])
        return self._entries[use]

    def everything(self, *, installed: bool = True) -> tuple[list[Entry], list[SpecError]]:
        """Every stage that loads, and the errors of those that do not."""
        entries, errors = [], []
        for prefix in sorted({point.name for point in _entry_points()} if installed else ()):
            try:
                self._load_installed(prefix)
            except SpecError as error:
                errors.append(error)
        for use in list(self._claims):
            try:
                entries.append(self[use])
            except SpecError as error:
                errors.append(error)
        return entries, errors

    def _hint(self, use: str) -> str:
        hint = suggest(use, self._claims)
        if hint.startswith("Did"):
            return hint
        return "`nnflow stages` lists them; a plugin must be installed, or listed under `plugins`."

    def _load_installed(self, prefix: str) -> None:
        if prefix in self._prefixes:
            return
        for point in _entry_points().select(name=prefix):
            plugin = Plugin("package", point.dist.name if point.dist else point.module)
            with _loading(plugin):
                self._register(point.load(), plugin, prefix=prefix)
        self._prefixes.add(prefix)

    def _register(
        self, module: ModuleType, plugin: Plugin, bundle: Bundle | None = None, prefix: str = ""
    ) -> None:
        manager = pluggy.PluginManager("nnflow")
        manager.add_hookspecs(hooks)
        manager.register(module)
        manager.check_pending()
        if not manager.hook.nnflow_stages.get_hookimpls():
            raise SpecError("It has no function `nnflow_stages` marked with `@hookimpl`.")
        for stages in manager.hook.nnflow_stages():
            for use, target in stages.items():
                if prefix and use.partition(".")[0] != prefix:
                    raise SpecError(
                        f'Its stage "{use}" must start with "{prefix}.", its entry point.'
                    )
                self._claims.setdefault(use, []).append(_Claim(target, plugin, module, bundle))


@cache
def _entry_points() -> metadata.EntryPoints:
    return metadata.entry_points(group="nnflow")


def _entry(use: str, claim: _Claim) -> Entry:
    target, plugin, module, bundle = claim
    with _loading(plugin):
        if isinstance(target, str):
            path, _, name = target.partition(":")
            target = resolve_name(f"{bundle.qualified(path) if bundle else path}:{name}")
        target = vet(target)
    if plugin == BUILT_IN:
        return Entry(use, target, plugin, None)
    if bundle:
        return Entry(use, target, plugin, fingerprint.of_bundle(bundle))
    names = (getattr(module, "__module__", None) or module.__name__, target.__module__)
    tops = sorted({name.partition(".")[0] for name in names} - {"nnflow"})
    return Entry(use, target, plugin, fingerprint.of_packages(*tops))


@contextmanager
def _loading(plugin: Plugin, files: Collection[str] = ()) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, SpecError) else blame(error, files)
        raise SpecError(f"Could not load {plugin}.\n{cause}") from error


def blame(error: BaseException, files: Collection[str] = ()) -> str:
    """An unexpected exception, with the last line that it passed through in any of `files`."""
    if isinstance(error, SyntaxError):
        return f"SyntaxError: {error.msg}\nat {error.filename}:{error.lineno}"
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename[:1] != "<"]
    own = [frame for frame in frames if frame.filename in files] or frames
    where = "".join(f"\nat {f.filename}:{f.lineno}: {f.line}" for f in own[-1:])
    return f"{type(error).__name__}: {error}{where}"
