from datetime import datetime

import pyarrow as pa
import pytest

from nnflow.contract import DataError


@pytest.fixture
def column(read):
    """Read these cells as the column x of a CSV file."""

    def column(*cells, **options):
        return read("n,x\n" + "".join(f'{n},"{cell}"\n' for n, cell in enumerate(cells)), **options)

    return column


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1", "?", "NA", "n/a", " ", "nan", "2.5"], [1, None, None, None, None, None, 2.5]),
        (["4,787,699", "1,234", "12"], [4787699, 1234, 12]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1\u00a0234,5", "7"], [1234.5, 7]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["(1.5)", "2.5-", "−3", "１２", "+4", ".5", "1E+3"], [-1.5, -2.5, -3, 12, 4, 0.5, 1000]),
        (["$1,200.50", "-$3", "$-4"], [1200.5, -3, -4]),
        (["7%", "12.5 %"], [0.07, 0.125]),
        (["1", "#DIV/0!"], [1, None]),
        (["NA", ""], [None, None]),
    ],
)
def test_numbers_as_people_write_them(column, cells, numbers):
    found = column(*cells)
    assert (found.kinds["x"], found.values["x"]) == ("number", numbers)


def test_a_doubtful_mark_is_settled_by_an_option_or_by_another_column(read, column):
    with pytest.raises(DataError, match=r'(?s)data.csv:3: "1,234" in column "x".*`decimal'):
        column("12", "1,234")
    with pytest.raises(DataError, match="`decimal"):
        read("n;x\n1;1.200\n2;45.000\n")
    assert column("1,234", decimal=",").values["x"] == [1.234]
    assert column("1,234", thousands=",").values["x"] == [1234]
    assert read('x,y\n"1,234",0.5\n').values["x"] == [1234]
    assert read("x;y\n1.200;0,5\n").values["x"] == [1200]
    assert read("x;y\n1.200;0.5\n").values["x"] == [1.2]


@pytest.mark.parametrize("row", [0, 29_999])
def test_a_stray_word_among_numbers_is_refused_wherever_it_is(column, row):
    cells = [str(n % 50) for n in range(30_000)]
    cells[row] = "ten"
    with pytest.raises(DataError, match=f'data.csv:{row + 2}: "ten" in column "x" is not a number'):
        column(*cells)
    assert column(*cells, missing="ten").values["x"][row] is None
    assert column(*cells, ignore="x").values["x"] == cells


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "none", "2.5", "none", "3.5"], '"none"'),
        (["-"] * 40 + [str(n) for n in range(30)], '"-"'),
        (["2020-01-30", "soon", "2020-03-30", "soon", "2020-04-30"], '"soon"'),
        (["1.5", "2.5", "3,5"], '"3,5"'),
        (["1.5 kg", "2 kg"], "with a unit"),
        (["$1", "€2"], "is not in"),
        (["5%", "0.5"], "no % sign"),
        (["1", "-inf"], 'data.csv:3: column "x" is infinite'),
        (["1", "1e999"], "infinite"),
        (["2020-01-30", "2020-02-30", "2020-03-30"], '"2020-02-30" .* is not a date'),
        (["13/01/2020", "14/01/2020", "01/15/2020"], '"01/15/2020" .* is not a date'),
        (["01/01/2020", "03/04/2020"], '(?s):3: "03/04/2020" in column "x".*`date_format`'),
    ],
)
def test_values_that_would_be_misread_are_refused(column, cells, message):
    with pytest.raises(DataError, match=message):
        column(*cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["113803", "A/5 21171", "373450", "PC 17599", "330877"],
        ["007", "12"],
        ["1234567890123456789", "1234567890123456788"],
        ["ZA", "NA", "BW"],
        ["None", "Some", "Na"],
        ["1.2.10", "1.2.11"],
        ["36 months", "60 months"],
    ],
)
def test_text_and_codes_stay_as_they_are(column, cells):
    assert column(*cells).values["x"] == cells


def test_markers_among_text_are_missing_unless_missing_says_otherwise(column):
    found = column("oak", "?", "NA", "")
    assert found.values["x"] == ["oak", None, None, None]
    assert '"?", "NA"' in found.notes[0]
    assert column("oak", "?", "NA", missing=["?"]).values["x"] == ["oak", None, "NA"]
    assert column("1", "-999.0", missing=[-999]).values["x"] == [1, None]


def test_spellings_of_one_label_are_one_category(column):
    assert column(" Yes", "Yes ", "No").notes == []
    found = column(" Yes", "yes", "Yes ", "No")
    assert found.values["x"] == ["Yes", "Yes", "Yes", "No"]
    assert "letter case" in found.notes[0]
    assert column("AA", "Aa", "?", types={"x": "text"}).values["x"] == ["AA", "Aa", "?"]


def test_a_number_has_one_label_however_it_is_stored(column):
    found = column("1", "1.0", "2.50", "1E+1", types={"x": "category"})
    assert found.values["x"] == ["1", "1", "2.5", "10"]
    for stored in (pa.float32(), pa.float64(), pa.int8(), pa.string()):
        assert found.again(pa.table({"n": [0], "x": pa.array([1.0]).cast(stored)}))["x"] == ["1"]
    assert found.again("n;x\n0;2,50\n")["x"] == ["2.5"]


@pytest.mark.parametrize(
    "cell",
    [
        *["2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31-01-2024"],
        *["31 Jan 2024", "31-JAN-24", "January 31, 2024", "Wed, 31 Jan 2024 01:00:00 +0100"],
        *["2024-01-31T00:00:00Z", "1/31/2024 12:00 AM", "2024-01-30 24:00"],
    ],
)
def test_dates_as_people_write_them(column, cell):
    assert column(cell).values["x"] == [datetime(2024, 1, 31)]


def test_the_order_of_day_and_month(column):
    april, march = datetime(2020, 4, 3, 17, 5), datetime(2020, 3, 4, 17, 5)
    assert column("03/04/2020 5:05 pm", "13/04/2020").values["x"][0] == april
    assert column("03/04/2020 17:05", "04/13/2020").values["x"][0] == march
    assert column("03/04/2020 17:05", date_format="%d/%m/%Y %H:%M").values["x"] == [april]
    assert column("03/04/2020", ignore="x").values["x"] == ["03/04/2020"]


@pytest.mark.parametrize(
    ("cells", "years"),
    [
        (["12/31/68", "1/1/69"], [1968, 1969]),
        (["Dec-49", "Jan-50"], [1949, 1950]),
        (["Dec-99", "Jan-00"], [1999, 2000]),
        (["Nov-15", "Dec-15", "Jan-16"], [2015, 2015, 2016]),
        (["31.01.70", "31.01.45"], [1970, 2045]),
    ],
)
def test_years_of_two_digits_stay_together(column, cells, years):
    assert [time.year for time in column(*cells).values["x"]] == years


def test_a_month_and_a_small_number_may_need_a_format(column):
    with pytest.raises(DataError, match=r"(?s)a day or in a year.*date_format"):
        column("Jan-01", "Jan-02")
    times = column("Jan-01", "Jan-60", date_format="%b-%y").values["x"]
    assert times == [datetime(2001, 1, 1), datetime(1960, 1, 1)]


def test_a_spreadsheets_day_numbers_need_a_type(read):
    text = "sale_date,price\n45322.5,45000\n"
    with pytest.raises(DataError, match=r'45322\.5 in column "sale_date" may be a date'):
        read(text)
    assert read(text, types={"sale_date": "time"}).values["sale_date"] == [
        datetime(2024, 1, 31, 12)
    ]
    assert read(text, types={"sale_date": "number"}).values["sale_date"] == [45322.5]


def test_bits_and_lists_are_vectors(column):
    bits = column("0011", "1000", types={"x": "bits"})
    assert bits.values["x"] == [[0, 0, 1, 1], [1, 0, 0, 0]]
    assert column("[0.5, 2]", "[1, -3]").values["x"] == [[0.5, 2], [1, -3]]
    with pytest.raises(DataError, match=r"new.csv:2: .* has 2 elements, and should have 4"):
        bits.again("n,x\n0,11\n")
    with pytest.raises(DataError, match='"0021"'):
        column("0021", types={"x": "bits"})
