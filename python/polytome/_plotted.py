"""Gives the plots one interface to estimators and Keras-style models."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from polytome import _native
from polytome._arrays import feature_matrix, layer_weights
from polytome._classifier import Classifier
from polytome._targets import target_array
from polytome._training import default_threads
from polytome.keras._fitting import engine_rows
from polytome.keras.callbacks import History
from polytome.keras.models import Sequential


def curves_of(source: Any) -> Mapping[str, Any]:
    """Returns each score's values by epoch."""
    if isinstance(source, Sequential):
        source = source.history
    if isinstance(source, History):
        return source.history
    return source if isinstance(source, Mapping) else Plotted(source).model.history_


def _loose(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


class Plotted:
    def __init__(self, model: Any) -> None:
        if isinstance(model, Classifier):
            model._require_fitted()
        elif not isinstance(model, Sequential):
            raise TypeError(f"model must be a Polytome estimator or Sequential, not {model!r}")
        self.model: Any = model
        self.is_keras = isinstance(model, Sequential)
        self.engine: _native.Model = self.model._engine() if self.is_keras else self.model._model
        self.names = self.engine.classes
        self.multilabel = self.engine.task is _native.Task.multilabel

    def require_one_class(self, plot: str) -> None:
        if self.multilabel:
            raise ValueError(f"{plot} needs one class per row, but the model is multi-label")

    def feature_names(self) -> list[str]:
        return self.engine.feature_names or ["x0", "x1"]

    def two_features(self, X: Any) -> np.ndarray:
        if self.engine.feature_count != 2 or self.engine.reads_text:
            raise ValueError(
                "this plot needs a model of two numeric features; the model's report shows a "
                "projection of more"
            )
        # As in prediction, named columns match in any order and letter case.
        given = {_loose(name): name for name in getattr(X, "columns", ()) if isinstance(name, str)}
        if given and self.engine.feature_names:
            wanted = self.engine.feature_names
            X = X[[name if name in X.columns else given.get(_loose(name), name) for name in wanted]]
        if hasattr(X, "iloc"):
            X = X.to_numpy(np.float64, na_value=np.nan)
        points = feature_matrix(X).astype(np.float64)
        if points.shape[1] != 2:
            raise ValueError(f"X must have two columns, but its shape is {points.shape}")
        return points

    def codes(self, y: ArrayLike, rows: int) -> np.ndarray:
        """Returns each row's class as an index into `names`."""
        if self.is_keras:
            targets = np.asarray(y).reshape(rows, -1)
            return targets.argmax(axis=1) if targets.shape[1] > 1 else targets[:, 0]
        codes: np.ndarray = self.model._classes.encode(target_array(y, rows))["labels"]
        return codes

    def answers(self, places: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(places)
        return np.asarray(_native.predict(self.engine, "decisions", rows, default_threads))

    def depth_of(self, layer: int | str) -> int:
        if self.is_keras:
            return int(self.model._depth_of(layer))
        count = len(self.engine.member(0).layers)
        if self.engine.member_count > 1:
            raise ValueError("layer_units needs a model of one network, such as MLPClassifier")
        if not isinstance(layer, int) or not -count <= layer < count:
            raise ValueError(f"layer takes 0 to {count - 1}, not {layer!r}")
        return layer % count

    def activations(self, X: Any, depth: int) -> np.ndarray:
        if not self.is_keras:
            return np.asarray(self.model.activations(X, depth))
        rows = engine_rows(self.model._rows(X))
        return self.engine.activations(rows, depth, 0, default_threads()).reshape(len(rows), -1)

    def one_layer(self, depth: int, inputs: np.ndarray) -> np.ndarray:
        """Returns the outputs of this layer alone, given its inputs."""
        member = self.engine.member(0)
        layer = member.layers[depth]
        weights, biases = list(layer_weights(member.layers, member.parameters))[depth]
        # A model ends in a linear layer, which here is all zeros and is never run.
        layers = [layer, _native.Layer(layer.units, 1, _native.Activation.linear, 0, 0)]
        parameters = np.concatenate(
            [weights.ravel(), biases, np.zeros(layer.units + 1, np.float32)]
        )
        alone = _native.Model.assemble(
            _native.Task.binary, ["0", "1"], [layer.inputs], layers, parameters, None, False
        )
        return alone.activations(inputs, 0, 0, default_threads()).reshape(len(inputs), -1)

    def evaluate(self, X: Any, y: ArrayLike) -> dict[str, Any]:
        if not self.is_keras:
            return dict(self.model.evaluate(X, y))
        data = self.model._examples(X, y).arrays()
        return dict(json.loads(_native.evaluate(self.engine, data, default_threads())))
