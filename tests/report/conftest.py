import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

import nnflow


class Page(HTMLParser):
    """A report's elements and words, and the words inside its plots."""

    def __init__(self, path):
        super().__init__()
        self.path, self.source = path, path.read_text(encoding="utf-8")
        self.elements, self.words = [], []
        self.feed(self.source)
        self.text = " ".join(" ".join(self.words).split())
        images = [attributes["src"] for tag, attributes in self.elements if tag == "img"]
        self.plots = [
            ElementTree.fromstring(base64.b64decode(image.split(",")[1]))
            for image in images
            if image.startswith("data:image/svg+xml")
        ]
        self.plotted = [node.text for plot in self.plots for node in plot.iterfind(".//{*}text")]

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.lasttag != "style":
            self.words.append(data)


@pytest.fixture
def read_page():
    return Page


@pytest.fixture
def report(tmp_path):
    def write(run):
        nnflow.write_report(run, tmp_path / "report.html")
        return Page(tmp_path / "report.html")

    return write


@pytest.fixture
def awkward(run):
    """A run whose columns and labels look like markup, mathtext and templates."""
    labels = ["<script>", "$x_$", "{{ 7*7 }}", "日本語", '"><b>&amp;']
    data = {
        "$x_$": [row % 5 + row / 100 for row in range(60)],
        "<img src=x>": [labels[row % 3] for row in range(60)],
        "bell\x07" + "long" * 60: [row % 7 for row in range(60)],
        "<script>": [labels[row % 5] for row in range(60)],
    }
    stages = [
        {"use": "encode.fuzzy", "columns": "$x_$", "labels": ["_low", "</svg>"]},
        {"use": "encode.onehot"},
        {"use": "train.bpn", "hidden": [4], "epochs": 20},
        {"use": "evaluate.classification"},
    ]
    return run(stages, data, target="<script>")
