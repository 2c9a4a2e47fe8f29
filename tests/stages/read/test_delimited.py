import bz2
import gzip
import lzma
import zipfile

import pytest

from nnflow.contract import DataError

CLEAN = "city,size,price\nNew York,12,3.25\nZürich,7,-1.5\nLa Paz,300,\n"
TABLE = {
    "city": ["New York", "Zürich", "La Paz"],
    "size": [12, 7, 300],
    "price": [3.25, -1.5, None],
}

SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "bars": CLEAN.replace(",", "|"),
    "spaces": 'city    size price\n"New York"  12  3.25\n  Zürich 7\t-1.5 \n"La Paz" 300 ?\n',
    "single quotes": "'city','size','price'\n'New York',12,3.25\n'Zürich',7,-1.5\n'La Paz',300,\n",
    "spaced quotes": 'size, city, price\n12, "New York", 3.25\n7, Zürich, -1.5\n300, La Paz,\n',
    "title": "Prices by city\n\n" + CLEAN,
    "padded title": "Prices,,\n,,\n" + CLEAN,
    "export details": "# Exported: 2024-01-31\n# Rows: 3\n" + CLEAN,
    "title with commas": "Prices, sizes, 2024\n\n" + CLEAN,
    "details in fields": "Exported,2024-01-31\nRows,3\n\n" + CLEAN,
    "two files joined": CLEAN.replace("La Paz", "\ufeffcity,size,price\nLa Paz"),
    "comment": CLEAN.replace("La Paz", "# added later\nLa Paz"),
    "group names": "Place,Figures,\n" + CLEAN,
    "hint for Excel": "sep=;\n" + CLEAN.replace(",", ";"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "rows of separators": CLEAN.replace(",", ";") + ";;\n;;;;\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "separator after rows only": CLEAN.replace("5\n", "5,\n"),
    "short rows": CLEAN.replace(",\n", "\n"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "spaces round values": CLEAN.replace(",", " , "),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "totals": CLEAN + "Total,319,1.75\n",
    "totals with decimal commas": (CLEAN + "Summe,,1.75\n").replace(",", ";").replace(".", ","),
    "totals without a label": CLEAN + ",319,1.75\n",
    "averages": CLEAN + "Average,106.3,0.88\n",
    "longer label": CLEAN + "Total (all cities),319,1.75\n",
    "several summaries": CLEAN + "\nMin,7,-1.5\nTotal,319,1.75\nMean,106,0.875\nSource: us\n",
    "footnote": CLEAN + "\nSource: the census\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_table(read, way):
    assert read(SAVED[way]).values == TABLE
    assert read(SAVED[way], target="price").values == TABLE
    assert read(CLEAN).again(SAVED[way]) == TABLE


def test_what_is_left_out_is_told(read):
    assert read(CLEAN).notes == []
    assert "Prices" in read(SAVED["title"]).notes[0]
    assert "data.csv:5" in read(SAVED["totals"]).notes[0]


@pytest.mark.parametrize("label", ["Total", "Average"])
def test_a_last_row_that_does_not_add_up_needs_an_option(read, label):
    text = CLEAN + f"{label},5,5\n"
    with pytest.raises(DataError, match=r"(?s)data.csv:5.*footer"):
        read(text)
    assert read(text, footer=1).values == TABLE
    assert read(text, footer=0).values["city"][-1] == label


@pytest.mark.parametrize("row", ["Max,300,3.25", "Total Recall,5,5", "Mean Girls,106,7"])
def test_a_last_row_may_only_sound_like_a_summary(read, row):
    assert len(read(CLEAN + row).table) == 4
    assert len(read(CLEAN).again(CLEAN + "Average,5,5\n")["city"]) == 4


def test_totals_among_the_rows_stay_with_a_note(read):
    found = read("shop,x\nA,1\nB,2\nTotal,3\nA,4\nB,5\nTotal,9\n")
    assert len(found.table) == 6
    assert found.notes[0].startswith("data.csv:4: this row may be a total")


TREES = "tree,bark,leaf\noak,rough,lobed\nelm,rough,oval\nbeech,smooth,oval\nash,smooth,oval\n"


@pytest.mark.parametrize(
    "title",
    [
        "Trees, by bark\n",
        "Trees, by bark\n\n",
        "Trees, bark, and leaves\n\n",
        "Trees, by bark,\n,,\n",
        "Trees, bark, 2024\n",
        "Trees, bark, and leaves\n",
        "Trees, bark, leaves, and more\n",
    ],
)
def test_a_title_with_the_delimiter_may_stand_above_text(read, title):
    assert read(title + TREES).values == read(TREES).values


def test_a_header_above_text_is_no_title(read):
    assert read(TREES.replace("\n", "\n\n", 1)).values == read(TREES).values
    assert list(read(TREES.removeprefix("tree,")).values) == ["c1", "bark", "leaf"]
    assert read(TREES.replace(",", ", ", 2)).values == read(TREES).values
    lone_first = "Ann,f,Rome\nBo,m,Oslo\nCy,m,Oslo\nDi,m,Oslo\n"
    for header in ("name,sex,town\n\n", "name,,town\n", "name,sex,home town\n"):
        assert read(header + lone_first).values["name"][0] == "Ann"


@pytest.mark.parametrize(
    "values",
    [["New York", "Los Angeles", "San Diego"], ["12 Main St", "7 Elm Rd"], ["a;b", "c", "d"]],
)
def test_one_column_is_not_split(read, values):
    assert read("\n".join(["place", *values])).values == {"place": values}


@pytest.mark.parametrize("cells", ["3,25\n1234", "3.25\n1,234", "3,25\n1 234"])
def test_one_column_of_numbers_is_not_split(read, cells):
    assert read(f"price\n{cells}\n").values == {"price": [3.25, 1234]}


def test_row_names_are_kept_as_meta(read):
    found = read('"x" "y"\n"a" 1 2\n"b" 3 4\n')
    assert found.values == {"c1": ["a", "b"], "x": [1, 3], "y": [2, 4]}
    assert found.roles == {"c1": "meta", "x": "input", "y": "input"}


def test_a_column_without_a_name_is_meta_with_a_note(read):
    found = read("x,,y\n1,a,2\n3,b,4\n")
    assert found.roles == {"x": "input", "c2": "meta", "y": "input"}
    assert '"c2"' in found.notes[0]


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,2,3\n4,5,6\n", "c1 c2 c3", 2),
        ("?,?,a\n1,2,b\n3,4,a\n", "c1 c2 c3", 3),
        ("1,,,\n4,5,6,7\n8,9,1,2\n", "c1 c2 c3 c4", 3),
        ("x,o,win\no,o,lose\nx,x,win\n", "c1 c2 c3", 3),
        ("1,5;2,5\n3,25;4\n", "c1 c2", 2),
        ("rows=2\n0.5 1 0\n0.25 0 1\n", "c1 c2 c3", 2),
        ("left,right\nx,o\no,o\n", "left right", 2),
        (",a,b\n0,x,y\n1,y,x\n", "c1 a b", 2),
        ("# x y\n1 2\n3 4\n", "x y", 2),
        ("1,x;y\n2,z;w\n", "c1 c2", 2),
        ("land,2019,2020\nPeru,5,7\nChad,9,2\n", "land 2019 2020", 2),
        ("0,1,2\n0.5,3,1\n0.1,2,8\n", "0 1 2", 2),
        ("400,410,fat\n0.5,0.3,1\n0.1,0.2,8\n", "400 410 fat", 2),
    ],
)
def test_the_header_is_found_or_missed_rightly(read, text, names, rows):
    found = read(text)
    assert (list(found.values), len(found.table)) == (names.split(), rows)


def test_a_value_that_repeats_the_targets_name_is_not_the_header(read):
    assert read(",words,spam\n0,12,spam\n1,7,ham\n", target="spam").values["words"] == [12, 7]


def test_options_override_what_would_be_found(read):
    text = "9:9\n1:2\n3:4\n"
    assert read(text, delimiter=":", skip=1, header=True).values == {"1": [3], "2": [4]}
    assert read(text, delimiter=":", skip=1, names=["a", "b"]).values == {"a": [1, 3], "b": [2, 4]}
    assert read("a,b\nc,d\n", header=False).values == {"c1": ["a", "c"], "c2": ["b", "d"]}
    assert read("a b\nc d\n", delimiter="whitespace").values == {"a": ["c"], "b": ["d"]}
    assert read("x,y\n1,2\n", names=["a", "b"]).values == {"a": [1], "b": [2]}


def test_quotes_inside_values(read):
    said = {"n": [1, 2], "said": ['a "b", c', '5" pipe']}
    assert read('n,said\n1,"a ""b"", c"\n2,5" pipe\n').values == said
    assert read('n,said\n1,"a \\"b\\", c"\n2,"5\\" pipe"\n').values == said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "data.csv is empty"),
        ("\n ,\n", "data.csv is empty"),
        ("a,b\n", "data.csv:1: there is a header, but no rows"),
        ("a,b\n1,2\n\n3,4,5\n6,7\n", "data.csv:4: this row has 3 fields"),
        ("1,2\n" * 300 + "3,4,5\n", "data.csv:301: this row has 3 fields"),
        ("Title\na,b,a\n1,2,3\n", 'data.csv:2: columns 1 and 3 are both named "a"'),
        ('a,b\n1,"x\n2,y\n3,z\n', "data.csv:2: a quote opens"),
        ('a,b\n1,"x\n2,y\n3,"z\n4,w\n', "data.csv:2: a quote opens"),
        ('a,b\n"two\nlines",1\nx,2\ny,3\nz,oops\n', 'data.csv:6: "oops"'),
        ("a,b\nkg,m\n1,2\n3,4\n", 'data.csv:2: "kg"'),
        ("a,b\n1,x\n2,Zürich\n".encode("latin-1"), "(?s)data.csv:3: .*`encoding`"),
        (CLEAN.encode("utf-16"), "`encoding`"),
        ("a,b\n1,2\n".encode("utf-16-le"), "`encoding`"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_stated_encoding(read, encoding):
    assert read(CLEAN.encode(encoding), encoding=encoding).values == TABLE


@pytest.mark.parametrize(("suffix", "packer"), [("GZ", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files(read, suffix, packer):
    packed = packer.compress(CLEAN.encode())
    assert read(packed, name=f"data.csv.{suffix}").values == TABLE
    with pytest.raises(DataError, match="cannot be read"):
        read(packed[:-12], name=f"data.csv.{suffix}")


def test_a_zip_of_one_file(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data.csv", CLEAN)
    assert read(tmp_path / "data.zip").values == TABLE


def test_a_copy_of_the_header_is_no_row_among_words_either(read):
    found = read("colour,kind\nred,hat\nblue,kind\ncolour,kind\nred,cap\n", target="kind")
    assert found.values == {"colour": ["red", "blue", "red"], "kind": ["hat", "kind", "cap"]}
    assert found.notes == ["data.csv:4: left out this and any other copy of the header."]


def test_a_lone_word_may_be_both_a_name_and_a_value(read):
    assert read("word\nsome\nword\n", header=True).values == {"word": ["some", "word"]}
