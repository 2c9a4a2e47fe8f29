"""Making sure that the installed code which runs is the code which was fingerprinted.

Python would trust a `.pyc` whose source has kept its size and time, and would keep a module that
was edited after its import. Either would store the old code's result under the new code's key.
"""

import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from nnflow.contract.hooks import IMPORTED_AT
from nnflow.registry import sources
from nnflow.registry.fingerprint import Code

_pinned: dict[str, bytes] = {}  # by file name
_tops: set[str] = set()
_loaded: dict[str, Mapping[Path, str]] = {}  # for each plugin, the digests that it last ran with


def pin(plugin: str, code: Code) -> bool:
    """Have imports run these sources. True if modules that ran others had to be forgotten.

    `plugin` is its top module.
    """
    if code.tops and _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    _tops.update(code.tops)
    _pinned.update({str(file): source for file, source in code.modules.items()})
    digests, earlier = code.digests, _loaded.get(plugin, {})
    _loaded[plugin] = {**earlier, **digests}
    tops = {plugin, *code.tops}
    modules = {n: m for n, m in list(sys.modules.items()) if n.partition(".")[0] in tops}
    edited = any(earlier.get(file, digest) != digest for file, digest in digests.items())
    if not (edited or any(map(_outdated, modules.values()))):
        return False
    for name in modules:
        sys.modules.pop(name, None)
    return True


def _outdated(module: ModuleType) -> bool:
    loader = getattr(module, "__loader__", None)
    if not isinstance(loader, SourceFileLoader) or loader.path not in _pinned:
        return False
    source = _pinned[loader.path]
    if isinstance(loader, _Loader):
        return sources.read(loader.source).digest != sources.read(source).digest
    # The program imported it by itself: from a file that may have changed, or from a stale `.pyc`.
    file = Path(loader.path)
    if not file.exists() or file.stat().st_ctime_ns > IMPORTED_AT:
        return True
    return loader.get_code(loader.name) != compile(source, file, "exec", dont_inherit=True)


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str) -> None:
        super().__init__(name, path)
        self.source = _pinned[path]

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.source, self.path, "exec", dont_inherit=True)


class _Finder:
    """Lets the usual finders find a module, and then has it run from the pinned source."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # A reload asks for what the file holds now, and `_outdated` will see that it happened.
        if name.partition(".")[0] not in _tops or target:
            return None
        specs = (f.find_spec(name, path) for f in sys.meta_path if f is not _Finder)
        spec = next(filter(None, specs), None)
        if spec and type(spec.loader) is SourceFileLoader and spec.origin in _pinned:
            spec.loader = _Loader(name, spec.origin)
        return spec
