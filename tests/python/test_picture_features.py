import json
import pickle
from pathlib import Path

import numpy as np
import onnx
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper, numpy_helper
from PIL import Image
from safetensors.numpy import load_file

import polytome
from polytome import AutoClassifier, SoftmaxRegression


def test_patch_features_follow_the_documented_formula(cli, photos):
    pixels, labels = photos()
    model = SoftmaxRegression().fit(pixels, labels)
    model.save("model")
    patch, stride, grid = (cli.inspect()["encoder"][key] for key in ("patch", "stride", "grid"))
    filters = load_file("model")["encoder.image.filters"].reshape(3 * patch**2 + 1, -1)
    windows = sliding_window_view(pixels.astype(float), (patch, patch), (1, 2))[
        :, ::stride, ::stride
    ]
    values = windows.reshape(*windows.shape[:3], -1)
    r = values @ filters[:-1] / np.sqrt(values.var(-1, keepdims=True) + 10) + filters[-1]
    maps = np.concatenate(
        [(r - 0.5).clip(0), (-r - 0.5).clip(0), windows[..., patch // 2, patch // 2] / 255], -1
    )
    ys, xs = (np.arange(grid + 1) * extent // grid for extent in maps.shape[1:3])
    cells = [
        maps[:, ys[i] : ys[i + 1], xs[j] : xs[j + 1]].mean((1, 2))
        for i, j in np.ndindex(grid, grid)
    ]
    features = np.rint(127.5 * np.sqrt(np.hstack(cells))).clip(max=255)
    expected = features @ model.coef_.T + model.intercept_
    np.testing.assert_allclose(model.decision_function(pixels), expected, atol=0.02)


def test_arrays_of_any_type_equal_files(photos):
    pixels, labels = photos()
    paths = sorted(Path("photos").glob("*/*.png"))
    model = AutoClassifier("fast").fit(pixels, labels)
    expected = model.predict_proba(pixels)
    opaque = np.pad(pixels, [(0, 0)] * 3 + [(0, 1)], constant_values=255)
    for form in (
        paths,
        list(map(str, paths)),
        list(pixels),
        list(map(Image.open, paths)),
        pixels / 255,
        pixels * np.uint16(257),
        opaque,
    ):
        np.testing.assert_array_equal(model.predict_proba(form), expected)
    from_files = pickle.loads(pickle.dumps(AutoClassifier("fast").fit(paths, labels)))
    np.testing.assert_array_equal(from_files.predict_proba(pixels), expected)
    palette = Image.open(paths[0]).convert("P")
    palette.save("palette.png")
    np.testing.assert_array_equal(*map(model.predict_proba, ([palette], ["palette.png"])))
    with pytest.raises(ValueError, match="looks like one colour picture"):
        model.predict(pixels[0])
    with pytest.raises(ValueError, match="float64 must lie from 0 to 1"):
        model.predict(pixels.astype(float))
    with pytest.raises(ValueError, match=r"must be \(pictures, height, width"):
        model.predict(pixels.reshape(36, -1))


@pytest.mark.parametrize(
    ("parameters", "move"),
    [({"flip": True}, np.fliplr), ({"shift": 0.2}, lambda x: np.roll(x, 2, 1))],
)
def test_flips_and_shifts_teach_what_the_pictures_lack(parameters, move):
    labels = np.arange(400) % 2
    pixels = np.random.default_rng(0).integers(0, 20, (400, 12, 12), np.uint8)
    pixels[np.arange(400), 2 + 7 * labels, 3] = 255
    moved = np.array([move(picture) for picture in pixels])
    plain = AutoClassifier("fast", features="pixels").fit(pixels, labels)
    taught = AutoClassifier("fast", features="pixels", **parameters).fit(pixels, labels)
    assert (
        taught.evaluate(moved, labels)["log_loss"] < 0.5 * plain.evaluate(moved, labels)["log_loss"]
    )


def write_backbone(path, seed):
    """One convolution and a ReLU. Returns the filters."""
    filters = np.random.default_rng(seed).normal(size=(16, 3, 3, 3)).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("Conv", ["x", "w"], ["z"]), helper.make_node("Relu", ["z"], ["y"])],
        "backbone",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["n", 3, 20, 24])],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(filters, "w")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    helper.set_model_props(model, {"image_mean": "[0.5, 0.4, 0.6]", "image_std": "[0.2, 0.3, 0.1]"})
    onnx.save(model, path)
    return filters


def test_a_backbone_gives_its_features_and_no_other_will_do(cli, photos):
    pixels, labels = photos()
    filters = write_backbone("net.onnx", 0)
    cli.train("photos", "--backbone", "net.onnx", "--C", 1)
    assert b"net.onnx" not in Path("model").read_bytes()
    model = polytome.load("model", backbone="net.onnx")
    windows = sliding_window_view(
        (pixels / 255 - [0.5, 0.4, 0.6]) / [0.2, 0.3, 0.1], (3, 3), (1, 2)
    )
    features = np.einsum("nyxcij,fcij->nyxf", windows, filters).clip(0).mean((1, 2))
    expected = features @ model.coef_.T + model.intercept_
    np.testing.assert_allclose(model.decision_function(pixels), expected, atol=1e-3)
    assert list(cli.predict("photos", "--backbone", "net.onnx").prediction) == list(labels)

    write_backbone("other.onnx", 1)
    assert "is not the backbone" in cli.fails(
        "predict", "model", "photos", "--backbone", "other.onnx"
    )
    assert "give the same file as --backbone" in cli.fails("predict", "model", "photos", status=2)
    assert "cannot use model as a backbone" in cli.fails(
        "train", "photos", "-o", "m", "--backbone", "model"
    )
    absent = {"POLYTOME_ONNXRUNTIME": "absent.so"}
    assert "pip install onnxruntime" in cli.fails(
        "predict", "model", "photos", "--backbone", "net.onnx", env=absent
    )

    AutoClassifier("fast", backbone=Path("net.onnx")).fit(pixels, labels).save("model")
    assert "net.onnx" not in json.dumps(cli.inspect())
    assert polytome.load("model", backbone="net.onnx").score(pixels, labels) == 1
