import numpy as np
import pytest
from samples import NET, PREPARE, SPLIT, houses

PLAIN = [SPLIT, *PREPARE, NET]
ONLY_READ = [{"use": "split.random"}, *PREPARE, NET]


def sales(**more):
    return houses(240) | more


def numbers(low, high, rows=240):
    return np.random.default_rng(1).integers(low, high + 1, rows)


def test_a_good_spec_gets_no_advice(codes):
    assert codes(PLAIN, houses(), target="price") == []
    assert codes([*PLAIN[:-1], NET | {"epochs": 300}], houses(), target="price", trained=True) == []


def test_parts_of_the_calendar_make_one_item(advised):
    data = sales(month=numbers(1, 12), pickup_hour=numbers(0, 23))
    item = advised("month-as-number", PLAIN, data, target="price")
    assert (item["stage"], item["column"]) == ("net", "month")
    assert "12 values from 1 to 12" in item["message"]
    assert item["message"].endswith("- {use: encode.onehot, columns: [month, pickup_hour]}")


@pytest.mark.parametrize(
    "first",
    [{"use": "encode.onehot"}, {"use": "encode.cyclic", "period": 12, "keep": True}],
    ids=lambda stage: stage["use"],
)
def test_an_encoded_month_is_fine(codes, first):
    stages = [SPLIT, first | {"columns": "month"}, *PREPARE, NET]
    assert codes(stages, sales(month=numbers(1, 12)), target="price") == []


def test_a_count_of_months_is_no_month(codes):
    data = sales(month=numbers(1, 60), visits_per_month=numbers(1, 12))
    assert codes(PLAIN, data, target="price") == []


def test_a_fix_on_a_branch_keeps_the_wiring(advised):
    stages = [
        SPLIT,
        {"use": "impute.mean"},
        {"use": "scale.standard", "from": "encode"},
        NET,
        {"use": "encode.onehot", "from": "impute"},
    ]
    data = sales(**{"the: month": numbers(1, 12)})
    message = advised("month-as-number", stages, data, target="price")["message"]
    assert message.endswith('{id: before-impute, use: encode.onehot, columns: ["the: month"]}')
    stages = [SPLIT, NET | {"columns": "size", "id": "first"}, NET | {"from": "split"}]
    stages[2] |= {"columns": "the: month"}
    assert "from: split" in advised("month-as-number", stages, data, target="price")["message"]


def test_a_code_is_known_by_its_name(advised):
    item = advised("code-as-number", PLAIN, sales(store_id=numbers(101, 108)), target="price")
    assert "8 values from 101 to 108" in item["message"]


def test_a_code_is_known_by_its_jumps(advised, codes):
    level = numbers(0, 9, 600)
    jumps = np.array([0, 5, 1, 8, 2, 9, 0, 7, 3, 6]) * 40
    data = houses(600) | {"c7": level}
    jumping, rising = (data | {"price": data["price"] + by} for by in (jumps[level], 40 * level))
    assert advised("code-as-number", PLAIN, jumping, target="price")["column"] == "c7"
    assert codes(PLAIN, rising, target="price") == []


def test_large_and_tiny_inputs_are_unscaled(advised):
    data = sales(trace=np.random.default_rng(2).uniform(0, 1e-4, 240))
    item = advised("unscaled-input", [SPLIT, PREPARE[0], PREPARE[2], NET], data, target="price")
    assert item["message"].endswith("- {use: scale.standard, columns: [size, age, trace]}")


def test_a_standardised_outlier_is_not_unscaled(codes):
    data = houses(2000)
    data["size"][0] = 1e9
    assert "unscaled-input" not in codes(PLAIN, data, target="price")


def test_a_map_needs_only_like_scales(advised, codes):
    red, green = np.random.default_rng(0).uniform(0, 255, (2, 100))
    stages = [{"use": "train.som", "rows": 2, "cols": 2, "epochs": 2}]
    assert codes(stages, {"red": red, "green": green}) == []
    assert advised("unscaled-input", stages, {"red": red, "green": green / 255})["column"] == "red"


def test_identifiers_make_one_item_and_keep_what_is_ignored(advised):
    data = sales(n=np.arange(240), owner=[f"o{i}" for i in range(240)], order_id=numbers(1, 10**9))
    item = advised("id-as-input", PLAIN, data, target="price", ignore="age")
    assert item["message"].endswith("ignore: [age, n, owner, order_id]")


def test_a_listed_identifier_is_taken_off_the_list(advised):
    data, inputs = sales(n=np.arange(240)), ["n", "size"]
    item = advised("id-as-input", PLAIN, data, target="price", inputs=inputs)
    assert item["message"].endswith("inputs: [size]")
    named = [*PLAIN[:-1], NET | {"columns": inputs}]
    assert "except: [n]" in advised("id-as-input", named, data, target="price")["message"]


def test_distinct_amounts_are_no_identifier(codes):
    assert codes(PLAIN, sales(income=numbers(1, 10**6)), target="price") == []


def test_amounts_that_are_distinct_in_a_small_sample_are_no_identifier(codes, monkeypatch):
    monkeypatch.setattr("nnflow.engine.advice.sample.ROWS", 30)
    data = houses(3000) | {"n": np.arange(3000), "income": numbers(1, 3000, 3000)}
    assert codes(PLAIN, data, target="price") == ["id-as-input"]
    assert codes(PLAIN, data, target="price", ignore="n") == []


def test_terms_of_the_target_leak_despite_gaps_and_logarithms(advised):
    data = sales(land=numbers(10, 200) * 1.0)
    data["building"] = data["price"] - data["land"]
    data["land"][::15] = np.nan
    stages = [SPLIT, {"use": "scale.log", "columns": "land"}, *PREPARE, NET]
    item = advised("target-leak", stages, data, target="price")
    assert item["message"].endswith("ignore: [land, building]")


def test_every_copy_of_the_target_leaks(advised):
    data = sales()
    data |= {"tax": (data["price"] * 0.19).round(1), "order": np.exp(data["price"] / 90)}
    item = advised("target-leak", PLAIN, data, target="price")
    assert item["message"].endswith("ignore: [tax, order]")


@pytest.mark.parametrize("form", ["label", "amount", "gap"])
def test_a_class_can_be_given_away(advised, form):
    data = sales()
    sold = data["price"] + numbers(-90, 90) > 320
    amounts = np.random.default_rng(3).uniform(1, 9, 240)
    tell = {
        "label": np.where(sold, np.where(amounts > 5, "cash", "loan"), "open"),
        "amount": amounts * sold,
        "gap": np.where(sold, amounts, np.nan),
    }
    data |= {"price": np.where(sold, "yes", "no"), "payment": tell[form]}
    assert advised("target-leak", PLAIN, data, target="price")["column"] == "payment"


def test_a_file_sorted_by_class_is_no_leak(codes):
    data = sales(price=np.repeat(["low", "high"], 120), flag=np.zeros(240))
    assert codes(PLAIN, data, target="price") == []


def test_bike_counts_leak(advised, shared_data):
    path = shared_data / "timeseries" / "bike_sharing_hour.csv"
    read = {"use": "read.csv", "path": path, "target": "cnt", "ignore": ["instant", "dteday"]}
    stages = [read, *ONLY_READ[:-1], NET | {"epochs": 1}]
    item = advised("target-leak", stages)
    assert item["message"].endswith("ignore: [instant, dteday, casual, registered]")


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("tables/iris.csv", {"target": "c5"}),
        ("tables/penguins.csv", {"target": "species"}),
        ("tables/concrete.csv", {"target": "strength"}),
        ("nycflights13/flights.csv.gz", {"target": "arr_delay", "ignore": "time_hour"}),
    ],
)
def test_strong_predictors_are_no_leak(codes, shared_data, file, options):
    read = {"use": "read.csv", "path": shared_data / file, **options}
    assert not {"target-leak", "id-as-input"} & set(codes([read, *ONLY_READ]))


def test_shifted_validation_rows_are_uncovered(advised):
    data = sales()
    data["size"][data["part"] == "validation"] += 80
    item = advised("uncovered", PLAIN, data, target="price")
    assert item["column"] == "size"
    assert "48 validation rows" in item["message"]


def test_new_categories_are_uncovered(advised):
    data = sales()
    data["tree"][3::10] = "yew"
    assert "In 50% of the 48" in advised("uncovered", PLAIN, data, target="price")["message"]


def test_one_far_row_is_covered_well_enough(codes):
    data = sales()
    data["size"][3], data["tree"][8] = 900, "yew"
    assert codes(PLAIN, data, target="price") == []
