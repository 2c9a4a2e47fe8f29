"""The perceptron, NEAT and the Elman network beside scikit-learn, neat-python and JAX."""

import random
import tempfile
from collections.abc import Iterator
from configparser import ConfigParser
from pathlib import Path

import numpy as np
from measure import Row, race

from nnflow.contract import Categories, Context, Learner, State, Table
from nnflow.stages.train.neat import Neat
from nnflow.stages.train.perceptron import Perceptron
from nnflow.stages.train.recurrent import Recurrent

TARGET = 2


def rows() -> Iterator[Row]:
    yield perceptron()
    yield neat()
    yield elman()


def fitted(stage: Learner, table: Table) -> State:
    return stage.bound(table.schema).fit(table, Context())["model"]


def perceptron() -> Row:
    from sklearn.linear_model import Perceptron as Peer

    rng = np.random.default_rng(0)
    x = rng.normal(size=(50_000, 50)).astype(np.float32)
    y = (x[:, :5] + rng.normal(size=(len(x), 5)) / 4).argmax(axis=1)
    table = Table.of({"x": x, "y": Categories.of_numbers(y)}, target="y")

    def ours() -> float:
        return 1 - fitted(Perceptron(epochs=20), table)["wrong"] / len(x)

    def theirs() -> float:
        return Peer(max_iter=20, tol=None).fit(x, y).score(x, y)

    a, b = ours(), theirs()
    work, quality = "Perceptron, 5 classes on 50,000x50", f"accuracy {a:.3f} and {b:.3f}"
    return Row(work, "scikit-learn", *race(ours, theirs), TARGET, quality, a >= b - 0.01)


def neat() -> Row:
    import neat as peer

    x = np.random.default_rng(0).normal(size=(100, 4)).astype(np.float32)
    y = x[:, 0] * x[:, 1] > 0
    table = Table.of({"x": x, "y": y.astype(float)}, target="y")
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder) / "neat.ini").open("w") as file:
            published_settings().write(file)
        kinds = peer.DefaultGenome, peer.DefaultReproduction, peer.DefaultSpeciesSet
        config = peer.Config(*kinds, peer.DefaultStagnation, str(path))
    cases = list(zip(x.tolist(), y.tolist(), strict=True))

    def judge(genomes: list, config: object) -> None:
        for _, genome in genomes:
            net = peer.nn.FeedForwardNetwork.create(genome, config)
            error = sum((net.activate(row)[0] - wanted) ** 2 for row, wanted in cases) / len(cases)
            genome.fitness = (1 - error) ** 2

    def ours() -> float:
        return fitted(Neat(generations=40, tolerance=0), table)["errors"].min()

    def theirs() -> float:
        random.seed(0)
        return 1 - peer.Population(config).run(judge, 40).fitness ** 0.5

    a, b = ours(), theirs()
    work, quality = "NEAT, 40 generations on 100x4", f"squared error {a:.3f} and {b:.3f}"
    return Row(work, "neat-python", *race(ours, theirs, warm=False), TARGET, quality, a <= b + 0.02)


def published_settings() -> ConfigParser:
    genome: dict[str, object] = {
        "num_inputs": 4,
        "num_outputs": 1,
        "num_hidden": 0,
        "feed_forward": True,
        "initial_connection": "full_direct",
        "compatibility_disjoint_coefficient": 1,
        "compatibility_weight_coefficient": 0.4,
        "conn_add_prob": 0.05,
        "node_add_prob": 0.03,
        "conn_delete_prob": 0,
        "node_delete_prob": 0,
        "enabled_default": True,
        "enabled_mutate_rate": 0,
    }
    for gene, choice in ("activation", "sigmoid"), ("aggregation", "sum"):
        genome |= {f"{gene}_default": choice, f"{gene}_options": choice, f"{gene}_mutate_rate": 0}
    names = "init_mean", "init_stdev", "mutate_rate", "replace_rate", "mutate_power"
    moving, fixed = (0, 0.6, 0.72, 0.08, 0.6), (1, 0, 0, 0, 0)
    for gene, values in ("weight", moving), ("bias", moving), ("response", fixed):
        genome |= {f"{gene}_{name}": value for name, value in zip(names, values, strict=True)}
        genome |= {f"{gene}_min_value": -30, f"{gene}_max_value": 30}
    search = {"pop_size": 150, "fitness_criterion": "max", "fitness_threshold": 2}
    parser = ConfigParser()
    parser["NEAT"] = search | {"reset_on_extinction": False, "no_fitness_termination": False}
    parser["DefaultGenome"] = genome
    parser["DefaultReproduction"] = {"elitism": 1}
    parser["DefaultSpeciesSet"] = {"compatibility_threshold": 3}
    parser["DefaultStagnation"] = {"species_fitness_func": "max", "species_elitism": 2}
    return parser


def elman() -> Row:
    import jax
    import jax.numpy as jnp

    series, steps, hidden, batch, epochs = 4096, 16, 16, 8, 10
    x = np.random.default_rng(0).normal(size=(series, steps, 4)).astype(np.float32)
    y = np.pad(x[:, :-2, 0], [(0, 0), (2, 0)]) + np.abs(x[:, :, 1])
    y = (y - y.mean()) / y.std()
    columns = {"x": x.reshape(-1, 4), "y": y.ravel(), "s": np.repeat(np.arange(series), steps)}
    table = Table.of(columns, target="y", series="s")

    def loss(w: list, x: jax.Array, y: jax.Array) -> jax.Array:
        def step(h: jax.Array, row: jax.Array) -> tuple[jax.Array, jax.Array]:
            h = jnp.tanh(row @ w[0] + h @ w[1] + w[2])
            return h, h @ w[3] + w[4]

        outputs = jax.lax.scan(step, jnp.zeros((len(x), hidden)), x.swapaxes(0, 1))[1]
        return jnp.mean((outputs.T - y) ** 2) / 2

    def adam(state: tuple, rows: jax.Array) -> tuple[tuple, None]:
        w, m, v, t = state
        g = jax.grad(loss)(w, jnp.asarray(x)[rows], jnp.asarray(y)[rows])
        m = [0.9 * a + 0.1 * b for a, b in zip(m, g, strict=True)]
        v = [0.999 * a + 0.001 * b * b for a, b in zip(v, g, strict=True)]
        rate = 0.003 * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
        w = [a - rate * b / (jnp.sqrt(c) + 1e-9) for a, b, c in zip(w, m, v, strict=True)]
        return (w, m, v, t + 1), None

    descend, final = (
        jax.jit(lambda state, order: jax.lax.scan(adam, state, order)[0]),
        jax.jit(loss),
    )

    def ours() -> float:
        stage = Recurrent(hidden=hidden, batch=batch * steps, epochs=epochs, patience=None)
        return fitted(stage, table)["curves"][0]["train"][-1]

    def theirs() -> float:
        rng = np.random.default_rng(0)
        shapes = (4, hidden), (hidden, hidden), (hidden,), (hidden,), ()
        w = [jnp.asarray(rng.uniform(-0.4, 0.4, shape), jnp.float32) for shape in shapes]
        zeros = [jnp.zeros_like(part) for part in w]
        order = np.concatenate([rng.permutation(series) for _ in range(epochs)]).reshape(-1, batch)
        return float(final(descend((w, zeros, zeros, 1.0), order)[0], x, y))

    a, b = ours(), theirs()
    work, quality = "Elman 4-16-1, 4,096 series of 16", f"loss {a:.4f} and {b:.4f}"
    return Row(work, "JAX (jit, scan)", *race(ours, theirs), TARGET, quality, a <= b + 0.002)
