import json

import pytest

SHAPES = {
    "tables/penguins.csv": (344, 8),
    "tables/penguins_raw.csv": (344, 17),
    "tables/adult.data.gz": (32_561, 15),
    "tables/adult.test.gz": (16_281, 15),
    "tables/titanic.csv": (891, 12),
    "tables/horse-colic.data": (300, 28),
    "tables/horse-colic.test": (68, 28),
    "tables/auto-mpg.data": (398, 9),
    "tables/california_housing.csv": (20_640, 10),
    "tables/concrete.csv": (1_030, 9),
    "tables/iris.csv": (150, 5),
    "tables/wine.csv": (178, 14),
    "tables/optdigits.tra": (3_823, 65),
    "tables/optdigits.tes": (1_797, 65),
    "tables/tic-tac-toe.data": (958, 10),
    "timeseries/stocks_daily_wide.csv": (2_306, 6),
    "timeseries/stocks_daily_long.csv": (3_634, 15),
    "timeseries/airline-passengers.csv": (144, 2),
    "timeseries/monthly-car-sales.csv": (108, 2),
    "timeseries/sunspots_yearly.csv": (309, 2),
    "timeseries/bike_sharing_hour.csv": (17_379, 17),
    "nycflights13/flights.csv.gz": (336_776, 19),
    "nycflights13/weather.csv.gz": (26_115, 15),
    "proben1/cancer/cancer1.dt": (699, 11),
}
MISSING = {
    "tables/penguins.csv": 19,
    "tables/penguins_raw.csv": 336,
    "tables/adult.data.gz": 4_262,
    "tables/titanic.csv": 866,
    "tables/horse-colic.data": 1_605,
    "tables/auto-mpg.data": 6,
    "nycflights13/flights.csv.gz": 46_595,
}


@pytest.mark.parametrize("name", SHAPES)
def test_public_tables_need_no_option(read, shared_data, name):
    table = read(shared_data / name).table.arrow
    assert table.shape == SHAPES[name]
    if name in MISSING:
        assert sum(column.null_count for column in table.columns) == MISSING[name]


def test_csv_spectrum(read, shared_data):
    cases = sorted((shared_data / "csv-spectrum/csvs").glob("*.csv"))
    assert len(cases) == 11
    for case in cases:
        rows = json.loads((case.parents[1] / "json" / f"{case.stem}.json").read_bytes())
        expected = [{name: cell or None for name, cell in row.items()} for row in rows]
        assert read(case, types={"*": "text"}).table.arrow.to_pylist() == expected, case.name
