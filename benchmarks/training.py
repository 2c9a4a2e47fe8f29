"""Training speed beside JAX (jit and scan) and FANN, with compilation left out on both sides.

Both sides train the same network by the same rule for the same epochs. Our side is the whole
`learn` step of train.bpn. Needs jax, and Debian's libfann2 and dataset-fashion-mnist.
"""

import csv
import ctypes
import ctypes.util
import gzip
import tempfile
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from measure import DATA, Row, race, scaled

from nnflow.contract import Block, Categories, Context, Examples, OneHot, Table
from nnflow.numerics.threads import one_blas_thread
from nnflow.stages.train.bpn import Bpn

FASHION = Path("/usr/share/datasets/fashion-mnist")

Predictor = Callable[[], Any]  # gives the outputs for the test rows


class Task(NamedTuple):
    train: Examples
    test: Examples

    @staticmethod
    def of(inputs: dict[str, Any], classes: Any, train: int) -> "Task":
        table = Table.of({**inputs, "class": Categories.of_numbers(classes)}, target="class")
        examples = Examples.of(table, inputs, [Block.of(table, "class")])
        return Task(examples.take(slice(train)), examples.take(slice(train, None)))

    def accuracy(self, predict: Predictor) -> float:
        return float((np.argmax(predict(), 1) == self.test.targets.argmax(1)).mean())


def generated(inputs: int) -> Task:
    """Three classes that a random network tells apart."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60_000, inputs))
    hidden = np.tanh(x @ rng.normal(size=(inputs, 8)) / inputs**0.5)
    return Task.of({"x": x}, (hidden @ rng.normal(size=(8, 3))).argmax(1), 48_000)


def adult() -> Task:
    with gzip.open(DATA / "tables" / "adult.data.gz", "rt") as file:
        *columns, income = zip(*filter(None, csv.reader(file, skipinitialspace=True)), strict=True)
    inputs: dict[str, Any] = {}
    for i, column in enumerate(columns):
        if column[0].isdigit():
            x = np.array(column, float)
            inputs[f"c{i}"] = (x - x[:25_600].mean()) / x[:25_600].std()
        else:
            found = Categories.of(column)
            inputs[f"c{i}"] = OneHot(found.codes, found.labels)
    return Task.of(inputs, Categories.of(income).codes, 25_600)


def fashion() -> Task:
    def read(what: str, header: int) -> Any:
        files = [FASHION / f"{part}-{what}-ubyte.gz" for part in ("train", "t10k")]
        return np.frombuffer(b"".join(gzip.decompress(f.read_bytes())[header:] for f in files), "B")

    pixels = read("images-idx3", 16).reshape(-1, 784) / np.float32(255)
    return Task.of({"pixels": pixels}, read("labels-idx1", 8), 60_000)


def ours(task: Task, **options: Any) -> Callable[[], Predictor]:
    stage = Bpn(patience=None, weight_decay=0, **options)

    def train() -> Predictor:
        with one_blas_thread:
            model = stage.learn(task.train, None, Context())
        return lambda: stage.outputs(task.test.inputs, model)

    return train


def jax_adam(task: Task, hidden: int, batch: int, epochs: int) -> Callable[[], Predictor]:
    """An epoch is one compiled scan. Of a few ways to write it, the fastest here is taken."""
    import jax
    import jax.numpy as jnp

    x, y = jnp.asarray(task.train.inputs.matrix()), jnp.asarray(task.train.targets)

    def sums(weights: Any, x: Any) -> Any:
        (w1, b1), (w2, b2) = weights
        return jax.nn.relu(x @ w1 + b1) @ w2 + b2

    def loss(weights: Any, x: Any, y: Any) -> Any:
        return -(jax.nn.log_softmax(sums(weights, x)) * y).sum(1).mean()

    def step(state: Any, x: Any, y: Any) -> Any:
        weights, first, second, t = state
        gradient = jax.grad(loss)(weights, x, y)
        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradient)
        second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradient)
        rate = 0.001 * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
        moved = jax.tree.map(
            lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), weights, first, second
        )
        return (moved, first, second, t + 1), None

    def trainer(gather_first: bool, unroll: int) -> Callable[..., Predictor]:
        @jax.jit
        def epoch(state: Any, x: Any, y: Any, order: Any) -> Any:
            if gather_first:
                return jax.lax.scan(
                    lambda s, b: step(s, *b), state, (x[order], y[order]), unroll=unroll
                )
            return jax.lax.scan(lambda s, i: step(s, x[i], y[i]), state, order, unroll=unroll)

        def train(epochs: int = epochs) -> Predictor:
            rng = np.random.default_rng(0)
            weights = [
                (np.float32(rng.uniform(-1, 1, (a, b)) * (6 / (a + b)) ** 0.5), np.zeros(b, "f"))
                for a, b in pairwise([x.shape[1], hidden, y.shape[1]])
            ]
            zeros = jax.tree.map(np.zeros_like, weights)
            state = weights, zeros, zeros, np.float32(1)
            for _ in range(epochs):
                order = rng.permutation(len(x))[: len(x) // batch * batch].reshape(-1, batch)
                state, _ = epoch(state, x, y, order)
            jax.block_until_ready(state)
            return lambda: sums(state[0], task.test.inputs.matrix())

        return train

    ways = [trainer(first, unroll) for first in (True, False) for unroll in (1, 4)]
    return ways[np.argmin(race(*(lambda way=way: way(1) for way in ways), repeats=2))]


def fann_online(task: Task, hidden: int, epochs: int) -> Callable[[], Predictor]:
    """Its fastest settings: float32, the stepwise logistic, linear error, and no shuffling."""
    fann = ctypes.CDLL(ctypes.util.find_library("floatfann"))
    fann.fann_create_standard_array.restype = fann.fann_read_train_from_file.restype = (
        ctypes.c_void_p
    )
    fann.fann_run.restype = ctypes.POINTER(ctypes.c_float)
    x, y = task.train.inputs.matrix(), task.train.targets
    sizes = (ctypes.c_uint * 3)(x.shape[1], hidden, y.shape[1])
    with tempfile.NamedTemporaryFile() as file:
        header = f"{len(x)} {sizes[0]} {sizes[2]}"
        np.savetxt(file.name, np.hstack([x, y]), "%.9g", header=header, comments="")
        data = ctypes.c_void_p(fann.fann_read_train_from_file(file.name.encode()))
    incremental, linear_error, stepwise_logistic = 0, 0, 4

    def train() -> Predictor:
        net = ctypes.c_void_p(fann.fann_create_standard_array(3, sizes))
        fann.fann_set_training_algorithm(net, incremental)
        fann.fann_set_train_error_function(net, linear_error)
        fann.fann_set_activation_function_hidden(net, stepwise_logistic)
        fann.fann_set_activation_function_output(net, stepwise_logistic)
        fann.fann_set_learning_rate(net, ctypes.c_float(0.1))
        for _ in range(epochs):
            fann.fann_train_epoch(net, data)
        return lambda: [fann.fann_run(net, r.ctypes)[: sizes[2]] for r in task.test.inputs.matrix()]

    return train


def compared(
    work: str, peer: str, target: float, task: Task, *sides: Callable[[], Predictor]
) -> Row:
    own, other = (task.accuracy(side()) for side in sides)
    times = race(*sides, warm=False)
    return Row(work, peer, *times, target, f"accuracy {own:.3f}; {other:.3f}", own > other - 0.01)


def rows() -> Iterator[Row]:
    census = adult()
    for work, task, hidden, batch, epochs, target in (
        ("20-32-3", generated(20), 32, 32, scaled(20), 2),
        ("Adult 108-64-2", census, 64, 32, scaled(10), 2),
        ("Fashion-MNIST 784-256-10", fashion(), 256, 128, scaled(10), 1.5),
    ):
        own = ours(task, hidden=[hidden], batch=batch, epochs=epochs, rate=0.001)
        other = jax_adam(task, hidden, batch, epochs)
        yield compared(f"{work}, Adam, batch {batch}", "JAX", target, task, own, other)
    online = {"activation": "logistic", "output": "logistic", "loss": "squared", "optimizer": "sgd"}
    for work, task, hidden in ("21-16-3", generated(21), 16), ("Adult 108-64-2", census, 64):
        own = ours(task, hidden=[hidden], batch=1, epochs=10, rate=0.1, momentum=0, **online)
        yield compared(f"{work}, online", "FANN", 3, task, own, fann_online(task, hidden, 10))
