import struct
import zlib

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

import nnflow
from nnflow import DataError, SpecError

RAMP = np.arange(24, dtype=np.uint8).reshape(4, 6) * 10
NET = {"id": "net", "use": "train.bpn", "hidden": [], "epochs": 60, "rate": 0.1, "patience": None}
LEARN = [{"use": "image.tile", "grid": 2}, {"use": "scale.divide", "by": 255}, NET]


@pytest.fixture
def save(tmp_path):
    def save(name, picture=RAMP, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
        image.save(path, **options)
        return path

    return save


@pytest.fixture
def read(run, tmp_path):
    def read(path, *stages, **options):
        path = {k: str(tmp_path / v) for k, v in path.items()} if isinstance(path, dict) else path
        path = path if isinstance(path, dict) else str(tmp_path / path)
        return run([{"use": "read.images", "path": path, **options}, *stages])

    return read


@pytest.fixture
def shades(save):
    for i in range(4):
        save(f"shades/dark/{i}.png", np.full((6 + i, 8), 10 * i, np.uint8))
        save(f"shades/light/{i}.png", np.full((8, 6 + i), 250 - 10 * i, np.uint8))
    return "shades"


def texts(result, name):
    return result.raw("read").array(name).to_pylist()


def test_folders_are_classes_and_stray_files_are_passed_over(read, save, tmp_path):
    for name in ("007/b.PNG", "007/deep/a.png", "NA/a.bmp", ".thumbnails/a.png"):
        save(f"photos/{name}")
    for name in ("007/Thumbs.db", ".DS_Store", "NA/._a.jpg", "NA/notes.txt"):
        (tmp_path / "photos" / name).write_text("not a picture")
    result = read("photos")
    assert texts(result, "file") == ["007/b.PNG", "007/deep/a.png", "NA/a.bmp"]
    assert texts(result, "label") == ["007", "007", "NA"]
    schema = result.raw("read").schema
    assert [schema[name].role for name in ("image", "file", "label")] == ["input", "meta", "target"]
    [warning] = result.warnings
    assert '1 file that nnflow cannot read as an image: "NA/notes.txt"' in warning


@pytest.mark.parametrize("path", ["frames", "frames/*"])
def test_frames_come_in_natural_order(read, save, path):
    for number in (10, 2, 1):
        save(f"frames/frame{number}.png", np.full((2, 2), number, np.uint8))
    table = read(path).raw("read")
    assert table.numbers("image")[:, 0].tolist() == [1, 2, 10]
    assert "label" not in table


def test_a_picture_is_the_same_however_it_was_saved(read, save):
    turned = Image.Exif()
    turned[0x0112] = 6  # to be shown a quarter turn clockwise
    palette = Image.fromarray(RAMP // 10).convert("P")
    palette.putpalette(np.arange(24).repeat(3).astype(np.uint8) * 10)
    ink = np.dstack([np.zeros_like(RAMP), 255 - RAMP])
    save("forms/plain.png")
    save("forms/rotated.png", np.rot90(RAMP), exif=turned)
    save("forms/rotated.tiff", np.rot90(RAMP), exif=turned)
    save("forms/palette.png", palette)
    save("forms/palette.gif", palette)
    save("forms/transparent.png", ink)
    for suffix in ("png", "tiff", "pgm"):
        save(f"forms/deep.{suffix}", RAMP.astype(np.uint16) * 257)
    pixels = read("forms").raw("read").images("image").pixels
    np.testing.assert_array_equal(pixels, [RAMP] * 9)


def test_a_rotated_jpeg_is_turned_upright(read, save):
    turned = Image.Exif()
    turned[0x0112] = 6
    save("photos/a.jpg", np.dstack([np.rot90(RAMP)] * 3), exif=turned, quality=100)
    pixels = read("photos", color="grey").raw("read").images("image")[0]
    np.testing.assert_allclose(pixels, RAMP, atol=2)


def test_one_colour_picture_makes_all_colour_and_size_makes_them_alike(read, save):
    save("photos/grey.png")
    save("photos/red.png", Image.new("RGB", (9, 5), "red"))
    pixels = read("photos", size=[4, 6]).raw("read").images("image").pixels
    np.testing.assert_array_equal(pixels, [np.dstack([RAMP] * 3), np.full((4, 6, 3), [255, 0, 0])])


def test_a_table_names_pictures_and_a_changed_one_is_read_again(read, save, tmp_path):
    save("set/pics/01.png")
    save("set/pics/02.png")
    (tmp_path / "set/list.csv").write_text("id;depth;grade\n01;1,5;good\n02;2,5;bad\n")
    options = {"column": "id", "pattern": "pics/{}.png", "target": "grade"}
    table = read("set/list.csv", **options).raw("read")
    assert table.numbers("depth").tolist() == [1.5, 2.5]
    assert table.schema.names(role="input") == ["image", "depth"]
    save("set/pics/02.png", RAMP + 1)
    assert read("set/list.csv", **options).raw("read").images("image")[1][0, 0] == 1


def test_a_table_that_names_an_absent_file_gives_its_line(read, save, tmp_path):
    save("pics/a.png")
    (tmp_path / "list.csv").write_text("path,y\npics\\a.png,1\npics\\b.png,2\n")
    with pytest.raises(DataError, match=r"list\.csv:3: .*b\.png"):
        read("list.csv", target="y")


def test_a_row_with_no_path_has_a_missing_picture(read, save, tmp_path):
    save("a.png")
    (tmp_path / "list.csv").write_text("path,y\n,1\na.png,2\n")
    result = read("list.csv", {"use": "image.tile", "grid": 1}, target="y")
    np.testing.assert_allclose(result.raw("image").numbers("image"), [[np.nan], [RAMP.mean()]])


def test_folders_can_set_the_split(read, save):
    for name in ("train/a/1.png", "train/b/1.png", "test/a/1.png"):
        save(f"data/{name}")
    result = read({"train": "data/train", "test": "data/test"})
    assert texts(result, "_split") == ["train", "train", "test"]
    assert texts(result, "label") == ["a", "b", "a"]
    with pytest.raises(SpecError, match="splits and not classes"):
        read("data")
    with pytest.raises(SpecError, match="in two splits"):
        read({"train": "data/train", "test": "data/train/a"})


@pytest.mark.parametrize("kept", [0, 30, 2000])
def test_a_damaged_picture_is_named(read, save, kept):
    noise = np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8)
    save("photos/a/good.jpg", noise)
    path = save("photos/a/cut.jpg", noise)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(DataError, match=r'"a/cut\.jpg" is damaged'):
        read("photos", {"use": "image.fft"})


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [10_001, 60_000])
def test_too_many_pixels_are_refused_from_the_header(read, save, side):
    path = save("photos/huge.png")
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(DataError, match=r'"huge\.png".*100,000,000'):
        read("photos")


def test_a_folder_without_pictures_says_what_it_has(read, tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/a.heic").write_text("")
    with pytest.raises(DataError, match=r'no images, only "a\.heic"'):
        read("photos")


def test_a_saved_model_takes_folders_files_tables_and_idx(read, save, shades, tmp_path):
    read(shades, *LEARN).model().save(tmp_path / "model.nnflow")
    model = nnflow.load(tmp_path / "model.nnflow")

    def labels(data):
        return model.predict(data)["label_predicted"].to_pylist()

    assert labels(tmp_path / shades) == ["dark"] * 4 + ["light"] * 4
    white = save("new/1.jpg", Image.new("RGB", (300, 200), "white"))
    save("new/2.png", np.zeros((3, 3), np.uint8))
    assert model.predict(tmp_path / "new")["file"].to_pylist() == ["1.jpg", "2.png"]
    assert labels(tmp_path / "new") == ["light", "dark"]
    assert labels(white) == labels(pa.table({"path": [str(white)]})) == ["light"]
    (tmp_path / "new.csv").write_text("path\nnew/2.png\nnew/1.jpg\n")
    assert labels(tmp_path / "new.csv") == ["dark", "light"]
    (tmp_path / "new.idx").write_bytes(struct.pack(">IIII", 0x803, 1, 2, 2) + b"\xff" * 4)
    assert labels(tmp_path / "new.idx") == ["light"]


def test_a_picture_of_another_shape_than_in_training_is_refused(read, save):
    save("photos/a/1.png", RAMP)
    save("photos/b/1.png", RAMP[::-1])
    model = read("photos", *LEARN[1:]).model()
    with pytest.raises(DataError, match="image"):
        model.predict(save("turned.png", RAMP.T))
