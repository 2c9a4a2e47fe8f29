"""Selection: species, shared fitness and stagnation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from nnflow.numerics.arrays import Indices
from nnflow.numerics.neat.genomes import Genomes
from nnflow.numerics.neat.nets import Matrix
from nnflow.numerics.threads import blocks, parallel

Floats = NDArray[np.float64]

# Published settings.
CHAMPION_ABOVE = 5
MUTATION_ONLY = 0.25
INTERSPECIES = 0.001
# The paper gives no share of a species that may breed.
SURVIVAL = 0.2


@dataclass(frozen=True)
class Settings:
    population: int
    generations: int
    add_node: float
    add_link: float
    step: float
    compatibility: float
    stagnation: int
    squared: bool
    tolerance: float


@dataclass(frozen=True)
class Evolved:
    """The best network, and for each generation its least error and its number of species."""

    weights: Matrix
    solved: bool
    evaluations: int
    errors: Floats
    species: Indices


@dataclass
class _Species:
    members: Indices
    record: float = -1.0
    improved: int = 0


def evolve(
    x: Matrix,
    targets: Matrix,
    settings: Settings,
    rng: np.random.Generator,
    progress: Callable[[float], None] = lambda share: None,
) -> Evolved:
    """Breed until a network has every output within `tolerance` of its target in [0, 1]."""
    genomes = Genomes(settings.population, x.shape[1], targets.shape[1], settings.step, rng)
    species = _speciate(genomes, [], settings)
    curve: list[float] = []
    counts: list[int] = []
    for generation in range(settings.generations):
        alive = partial(progress, generation / settings.generations)
        errors, worst = _errors(genomes, x, targets, settings.squared, alive)
        solvers = np.flatnonzero(worst < settings.tolerance)
        champion = solvers[errors[solvers].argmin()] if len(solvers) else errors.argmin()
        if len(solvers) or errors[champion] < min(curve, default=np.inf):
            best = genomes.network(int(champion))
        curve.append(errors[champion])
        counts.append(len(species))
        if len(solvers):
            break
        species = _next_generation(genomes, species, (1 - errors) ** 2, generation, settings)
    evaluations = len(curve) * settings.population
    return Evolved(best, len(solvers) > 0, evaluations, np.array(curve), np.array(counts))


def _errors(
    genomes: Genomes, x: Matrix, targets: Matrix, squared: bool, alive: Callable[[], None]
) -> tuple[Floats, Matrix]:
    """Each genome's mean error and its largest."""

    def measure(rows: slice) -> tuple[Floats, Matrix]:
        alive()
        gaps = np.abs(genomes.respond(x[rows]) - targets[rows])
        return (gaps**2 if squared else gaps).sum(axis=(1, 2), dtype=float), gaps.max(axis=(1, 2))

    size = max(1, 2**19 // (len(genomes) * targets.shape[1]))
    totals, worst = zip(*parallel(measure, blocks(len(x), size)), strict=True)
    # A network whose sums overflow is as bad as any can be.
    return np.nan_to_num(np.sum(totals, axis=0) / targets.size, nan=1), np.max(worst, axis=0)


def _next_generation(
    genomes: Genomes, species: list[_Species], fitness: Floats, generation: int, settings: Settings
) -> list[_Species]:
    rng = genomes.rng
    for kind in species:
        kind.members = kind.members[np.argsort(-fitness[kind.members], kind="stable")]
        if fitness[kind.members[0]] > kind.record:
            kind.record, kind.improved = fitness[kind.members[0]], generation
    # The two best species outlive stagnation, so that the population never dies out.
    ranked = sorted(species, key=lambda kind: -fitness[kind.members[0]])
    species = ranked[:2] + [k for k in ranked[2:] if generation - k.improved < settings.stagnation]

    shared = np.cumsum([fitness[kind.members].mean() + 1e-12 for kind in species])
    quotas = np.diff(np.rint(shared / shared[-1] * settings.population), prepend=0).astype(int)
    sizes = np.array([len(kind.members) for kind in species])
    members = np.concatenate([kind.members for kind in species])
    home = np.repeat(np.arange(len(species)), quotas)
    fathers_home = np.where(
        rng.random(len(home)) < INTERSPECIES, rng.integers(len(species), size=len(home)), home
    )
    breeders, firsts = (sizes * SURVIVAL).astype(int) + 1, np.cumsum(sizes) - sizes
    mothers, fathers = (
        members[firsts[h] + rng.integers(breeders[h])] for h in (home, fathers_home)
    )
    champions = (np.diff(home, prepend=-1) > 0) & (sizes[home] > CHAMPION_ABOVE)
    mothers[champions] = members[firsts[home[champions]]]
    fathers = np.where(champions | (rng.random(len(home)) < MUTATION_ONLY), mothers, fathers)
    swap = fitness[fathers] > fitness[mothers]

    # A random member of each species is carried along, to say which children belong to it.
    examples = members[firsts + rng.integers(sizes)]
    genomes.breed(
        np.append(np.where(swap, fathers, mothers), examples),
        np.append(np.where(swap, mothers, fathers), examples),
    )
    genomes.mutate(np.flatnonzero(~champions), settings.add_node, settings.add_link)
    species = _speciate(genomes, species, settings)
    genomes.truncate(settings.population)
    return species


def _speciate(genomes: Genomes, known: list[_Species], settings: Settings) -> list[_Species]:
    """Put each genome in the first species whose example is near; the examples come last."""
    species: list[_Species] = []
    homeless = np.arange(settings.population)
    waiting = iter(enumerate(known, settings.population))
    while len(homeless):
        example, kind = next(waiting, (int(homeless[0]), _Species(homeless)))
        near = genomes.distances(homeless, example) < settings.compatibility
        if near.any():
            kind.members, homeless = homeless[near], homeless[~near]
            species.append(kind)
    return species
