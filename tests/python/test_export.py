"""ONNX Runtime must give the engine's answers from raw inputs."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import scipy.sparse
from test_picture_features import write_backbone

import polytome
from polytome import AutoClassifier, MLPClassifier, SoftmaxRegression, keras


def run_onnx(feed):
    onnx.checker.check_model("model.onnx", full_check=True)
    return onnxruntime.InferenceSession("model.onnx").run(["label", "probabilities"], feed)


def columns_of(frame):
    feed = {}
    for wanted in onnxruntime.InferenceSession("model.onnx").get_inputs():
        column = frame[wanted.name]
        if column.dtype.kind == "M":
            column = (column - pd.Timestamp(0)).dt.total_seconds()
        as_text = wanted.type == "tensor(string)"
        feed[wanted.name] = (
            column.fillna("").to_numpy(object) if as_text else column.to_numpy(float)
        )[:, None]
    return feed


def check_matrix(model, x, tolerance=1e-5):
    model.export("model.onnx")
    labels, probabilities = run_onnx({"input": x if x.dtype == np.uint8 else x.astype(np.float32)})
    np.testing.assert_allclose(probabilities, model.predict_proba(x), atol=tolerance)
    predicted = model.predict(x)
    np.testing.assert_array_equal(
        labels, predicted if predicted.ndim == 2 else predicted.astype(str)
    )


@pytest.mark.parametrize("task", ["multiclass", "binary", "multilabel"])
@pytest.mark.parametrize(
    "options",
    [
        "--C 1",
        "--hidden 9,5 --activation tanh",
        "--effort normal",
        "--effort fast --class-weight balanced",
    ],
)
def test_mixed_columns(cli, mixed, task, options):
    frame = mixed().drop(columns="remark")
    frame["stamp"] = 1.7e9 + 40 * np.sin(frame.age)
    frame.loc[::11, "joined"] = pd.NaT
    if task == "binary":
        frame["label"] = frame.label == "left"
    if task == "multilabel":
        frame = frame.drop(columns="label").assign(
            label_a=1 * (frame.label == "left"), label_b=1 * (frame.age % 20 < 8)
        )
    frame.to_csv("data.csv", index=False)
    cli.train("data.csv", *options.split())
    cli("export", "model", "-o", "model.onnx")

    frame.loc[:6, "city"] = ["Lima", "OSLO", "rome", "NA", "n/a", None, "?"]
    frame.loc[5:9, ["age", "stamp", "zip"]] = np.nan
    frame.loc[20:40, "joined"] -= pd.Timedelta(days=19_000, hours=5)
    frame.to_csv("new.csv", index=False)
    labels, probabilities = run_onnx(columns_of(frame))
    expected = cli.predict("new.csv")
    np.testing.assert_allclose(probabilities, expected.filter(regex="^p_"), atol=1e-5)
    properties = {entry.key: entry.value for entry in onnx.load("model.onnx").metadata_props}
    classes = np.array(json.loads(properties["classes"]))
    if task == "multilabel":
        labels = [";".join(classes[row == 1]) for row in labels]
    assert list(labels) == list(expected.prediction)


@pytest.mark.parametrize("labels", [("a", "b"), ("a", "b", "c")])
def test_costs_and_many_categories(cli, blobs, labels):
    frame = blobs(labels, counts=700, spread=3)
    frame["shop"] = [f"shop {row % 400}" for row in range(len(frame))]
    frame.to_csv("data.csv", index=False)
    Path("costs.csv").write_text("actual,predicted,cost\na,b,9\n")
    cli.train("data.csv", "--costs", "costs.csv", "--C", "1", "--type", "shop=category")
    assert cli.inspect()["encoder"]["sparse"]
    polytome.load("model").export("model.onnx")
    frame.loc[:3, "shop"] = "new"
    frame.to_csv("new.csv", index=False)
    answers, probabilities = run_onnx(columns_of(frame))
    expected = cli.predict("new.csv")
    np.testing.assert_allclose(probabilities, expected.filter(regex="^p_"), atol=1e-5)
    assert list(answers) == list(expected.prediction)
    assert (answers != np.array(labels)[probabilities.argmax(axis=1)]).any()


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "selu", "linear"])
def test_arrays(cli, activation):
    random = np.random.default_rng(0)
    x = random.normal(5, 3, (200, 6)).astype(np.float32)
    y = x[:, :3].argmax(axis=1)
    check_matrix(MLPClassifier(activation=activation, max_iter=20).fit(x, y), x)
    x[::7, 2] = np.nan
    check_matrix(MLPClassifier(4, activation, per_label=True, max_iter=5).fit(x, np.eye(3)[y]), x)


def test_sparse_and_keras(cli):
    x = 5 * scipy.sparse.random_array((200, 300), density=0.01, rng=0, dtype=np.float32)
    check_matrix(SoftmaxRegression(scale="auto").fit(x, np.arange(200) % 3), x.toarray())
    layers = keras.layers
    model = keras.Sequential([keras.Input((4, 5)), layers.Flatten(), layers.Dense(3, "softmax")])
    model.export("model.onnx")
    pictures = np.random.default_rng(0).random((9, 4, 5), np.float32)
    np.testing.assert_allclose(run_onnx({"input": pictures})[1], model.predict(pictures), atol=1e-6)


@pytest.mark.parametrize(("features", "tolerance"), [("pixels", 1e-5), ("patches", 2e-3)])
def test_pictures(cli, photos, features, tolerance):
    pixels, _ = photos()
    cli.train("photos", "--features", features, "--image-size", 24, "--C", 0.001)
    check_matrix(polytome.load("model"), pixels, tolerance)


@pytest.mark.parametrize("shape", [(5, 7, 3), (20, 24, 1), (333, 201, 3)])
@pytest.mark.parametrize("channels", [1, 3])
def test_the_graph_resizes_pictures_as_the_engine_does(cli, photos, shape, channels):
    pixels, labels = photos()
    model = AutoClassifier("fast", features="pixels").fit(pixels[..., :channels], labels)
    others = np.random.default_rng(0).integers(0, 256, (6, *shape), np.uint8)
    check_matrix(model, others, 2e-3)
    with pytest.raises(Exception, match="MatMul"):
        run_onnx({"input": others[..., [0, 0]]})


def test_a_backbone_goes_into_the_graph(cli, photos):
    pixels, labels = photos()
    write_backbone("net.onnx", 0)
    onnx.save(onnx.shape_inference.infer_shapes(onnx.load("net.onnx")), "net.onnx")
    model = AutoClassifier("fast", backbone="net.onnx").fit(pixels, labels)
    check_matrix(model, pixels)
    model.save("model")
    assert "--backbone" in cli.fails("export", "model", "-o", "other.onnx", status=2)


def test_what_cannot_be_expressed_is_named(cli, mixed):
    frame = mixed()
    cli.train("data.csv", "--C", 1)
    assert "encoding of 'remark'" in cli.fails("export", "model", "-o", "model.onnx")
    with pytest.raises(ValueError, match="a column named 'label'"):
        SoftmaxRegression().fit(frame[["age", "label"]], frame.member).export("model.onnx")
    assert not Path("model.onnx").exists()


def test_other_spellings_of_a_category(cli):
    codes = ["250.00", "401.10", "V58.61", "Zürich", "Москва"]
    pd.DataFrame({"code": codes * 20, "label": list("abcde") * 20}).to_csv("data.csv", index=False)
    cli.train("data.csv", "--C", 10, "--type", "code=category")
    cli("export", "model", "-o", "model.onnx")
    cells = np.array([*codes, "250", "ZÜRICH", "москва"], object)[:, None]
    assert "".join(run_onnx({"code": cells})[0]) == "abcdeade"


def test_an_array_of_timestamps_keeps_its_digits(cli):
    x = 1.7e9 + np.random.default_rng(0).normal(0, 30, (200, 1))
    model = SoftmaxRegression().fit(x, x[:, 0] > 1.7e9)
    model.export("model.onnx")
    np.testing.assert_allclose(run_onnx({"input": x})[1], model.predict_proba(x), atol=1e-5)
