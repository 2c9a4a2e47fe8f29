"""A plugin's NumPy gives the graph that it means, or a refusal that names the stage."""

import pytest
from exported import difference
from samples import PREPARE, plugin

import nnflow

NET = {"use": "train.bpn", "hidden": [3], "epochs": 5}
IT = {"use": "acme.it"}
BOTH = IT | {"columns": ["size", "age", "price"]}


@pytest.fixture
def model_with(run, plots, tmp_path):
    def fitted(body, stages):
        (tmp_path / "acme.py").write_text(plugin(body))
        inputs = ["size", "age", "tree"]
        return run(stages, plots, plugins=["acme.py"], inputs=inputs, target="price").model()

    return fitted


def forward(*lines):
    return "class It(ColumnStage):\n  def forward(self, x):\n    " + "\n    ".join(lines)


ASINH = """
class It(ColumnStage):
    def learn(self, x):
        return {"scale": np.nanquantile(np.abs(x), 0.5)}
    def forward(self, x, scale):
        return np.arcsinh(x / scale)
    def backward(self, y, scale):
        return np.sinh(y) * scale
"""
RATIO = """
class It(Stage):
    def plan(self, schema):
        return schema.with_column("ratio", source=["age", "size"])
    def apply(self, table, state, ctx):
        return table.with_column("ratio", table.numbers("age") / table.numbers("size"))
"""
RIDGE = """
class It(Learner):
    def learn(self, train, validation, ctx):
        return {"weights": np.linalg.lstsq(train.inputs.matrix(), train.targets)[0]}
    def outputs(self, inputs, model):
        return inputs.matrix() @ model["weights"]
"""
BY_HAND = """
import math
class It(ColumnStage):
    def forward(self, x):
        return np.array([math.erf(value / 100) for value in x])
    def onnx_column(self, builder, name, learned):
        return {name: onnx.operator("Erf", (builder.numbers(name) / 100).astype(np.float32))}
"""


@pytest.mark.parametrize(
    ("body", "stages"),
    [
        (ASINH, [BOTH, *PREPARE, NET]),
        (RATIO, [IT]),
        (RIDGE, [*PREPARE, IT]),
        (BY_HAND, [IT]),
        (forward("y = x", "y *= 2", "x[x > 9] = 9", "return y"), [IT]),
        (forward("return x % -0.7 + x // 0.1 if isinstance(x, np.ndarray) else x"), [IT]),
        (forward("return np.maximum(np.sign(x), x / 9) + np.expm1(x * 1e-14) * 1e12"), [IT]),
    ],
    ids=["column", "table", "learner", "by hand", "in place", "isinstance", "small and missing"],
)
def test_a_plugin_is_exported(model_with, new, tmp_path, body, stages):
    assert difference(model_with(body, stages), new, tmp_path / "model.onnx") < 1e-5


@pytest.mark.parametrize(
    "body",
    [
        forward("return x - np.nanmean(x)"),
        forward("return x / x.max()"),
        forward("return x if (x > 0).any() else -x"),
        forward("return x[::-1]"),
        forward("return x / len(x)"),
        forward("return np.ones(x.shape)"),
        forward("return (x[:, None] - x).sum(axis=1)"),
        forward("y = x[:]", "y += 1", "return x"),
        forward("try: return np.cumsum(x)", "except Exception: return x"),
        RATIO.replace('table.numbers("size")', "ctx.rng.random()"),
    ],
    ids=range(10),
)
def test_what_cannot_be_traced_is_refused(model_with, tmp_path, body):
    with pytest.raises(nnflow.SpecError, match=r"\(acme.it\)\s+It cannot be exported to ONNX"):
        model_with(body, [IT]).save(tmp_path / "model.onnx")
    assert not (tmp_path / "model.onnx").exists()


def test_the_stage_that_cannot_be_inverted_is_the_one_named(model_with, tmp_path):
    body = ASINH.replace("np.sinh(y)", "np.array([np.sinh(value) for value in y])")
    with pytest.raises(nnflow.SpecError, match=r"acme\.it"):
        model_with(body, [BOTH, *PREPARE, NET]).save(tmp_path / "model.onnx")


def test_an_inherited_part_does_not_stand_for_changed_code(model_with, new, tmp_path):
    body = BY_HAND.replace("It(", "Base(") + (
        "class It(Base):\n  def apply_column(self, table, name, learned, ctx):\n"
        "    return {name: table.numbers(name) + 1}\n"
    )
    assert difference(model_with(body, [IT]), new, tmp_path / "model.onnx") == 0
