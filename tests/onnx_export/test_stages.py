"""onnxruntime agrees with `predict`, stage by stage."""

import numpy as np
import pytest
from exported import answers, difference
from samples import PREPARE

NET = {"use": "train.bpn", "hidden": [4], "epochs": 15}
FUZZY = {"use": "encode.fuzzy"}


def use(name, /, **options):
    return {"use": name, **options}


def named(cases):
    return pytest.mark.parametrize("stages", cases, ids=lambda s: "+".join(x["use"] for x in s))


SCALERS = [
    use("scale.standard"),
    use("scale.robust"),
    use("scale.range", low=-1, clip=True),
    use("scale.quantile"),
    use("scale.quantile", output="normal", points=7),
    use("scale.log"),
    use("scale.log", offset=10),
    use("scale.divide", by=7),
    use("scale.clip"),
    use("scale.clip", high=90),
]
NUMBER_CODES = [
    use("encode.thermometer"),
    use("encode.thermometer", levels=6, spacing="mixed", soft=True, low=-1),
    use("encode.fuzzy"),
    use("encode.fuzzy", shape="gaussian"),
    use("encode.cyclic", period=700),
    use("encode.bins", bins=4),
]
CLASS_CODES = [
    use("encode.onehot"),
    use("encode.onehot", low=0.1, high=0.9, min_count=35),
    use("encode.binary", gray=True, low=-1),
    use("encode.ordinal", unknown="missing"),
]


@named(
    [[stage] for stage in SCALERS + NUMBER_CODES + CLASS_CODES]
    + [[FUZZY, stage | {"columns": ["size", "age"]}] for stage in SCALERS]
    + [[stage | {"columns": "rooms", "keep": True}] for stage in CLASS_CODES]
    + [[use(f"impute.{how}", flag=True)] for how in ("mean", "median", "mode", "constant")]
    + [
        [use("impute.drop", columns=["age", "tree"])],
        [FUZZY, use("impute.mean", flag=True)],
        [use("impute.mode"), use("encode.onehot"), use("impute.mean")],
        [use("encode.bins", bins=3), use("impute.constant"), use("encode.binary")],
        [use("encode.fuzzy", columns="size", by="sold")],
        [use("derive.map", columns="tree", values={"oak": "hard", "elm": None})],
        [
            use(
                "derive.map",
                columns="tree",
                name="oak",
                values={"oak": 1},
                default=0,
                type="number",
            )
        ],
        [use("derive.map", columns="rooms", values={"1.0": "3", 2.5: "odd"}), use("encode.onehot")],
        [
            use(
                "select.columns", types={"rooms": "category"}, rename={"rooms": "size", "size": "s"}
            ),
            use("impute.mode"),
            use("encode.cyclic", columns="size", period=5),
        ],
        [use("select.columns", drop="age"), use("resolve.expand", by="sold")],
    ]
)
def test_prepared_inputs(differs, stages):
    assert differs(stages, target="price") < 1e-5


def test_categories_that_spell_numbers(differs):
    stages = [use("select.columns", types={"rooms": "number"})]
    assert differs(stages, types={"rooms": "category"}) < 1e-9


@named(
    [[stage] for stage in SCALERS + NUMBER_CODES + CLASS_CODES[::2]]
    + [
        [use("impute.mean"), use("scale.log"), use("scale.range", low=0.1, high=0.9)],
        [use("encode.fuzzy", by="sold")],
    ]
)
def test_a_number_target_comes_back_in_its_units(differs, stages):
    on_target = [stage | {"columns": "price"} for stage in stages]
    assert differs([*on_target, *PREPARE, NET], target="price") < 1e-4


@named([[stage] for stage in CLASS_CODES])
def test_a_class_target_comes_back_as_labels(differs, stages):
    on_target = [stage | {"columns": "grade"} for stage in stages]
    assert differs([*on_target, *PREPARE, NET], target="grade") < 1e-4


@pytest.mark.parametrize(
    ("stages", "target"),
    [
        ([NET | {"hidden": []}], "price"),
        (
            [NET | {"hidden": [5, 3], "activation": "tanh", "ensemble": 3}],
            ["price", "grade", "sold"],
        ),
        ([NET | {"activation": "logistic", "multilabel": True}], ["grade", "sold"]),
        ([NET | {"threshold": 0.6}], "grade"),
        ([NET | {"columns": ["tree", "soil"]}], "grade"),
        ([NET | {"ensemble": 2}, use("prune.obd", fraction=0.8, epochs=3)], "grade"),
        ([NET, use("prune.sensitivity", keep=2), NET], "price"),
        ([use("train.perceptron")], ["grade", "sold"]),
        ([use("train.perceptron", activation="logistic", epochs=9)], "grade"),
        ([use("train.tiling", epochs=5)], ["grade", "sold"]),
        ([use("train.neat", generations=30, add_node=0.5)], ["price", "grade", "sold"]),
    ],
)
def test_trainers(differs, stages, target):
    assert differs([*PREPARE[:2], use("encode.onehot", low=-1), *stages], target=target) < 1e-4


def test_a_gap_that_no_stage_fills_gives_no_prediction(differs, new, tmp_path):
    stages = [use("impute.drop", columns="age"), *PREPARE[1:], NET | {"threshold": 0.5}]
    assert differs(stages, target="grade") < 1e-4
    found = answers(tmp_path / "model.onnx", new)
    assert (found["grade_predicted"] == "").tolist() == np.isnan(
        new["age"] + new["size"] + new["rooms"]
    ).tolist()


def test_branches(differs):
    stages = [
        use("impute.mean", id="filled", columns=["size", "rooms"]),
        use("impute.drop", columns="age"),
        use("encode.onehot", id="coded"),
        use("encode.fuzzy", id="soft", **{"from": "coded"}),
        use("scale.standard", id="scaled", **{"from": "coded"}),
        use("join.columns", **{"from": ["soft", "scaled"]}),
        NET,
    ]
    assert differs(stages, target="price") < 1e-4


@pytest.mark.parametrize(
    ("stage", "column", "value"),
    [
        (use("encode.onehot", columns="soil", unknown="error"), "soil", "rock"),
        (use("encode.ordinal", columns="soil"), "soil", "rock"),
        (use("encode.fuzzy", columns="size", by="soil"), "soil", "rock"),
        (use("scale.log", columns="size", offset=0), "size", -1),
    ],
)
def test_what_predict_refuses_gets_no_prediction(run, plots, tmp_path, stage, column, value):
    model = run([stage, *PREPARE, NET], plots, inputs=["size", "soil"], target="price").model()
    model.save(tmp_path / "model.onnx")
    plots[column][5] = value
    found = answers(tmp_path / "model.onnx", plots)["price_predicted"]
    assert np.flatnonzero(np.isnan(found)).tolist() == [5]


FORMULAS = [
    "size / age + size // rooms - size % age * rooms ** age / 1e20",
    "log(age) + sqrt(age) + log1p(age) + log2(size) + log10(size) + exp(-rooms)",
    "sin(size) + cos(age) + tan(rooms) + atan2(age, rooms - 2) + sign(age) + abs(age)",
    "floor(rooms) + ceil(size) + round(rooms) + min(age, size, 5) + max(1, age) + clip(age, 0, 9)",
    "0 < age <= 9 or tree == 'oak'",
    "not (age and size > 90) and soil not in ['clay', 'peat']",
    "coalesce(age, size, 0) + missing(tree) + (tree != soil) + (age == 1)",
    "'old' if age > 9 else coalesce(tree, soil)",
    "concat(tree, '-', soil, age > 3)",
]


def test_formulas(differs):
    stages = [use("derive.formula", name=f"f{i}", formula=f) for i, f in enumerate(FORMULAS)]
    assert differs(stages) < 1e-6


def test_dates(run, tmp_path):
    seconds = np.random.default_rng(0).integers(-4e9, 9e9, 3000).astype("M8[s]")
    turns = np.arange("1999-12-20", "2005-01-10", dtype="M8[D]").astype("M8[s]")
    data = {"when": np.concatenate([seconds, turns, [np.datetime64("NaT", "s")]])}
    parts = "year quarter month week day yearday weekday weekend hour minute"
    formula = "days(when, '2001-02-03') + year(when) + weekday(when) + (when > '2003-01-01')"
    numeric = {f"when_{part}": "number" for part in parts.split() if part != "weekend"}
    stages = [
        use("encode.calendar", parts=parts.split(), keep=True),
        use("derive.formula", name="when", formula=formula),
        use("select.columns", types=numeric),
    ]
    model = run(stages, {"when": seconds[:50]}).model()
    assert difference(model, data, tmp_path / "model.onnx") < 1e-12


def test_labels_match_in_any_usual_case(differs, new):
    new["tree"][:2], new["soil"][2] = ("OAK", "Elm"), "LÖSS"
    assert differs([*PREPARE, NET], target="price") < 1e-4


@pytest.mark.parametrize("label", ["zeros", "none"])
def test_null_patterns(differs, label):
    stages = [use("encode.onehot", columns="grade"), *PREPARE, use("augment.null", label=label)]
    assert differs([*stages, NET | {"threshold": 0.4}], target="grade") < 1e-4


def test_vectors_go_in_and_come_out(run, tmp_path):
    bits = [f"{i:04b}" for i in range(16)]
    data = {"x": bits, "y": [code[:1:-1] for code in bits]}
    stages = [use("impute.mean"), NET | {"multilabel": True}]
    model = run(stages, data, target="y", types={"x": "bits", "y": "bits"}).model()
    model.save(tmp_path / "model.onnx")
    found = answers(tmp_path / "model.onnx", {"x": [list(map(int, code)) for code in bits]})
    wanted = model.predict({"x": bits})
    assert list(found) == wanted.column_names
    np.testing.assert_allclose(list(found.values()), wanted.columns, atol=1e-5)
