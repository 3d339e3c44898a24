import copy
import os

import numpy as np
import pytest

import polytome
from polytome import keras

os.environ["KERAS_BACKEND"] = "jax"
import keras as real_keras

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(150, 5)).astype(np.float32)  # Ten batches of 16, the last one short.
Y = (X @ RANDOM.normal(size=(5, 3))).argmax(axis=1)
TARGETS = {
    "SparseCategoricalCrossentropy": Y,
    "CategoricalCrossentropy": np.eye(3)[Y] * 0.85 + 0.05,
    "BinaryCrossentropy": (X[:, :3] > 0).astype(np.float32),
}
OPTIMIZERS = [
    ("SGD", {}),
    ("SGD", {"momentum": 0.9, "nesterov": True}),
    ("RMSprop", {}),
    ("Adam", {"learning_rate": 0.01}),
    ("AdamW", {"learning_rate": 0.01, "weight_decay": 0.1}),
]


def network(library, units=3, output="linear"):
    layers = library.layers
    return library.Sequential(
        [
            library.Input((5,)),
            layers.Dense(9, "relu", kernel_regularizer=library.regularizers.L2(0.01)),
            layers.Dense(7, activation="selu"),
            layers.Dense(units, output),
        ]
    )


def twins(loss, optimizer="Adam", settings=(), units=3, metrics=None):
    keras.utils.set_random_seed(0)
    models = network(keras, units), network(real_keras, units)
    models[1].set_weights(models[0].get_weights())
    for model, library in zip(models, (keras, real_keras), strict=True):
        model.compile(
            getattr(library.optimizers, optimizer)(**dict(settings)),
            getattr(library.losses, loss)(from_logits=True),
            metrics=metrics,
        )
    return models


def assert_same_run(ours, theirs):
    for pair in zip(ours.get_weights(), theirs.get_weights(), strict=True):
        np.testing.assert_allclose(*pair, rtol=0, atol=1e-4)
    assert ours.history.history.keys() == theirs.history.history.keys()
    for name, values in theirs.history.history.items():
        np.testing.assert_allclose(ours.history.history[name], values, rtol=1e-4)


def compiled(*layers, loss="sparse_categorical_crossentropy"):
    model = keras.Sequential(layers or [keras.layers.Dense(3, "softmax")])
    model.compile(loss=loss, metrics=["accuracy"])
    return model


@pytest.mark.parametrize("loss", TARGETS)
@pytest.mark.parametrize(("optimizer", "settings"), OPTIMIZERS)
def test_fifty_steps_give_keras_weights(loss, optimizer, settings):
    models = twins(loss, optimizer, settings)
    for model in models:
        model.fit(X, TARGETS[loss], 16, epochs=5, shuffle=False, verbose=0)
    assert models[0].optimizer.iterations == 50
    assert_same_run(*models)


def test_weights_validation_and_evaluate_follow_keras():
    models = twins("SparseCategoricalCrossentropy", metrics=["accuracy"])
    weights = np.linspace(0, 3, 150)
    for extra in (
        {"sample_weight": weights, "validation_split": 0.2},
        {"class_weight": {0: 3.0, 2: 0.5}, "validation_data": (X[:40], Y[:40])},
    ):
        for model in models:
            model.fit(X, Y, epochs=3, shuffle=False, verbose=0, **extra)
        assert_same_run(*models)
    ours, theirs = (model.evaluate(X, Y, sample_weight=weights, verbose=0) for model in models)
    assert ours == pytest.approx(theirs, rel=1e-4)
    np.testing.assert_allclose(models[0](X), models[1](X), atol=1e-4)


def test_one_sigmoid_output_follows_keras():
    models = twins("BinaryCrossentropy", "RMSprop", {"momentum": 0.5}, units=1)
    for model in models:
        model.fit(X, Y == 1, 16, epochs=5, shuffle=False, verbose=0, class_weight={0: 1, 1: 2.0})
    assert_same_run(*models)


@pytest.mark.parametrize(
    "settings", [{"patience": 2}, {"min_delta": 0.05, "restore_best_weights": True, "patience": 3}]
)
def test_early_stopping_follows_keras(settings):
    models = twins("SparseCategoricalCrossentropy", settings={"learning_rate": 0.01})
    noisy = X[:60], np.where(np.arange(60) % 4, Y[:60], 0)
    for model, library in zip(models, (keras, real_keras), strict=True):
        stop = library.callbacks.EarlyStopping(**settings)
        model.fit(
            X, Y, epochs=40, shuffle=False, verbose=0, validation_data=noisy, callbacks=[stop]
        )
    assert 3 < len(models[0].history.epoch) < 40
    assert_same_run(*models)


def test_three_epochs_save_load_three_more_equal_six(tmp_path):
    def new_model():
        keras.utils.set_random_seed(5)
        layers = keras.layers
        return compiled(
            layers.Dropout(0.1),
            layers.Dense(6, "tanh", kernel_regularizer="l2", name="L1"),
            layers.Dropout(0.3),
            layers.Dense(3, "softmax"),
        )

    whole = new_model()
    whole.fit(X, Y, epochs=6, verbose=0)
    half = new_model()
    half.fit(X, Y, epochs=3, verbose=0, callbacks=[keras.callbacks.Callback()])
    half.save(tmp_path / "half.keras")
    for model in (keras.models.load_model(tmp_path / "half.keras"), copy.deepcopy(half), half):
        model.fit(X, Y, epochs=3, verbose=0)
        np.testing.assert_array_equal(model.get_layer("L1").kernel, whole.get_layer("L1").kernel)
    whole.save(tmp_path / "whole")
    np.testing.assert_array_equal(polytome.load(tmp_path / "whole").predict_proba(X), whole(X))


def test_set_weights_takes_effect():
    model = compiled(keras.Input([5]), keras.layers.Dense(1, "sigmoid"), loss="binary_crossentropy")
    model.predict(X)
    model.layers[0].set_weights([np.ones((5, 1)), [2]])
    np.testing.assert_allclose(
        model.predict(X), 1 / (1 + np.exp(-X.sum(1, keepdims=True) - 2)), rtol=1e-5
    )


def test_builds_on_first_use_with_glorot_weights(capsys):
    from polytome.keras.layers import Dense, Flatten
    from polytome.keras.models import Sequential

    model = Sequential([Flatten(), Dense(100, "relu", name="L1"), Dense(10)], name="digits")
    assert not model.built
    assert model(np.zeros((2, 8, 8), np.uint8)).shape == (2, 10)
    kernel, bias = model.get_layer("L1").get_weights()
    assert np.abs(kernel).max() == pytest.approx(np.sqrt(6 / 164), rel=0.01)
    assert not bias.any()
    model.summary()
    assert "L1 (Dense) (None, 100) 6,500" in " ".join(capsys.readouterr().out.split())
    assert model.count_params() == 7510


def test_verbose_prints_a_line_per_epoch(capsys):
    compiled().fit(X, Y, epochs=4, initial_epoch=1, validation_split=0.1)
    lines = capsys.readouterr().out.splitlines()
    assert [line.split(" - ")[0] for line in lines] == ["Epoch 2/4", "Epoch 3/4", "Epoch 4/4"]
    assert "val_accuracy: " in lines[0]


def test_to_categorical():
    np.testing.assert_array_equal(
        keras.utils.to_categorical(Y, 4), real_keras.utils.to_categorical(Y, 4)
    )


class OnBatch(keras.callbacks.Callback):
    def on_batch_end(self, batch, logs=None):
        raise AssertionError


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (
            lambda: compiled(loss=keras.losses.CategoricalCrossentropy(True)),
            "needs a linear output",
        ),
        (lambda: compiled(keras.layers.Dense(3)), "needs a softmax output"),
        (lambda: compiled(loss="mse"), "no loss 'mse'"),
        (lambda: compiled().fit(X, Y + 1), "is 3, but the classes run from 0 to 2"),
        (lambda: compiled().fit(X, np.eye(3)[Y]), "one-hot rows with"),
        (lambda: compiled().fit(X, np.sort(Y), validation_split=0.5), "every row of class 2"),
        (lambda: compiled().fit(X, Y, steps_per_epoch=3), "steps_per_epoch"),
        (lambda: compiled().fit(X, Y, callbacks=[OnBatch()]), "on_batch_end"),
        (lambda: compiled().fit(X * np.nan, Y), "is NaN"),
        (lambda: network(keras).fit(X, Y), "compile"),
        (lambda: network(keras).predict(X[:, :4]), r"takes \(None, 5\)"),
        (lambda: keras.layers.Dense(3, "gelu"), "gelu"),
        (lambda: keras.layers.Dense(3, use_bias=False), "use_bias"),
        (lambda: keras.optimizers.Adam(clipnorm=1), "clipnorm"),
    ],
)
def test_mistakes_and_gaps_are_named(action, message):
    with pytest.raises(ValueError, match=message):
        action()


def test_missing_parts_are_named():
    with pytest.raises(AttributeError, match="has no Conv2D"):
        keras.layers.Conv2D(3)
