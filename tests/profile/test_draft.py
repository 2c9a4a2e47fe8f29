from fnmatch import fnmatchcase

from hypothesis import given, settings
from hypothesis import strategies as st

from nnflow.profile.draft import Draft, shortened
from nnflow.spec.document import parse
from nnflow.spec.problems import Problems

AWKWARD = [
    "007",
    "1e3",
    "null",
    "No",
    "a: b",
    "#x",
    "<<",
    "~",
    "*a",
    "x\n- use: y",
    "\x1b[2J",
    "1h",
]
names = st.sampled_from(AWKWARD) | st.text(max_size=40)


@settings(max_examples=60)
@given(st.lists(names, min_size=1, max_size=8))
def test_any_text_comes_back_from_values_and_stays_inside_comments(texts):
    draft, options = Draft(), {"one": texts[0], "all": texts, "keys": dict.fromkeys(texts, 1)}
    draft.add(texts, "a.b", **options)
    assert parse(draft.yaml(), "", Problems()).plain() == {"stages": [{"use": "a.b", **options}]}
    assert draft.yaml().replace("\n", "").isprintable()


@settings(max_examples=60)
@given(st.dictionaries(st.text("a1[]*", min_size=1, max_size=4), st.booleans(), min_size=12))
def test_globs_pick_just_the_names_they_stand_for(columns):
    columns |= {f"b{i}": True for i in range(9)}
    wanted = {name for name, picked in columns.items() if picked}
    short = shortened(sorted(wanted), columns)
    globs = [pattern for pattern in short if pattern not in columns]
    assert "b*" in globs
    assert {n for n in columns if n in short or any(fnmatchcase(n, g) for g in globs)} == wanted
