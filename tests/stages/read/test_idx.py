import gzip
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from nnflow import DataError

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
PIXELS = np.arange(24, dtype=np.uint8).reshape(4, 2, 3)


@pytest.fixture
def idx(tmp_path):
    def write(name, values, code=0x08, change=lambda data: data):
        header = struct.pack(f">HBB{values.ndim}I", 0, code, values.ndim, *values.shape)
        (tmp_path / name).write_bytes(change(header + values.tobytes()))
        return str(tmp_path / name)

    return write


def test_files_for_each_split_plain_or_packed(run, idx):
    images = {"test": idx("b", PIXELS[3:]), "train": idx("a.gz", PIXELS[:3], change=gzip.compress)}
    labels = {"train": idx("c", np.array([300, 2, 300], ">i2"), 0x0B)}
    table = run([{"use": "read.idx", "images": images, "labels": labels}]).raw("read")
    np.testing.assert_array_equal(table.images("image").pixels, PIXELS)
    assert table.array("label").to_pylist() == ["300", "2", "300", None]
    assert table.array("_split").to_pylist() == ["train"] * 3 + ["test"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:-1], "a is damaged"),
        (lambda data: data + b"x", "a is damaged"),
        (lambda data: gzip.compress(data)[:-12], "a cannot be read"),
        (lambda data: b"x,y\n1,2\n", "a is not an IDX file"),
        (lambda data: data[:4] + b"\xff" * 12, "the limit is"),
    ],
)
def test_a_bad_file_is_named(run, idx, change, message):
    with pytest.raises(DataError, match=message):
        run([{"use": "read.idx", "images": idx("a", PIXELS, change=change)}])


def test_labels_must_go_with_the_images(run, idx):
    images, labels = idx("a", PIXELS), idx("b", np.zeros(3, np.uint8))
    with pytest.raises(DataError, match="a has 4 images, but b holds 3"):
        run([{"use": "read.idx", "images": images, "labels": labels}])
    with pytest.raises(DataError, match="file of labels"):
        run([{"use": "read.idx", "images": labels, "labels": images}])


def test_prediction_takes_an_idx_file_or_a_picture(run, idx, tmp_path):
    images, labels = idx("a", PIXELS), idx("b", np.array([0, 0, 1, 1], np.uint8))
    stages = [{"use": "read.idx", "images": images, "labels": labels}, {"use": "train.bpn"}]
    model = run(stages).model()
    Image.fromarray(PIXELS[3]).convert("RGB").save(tmp_path / "last.png")
    odds = [
        model.predict(data)["label_probability[1]"].to_pylist()
        for data in (Path(images), tmp_path / "last.png")
    ]
    assert odds[1] == pytest.approx(odds[0][3:])


@pytest.mark.skipif(not FASHION.exists(), reason="Fashion-MNIST is not installed")
def test_fashion_mnist_has_a_thousand_test_images_of_each_class(run):
    files = {"images": "t10k-images-idx3-ubyte.gz", "labels": "t10k-labels-idx1-ubyte.gz"}
    table = run([{"use": "read.idx"} | {k: str(FASHION / v) for k, v in files.items()}]).raw("read")
    assert table.images("image").shape == (28, 28)
    assert table.categories("label").counts().tolist() == [1000] * 10
