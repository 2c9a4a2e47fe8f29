from datetime import datetime

import pytest
from pydantic import ValidationError

from nnflow.contract import DataError, SpecError
from nnflow.stages.read.tables import Csv

TEXT = "id,x1,x2,colour,y\n1,2,3,red,4\n5,6,7,blue,8\n"


@pytest.mark.parametrize(
    ("options", "roles"),
    [
        ({}, "input input input input input"),
        ({"target": "y", "ignore": "id"}, "meta input input input target"),
        ({"target": "x2", "inputs": "x*"}, "meta input target meta meta"),
        (
            {"target": "y", "inputs": {"kind": "number", "except": "id"}},
            "meta input input meta target",
        ),
        ({"time": "id", "series": "colour"}, "time input input series input"),
    ],
)
def test_roles(read, options, roles):
    assert list(read(TEXT, **options).roles.values()) == roles.split()


def test_names_match_in_any_case_and_take_the_specs_spelling(read):
    assert read(" Size ,PRICE\n1,2\n", target="price").roles == {"Size": "input", "price": "target"}
    assert read("ab,AB\n1,2\n", target="AB").roles == {"ab": "input", "AB": "target"}
    with pytest.raises(DataError, match='could be column "ab" or "AB"'):
        read("ab,AB\n1,2\n", target="Ab")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "color"}, 'Did you mean "colour"'),
        ({"types": {"color": "text"}}, 'Did you mean "colour"'),
        ({"target": "y", "inputs": ["x1", "y"]}, "both `target` and `inputs`"),
        ({"time": "id", "every": "1h"}, "`every` must be a number"),
    ],
)
def test_options_that_do_not_fit_the_file(read, options, message):
    with pytest.raises(SpecError, match=message):
        read(TEXT, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"every": "1h"},
        {"time": "t", "every": "often"},
        {"encoding": "klingon"},
        {"delimiter": "::"},
        {"date_format": "dd/mm/yyyy"},
        {"decimal": ",", "thousands": ","},
        {"path": {"training": "a.csv"}},
    ],
)
def test_options_that_fit_no_file(options):
    with pytest.raises(ValidationError):
        Csv(**{"path": "a.csv"} | options)


def test_engine_columns_in_a_file_cannot_pass_for_the_engines(read):
    assert read("_split,x\ntest,1\n").roles == {"split_in_file": "meta", "x": "input"}


def test_several_files_are_matched_by_name_and_may_set_the_split(read, tmp_path):
    files = {"a1.csv": "x,y\n1,a\n", "a2.csv": "Y;X\nb;2\n", "b.csv": "x,y\n3,c\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    found = read({"test": tmp_path / "b.csv", "train": tmp_path / "a*.csv"})
    assert found.values == {"x": [1, 2, 3], "y": list("abc"), "_split": ["train", "train", "test"]}

    with pytest.raises(SpecError, match="two splits"):
        read({"train": tmp_path / "*.csv", "test": tmp_path / "b.csv"})
    with pytest.raises(DataError, match=r'Did you mean "b\.csv"'):
        read(tmp_path / "bb.csv")
    (tmp_path / "b.csv").write_text("x,y\n3,c\nten,d\n")
    with pytest.raises(DataError, match=r'b\.csv:3: "ten"'):
        read(tmp_path / "*.csv")
    (tmp_path / "b.csv").write_text("x,z\n3,c\n")
    with pytest.raises(DataError, match=r'b\.csv has no column "y"'):
        read(tmp_path / "*.csv")


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("t,h,x\n2024-01-31,5,1\n", ["t", "h"]),
        ("t,h,x\n31/01/2024,05:00:00,1\n", ["t", "h"]),
        ("t,h,x\n20240131,5.0,1\n", ["t", "h"]),
        ("t,m,d,h,x\n2024,1,31,05,1\n", ["t", "m", "d", "h"]),
    ],
)
def test_a_time_in_parts_becomes_one_column(read, text, time):
    found = read(text, time=time, every="1h")
    assert found.values["t"] == found.again(text)["t"] == [datetime(2024, 1, 31, 5)]
    assert found.table.schema["t"].info["every"] == "1h"
    assert (found.roles["t"], found.roles["h"], found.roles["x"]) == ("time", "meta", "input")


@pytest.mark.parametrize("every", [1, "1y"])
def test_years_stay_numbers(read, every):
    found = read("year,x\n1700,5\n1701,11\n", time="year", every=every)
    assert (found.values["year"], found.table.schema["year"].info) == ([1700, 1701], {"every": 1})


@pytest.mark.parametrize(
    ("text", "time", "message"),
    [
        ("t,x\n2024-01-31,1\n,2\n", ["t"], 'data.csv:3: the time column "t" is empty'),
        ("t,x\nMonday,1\n", ["t"], "is not a number or a date"),
        ("t,h\n2024-01-31,530\n", ["t", "h"], "is not an hour"),
        ("t,m,d\n2023,2,29\n", ["t", "m", "d"], "a day of its month"),
    ],
)
def test_bad_times(read, text, time, message):
    with pytest.raises(DataError, match=message):
        read(text, time=time)
