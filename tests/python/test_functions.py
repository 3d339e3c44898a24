import numpy as np
import pytest
from scipy import special

import polytome

each_type = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@each_type
@pytest.mark.parametrize("shape", [(4,), (70_001, 3), (5, 33), (300, 1001), (3, 4, 5), (0, 3)])
def test_against_scipy(dtype, shape):
    z = np.random.default_rng(0).normal(0, 4, shape).astype(dtype)
    exact, tolerance = z.astype(np.float64), 50 * np.finfo(dtype).eps
    for axis in (-1, 0) if z.size else ():
        np.testing.assert_allclose(
            polytome.softmax(z, axis), special.softmax(exact, axis), tolerance
        )
        np.testing.assert_allclose(
            polytome.log_softmax(z, axis), special.log_softmax(exact, axis), tolerance, tolerance
        )
    np.testing.assert_allclose(polytome.sigmoid(z), special.expit(exact), tolerance)
    labels = np.random.default_rng(1).integers(0, shape[-1], shape[:-1])
    one_hot = np.eye(shape[-1])[labels]
    losses = special.logsumexp(exact, -1) - (one_hot * exact).sum(-1)
    for targets in (labels, one_hot):
        np.testing.assert_allclose(polytome.cross_entropy(z, targets), losses, tolerance, tolerance)
    results = polytome.softmax(z), polytome.sigmoid(z), polytome.cross_entropy(z, labels)
    assert {result.dtype for result in results} == {np.dtype(dtype)}


@each_type
@pytest.mark.parametrize("padding", [0, 100])
def test_extremes(dtype, padding):
    def row(*values):
        return np.array([*values] + [-np.inf] * padding, dtype)

    assert polytome.cross_entropy(row(0, -40), 0) == pytest.approx(4.248354e-18, rel=1e-6, abs=0)
    assert polytome.log_softmax(row(0, -40))[0] == pytest.approx(-4.248354e-18, rel=1e-6, abs=0)
    assert polytome.cross_entropy(row(1e8, 1e8), 1) == pytest.approx(np.log(2))
    assert polytome.cross_entropy(row(1000, -1000), 1) == 2000
    assert polytome.softmax(row(-1000, -1001))[:2] == pytest.approx([0.7310586, 0.2689414])
    assert polytome.softmax(row(-np.inf, 0))[:2].tolist() == [0, 1]
    assert np.isnan(polytome.softmax(row(1, np.nan, 2))).all()
    assert polytome.sigmoid(row(-np.inf, np.inf, 0))[:3].tolist() == [0, 1, 0.5]


def test_lists_and_bad_labels():
    assert polytome.softmax([1, 2, 3, 4]) == pytest.approx(
        [0.0320586, 0.08714432, 0.23688282, 0.64391426]
    )
    assert polytome.sigmoid(0) == 0.5
    for labels, message in [
        ([2], "from 0 to 1"),
        ([0.5], "class numbers"),
        ([0, 1, 1], "do not fit"),
    ]:
        with pytest.raises(ValueError, match=message):
            polytome.cross_entropy([[1, 2]], labels)
