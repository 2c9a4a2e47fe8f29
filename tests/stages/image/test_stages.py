from io import BytesIO

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

from nnflow.contract import Context, DataError, Table
from nnflow.contract.images import name_tag
from nnflow.stages.image.fft import Fft
from nnflow.stages.image.resize import Resize
from nnflow.stages.image.tile import Tile
from nnflow.stages.scale import Divide


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def as_files(*pictures):
    cells = []
    for number, picture in enumerate(pictures):
        file = BytesIO()
        Image.fromarray(picture).save(file, "PNG")
        cells.append(name_tag(f"{number}.png") + file.getvalue())
    return pa.array(cells)


def applied(stage, images):
    before = Table.of({"image": images})
    stage = stage.bound(before.schema)
    return stage, before, stage.apply(before, stage.fit(before, Context()), Context())


def result(stage, images):
    return applied(stage, images)[2].numbers("image")


def test_tiles_at_the_edge_average_the_pixels_they_have():
    pixels = noise(1, 5, 7)
    expected = [pixels[0, y : y + 2, x : x + 3].mean() for y in (0, 2, 4) for x in (0, 3, 6)]
    np.testing.assert_allclose(result(Tile(size=(2, 3)), pixels), [expected], rtol=1e-6)


@pytest.mark.parametrize("stage", [Tile(grid=3), Fft(keep=5), Resize(size=4)])
@pytest.mark.parametrize("shape", [(9, 10), (9, 10, 3)])
def test_files_and_pixels_give_the_same_numbers(stage, shape):
    pixels = noise(3, *shape)
    np.testing.assert_array_equal(result(stage, as_files(*pixels)), result(stage, pixels))


@pytest.mark.parametrize("stage", [Tile(size=2), Divide(by=255)])
def test_mixed_sizes_are_named_where_they_cannot_work(stage):
    with pytest.raises(DataError, match=r'"0\.png" is 4x6, and "1\.png" is 6x4'):
        applied(stage, as_files(noise(4, 6), noise(6, 4)))


@pytest.mark.parametrize("stage", [Tile(grid=4), Fft(keep=20)])
def test_a_picture_too_small_is_named(stage):
    with pytest.raises(DataError, match=r'"1\.png"'):
        applied(stage, as_files(noise(20, 20), noise(3, 3)))


def test_scaling_large_pictures_before_shrinking_them_is_refused():
    files = as_files(np.zeros((1000, 1000), np.uint8)).take(np.zeros(500, int))
    with pytest.raises(DataError, match=r"Put image\.tile"):
        applied(Divide(by=255), files)


def test_a_wave_has_the_same_magnitudes_at_any_size_and_place():
    def wave(height, width, shift):
        turns = 2 * np.arange(width) / width + shift
        return np.tile(100 + 80 * np.cos(2 * np.pi * turns), (height, 1)).round().astype(np.uint8)

    *_, after = applied(Fft(keep=7), as_files(wave(20, 64, 0), wave(90, 150, 0.3)))
    assert after.schema["image"].labels[5] == "0:2"
    np.testing.assert_allclose(after.numbers("image"), [[100, 0, 0, 0, 0, 40, 0]] * 2, atol=0.2)


def test_log_is_of_one_plus_the_magnitude():
    pixels = noise(2, 8, 8)
    expected = np.log1p(result(Fft(keep=9), pixels))
    np.testing.assert_allclose(result(Fft(keep=9, as_="log"), pixels), expected, rtol=1e-6)


def test_complex_coefficients_can_be_inverted():
    pixels = noise(2, 8, 8, 3)
    stage, before, after = applied(Fft(keep=34, as_="complex"), pixels)
    back = stage.invert(after, before, {"image": {}})
    np.testing.assert_allclose(back.images("image").pixels, pixels, atol=1e-3)
    assert not Fft().invertible


@pytest.mark.parametrize(("stage", "shape"), [(Tile(grid=2), (2, 2)), (Fft(keep=3), (8, 12))])
def test_figures_put_each_result_beside_its_original(stage, shape):
    stage, before, after = applied(stage, as_files(*noise(2, 8, 12)))
    [figure] = stage.illustrate(before, after, {})
    assert [np.shape(image) for image in figure.images] == [(8, 12), shape] * 2


def test_a_picture_that_pillow_holds_in_several_blocks_is_decoded():
    pixels = np.zeros((4200, 4200), np.uint8)
    pixels[2100:] = 100
    assert result(Tile(grid=(2, 1)), as_files(pixels)).tolist() == [
        pytest.approx([0, 100], rel=1e-5)
    ]
