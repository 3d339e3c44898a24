import numpy as np
import pytest
from scipy.special import log_softmax, softmax


@pytest.fixture
def lab(cli, visit):
    cli("lab", "-o", "lab.html")
    return visit("lab.html", width=380)


def probabilities(page):
    return np.array(page.locator(".probability").all_inner_texts(), float)


def test_one_slider_moves_every_probability(lab):
    before = probabilities(lab)
    np.testing.assert_allclose(before, softmax([1, 2, 3, 4]), atol=5e-5)
    for _ in range(5):
        lab.get_by_label("Score of class 0").first.press("ArrowRight")
    after = probabilities(lab)
    np.testing.assert_allclose(after, softmax([1.5, 2, 3, 4]), atol=5e-5)
    assert (after != before).all()
    assert after.sum() == pytest.approx(1, abs=2e-4)
    assert float(lab.inner_text("#loss")) == pytest.approx(
        -log_softmax([1.5, 2, 3, 4])[2], abs=1e-4
    )
    assert lab.evaluate("document.documentElement.scrollWidth") <= 380


@pytest.mark.parametrize(("shift", "broken"), [(0, 0), (100, 5), (-150, 5)])
def test_only_naive_arithmetic_breaks(lab, shift, broken):
    lab.fill("#shift", str(shift))
    assert lab.locator("#stable-table .wrong").count() == broken
    stable = lab.locator("#stable-table td:last-child").all_inner_texts()
    np.testing.assert_allclose(np.array(stable[:4], float), softmax([1, 2, 3, 4]), atol=5e-5)


def test_the_epoch_slider_shows_the_engines_network(lab):
    data = lab.evaluate("data")
    points = np.array(data["points"])
    assert len(data["epochs"]) == 201
    for epoch in data["epochs"][::50]:
        first, second = np.split(np.array(epoch["parameters"]), [6])
        hidden = np.maximum(points[:, :2] @ first[:4].reshape(2, 2) + first[4:], 0)
        logs = log_softmax(hidden @ second[:8].reshape(2, 4) + second[8:], axis=1)
        assert epoch["loss"] == pytest.approx(
            -logs[range(100), points[:, 2].astype(int)].mean(), abs=1e-5
        )
    assert epoch["accuracy"] >= 0.97
    drawn = lab.evaluate("Chart.getChart('output-0').data.datasets[0].data")
    np.testing.assert_allclose(
        [[p["x"], p["y"]] for p in drawn], hidden[points[:, 2] == 0], atol=1e-5
    )

    charts = "['regions-chart', 'hidden-0', 'hidden-1', 'output-3'].map(id => byId(id).toDataURL())"
    last = lab.evaluate(charts)
    lab.press("#epoch", "Home")
    assert all(a != b for a, b in zip(last, lab.evaluate(charts), strict=True))
