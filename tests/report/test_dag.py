from hypothesis import given
from hypothesis import strategies as st

from nnflow.report.dag import lanes_of, lay_out


def test_a_branch_takes_a_lane_and_a_join_gives_it_back():
    inputs = {"a": [], "left": ["a"], "right": ["a"], "join": ["left", "right"], "end": ["join"]}
    assert lanes_of(inputs) == {"a": 0, "left": 1, "right": 0, "join": 0, "end": 0}
    assert len(lay_out(inputs).edges) == 5


@given(st.lists(st.sets(st.integers(0, 30), max_size=3), min_size=1, max_size=30))
def test_no_edge_passes_through_a_stage(picks):
    inputs = {row: sorted({p % row for p in own}) if row else [] for row, own in enumerate(picks)}
    lanes = lanes_of(inputs)
    for row, parents in inputs.items():
        for parent in parents:
            assert all(lanes[between] != lanes[parent] for between in range(parent + 1, row))


def test_many_open_branches_still_fit_a_phone():
    inputs = {"read": []} | {f"b{i}": ["read"] for i in range(200)}
    assert lay_out(inputs | {"join": list(inputs)[1:]}).width < 130
