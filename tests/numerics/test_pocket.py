import numpy as np
import pytest

from nnflow.numerics import pocket

SQUARE = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.float32)


def trained(x, labels, epochs=200):
    start = pocket.blank(x.shape[1], labels.max() + 1)
    return pocket.train(x, labels, start, epochs, np.random.default_rng(0))


def test_the_pocket_keeps_the_best_line_for_xor():
    result = trained(SQUARE, np.array([0, 1, 1, 0]))
    assert result.errors == 1
    assert len(result.curve) == 201


@pytest.mark.parametrize("classes", [2, 4])
def test_errors_never_rise_and_are_those_of_the_weights_returned(classes):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(300, 5)).astype(np.float32)
    labels = (x[:, :classes] + rng.normal(size=(300, classes)) / 2).argmax(axis=1)
    result = trained(x, labels)
    nets = x @ result.weights[:, :-1].T + result.weights[:, -1]
    answers = nets[:, 0] > 0 if classes == 2 else nets.argmax(axis=1)
    assert result.errors == (answers != labels).sum()
    assert result.errors <= 1.1 * (x[:, :classes].argmax(axis=1) != labels).sum()
    assert (np.diff(result.curve) <= 0).all()


def test_three_classes_in_a_row_are_separated():
    # The middle class cannot be cut from the rest by one unit, but its unit can be the strongest.
    x = np.arange(9, dtype=np.float32)[:, None] - 4
    assert trained(x, np.arange(9) // 3).errors == 0


def test_shapes_and_labels_are_checked_before_the_kernels():
    with pytest.raises(ValueError, match="do not fit"):
        pocket.net_inputs(np.zeros((1, 2)), SQUARE)
    with pytest.raises(ValueError, match="class"):
        pocket.train(SQUARE, np.array([0, 1, 2, 7]), pocket.blank(2, 3), 1, np.random.default_rng())
