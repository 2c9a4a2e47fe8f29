import re
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import nnflow
from nnflow.stages.explain.rules import Rules

IRIS = (Path(__file__).parents[3] / "pipelines" / "data" / "iris.csv").read_text()


def listed(result):
    return Rules().tabulate(result.state("explain")).arrow.to_pylist()


def test_ten_rules_agree_with_a_network_on_fuzzy_iris(run):
    iris = np.genfromtxt(IRIS.splitlines(), delimiter=",", names=True, usecols=range(4))
    quartiles = {
        name: np.percentile(iris[name], [25, 50, 75]).tolist() for name in iris.dtype.names
    }
    fuzzy = [{"use": "encode.fuzzy", "columns": name, "peaks": q} for name, q in quartiles.items()]
    stages = [*fuzzy, {"use": "train.bpn", "hidden": [8]}, {"use": "explain.rules"}]
    result = run(stages, IRIS, target="species")
    rules, table = listed(result), result.table("train")
    assert len(rules) <= 10

    # Follow the printed rules as a reader would.
    def holds(row, column, labels):
        strongest = max(("low", "medium", "high"), key=lambda label: row[f"{column}[{label}]"])
        return strongest in labels.split(" or ")

    decided = [[] for _ in rules]
    for row in table.to_pylist():
        for rule, agreed in zip(rules, decided, strict=True):
            *conditions, (_, answer) = re.findall(r"(\w+) is (\w+(?: or \w+)*)", rule["rule"])
            if all(holds(row, *condition) for condition in conditions):
                agreed.append(answer == row["species_predicted"])
                break
    assert [rule["support"] for rule in rules] == pytest.approx([len(a) / 150 for a in decided])
    assert [rule["agreement"] for rule in rules] == pytest.approx([np.mean(a) for a in decided])
    assert result.metric("agreement", "train") == pytest.approx(sum(map(sum, decided)) / 150)
    assert result.metric("agreement", "train") >= 0.9


def test_a_known_rule_over_categories_and_flags_is_recovered(run):
    rows = list(product(["oak", "elm", "ash", "yew"], [0, 1], ["north", "south"]))
    data = dict(zip(["tree", "wet", "side"], map(list, zip(*rows, strict=True)), strict=True))
    data["y"] = ["moss" if tree != "yew" and wet else "bare" for tree, wet, _ in rows]
    stages = [{"use": "encode.onehot"}, {"use": "train.tiling"}, {"use": "explain.rules"}]
    assert [rule["rule"] for rule in listed(run(stages, data, target="y"))] in (
        ["IF tree is not yew AND wet is 1 THEN y is moss", "ELSE y is bare"],
        ["IF wet is 0 THEN y is bare", "IF tree is not yew THEN y is moss", "ELSE y is bare"],
    )


def test_rules_follow_the_network_where_it_is_wrong(run):
    data = {"a": list("ffft") * 5, "y": list("nnnp") * 4 + list("pnnp")}
    stages = [{"use": "encode.onehot"}, {"use": "train.perceptron"}, {"use": "explain.rules"}]
    assert run(stages, data, target="y").metric("agreement", "train") == 1


def test_numbers_are_told_as_thirds_in_their_own_units(run):
    x = np.linspace(0, 1, 90)
    stages = [
        {"use": "scale.range", "columns": "y"},
        {"use": "encode.fuzzy", "labels": list("abcdef")},
        {"use": "train.bpn", "hidden": []},
        {"use": "explain.rules"},
    ]
    result = run(stages, {"x": x.tolist(), "y": (900 * x).tolist()}, target="y")
    assert result.state("explain")["lists"][0]["edges"] == pytest.approx([300, 600], abs=30)
    assert result.metric("agreement", "train") > 0.85


def test_plain_numbers_name_the_stage_that_gives_them_labels(run):
    stages = [{"use": "train.perceptron", "epochs": 5}, {"use": "explain.rules"}]
    with pytest.raises(nnflow.DataError, match=r"encode\.fuzzy"):
        run(stages, IRIS, target="species")
    result = run([{"use": "encode.fuzzy", "columns": "petal*"}, *stages], IRIS, target="species")
    assert any('leave out "sepal_length", "sepal_width"' in warning for warning in result.warnings)


def test_it_needs_a_trainer(run):
    with pytest.raises(nnflow.SpecError, match=r"train\.bpn"):
        run([{"use": "explain.rules"}], IRIS, target="species")
