import numpy as np
from PIL import Image


def test_surveillance_finds_the_direction_in_held_out_quadrants(example):
    table = example("surveillance").raw("net")
    test = table.take(table.rows_in(2))
    assert test.numbers("image").shape[1] == 200
    truth = test.numbers("motion").reshape(-1, 4)
    outputs = test.numbers("motion_predicted").reshape(-1, 4)
    moving = truth.any(axis=1)
    assert np.mean(outputs[moving].argmax(axis=1) == truth[moving].argmax(axis=1)) >= 0.9


def test_every_view_of_the_welds_beats_guessing(example):
    run = example("welds")
    for stage in ("tiles_score", "spectrum_score", "both_score"):
        assert run.metric("accuracy", stage=stage) > run.metric("baseline_accuracy", stage=stage)


def test_photographs_of_mixed_sizes_run_through_tiles_and_spectra(run, shared_data):
    folder = shared_data / "magnetic-tiles"
    relabel = {"columns": "label", "values": {"free": "accept"}, "default": "reject"}
    result = run(
        [
            {"use": "read.images", "path": str(folder), "color": "gray"},
            {"use": "derive.map", **relabel},
            {"use": "split.random"},
            {"id": "tiles", "use": "image.tile", "grid": 4},
            {"id": "fft", "use": "image.fft", "from": "split", "keep": 3},
            {"use": "join.columns", "from": ["tiles", "fft"]},
            {"use": "scale.standard"},
            {"use": "train.bpn", "hidden": [4]},
        ]
    )
    name = result.raw("read").array("file")[0].as_py()
    pixels = np.asarray(Image.open(folder / name).convert("L"), float)
    height, width = pixels.shape
    tiles = pixels.repeat(4, 0).repeat(4, 1).reshape(4, height, 4, width).mean(axis=(1, 3))
    spectrum = np.abs(np.fft.fft2(pixels, norm="forward")[[0, 0, 1], [0, 1, 0]])
    np.testing.assert_allclose(result.raw("tiles").numbers("image")[0], tiles.ravel(), rtol=1e-5)
    np.testing.assert_allclose(result.raw("fft").numbers("image")[0], spectrum, atol=1e-3)
    answers = result.model().predict(folder / "crack")["label_predicted"].to_pylist()
    assert len(answers) == 32
    assert set(answers) <= {"accept", "reject"}
