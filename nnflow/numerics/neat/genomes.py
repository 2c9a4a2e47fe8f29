"""A population of genomes, as matrices with a row per genome and a column per innovation.

Crossover, weight mutation and distances are then whole-array operations. Every node has a depth and
links lead only deeper, so no crossover can make a cycle.
"""

import numpy as np

from nnflow.numerics.arrays import Indices
from nnflow.numerics.neat.nets import Matrix, respond_all

# Published settings.
WEIGHT_DISTANCE = 0.4
WEIGHT_MUTATION = 0.8
REPLACEMENT = 0.1
STAYS_DISABLED = 0.75


class Genomes:
    """Nodes are the inputs, the bias, the outputs and then hidden nodes as they arose."""

    def __init__(
        self, size: int, inputs: int, outputs: int, step: float, rng: np.random.Generator
    ) -> None:
        self.first, self.outputs, self.step, self.rng = inputs + 1, outputs, step, rng
        self.depth = [0.0] * self.first + [1.0] * outputs
        self.sources = np.tile(np.arange(self.first), outputs)
        self.targets = np.repeat(self.first + np.arange(outputs), self.first)
        self.weights = self._random((size, len(self.sources)))
        self.present = np.ones(self.weights.shape, np.bool_)
        self.enabled = self.present.copy()

    def __len__(self) -> int:
        return len(self.weights)

    def respond(self, x: Matrix) -> Matrix:
        """The outputs of every genome's network: (genomes, rows, outputs)."""
        return respond_all(*self._ordered(slice(None)), x, self.outputs)

    def network(self, genome: int) -> Matrix:
        """One genome's network, as `nets.respond` takes it."""
        sources, targets, weights, hidden = self._ordered(slice(genome, genome + 1))
        matrix = np.zeros((hidden + self.outputs, self.first + hidden), np.float32)
        matrix[targets - self.first, sources] = weights[0]
        return matrix

    def distances(self, genomes: Indices, other: int) -> Matrix:
        """Unmatched genes (excess and disjoint weigh the same) plus the weights' difference."""
        own = np.flatnonzero(self.present[other])
        shared = self.present[genomes[:, None], own]
        matching = shared.sum(axis=1)
        sizes = self.present[genomes].sum(axis=1)
        gaps = np.abs(self.weights[genomes[:, None], own] - self.weights[other, own]) * shared
        # Not divided by the size: larger genomes would all be one species, and protect nothing new.
        unmatched = sizes + len(own) - 2 * matching
        distances: Matrix = unmatched + WEIGHT_DISTANCE * gaps.sum(axis=1) / matching
        return distances

    def breed(self, fitter: Indices, other: Indices) -> None:
        """Replace the population by children with the fitter parent's genes.

        A gene that both parents have comes from either. A genome paired with itself is copied.
        """
        shape = (len(fitter), len(self.sources))
        present = self.present[fitter]
        shared = present & self.present[other] & (fitter != other)[:, None]
        swapped = shared & (self._chance(shape) < 0.5)
        in_both = self.enabled[fitter] & self.enabled[other]
        revived = self._chance(shape) >= STAYS_DISABLED
        self.enabled = np.where(shared, in_both | revived, self.enabled[fitter])
        self.weights = np.where(swapped, self.weights[other], self.weights[fitter])
        self.present = present

    def mutate(self, genomes: Indices, add_node: float, add_link: float) -> None:
        """Change weights, and add nodes and links, each with its probability."""
        chosen = genomes[self._chance(len(genomes)) < WEIGHT_MUTATION]
        shape = (len(chosen), len(self.sources))
        kept = self._chance(shape) >= REPLACEMENT
        self.weights[chosen] = self.weights[chosen] * kept + self._random(shape)
        splits: dict[int, int] = {}  # one innovation, however many genomes make it this generation
        for genome in genomes[self._chance(len(genomes)) < add_node]:
            self._add_node(genome, splits)
        for genome in genomes[self._chance(len(genomes)) < add_link]:
            self._add_link(genome)

    def truncate(self, size: int) -> None:
        """Keep the first genomes, and forget the innovations that none of them has."""
        links = self.present[:size].any(axis=0)
        self.sources, self.targets = self.sources[links], self.targets[links]
        self.weights, self.present, self.enabled = (
            genes[:size].compress(links, axis=1)
            for genes in (self.weights, self.present, self.enabled)
        )

    def _add_node(self, genome: int, splits: dict[int, int]) -> None:
        links = np.flatnonzero(self.enabled[genome])
        if len(links) == 0:
            return
        link = links[self.rng.integers(len(links))]
        source, target = self.sources[link], self.targets[link]
        if link not in splits:
            depth = self.rng.uniform(self.depth[source], self.depth[target])
            if not self.depth[source] < depth < self.depth[target]:
                return
            splits[link] = len(self.depth)
            self.depth.append(depth)
        self.enabled[genome, link] = False
        self._connect(genome, source, splits[link], 1.0)
        self._connect(genome, splits[link], target, self.weights[genome, link])

    def _add_link(self, genome: int) -> None:
        own = self.present[genome]
        ends = np.unique(self.targets[own])
        starts = np.concatenate([np.arange(self.first), ends])
        free = np.less.outer([self.depth[n] for n in starts], [self.depth[n] for n in ends])
        free[starts.searchsorted(self.sources[own]), ends.searchsorted(self.targets[own])] = False
        choices = np.argwhere(free)
        if len(choices):
            start, end = choices[self.rng.integers(len(choices))]
            self._connect(genome, starts[start], ends[end], self._random(1)[0])

    def _connect(self, genome: int, source: int, target: int, weight: float) -> None:
        known = np.flatnonzero((self.sources == source) & (self.targets == target))
        if len(known) == 0:
            self.sources = np.append(self.sources, source)
            self.targets = np.append(self.targets, target)
            column = np.zeros((len(self), 1), np.bool_)
            self.weights = np.hstack([self.weights, column], dtype=np.float32)
            self.present = np.hstack([self.present, column])
            self.enabled = np.hstack([self.enabled, column])
        link = known[0] if len(known) else -1
        self.weights[genome, link] = weight
        self.present[genome, link] = self.enabled[genome, link] = True

    def _ordered(self, genomes: slice) -> tuple[Indices, Indices, Matrix, int]:
        """The links that these genomes use, with nodes numbered by depth, and the hidden count."""
        links = np.flatnonzero(self.enabled[genomes].any(axis=0))
        fixed = np.arange(self.first + self.outputs)
        nodes = np.unique(np.concatenate([fixed, self.sources[links], self.targets[links]]))
        number = np.argsort(np.argsort([self.depth[n] for n in nodes], kind="stable"))
        sources = number[nodes.searchsorted(self.sources[links])]
        targets = number[nodes.searchsorted(self.targets[links])]
        order = np.lexsort([sources, targets])
        weights = (self.weights[genomes] * self.enabled[genomes])[:, links[order]]
        return sources[order], targets[order], weights, len(nodes) - len(fixed)

    def _chance(self, shape: int | tuple[int, int]) -> Matrix:
        return self.rng.random(shape, np.float32)

    def _random(self, shape: int | tuple[int, int]) -> Matrix:
        return (2 * self._chance(shape) - 1) * np.float32(self.step)
