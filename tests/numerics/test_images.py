import numpy as np
import pytest

from nnflow.numerics.images import frequencies, rebuilt, resized, spectrum, tiles


def pictures(*shape):
    return np.random.default_rng(0).integers(0, 256, (2, *shape), np.uint8)


@pytest.mark.parametrize("shape", [(12, 8), (7, 11), (300, 9, 3), (1200, 4)])
def test_a_grid_of_tiles_agrees_with_enlarging_until_it_divides(shape):
    pixels = np.maximum(pictures(*shape), 200 if shape[0] > 1000 else 0)
    large = pixels.repeat(4, axis=1).repeat(2, axis=2)
    expected = large.reshape(2, 4, shape[0], 2, shape[1], *shape[2:]).mean(axis=(2, 4))
    found = tiles(pixels, tuple(np.linspace(0, shape[0], 5)), tuple(np.linspace(0, shape[1], 3)))
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_the_lowest_frequencies_come_first_and_mirror_images_are_left_out():
    expected = [[0, 0], [0, 1], [1, 0], [1, 1], [1, -1], [0, 2], [2, 0]]
    assert frequencies(7, (100, 60)).tolist() == expected


@pytest.mark.parametrize("shape", [(40, 30), (301, 17), (9, 14, 3), (1, 64)])
def test_the_spectrum_agrees_with_numpy(shape):
    pixels, pairs = pictures(*shape), frequencies(30, shape[:2])
    expected = np.fft.fft2(pixels, axes=(1, 2), norm="forward")[:, pairs[:, 0], pairs[:, 1]]
    np.testing.assert_allclose(spectrum(pixels, pairs), expected, atol=1e-4)


@pytest.mark.parametrize(("size", "distinct"), [((8, 8), 34), ((5, 4), 11), ((3, 7), 11)])
def test_all_the_distinct_frequencies_rebuild_the_picture(size, distinct):
    pixels, pairs = pictures(*size), frequencies(1000, size)
    assert len(pairs) == distinct
    np.testing.assert_allclose(rebuilt(spectrum(pixels, pairs), pairs, size), pixels, atol=1e-3)


def test_resizing_crops_pads_or_stretches():
    wide = np.array([[[10, 20, 30, 40], [10, 20, 30, 40]]], np.uint8)
    assert resized(wide, (2, 2), "crop")[0].tolist() == [[20, 30], [20, 30]]
    assert resized(wide, (4, 4), "pad", -1)[0, :, 0].tolist() == [-1, 10, 10, -1]
    assert resized(wide, (4, 4), "stretch")[0].tolist() == [[10, 20, 30, 40]] * 4


def test_colour_pictures_of_floats_resize_as_bytes_do():
    pixels = pictures(20, 30, 3)
    as_floats = resized(pixels.astype(np.float32), (7, 5), "crop")
    np.testing.assert_allclose(as_floats, resized(pixels, (7, 5), "crop"), atol=1.01)
