import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import (
    load_breast_cancer,
    load_wine,
    make_classification,
    make_multilabel_classification,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import check_estimator

import polytome
from polytome import AutoClassifier, MLPClassifier, SoftmaxRegression, keras

each_estimator = pytest.mark.parametrize("kind", [SoftmaxRegression, MLPClassifier])


@pytest.fixture
def data():
    return make_classification(300, 6, n_informative=4, n_classes=3, class_sep=3, random_state=0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [SoftmaxRegression, MLPClassifier, AutoClassifier])
def test_check_estimator(kind):
    reason = "minibatches of copies are not minibatches of weighted rows"
    names = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
    expected = dict.fromkeys(names, reason) if kind is not SoftmaxRegression else {}
    results = check_estimator(kind(), expected_failed_checks=expected, on_fail=None)
    assert len(results) > 50
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize("columns", ["scaled", "raw", "wild"])
def test_logistic_regressions_optimum(load, columns):
    x, y = load(return_X_y=True)
    x = {"scaled": scale(x), "raw": x, "wild": scale(x) * np.logspace(-3, 3, x.shape[1]) + 100}[
        columns
    ]
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-12, max_iter=1000).fit(x, y)

    def objective(model):
        return log_loss(y, model.predict_proba(x)) + (model.coef_**2).sum() / (2 * len(y))

    assert objective(SoftmaxRegression().fit(x, y)) == pytest.approx(objective(peer), rel=1e-3)
    tight = SoftmaxRegression(tol=1e-10).fit(x, y)
    assert tight.converged_
    np.testing.assert_allclose(tight.predict_proba(x), peer.predict_proba(x), atol=1e-3)
    logits = (x @ tight.coef_.T + tight.intercept_).squeeze()
    np.testing.assert_allclose(tight.decision_function(x), logits, atol=1e-4)


def test_not_converging_warns(data):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert not SoftmaxRegression(max_iter=2).fit(*data).converged_


def test_layer_weights_apply_to_the_features_as_given(data):
    x, y = data[0] * 50 + 7, data[1]
    model = MLPClassifier(5, "tanh").fit(x, y)
    (w1, w2), (b1, b2) = model.coefs_, model.intercepts_
    np.testing.assert_allclose(
        model.predict_proba(x), softmax(np.tanh(x @ w1 + b1) @ w2 + b2, 1), atol=1e-5
    )


@each_estimator
def test_works_with_scikit_learns_tools(kind, data):
    name, values = (
        ("C", [1e-6, 1]) if kind is SoftmaxRegression else ("learning_rate_init", [0, 0.01])
    )
    grid = {f"{kind.__name__.lower()}__{name}": values}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), kind(random_state=0)),
        grid,
        scoring="neg_log_loss",
        n_jobs=2,
        cv=3,
    )
    best = search.fit(*data).best_estimator_
    assert getattr(best[-1], name) == values[1]
    assert is_classifier(best)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(best)).predict_proba(data[0]),
        clone(best).fit(*data).predict_proba(data[0]),
    )
    assert CalibratedClassifierCV(kind(), cv=2).fit(*data).score(*data) > 0.9


@each_estimator
@pytest.mark.parametrize(
    "labels",
    [
        np.array([1, 2, 3], np.uint8),
        np.array([-1, 1]),
        np.array([10.0, 500.0]),
        np.array([False, True]),
        np.array(["1", "1.0", "größe"]),
        np.array(["NA", "b"], object),
        np.array([2, 10], object),
        np.array([b"a", b"b"]),
        np.array([2**62, 2**62 + 1]),
    ],
    ids=str,
)
def test_labels_come_back_as_given(kind, labels, tmp_path):
    codes = np.sort(np.arange(300) % len(labels))
    x = np.eye(3)[codes]
    kind(random_state=0).fit(x, labels[codes]).save(tmp_path / "model")
    predicted = polytome.load(tmp_path / "model").predict(x)
    assert predicted.tolist() == labels[codes].tolist()
    assert labels.dtype == object or predicted.dtype == labels.dtype


@each_estimator
def test_multi_label(kind):
    x, y = make_multilabel_classification(1500, n_classes=3, length=300, random_state=0)
    targets = pd.DataFrame(y, columns=["car", "bus", "person"]).astype(float)
    targets.iloc[::3, 0] = np.nan
    model = kind(random_state=0).fit(x, targets)
    assert list(model.label_names_) == ["car", "bus", "person"]
    np.testing.assert_array_equal(model.predict(x), model.predict_proba(x) > 0.5)
    assert (model.predict(x) == y).mean() > 0.85


def test_one_network_per_label():
    x, y = make_multilabel_classification(200, n_classes=3, random_state=0)
    model = MLPClassifier(4, per_label=True, max_iter=2).fit(x, y)
    assert [weights.shape for weights in model.coefs_] == [(3, 20, 4), (3, 4, 1)]
    assert len(model.history_["2/loss"]) == 2


def test_validation_set_decides_the_kept_weights(data):
    x, y = data
    noisy = np.where(np.arange(300) % 3 == 0, (y + 1) % 3, y)
    model = MLPClassifier(alpha=0, learning_rate_init=0.03, random_state=0)
    model.fit(x[:60], noisy[:60], X_val=x[60:], y_val=y[60:])
    assert model.n_iter_ < 200
    assert log_loss(y[60:], model.predict_proba(x[60:])) == pytest.approx(
        min(model.history_["val_loss"]), rel=1e-5
    )


@each_estimator
def test_partial_fit_learns_a_stream_and_survives_saving(kind, data, tmp_path):
    x, y = data
    model = kind(random_state=0).partial_fit(x[y == 0], y[y == 0], classes=[0, 1, 2])
    for _ in range(30):
        for rows in np.array_split(np.arange(300), 3):
            model.partial_fit(x[rows], y[rows])
    assert model.score(x, y) > 0.9
    assert len(model.history_["loss"]) == 91
    model.save(tmp_path / "model")
    copies = [polytome.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))]
    expected = model.partial_fit(x, y).predict_proba(x)
    for copy in copies:
        np.testing.assert_array_equal(copy.partial_fit(x, y).predict_proba(x), expected)
    with pytest.raises(ValueError, match="label 7"):
        model.partial_fit(x[:1], [7])


def test_warm_start_begins_at_the_last_solution(data):
    model = SoftmaxRegression(warm_start=True).fit(*data)
    cold = model.n_iter_
    assert model.fit(*data).n_iter_ < cold / 2


@each_estimator
def test_every_form_of_x_gives_the_same_predictions(kind, data):
    x = np.rint(data[0] * 10 + 100)
    model = kind().fit(x, data[1])
    forms = [x.astype(dtype) for dtype in ("f4", "f2", "u1", "i8", ">f8", object)]
    for form in (*forms, x.tolist(), np.asfortranarray(x), np.repeat(x, 2, axis=1)[:, ::2]):
        np.testing.assert_array_equal(model.predict_proba(form), model.predict_proba(x))
    np.testing.assert_array_equal(model.predict_proba(x[5:6]), model.predict_proba(x[:33])[5:6])


def test_float32_is_not_copied():
    x = np.random.default_rng(0).random((2000, 500), np.float32)
    tracemalloc.start()
    MLPClassifier(max_iter=1).fit(x, x[:, 0] > 0.5).predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 10


@each_estimator
def test_one_file_serves_python_and_the_command_line(kind, cli, blobs):
    frame = blobs([2, 10, 30], spread=2)
    x = frame[["age", "dose"]]
    model = kind().fit(x, frame.label)
    model.save("model")
    np.testing.assert_array_equal(
        cli.predict("data.csv").iloc[:, 1:].astype("f4"), model.predict_proba(x)
    )
    assert cli.evaluate("data.csv")["accuracy"] == model.score(x, frame.label)
    assert polytome.load("model").get_params() == model.get_params()

    cli.train("data.csv", *(["--C", 3] if kind is SoftmaxRegression else ["--hidden", 7]))
    loaded = polytome.load("model")
    assert type(loaded) is kind
    assert loaded.classes_.tolist() == [2, 10, 30]
    assert list(loaded.feature_names_in_) == ["age", "dose"]
    np.testing.assert_array_equal(
        cli.predict("data.csv").iloc[:, 1:].astype("f4"),
        loaded.predict_proba(frame[["label", "dose", "age"]]),
    )
    with pytest.raises(ValueError, match="dose"):
        loaded.predict(frame[["age"]])


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (SoftmaxRegression(C=-1), "C takes a number"),
        (SoftmaxRegression(max_iter=1.5), "max_iter takes a whole number"),
        (SoftmaxRegression(class_weight={9: 2}), "class_weight names '9'"),
        (MLPClassifier((0,)), "hidden_layer_sizes takes whole numbers"),
        (MLPClassifier(activation="gelu"), "not 'gelu'"),
        (MLPClassifier(solver="lbfgs"), "solver takes"),
        (MLPClassifier(alpha="x"), "alpha takes a number"),
        (MLPClassifier(learning_rate_init=1e3), "diverged.*learning_rate_init"),
    ],
)
def test_errors_use_the_estimators_own_names(estimator, message, data):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*data)


def test_bad_data_is_named(data, tmp_path):
    x, y = data
    for targets, message in [
        (np.zeros(300), "only one class"),
        (x[:, 0], "continuous"),
        ([None, *y[1:]], "NaN or None"),
        (pd.array([pd.NA, *y[1:]], "string"), "NaN or None"),
        (np.c_[y, y], "only 0, 1"),
        (y[1:], "300 rows, but y has 299"),
    ]:
        with pytest.raises(ValueError, match=message):
            SoftmaxRegression().fit(x, targets)
    model = SoftmaxRegression().fit(x, y)
    with pytest.raises(ValueError, match=r"row 7, column 2 .* is inf"):
        model.predict(np.where((np.arange(300) == 7)[:, None] & (np.arange(6) == 2), np.inf, x))
    with pytest.raises(FileNotFoundError):
        polytome.load(tmp_path / "absent")


def test_a_missing_gpu_is_never_replaced_by_the_cpu(cli):
    x, y = np.eye(4), [0, 1, 0, 1]
    with pytest.raises(ValueError, match="device is cuda, but"):
        SoftmaxRegression(device="cuda").fit(x, y)
    model = SoftmaxRegression().fit(x, y).set_params(device="cuda")
    with pytest.raises(ValueError, match="is cuda, but"):
        model.predict(x)
    network = keras.Sequential([keras.Input([4]), keras.layers.Dense(2, "softmax")])
    network.compile("adam", "sparse_categorical_crossentropy")
    for use in (network.fit, network.evaluate, lambda x, _: network.predict(x)):
        with keras.device("gpu:0"), pytest.raises(ValueError, match="is cuda, but"):
            use(x, y)
    assert network.predict(x).shape == (4, 2)
    model.save("model")
    assert list(polytome.load("model").predict(x)) == y
    np.save("x.npy", x)
    assert "--device is cuda, but" in cli.fails(
        "predict", "model", "x.npy", "--device", "cuda", status=2
    )


@pytest.mark.parametrize("sizes", ["equal", "skewed"])
def test_hundreds_of_classes_reach_the_optimum_in_few_iterations(sizes):
    """They are too many for a preconditioning matrix each."""
    random, classes = np.random.default_rng(0), 220
    shares = np.arange(1.0, classes + 1) ** {"equal": 0, "skewed": -1}[sizes]
    y = np.r_[np.arange(classes), random.choice(classes, 8000, p=shares / shares.sum())]
    x = 0.25 * random.normal(size=(classes, 200))[y] + random.normal(size=(len(y), 200)) + 1
    weights = random.integers(1, 4, len(y))
    centered = x - x.mean(axis=0)  # The peer is far faster so, and its optimum is as low.
    peer = LogisticRegression(C=0.01, tol=1e-6, max_iter=1000).fit(centered, y, weights)

    def objective(model, rows):
        loss = log_loss(y, model.predict_proba(rows), sample_weight=weights, normalize=False)
        return 0.01 * loss + (model.coef_**2).sum() / 2

    ours = SoftmaxRegression(C=0.01).fit(x, y, weights)
    assert objective(ours, x) == pytest.approx(objective(peer, centered), rel=3e-5)
    assert ours.n_iter_ < 60


@pytest.mark.parametrize("name", ["linear", "network", "automatic"])
def test_estimators_pickled_by_the_first_release_predict_the_same(name):
    fixtures = Path(__file__).parent.parent / "fixtures"
    recorded = json.loads((fixtures / "v1-pickles.json").read_text())
    model = pickle.loads((fixtures / f"v1-{name}.pickle").read_bytes())
    rows = pd.DataFrame(recorded["rows"])
    assert model.predict(rows).tolist() == recorded[name]["predictions"]
    np.testing.assert_allclose(
        model.predict_proba(rows), recorded[name]["probabilities"], atol=1e-6
    )
    assert clone(model).get_params() == model.get_params()
