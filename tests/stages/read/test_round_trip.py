"""Random tables, written in random dialects by the standard library, read back equal."""

import csv
import io
from contextlib import suppress
from datetime import datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from nnflow.contract import NnflowError

SEEDED = settings(max_examples=200)

NAMES = ["size", "Body mass (g)", "größe", "a,b", "x;y", "it's", "名前", "rate %"]
LABELS = ["oak", "New York", "Paris, TX", 'say "hi"', "a;b", "O'Hara", "two\nlines", "é|è", "x1"]
CELLS = {
    "whole": st.integers(-(10**9), 10**9),
    # Quarters never have three decimals, which alone could pass for a group of thousands.
    "real": st.integers(-(10**7), 10**7).map(lambda n: n / 4),
    "label": st.sampled_from(LABELS),
    "day": st.builds(datetime, st.integers(1970, 2060), st.integers(1, 12), st.integers(13, 28)),
}


@st.composite
def tables(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=5, unique=True))
    rows = draw(st.integers(1, 8))
    kinds = draw(st.permutations(["key", *(draw(st.sampled_from(list(CELLS))) for _ in names[1:])]))
    return {
        name: [row + 0.5 for row in range(rows)]  # so that no row is empty
        if kind == "key"
        else draw(st.lists(CELLS[kind] | st.none(), min_size=rows, max_size=rows))
        for name, kind in zip(names, kinds, strict=True)
    }


@st.composite
def saved(draw):
    table = draw(tables())
    delimiter = draw(st.sampled_from(",;\t|"))
    decimal = draw(st.sampled_from(".,"))
    grouping = draw(st.sampled_from(["", ","]))
    missing = draw(st.sampled_from(["", "NA", "?"]))
    day = draw(st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]))

    def spell(value):
        if isinstance(value, int | float):
            number = format(value, grouping)
            return number.translate(str.maketrans(".,", ",.")) if decimal == "," else number
        return value.strftime(day) if isinstance(value, datetime) else value or missing

    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=delimiter,
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        lineterminator=draw(st.sampled_from(["\n", "\r\n"])),
    )
    padding = draw(st.sampled_from([[], [""]]))
    writer.writerows(draw(st.sampled_from([[], [["Yearly report"], []]])))
    writer.writerow([*table, *padding])
    for row in zip(*table.values(), strict=True):
        writer.writerow([*map(spell, row), *padding])
        writer.writerows(draw(st.sampled_from([[], [], [[]]])))
    return table, draw(st.sampled_from(["", "\ufeff"])) + text.getvalue()


@SEEDED
@given(saved())
def test_a_table_comes_back_from_any_dialect(read, case):
    table, text = case
    assert read(text).values == table


@SEEDED
@given(st.text("ab1209,;\t \"'\\\n\r.-/:%$([]e#\0é", max_size=60))
def test_any_text_gives_a_table_or_a_clear_error(read, text):
    with suppress(NnflowError):
        assert len(read(text).table) > 0
