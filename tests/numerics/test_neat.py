import numpy as np
import pytest

from nnflow.numerics import threads
from nnflow.numerics.neat.evolution import Settings, evolve
from nnflow.numerics.neat.genomes import Genomes
from nnflow.numerics.neat.nets import respond


def by_definition(weights, x, outputs):
    values = np.column_stack([x, np.ones(len(x))])
    for row in weights:
        sums = values[:, : len(row)] @ row[: values.shape[1]]
        values = np.column_stack([values, 1 / (1 + np.exp(-4.9 * sums))])
    return values[:, -outputs:]


def grown(seed):
    rng = np.random.default_rng(seed)
    genomes = Genomes(12, 3, 2, 1.0, rng)
    for _ in range(15):
        genomes.breed(rng.integers(12, size=12), rng.integers(12, size=12))
        genomes.mutate(np.arange(12), add_node=0.5, add_link=0.8)
        genomes.truncate(12)
    return genomes


@pytest.mark.parametrize("seed", range(3))
def test_a_genome_and_its_stored_network_both_follow_the_definition(seed):
    genomes, x = grown(seed), np.random.default_rng(0).normal(size=(301, 3)).astype(np.float32)
    together = genomes.respond(x)
    for genome in range(len(genomes)):
        weights = genomes.network(genome)
        assert len(weights) > 2
        assert together[genome] == pytest.approx(by_definition(weights, x, 2), abs=1e-4)
        assert np.array_equal(respond(weights, x, 2), together[genome])


def test_distance_counts_unmatched_genes_and_weight_differences():
    genomes = Genomes(2, 2, 1, 1.0, np.random.default_rng(0))
    genomes.weights[:] = [[0, 0, 0], [1, -2, 3]]
    genomes._add_node(1, {})
    assert genomes.distances(np.arange(2), 0) == pytest.approx([0, 2 + 0.4 * 2])


def test_a_child_has_the_genes_of_its_fitter_parent():
    genomes = grown(0)
    present, weights = genomes.present.copy(), genomes.weights.copy()
    fitter, other = np.arange(12), np.arange(12)[::-1]
    genomes.breed(fitter, other)
    assert np.array_equal(genomes.present, present)
    assert ((genomes.weights == weights) | (genomes.weights == weights[other])).all()
    assert (genomes.weights != weights).any()


def test_the_number_of_cores_changes_nothing(monkeypatch):
    x = np.random.default_rng(0).normal(size=(8000, 2)).astype(np.float32)
    targets = (x[:, :1] * x[:, 1:] > 0).astype(np.float32)
    settings = Settings(150, 4, 0.3, 0.3, 1.0, 3.0, 15, True, 0.5)
    results = []
    for count in 1, 3:
        monkeypatch.setattr(threads, "cores", lambda count=count: count)
        results.append(evolve(x, targets, settings, np.random.default_rng(0)))
    assert np.array_equal(results[0].weights, results[1].weights)
    assert np.array_equal(results[0].errors, results[1].errors)


@pytest.mark.parametrize("weights", [np.ones((1, 2)), np.ones((2, 4)), np.ones((0, 2))])
def test_a_wrong_shape_or_a_loop_is_refused(weights):
    with pytest.raises(ValueError, match=r"do not fit|earlier nodes"):
        respond(weights, np.zeros((1, 2), np.float32), 1)
