"""Every stage that a spec may use: built in, installed, or in its local plugin files."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from pkgutil import resolve_name

from nnflow.contract import SpecError, Stage, suggest
from nnflow.registry import offers
from nnflow.registry.distributions import entry_points
from nnflow.registry.fingerprint import Fingerprint
from nnflow.registry.local import Bundle
from nnflow.registry.offers import Offer, Plugin, loading
from nnflow.registry.vetting import vet


@dataclass(frozen=True)
class Entry:
    use: str
    stage: type[Stage]
    plugin: Plugin
    fingerprint: Fingerprint | None  # of a plugin; nnflow's own goes with every stage

    @property
    def files(self) -> frozenset[str]:
        """The source files of its plugin, for `blame`."""
        return self.fingerprint.files if self.fingerprint else frozenset()


class UnknownStage(SpecError):
    pass


class Registry:
    """Loads an installed plugin only once a name with its prefix is asked for."""

    def __init__(self, bundles: Iterable[Bundle] = ()) -> None:
        self.bundles: list[Bundle] = []
        self._claims: dict[str, list[Offer]] = {}
        self._entries: dict[str, Entry] = {}
        self._prefixes: set[str] = set()
        self._register(offers.built_in())
        for bundle in bundles:
            self.add(bundle)

    def add(self, bundle: Bundle) -> None:
        if bundle not in self.bundles:
            self._register(offers.local(bundle))
            self.bundles.append(bundle)

    def lend(self, use: str, stage: type[Stage]) -> Entry:
        """Make a class known that is in no plugin, to test it."""
        self._entries[use] = Entry(use, stage, Plugin("file", stage.__module__), None)
        return self._entries[use]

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
        for prefix in sorted({point.name for point in entry_points()} if installed else ()):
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
        prefix, dot, name = use.partition(".")
        # The names of a plugin that is not loaded are unknown, but its prefix may be misspelt.
        unloaded = {point.name for point in entry_points()} - self._prefixes
        alike = [other + dot + name for other in get_close_matches(prefix, unloaded, cutoff=0.75)]
        hint = suggest(use, [*self._claims, *alike])
        if hint.startswith("Did"):
            return hint
        return "`nnflow stages` lists them; a plugin must be installed, or listed under `plugins`."

    def _load_installed(self, prefix: str) -> None:
        if prefix not in self._prefixes:
            for offer in list(map(offers.installed, entry_points().select(name=prefix))):
                self._register(offer)
            self._prefixes.add(prefix)

    def _register(self, offer: Offer) -> None:
        for use in offer.stages:
            self._claims.setdefault(use, []).append(offer)


def _entry(use: str, offer: Offer) -> Entry:
    with loading(offer.plugin, offer.fingerprint.files if offer.fingerprint else ()):
        target = offer.stages[use]
        stage = vet(resolve_name(target) if isinstance(target, str) else target)
    return Entry(use, stage, offer.plugin, offer.fingerprint)
