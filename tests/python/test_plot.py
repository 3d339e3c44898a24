import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.calibration import calibration_curve
from sklearn.datasets import make_blobs
from sklearn.metrics import confusion_matrix

from polytome import AutoClassifier, MLPClassifier, SoftmaxRegression, keras, plot

EXAMPLES = Path(__file__).parents[2] / "examples"
X, CODES = make_blobs(300, centers=3, cluster_std=2.5, random_state=1)
Y = np.array(["$\\nope$", "_b", "c"])[CODES]

pytestmark = pytest.mark.filterwarnings("ignore:.*non-interactive")


@pytest.fixture(autouse=True)
def drawn():
    """Every figure must also render."""
    plt.switch_backend("agg")
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def places_of(image):
    left, right, bottom, top = image.get_extent()
    middles = (np.arange(len(image.get_array())) + 0.5) / len(image.get_array())
    grids = np.meshgrid(left + (right - left) * middles, bottom + (top - bottom) * middles)
    return np.stack(grids, axis=-1).reshape(-1, 2)


@pytest.mark.parametrize(
    "form", [np.asarray, scipy.sparse.csr_array, lambda x: pd.DataFrame(x, columns=["a", "b"])]
)
@pytest.mark.parametrize("rows", [1, 300])
def test_activations_follow_from_the_weights(form, rows):
    model = MLPClassifier((5, 4), "tanh", max_iter=3).fit(form(X), Y)
    values = X[:rows]
    for layer, (weights, biases) in enumerate(zip(model.coefs_, model.intercepts_, strict=True)):
        values = values @ weights + biases
        values = np.tanh(values) if layer < 2 else values
        np.testing.assert_allclose(model.activations(form(X[:rows]), layer), values, atol=1e-5)
    with pytest.raises(ValueError, match="layer takes 0 to 2"):
        model.activations(X, 3)


def test_activations_of_a_frame_and_of_members():
    frame = pd.DataFrame({"x": X[:, 0], "side": np.where(X[:, 1] > -4, "up", "down")})
    model = MLPClassifier(4, per_label=True, max_iter=3).fit(frame, np.eye(3)[CODES])
    logits = np.hstack([model.activations(frame, -1, member) for member in range(3)])
    np.testing.assert_array_equal(logits, model.decision_function(frame))


@pytest.mark.parametrize("model", [SoftmaxRegression(), AutoClassifier(effort="fast")])
def test_decision_regions(model):
    frame = pd.DataFrame(X, columns=["$a", "b"])
    ax = plt.subplot()
    assert (
        plot.decision_regions(
            model.fit(frame, Y),
            frame[["b", "$a"]].rename(columns=str.upper).convert_dtypes(),
            Y,
            ax=ax,
        )
        is ax
    )
    image = ax.images[0]
    assert (model.classes_[image.get_array().ravel()] == model.predict(places_of(image))).all()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(model.classes_)
    np.testing.assert_array_equal(ax.collections[1].get_offsets(), X[CODES == 1])
    assert ax.get_xlabel() == "$a"


def test_layer_units():
    model = MLPClassifier((2, 3), max_iter=20, random_state=0).fit(X, Y)
    for layer in (0, 1):
        axes = plot.layer_units(model, X, Y, layer=layer)
        sums = places_of(axes[0].images[0]) @ model.coefs_[layer] + model.intercepts_[layer]
        maps = np.column_stack([ax.images[0].get_array().ravel() for ax in axes])
        np.testing.assert_allclose(maps, np.maximum(sums, 0), atol=1e-4)
    line = plot.layer_units(model, X)[0].collections[0].get_paths()[0].vertices
    assert abs(line @ model.coefs_[0][:, 0] + model.intercepts_[0][0]).max() < 0.03


def test_scores_agree_with_scikit_learn():
    model = MLPClassifier(max_iter=8).fit(X, Y)
    counts = confusion_matrix(Y, model.predict(X))
    assert [int(text.get_text()) for text in plot.confusion_matrix(model, X, Y).texts] == list(
        counts[counts > 0]
    )
    expected = calibration_curve(
        model.predict(X) == Y, model.predict_proba(X).max(axis=1), n_bins=15
    )
    np.testing.assert_allclose(
        plot.calibration(model, X, Y).collections[0].get_offsets(),
        np.column_stack(expected[::-1]),
        atol=1e-6,
    )
    training, validation = plot.history(model).lines
    assert list(training.get_ydata()) == model.history_["loss"]
    assert list(validation.get_ydata()) == model.history_["val_loss"]


def test_plots_that_do_not_apply_say_why():
    wide = np.hstack([X, X**2])
    with pytest.raises(ValueError, match="two numeric features"):
        plot.decision_regions(SoftmaxRegression().fit(wide, Y), wide)
    with pytest.raises(ValueError, match="multi-label"):
        plot.confusion_matrix(SoftmaxRegression().fit(X, np.eye(3)[CODES]), X, Y)
    with pytest.raises(ValueError, match="not Dense"):
        keras.Sequential([keras.layers.Dropout(0.1), keras.layers.Dense(2)]).activations(X, 0)


def test_lab_1():
    lab = runpy.run_path(EXAMPLES / "lab1_softmax.py")
    before = np.array([bar.get_height() for bar in lab["probability_bars"]])
    lab["sliders"][0].set_val(5)
    after = np.array([bar.get_height() for bar in lab["probability_bars"]])
    assert after.sum() == pytest.approx(1)
    assert (after != before).all()


def test_lab_2():
    lab = runpy.run_path(EXAMPLES / "lab2_two_outputs.py")
    for probabilities in (lab["direct"], lab["from_logits"]):
        assert (probabilities.argmax(axis=1) == lab["y"]).mean() >= 0.98
    np.testing.assert_array_equal(lab["direct"], lab["from_logits"])


def test_lab_3():
    lab = runpy.run_path(EXAMPLES / "lab3_under_the_hood.py")
    np.testing.assert_allclose(
        lab["hidden"], np.maximum(lab["x"] @ lab["w1"] + lab["b1"], 0), atol=1e-4
    )
    assert (lab["scores"].argmax(axis=1) == lab["y"]).mean() >= 0.95
    assert len(plt.get_fignums()) == 3


def test_lab_4():
    accuracies = runpy.run_path(EXAMPLES / "lab4_digits_and_scenes.py")["accuracies"]
    assert len(accuracies) == 4
    assert min(accuracies.values()) > 0.9
