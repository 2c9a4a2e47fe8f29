import numpy as np
from PIL import Image


def save(folder, side, count=15):
    rng = np.random.default_rng(side + count)
    for label, level in {"dark": 0, "light": 120}.items():
        (folder / label).mkdir(parents=True)
        for i in range(count):
            pixels = rng.integers(level, level + 130, (side, side), np.uint8)
            Image.fromarray(pixels).save(folder / label / f"{i}.png")
    return folder


def test_large_pictures_are_summarised(start, tmp_path):
    spec = start(save(tmp_path / "photos", 80))
    assert spec.all("image.tile")
    assert spec.run().metric("accuracy") == 1


def test_folders_of_splits_set_the_split(start, tmp_path):
    save(tmp_path / "photos" / "Train", 8)
    save(tmp_path / "photos" / "test", 8, count=4)
    spec = start(tmp_path / "photos")
    assert spec.reader["path"] == {"train": "photos/Train", "test": "photos/test"}
    assert not spec.all("split.random")
    assert spec.run().metric("accuracy") == 1


def test_pictures_with_no_classes_get_a_map(start, tmp_path):
    run = start(save(tmp_path / "photos", 80) / "dark").run()
    assert run.metric("quantization_error", "train") > 0
