import csv
import gzip
import io

import pytest

import nnflow
from nnflow import DataError, SpecError

SALES = "shop,day,x,y\nb,2,1,1\na,1,2,2\nc,1,3,3\n,1,4,4\na,1,5,5\n"
SHOPS = "shop,day,x,rain\na,2,10,0.2\na,1,20,0.1\nb,2,30,0.3\n,1,40,0.4\n"


@pytest.fixture
def lookup(run, tmp_path):
    def joined(shops=SHOPS, after=(), **options):
        (tmp_path / "shops.csv").write_text(shops)
        stages = [
            {"use": "read.csv", "id": "shops", "path": "shops.csv"},
            {"use": "join.lookup", "from": ["read", "shops"], "on": ["shop", "day"], **options},
        ]
        return run([*stages, *after], SALES, target="y")

    return joined


def test_rows_are_kept_and_those_without_a_match_counted(lookup):
    result = lookup()
    table = result.table("join").to_pydict()
    assert table["x"] == [1, 2, 3, 4, 5]
    assert table["shops.x"] == [30, 20, None, None, 20]
    assert table["rain"] == [0.3, 0.1, None, None, 0.1]
    assert any('2 rows of 5, such as shop "c", day "1"' in text for text in result.warnings)


def test_keys_may_have_other_names_and_prediction_needs_only_what_is_used(lookup, tmp_path):
    net = {"use": "train.bpn", "columns": "rain", "epochs": 2}
    after = [{"use": "impute.mean"}, net]
    result = lookup(SHOPS.replace("shop", "store"), after, other_on=["store", "day"], bring="r*")
    assert "shops.x" not in result.table("join").column_names
    result.model().save(tmp_path / "model.nnflow")
    model, new = nnflow.load(tmp_path / "model.nnflow"), {"shop": ["z"], "day": [7]}
    predicted = model.predict(new, others={"shops": {"store": ["z"], "day": [7], "rain": [0.3]}})
    assert predicted["y_predicted"][0] == result.table("train")["y_predicted"][0]
    with pytest.raises(SpecError, match="--data shops=FILE"):
        model.predict(new)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"on": "shop"}, DataError, 'repeats the keys .* first with shop "a"'),
        ({"shops": "shop,day,rain\nq,1,2\n"}, DataError, "No row has a match"),
        ({"shops": "shop,day,rain\na,mon,2\n"}, SpecError, '"day" is a number in "read"'),
        ({"shops": "store,day,rain\na,1,2\n"}, SpecError, "other_on"),
        ({"on": "y", "other_on": "x"}, SpecError, "give it away"),
    ],
)
def test_faulty_lookups(lookup, options, error, message):
    with pytest.raises(error, match=message):
        lookup(**options)


def test_flights_join_their_weather_and_predict_from_new_files(
    write_spec, cli, shared_data, tmp_path
):
    folder = shared_data / "nycflights13"
    flights = gzip.decompress((folder / "flights.csv.gz").read_bytes()).decode().splitlines()
    weather = gzip.decompress((folder / "weather.csv.gz").read_bytes()).decode().splitlines()
    sample = [flights[0], *flights[1::100]]
    stages = [
        {"use": "split.random"},
        {"use": "read.csv", "id": "weather", "path": str(folder / "weather.csv.gz")},
        {"use": "join.lookup", "from": ["split", "weather"], "on": ["origin", "time_hour"]},
        {"use": "select.columns", "keep": ["dep_delay", "temp", "visib"]},
        {"use": "impute.mean"},
        {"use": "scale.standard"},
        {"use": "train.bpn", "hidden": [], "epochs": 2},
    ]
    spec = write_spec(stages, "\n".join(sample), target="arr_delay")
    result = nnflow.run(spec)
    temps = {(row["origin"], row["time_hour"]): row["temp"] for row in csv.DictReader(weather)}
    expected = [
        temps.get((row["origin"], row["time_hour"]), "NA") for row in csv.DictReader(sample)
    ]
    joined = result.table("join")["temp"].to_pylist()
    assert joined == [None if temp == "NA" else float(temp) for temp in expected]

    (tmp_path / "flights.csv").write_text("\n".join(sample[:20]))
    (tmp_path / "weather.csv").write_text("\n".join([weather[0], *weather[:0:-1]]))
    given = f"weather={tmp_path / 'weather.csv'}"
    status, out, _ = cli("predict", spec, tmp_path / "flights.csv", "--data", given)
    assert status == 0
    predicted = [float(row["arr_delay_predicted"]) for row in csv.DictReader(io.StringIO(out))]
    assert predicted == pytest.approx(result.table("train")["arr_delay_predicted"].to_pylist()[:19])
