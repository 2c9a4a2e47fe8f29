from datetime import date, datetime

import pyarrow as pa
import pytest

from nnflow.contract import DataError


def test_columns_are_found_by_name_in_any_order_and_case(read):
    trained = read("a,b,y\n1,2,3\n4,5,6\n", target="y")
    assert trained.again("extra;B;A\nx;2,5;1\n") == {"a": [1], "b": [2.5]}
    assert trained.again(pa.table({"B": [2.5], " a": [1]})) == {"a": [1], "b": [2.5]}


def test_the_types_of_training_hold(read):
    trained = read("k,code\n1,007\n2,x1\n")
    expected = {"k": [None], "code": ["007"]}
    assert trained.again("k,code\nn/a,007\n") == expected
    assert trained.again(pa.table({"k": ["n/a"], "code": [" 007"]})) == expected
    assert trained.again(pa.table({"k": [None], "code": [None]})) == {"k": [None], "code": [None]}
    with pytest.raises(DataError, match=r'new.csv:2: "two" in column "k" is not a number'):
        trained.again("k,code\ntwo,007\n")
    with pytest.raises(DataError, match='row 2: column "k" is infinite'):
        trained.again(pa.table({"k": [1, float("inf")]}))


@pytest.mark.parametrize("text", [pa.large_string(), pa.string_view()])
def test_the_text_types_of_other_libraries(read, text):
    labels = pa.array(["oak", "elm"], text)
    coded = pa.DictionaryArray.from_arrays(pa.array([0, 1], pa.uint32()), labels)
    frame = pa.table({"a": labels, "b": coded})
    expected = {"a": ["oak", "elm"] * 20, "b": ["oak", "elm"] * 20}
    assert read("a,b\noak,elm\n").again(pa.concat_tables([frame] * 20)) == expected


def test_codes_get_their_zeros_back(read):
    trained = read("zip,x\n02134,1\n10001,2\n")
    assert trained.again("zip,x\n2134,1\n")["zip"] == ["02134"]
    assert trained.again(pa.table({"zip": [2134.0, None]}))["zip"] == ["02134", None]


def test_a_label_with_a_comma_does_not_become_a_decimal(read):
    trained = read('doors,x\n"1,2",0.5\nnone,1\nall,2\n')
    assert trained.again('doors,x\n"1,2",1\n')["doors"] == ["1,2"]


def test_training_settles_what_one_row_leaves_open(read):
    trained = read("day;x;land;sex\n13/04/2020;0,5;ZA;f\n14/04/2020;1,5;BW;m\n")
    expected = {"day": [datetime(2020, 4, 3)], "x": [1.234], "land": ["NA"], "sex": [None]}
    assert trained.again("day;x;land;sex\n03/04/2020;1,234;NA;NA\n") == expected
    assert trained.again("day,x,land,sex\n2020-04-03,1.234,NA,NA\n") == expected
    frame = pa.table({"day": [date(2020, 4, 3)], "x": [1.234], "land": ["NA"], "sex": ["NA"]})
    assert trained.again(frame) == expected


def test_options_for_the_training_file_do_not_spoil_another(read):
    options = {"skip": 1, "footer": 1, "delimiter": ":", "decimal": ",", "date_format": "%d/%m/%y"}
    trained = read("note\nday:x\n03/04/20:1,5\nend\n", **options)
    expected = {"day": [datetime(2020, 4, 3)], "x": [1.5]}
    assert trained.again("day,x\n2020-04-03,1.5\n") == expected
    assert trained.again("day:x\n03/04/20:1,5\n") == expected


@pytest.mark.parametrize("ids", [["007", "012"], ["9223372036854775809", "3"], ["1e5", "2e5"]])
def test_identifiers_are_carried_unchanged(read, ids):
    text = "id,x\n" + "".join(f"{value},1\n" for value in ids)
    assert read(text, ignore="id").values["id"] == ids
    assert read("id,x\n1,1\n", ignore="id").again(text)["id"] == ids


def test_a_whole_identifier_stays_whole(read):
    assert read("id,x\n10000000000,1\n", ignore="id").table.array("id").type == pa.int64()


def test_a_file_without_a_header_may_lack_the_target(read):
    trained = read("1,9,a\n2,8,b\n", target="c2")
    assert trained.again("3,7,c\n") == trained.again("3,c\n") == {"c1": [3], "c3": ["c"]}
    with pytest.raises(DataError, match="needs the 3 columns"):
        trained.again("3,7,c,5\n")
    with pytest.raises(DataError, match="whether the target is there"):
        trained.again("3,7,\n")


def test_a_sparse_first_row_is_not_taken_for_a_title(read):
    assert read("a,1,2\nb,3,4\n").again("a,,\nb,3,4\n")["c1"] == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1\n\n3\n\n", [1, None, 3]),
        ('x\n""\n1\n2\n""\n', [None, 1, 2, None]),
        ("x,id\n1,a\n,\n3,c\n,\n", [1, None, 3]),
        ("x\tid\n1\ta\n\t\n3\tc\n", [1, None, 3]),
        ("x,id\n1,a\n\n# more\n3,c\n", [1, 3]),
        ("x\r\r\n1\r\r\n3\r\r\n", [1, 3]),
    ],
)
def test_a_row_of_missing_values_keeps_its_place(read, text, expected):
    assert read("x,y\n1,2\n3,4\n", target="y").again(text)["x"] == expected


def test_an_empty_row_has_no_place_in_time(read):
    assert read("t,x\n1,2\n3,4\n", time="t").again("t,x\n1,5\n,\n2,6\n")["x"] == [5, 6]


def test_given_names_apply_to_new_files(read):
    trained = read("x,o,win\no,x,lose\n", names=["a", "b", "y"], target="y")
    assert trained.again("o,x\n") == trained.again("b,a\nx,o\n") == {"a": ["o"], "b": ["x"]}
    renamed = read("P,Q\n1,2\n", names=["a", "b"])
    assert renamed.again("Q,P\n2,1\n") == renamed.again("1,2\n") == {"a": [1], "b": [2]}


def test_columns_that_had_names_are_not_taken_by_position(read):
    with pytest.raises(DataError, match="has no header"):
        read("a,b\n1,2\n").again("1,2\n")


def test_a_model_predicts_the_same_whatever_the_order_of_columns(run, tmp_path):
    stages = [{"use": "encode.onehot"}, {"use": "train.bpn", "hidden": [3], "epochs": 5}]
    data = {
        "id": ["01", "02", "03"],
        "x": [0.5, 1, 2],
        "tree": ["oak", "elm", "oak"],
        "y": [1, 2, 4],
    }
    (tmp_path / "new.csv").write_text("Tree;X;ID\nOAK;0,5;007\n")
    model = run(stages, data, target="y", ignore="id").model()
    expected = model.predict(pa.table({"id": ["007"], "x": [0.5], "tree": ["oak"]})).to_pydict()
    assert expected["id"] == ["007"]
    assert model.predict(tmp_path / "new.csv").to_pydict() == expected

    turned = run(stages, dict(reversed(data.items())), target="y", ignore="id").model()
    assert turned.predict(tmp_path / "new.csv").to_pydict() == expected
    with pytest.raises(DataError, match='"tree"'):
        model.predict(pa.table({"x": [0.5]}))
