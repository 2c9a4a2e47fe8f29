"""Running an exported model in onnxruntime, and holding it to `predict`."""

import numpy as np
import onnx
import onnxruntime
import pyarrow as pa


def answers(path, data):
    """The graph's outputs by name, given the columns of `data` that it asks for."""
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    feed = {given.name: _fed(data[given.name], given.type) for given in session.get_inputs()}
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def _fed(values, type_):
    if type_ == "tensor(string)":
        texts = values.to_pylist() if isinstance(values, pa.ChunkedArray) else values
        return np.array(["" if text is None else str(text) for text in texts], object)
    values = np.asarray(values)
    if values.dtype.kind == "M":
        return (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return np.array(values.tolist(), np.float64)


def difference(model, data, path):
    """The largest difference from `predict`, as a share of each output's size if that is over 1.

    Names, labels and the rows without a prediction must be the very same.
    """
    model.save(path)
    found, wanted = answers(path, data), model.predict(data)
    found = {name.removesuffix("_prepared"): values for name, values in found.items()}
    assert list(found) == [name for name in wanted.column_names if name not in model.carried]
    largest = 0.0
    for name, values in found.items():
        if values.dtype == object:
            assert values.tolist() == wanted[name].fill_null("").to_pylist(), name
            continue
        numbers = wanted[name].cast(pa.float64()).to_numpy()
        np.testing.assert_array_equal(np.isnan(values), np.isnan(numbers), err_msg=name)
        assert not np.isnan(numbers).all(), name
        size = max(np.nanmax(np.abs(numbers)), 1)
        largest = max(largest, np.nanmax(np.abs(values - numbers)) / size)
    return largest
