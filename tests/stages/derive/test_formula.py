import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nnflow import SpecError, Table
from nnflow.stages.derive.expression import Expression

TABLE = Table.of(
    {
        "a": np.array([6, -3, np.nan]),
        "b": np.array([4.0, 0, 1]),
        "Body Mass (g)": np.array([1.0, 2, 3]),
        "class": np.array(["1", "x", None], object),
        "when": np.array(["2024-02-29T18:30", "2024-03-03", "NaT"], "datetime64[us]"),
    }
)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("a / b", [1.5, None, None]),
        ("-b ^ 2 + 1e1", [-6, 10, 9]),
        ("a % 4 + a // 4 * 10", [12, -9, None]),
        ("sqrt(a) > 0", [True, None, None]),
        ("`Body Mass (g)` * 2", [2, 4, 6]),
        ("0 < b <= 1", [False, False, True]),
        ("a > 0 or b == 1", [True, False, True]),
        ("a > 0 & b = 4", [True, False, False]),
        ("(a > 0) + (b > 0)", [2, 0, None]),
        ("class == 1", [True, False, None]),
        ("class not in ['x', \"y\"]", [True, False, None]),
        ("'big' if b > 2 else class", ["big", "x", None]),
        ("concat(class, '-', 2)", ["1-2", "x-2", None]),
        ("coalesce(a, b) + missing(class)", [6, -3, 2]),
        ("clip(a, 0, 5) + max(b, 1, 2)", [9, 2, None]),
        ("when >= '2024-03-01'", [False, True, None]),
        ("weekday(when) * 100 + hour(when)", [418, 700, None]),
        ("days(when, '2024-02-29 06:30')", [0.5, 2 + 17.5 / 24, None]),
        ("007", [7, 7, 7]),
        ("+".join(["b"] * 150), [600, 0, 150]),
    ],
)
def test_formulas(formula, expected):
    expression = Expression(formula)
    result = expression.run(TABLE)
    assert result.to_pylist() == pytest.approx(expected)
    assert expression.plan(TABLE.schema)[0] == result.type


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("bb + 1", 'Did you mean "b"'),
        ("Body Mass", "backticks"),
        ("class * 2", "needs a number here, and is given text"),
        ("sqr(a)", 'Did you mean "sqrt"'),
        ("log(a, 2)", "takes 1 value"),
        ("when > 'soon'", "not a time"),
        ("a[0]", "only columns, values"),
        ("open('notes.txt')", 'no function "open"'),
        ("a.real", 'no column "a.real"'),
        ("a; b", "cannot have ;"),
        ("", "not a formula"),
        ("-" * 5000 + "a", "formula"),
        ("(" * 500 + "a" + ")" * 500, "formula"),
        ("0 < (0 < a < 1) < 1", "chain"),
    ],
    ids=lambda text: text[:20],
)
def test_faulty_formulas(formula, message):
    with pytest.raises((SpecError, ValueError), match=message):
        Expression(formula).plan(TABLE.schema)


ATOMS = st.sampled_from(["a", "b", "class", "when", "0", "2.5", "'x'", "'2024-01-01'", "true"])
FORMS = "({}+{}) ({}/{}) ({}**{}) ({}<{}) ({}=={}) ({}&{}) !{} -{} min({},{}) coalesce({},{})"
FORMS += " days({},{}) year({}) concat({},{}) missing({}) ({}_in_[{}]) ({}_if_{}_else_{})"


def _combined(parts):
    forms = st.sampled_from([form.replace("_", " ") for form in FORMS.split()])
    return st.builds(str.format, forms, parts, parts, parts)


@settings(max_examples=300)
@given(st.recursive(ATOMS, _combined, max_leaves=8))
def test_a_formula_that_plans_also_runs_and_gives_the_planned_type(formula):
    planned = None
    with contextlib.suppress(SpecError):
        try:
            expression = Expression(formula)
        except ValueError:
            return
        planned, _ = expression.plan(TABLE.schema)
    if planned is not None:
        result = expression.run(TABLE)
        assert (result.type, len(result)) == (planned, 3)


DATA = {"distance": [100, 200, 300, 400], "minutes": [10, 40, 20, 50], "delay": [0, 30, 5, 60]}
NET = {"use": "train.bpn", "id": "net", "hidden": [], "epochs": 2}


def test_prediction_needs_only_the_sources_of_a_formula(run):
    speed = {"use": "derive.formula", "name": "speed", "formula": "distance / minutes"}
    result = run([speed, NET | {"columns": "speed"}], DATA | {"other": [1] * 4}, target="delay")
    assert result.table("derive")["speed"].to_pylist() == [10, 5, 15, 8]
    predicted = result.model().predict({"minutes": [1], "distance": [5]})["delay_predicted"]
    assert predicted[0] == result.table("net")["delay_predicted"][1]


def test_a_rewritten_target_is_the_new_truth(run):
    late = {"use": "derive.formula", "name": "delay", "formula": "delay > 15"}
    result = run([late, NET, {"use": "evaluate.classification"}], DATA, target="delay")
    assert result.table("net")["delay"].to_pylist() == ["false", "true", "false", "true"]
    assert result.metric("baseline_accuracy", "train") == 0.5
    predicted = result.model().predict({"minutes": [1], "distance": [5]})["delay_predicted"]
    assert predicted[0].as_py() in ("false", "true")


def test_an_input_made_from_a_target_is_a_leak_even_by_way_of_a_meta_column(run):
    hours = {"use": "derive.formula", "name": "hours", "formula": "delay / 60"}
    again = {"use": "derive.formula", "name": "days", "formula": "hours / 24"}
    for stages in ([hours], [hours | {"role": "meta"}, again]):
        with pytest.raises(SpecError, match="gives a target away"):
            run(stages, DATA, target="delay")
