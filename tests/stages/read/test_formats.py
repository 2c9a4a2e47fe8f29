import json
from datetime import date, datetime, time
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from nnflow.contract import DataError
from nnflow.stages.read.tables import Arrow, Excel, JsonLines, Parquet

ROWS = [
    ["id", "day", "tiny", "grade", "tree"],
    ["007", date(2024, 1, 31), 1.25e-12, 1.0, "oak"],
    ["008", date(2024, 2, 1), None, 2.0, None],
]
CSV = "id,day,tiny,grade,tree\n007,2024-01-31,1.25e-12,1,oak\n008,2024-02-01,,2,\n"
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
OPTIONS = {"ignore": "id", "types": {"grade": "category"}}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("stage", [Parquet, Arrow, JsonLines, Excel])
def test_every_format_gives_the_table_that_csv_gives(read, tmp_path, stage):
    path = tmp_path / f"data.{stage.format.replace('excel', 'XLSX')}"
    if stage is Excel:
        workbook(path, Data=ROWS)
    elif stage is JsonLines:
        path.write_text("\n".join(json.dumps(record, default=str) for record in RECORDS))
    else:
        write = pa.parquet.write_table if stage is Parquet else pa.feather.write_feather
        write(pa.Table.from_pylist(RECORDS), path)
    from_csv = read(CSV, **OPTIONS)
    found = read(path, stage, **OPTIONS)
    assert found.values == from_csv.values == from_csv.again(path) == found.again(CSV)
    assert found.kinds == from_csv.kinds

    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(DataError, match=path.name):
        read(path, stage)


def test_stored_types(read, tmp_path):
    stored = {
        "zip": ["10001"],
        "flag": [True],
        "money": [Decimal("1.250")],
        "when": pa.array([1_500], pa.timestamp("ns", "Europe/Paris")),
        "coded": pa.array([3]).dictionary_encode(),
        "point": [[1.0, 2.0]],
        "home": [{"floor": 2}],
        "key": [1234567890123456789],
    }
    pa.feather.write_feather(pa.table(stored), tmp_path / "data.arrow")
    assert read(tmp_path / "data.arrow", Arrow, ignore="key").values == {
        "zip": ["10001"],
        "flag": ["true"],
        "money": [1.25],
        "when": [datetime(1970, 1, 1, 0, 0, 0, 1)],
        "coded": ["3"],
        "point": [[1, 2]],
        "home.floor": [2],
        "key": ["1234567890123456789"],
    }


@pytest.mark.parametrize(
    "text",
    [
        '{"x": 1, "y": "a"}\n{"y": "b", "x": 2.5}\n',
        '\ufeff{"x": "1", "y": "a"}\r\n\r\n{"X": 2.5, "y": "b"}',
        '[\n {"x": 1,\n  "y": "a"},\n {"x": "2,5", "y": "b"}\n]',
    ],
)
def test_json_lines_as_people_write_them(read, text):
    assert read(text, JsonLines, "data.jsonl").values == {"x": [1, 2.5], "y": ["a", "b"]}


def test_json_nesting_lists_and_long_identifiers(read):
    text = '{"a": {"b": 1}, "v": [1, 2]}\n{"v": [3, 4.5]}'
    assert read(text, JsonLines, "data.jsonl").values == {"a.b": [1, None], "v": [[1, 2], [3, 4.5]]}
    long = read('{"id": 9999999999999999999}', JsonLines, "data.jsonl")
    assert long.values == {"id": ["9999999999999999999"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ('{"x": 1}\n\n{"x": }', "data.jsonl:3: this record is not valid JSON"),
        ('{"x": 1}\n7', "data.jsonl:2: each record must be an object"),
        ('{"x": 1}\n{"x": 2}\n\n{"x": "ten"}', 'data.jsonl:4: "ten"'),
        ('{"x": 1}\n{"x": Infinity}', "data.jsonl:2: .* infinite"),
        ('{"x": ' + "[" * 5000, "not valid JSON"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_json_lines(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text, JsonLines, "data.jsonl")


def test_the_sheet_with_the_table_is_found(read, tmp_path):
    table = [[], [None, "Report"], [None, "x", "y"], [None, 1, 2], [None, 3, 4]]
    path = workbook(tmp_path / "a.xlsx", Notes=[["Read me"], ["first"]], Data=table, Empty=[])
    assert read(path, Excel).values == {"x": [1, 3], "y": [2, 4]}

    path = workbook(tmp_path / "b.xlsx", Old=[["x", "z"], [8, 9]], New=table)
    with pytest.raises(DataError, match="Set `sheet`"):
        read(path, Excel)
    for choice in ({"sheet": "new"}, {"sheet": 2}, {"target": "y"}):
        assert read(path, Excel, **choice).values["x"] == [1, 3]
    with pytest.raises(DataError, match='no sheet "Gone"'):
        read(path, Excel, sheet="Gone")


def test_cells_of_a_workbook(read, tmp_path):
    rows = [
        ["day", "at", "exact", "typed", "gaps"],
        [date(2024, 1, 31), time(5, 30), 1.234, "0,5", 1 / 3],
        [date(2024, 2, 1), time(6), 2.345, "1.200", "#DIV/0!"],
        [date(2024, 2, 2), time(7), 3.456, "3", "?"],
    ]
    found = read(workbook(tmp_path / "a.xlsx", Data=rows), Excel, time=["day", "at"])
    assert found.values["day"][0] == datetime(2024, 1, 31, 5, 30)
    assert found.values["exact"] == [1.234, 2.345, 3.456]
    assert found.values["typed"] == [0.5, 1200, 3]
    assert found.values["gaps"] == [1 / 3, None, None]
    assert "a.xlsx[Data]:3" in found.notes[0]

    with pytest.raises(DataError, match=r'a.xlsx\[Data\]:5: "ten"'):
        read(workbook(tmp_path / "a.xlsx", Data=[[], ["x"], [1], [2], ["ten"]]), Excel)
