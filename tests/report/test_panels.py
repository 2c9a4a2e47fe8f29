import base64
import io
import re

import matplotlib
import numpy as np
import pytest
from PIL import Image

from nnflow.contract.figures import Bars, Heatmap, Lines, Listing, Pictures, Scatter
from nnflow.report.panels import panel
from nnflow.report.plots import lines

NAN, INF = np.nan, np.inf


def words(figure):
    return re.findall(r">([^<>]+)</text>", lines(figure).svg)


def test_a_logarithmic_axis_has_plain_numbers_whatever_the_users_settings():
    with matplotlib.rc_context({"text.usetex": True, "axes.formatter.use_mathtext": True}):
        found = words(Lines("", [1, 2], {"y": [1e-3, 100]}, "$a$", log_y=True))
    assert {"0.01", "10", "$a$"} <= set(found)


def test_thinning_a_long_line_keeps_its_peak():
    y = np.zeros(1_000_000)
    y[123_457] = 800
    assert "800" in words(Lines("", np.arange(len(y)), {"y": y}))


def test_bars_start_from_zero_in_both_directions():
    bars = panel(Bars("", ["a", "b", "c"], [-1, 3, NAN]), "").parts["bars"]
    assert [bar[2:] for bar in bars] == [(0, 25), (25, 75), (25, 0)]


def test_pictures_share_one_scale():
    shown = panel(Pictures("", [[[0, 10]], [[2, 4]]]), "").parts["pictures"]
    images = [Image.open(io.BytesIO(base64.b64decode(a.split(",")[1]))) for a, _ in shown]
    assert [np.asarray(image).tolist() for image in images] == [[[0, 255]], [[51, 102]]]


def test_classes_on_a_map_get_a_legend():
    figure = Heatmap("", [[7, 2], [NAN, 7]], [["b", "a"], ["", "b"]], categorical=True)
    assert [name for name, _ in panel(figure, "").parts["legend"]] == ["a", "b"]


@pytest.mark.parametrize(
    "figure",
    [
        Lines("empty", [], {}),
        Lines("gaps", [1, 2, 3], {"y": [NAN, INF, 1]}),
        Lines("zeros", [1, 2], {"y": [0, 0]}, log_y=True),
        Lines("days", np.array(["2020-01-01", "2020-03-01"], "M8[us]"), {"y": [1, 2]}),
        Scatter("empty", {"a": ([], [])}, diagonal=True),
        Heatmap("blank", [[NAN, NAN]], hexagonal=True),
        Heatmap("flat", [[3]], [["3"]], ["a"], ["b"]),
        Bars("empty", [], []),
        Pictures("blank", [np.full((2, 2, 3), NAN), np.zeros((1, 900))], ["one caption"]),
        Listing("empty", ["a"], []),
    ],
    ids=lambda figure: f"{type(figure).__name__}-{figure.title}",
)
def test_odd_values_are_still_drawn(figure):
    assert panel(figure, "").kind != "failed"


@pytest.mark.parametrize(
    ("make", "note"),
    [
        (lambda r: Scatter("", {"a": r.normal(size=(2, 300_000))}), "10,000 of 300,000 points"),
        (lambda r: Heatmap("", r.random((20, 5000))), "200 of 5,000 columns"),
        (lambda r: Lines("", [1, 2], dict(enumerate(r.random((500, 2))))), "12 of 500 lines"),
        (lambda r: Bars("", ["x"] * 50_000, r.random(50_000)), "40 largest of 50,000"),
        (lambda r: Listing("", ["x"], [[1]] * 50_000), "100 of 50,000 rows"),
        (lambda r: Pictures("", r.random((500, 8, 8))), "24 of 500 pictures"),
    ],
)
def test_a_large_figure_is_cut_and_says_so(make, note):
    shown = panel(make(np.random.default_rng(0)), "")
    assert note in shown.note
    assert len(repr(shown.parts)) < 400_000
