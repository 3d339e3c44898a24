"""Frames and sparse matrices."""

import decimal
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import polytome
from polytome import DataWarning, MLPClassifier, SoftmaxRegression, keras

pytestmark = pytest.mark.filterwarnings("ignore::polytome.DataWarning")

FORMS = {
    "pandas": lambda frame: frame.set_axis(frame.index[::-1]),
    "categorical": lambda frame: frame.astype({"city": "category", "age": "Int16"}),
    "objects": lambda frame: frame.astype(object),
    "mixed objects": lambda frame: frame.assign(age=[*frame.age[:-1], str(frame.age.iloc[-1])]),
    "polars": lambda frame: pl.from_pandas(frame).with_columns(pl.col("joined").dt.date()),
    "arrow": lambda frame: pa.Table.from_pandas(pd.concat([frame, frame]), preserve_index=False)[
        len(frame) :
    ],
    "batches": lambda frame: pa.Table.from_pandas(frame).to_reader(70),
}


@pytest.mark.parametrize("form", FORMS)
def test_frames_give_the_command_lines_model(cli, mixed, form):
    x = mixed()
    y = x.pop("label")
    cli.train("data.csv", "--C", 1)
    expected = cli.predict("data.csv").iloc[:, 1:]
    with pytest.warns(DataWarning, match="identifier: 'ref'"):
        model = SoftmaxRegression(scale="auto").fit(FORMS[form](x), y)
    assert list(model.feature_names_in_) == list(x)
    assert model.column_types_["joined"] == "date"
    assert len(model.input_names_) == model.coef_.shape[1]
    for fitted in (model, pickle.loads(pickle.dumps(model)), polytome.load("model")):
        found = fitted.predict_proba(FORMS[form](x[x.columns[::-1]]))
        np.testing.assert_allclose(found, expected, atol=1e-6)
    model.save("saved")
    np.testing.assert_allclose(
        cli.predict("data.csv", model="saved").iloc[:, 1:], expected, atol=1e-6
    )


def test_pandas_needs_no_pyarrow(mixed, monkeypatch):
    x = mixed()
    y = x.pop("label")
    expected = SoftmaxRegression(scale="auto").fit(x, y).predict_proba(x)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    found = SoftmaxRegression(scale="auto").fit(x, y).predict_proba(x)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_object_arrays_lists_and_bare_text(mixed):
    x = mixed()
    y = x.pop("label")
    expected = SoftmaxRegression(scale="auto").fit(x, y)
    model = SoftmaxRegression(scale="auto").fit(x.to_numpy(), y)
    assert not hasattr(model, "feature_names_in_")
    for fitted in (model, expected):
        found = fitted.predict_proba(x.to_numpy().tolist())
        np.testing.assert_allclose(found, expected.predict_proba(x), atol=1e-6)
    on_text = SoftmaxRegression().fit(list(x.remark), y).predict_proba(x.remark)
    assert (on_text == SoftmaxRegression().fit(x[["remark"]], y).predict_proba(x)).all()


def test_column_types_validation_and_cross_validation(mixed):
    x = mixed()
    y = x.pop("label")
    model = MLPClassifier(column_types={"age": "category", 7: "identifier"}, random_state=0)
    model.fit(x[:300], y[:300], X_val=x[300:], y_val=y[300:])
    assert model.column_types_.items() >= {"age": "category", "remark": "identifier"}.items()
    assert "age=40" in model.input_names_
    assert cross_val_score(SoftmaxRegression(scale="auto"), x, y, cv=3).min() > 0.7
    with pytest.warns(DataWarning, match="'Lima' was not learned"):
        model.predict(x.assign(city="Lima"))
    with pytest.raises(ValueError, match="lacks 1 column that the model needs: 'city'"):
        model.predict(x.drop(columns="city"))


def test_a_numeric_frame_loses_its_counter(blobs):
    x = blobs().assign(row=range(120))
    y = x.pop("label")
    model = MLPClassifier().fit(x, y, X_val=x, y_val=y)
    assert (model.n_features_in_, model.input_names_) == (3, ["age", "dose"])
    for rows in (x.to_numpy(), x[["dose", "age"]]):
        assert (model.predict_proba(rows) == model.predict_proba(x)).all()


def test_nan_in_an_array_is_missing(blobs):
    x = blobs(spread=3)
    y, x = x.pop("label"), x.to_numpy().copy()
    model = SoftmaxRegression().fit(x, y)
    filled = model.predict_proba([[x[:, 0].mean(), 1]])
    np.testing.assert_allclose(model.predict_proba([[np.nan, 1]]), filled, atol=1e-6)
    x[:30, 0] = np.nan
    by_hand = np.c_[np.nan_to_num(x, nan=np.nanmean(x[:, 0])), np.isnan(x[:, 0])]
    peer = LogisticRegression(tol=1e-10, max_iter=1000).fit(by_hand, y)
    np.testing.assert_allclose(SoftmaxRegression(tol=1e-9).fit(x, y).coef_, peer.coef_, atol=2e-3)


def test_arrow_types():
    values = [1, 2, None, 4] * 5
    y = [0, 0, 1, 1] * 5
    expected = SoftmaxRegression().fit(pa.table({"x": values}), y).coef_
    for column in (
        pa.array(values, pa.uint8()),
        pa.array(values, pa.float32()).cast(pa.float16()),
        pa.array(values, pa.duration("s")).cast(pa.duration("ns")),
        pa.array([v and decimal.Decimal(v) for v in values], pa.decimal128(9, 3)),
        pa.array([v and f"{v:.15f}" for v in values], pa.string_view()),
        pa.array([v and str(v) for v in values], pa.large_string()),
    ):
        assert (SoftmaxRegression().fit(pa.table({"x": column}), y).coef_ == expected).all()
    with pytest.raises(ValueError, match="column 'x' has the Arrow type"):
        SoftmaxRegression().fit(pa.table({"x": [["a"]] * 20}), y)


def sparse_problem(classes):
    random = np.random.default_rng(0)
    x = sparse.random_array((600, 900), density=0.01, format="csr", rng=random)
    return x, (x @ random.normal(size=(900, classes))).argmax(axis=1)


@pytest.mark.parametrize("classes", [2, 3, 7, 37])
@pytest.mark.parametrize("spread", [1, 1000])
def test_sparse_softmax_regression_reaches_the_optimum(classes, spread):
    x, y = sparse_problem(classes)
    x = (x * np.geomspace(1, spread, 900)).tocsr()
    weights = 1 + np.arange(600) % 3

    def objective(model):
        logits = x @ model.coef_.T + model.intercept_
        logits = np.c_[0 * logits, logits] if classes == 2 else logits
        return -log_softmax(logits, 1)[np.arange(600), y] @ weights + (model.coef_**2).sum() / 20

    peer = LogisticRegression(C=10, solver="newton-cg", tol=1e-9, max_iter=1000).fit(x, y, weights)
    model = SoftmaxRegression(C=10).fit(x, y, weights)
    assert model.converged_
    assert objective(model) <= 1.001 * objective(peer)
    for rows in (x.tocoo(), x.toarray()):
        np.testing.assert_allclose(model.predict_proba(rows), model.predict_proba(x), atol=1e-5)


def test_later_rows_may_use_new_sparse_columns():
    x, y = sparse.eye_array(40, format="csr"), np.arange(40) % 2
    streamed = SoftmaxRegression(C=100)
    for _ in range(20):
        for rows in (slice(20), slice(20, 40)):
            streamed.partial_fit(x[rows], y[rows], classes=[0, 1])
    assert streamed.score(x, y) == 1
    assert SoftmaxRegression(warm_start=True).fit(x[:20], y[:20]).fit(x, y).score(x, y) == 1


def test_keras_is_exact_on_sparse_rows(tmp_path):
    x, y = sparse_problem(3)
    weights = []
    for rows in (x, x.toarray()):
        keras.utils.set_random_seed(0)
        hidden = keras.layers.Dense(9, "tanh", kernel_regularizer="l2")
        model = keras.Sequential([hidden, keras.layers.Dense(3, "softmax")])
        model.compile(keras.optimizers.AdamW(0.01, 0.1), "sparse_categorical_crossentropy")
        model.fit(rows, y, epochs=3, verbose=0, validation_split=0.1)
        model.save(Path(tmp_path, "model"))
        assert (keras.models.load_model(tmp_path / "model").predict(x) == model.predict(x)).all()
        weights.append(np.concatenate([array.ravel() for array in model.get_weights()]))
    np.testing.assert_allclose(*weights, atol=1e-4)
