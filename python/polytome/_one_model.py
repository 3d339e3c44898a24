"""Estimators of one network or linear model expose their weights and can continue training."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from polytome import _native
from polytome._arrays import layer_weights
from polytome._classifier import Classifier, arrays_of, length_of
from polytome._targets import Classes, target_array

Self = TypeVar("Self", bound="OneModel")


class OneModel(Classifier):
    warm_start: bool

    def fit(
        self: Self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: Any = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Trains on X and y. A 2-D y of 0 and 1 means multi-label, where NaN is unknown.

        If y is the name of a column, X may also be files or an Arrow dataset larger than memory.

        `X_val` and `y_val` take the place of the validation split. After Ctrl-C the estimator
        holds the best model so far.
        """
        fresh = not (self.warm_start and self.__sklearn_is_fitted__())
        self._fit((X, y, sample_weight), (X_val, y_val, sample_weight_val), fresh=fresh)
        return self

    def partial_fit(
        self: Self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Trains for one more epoch on these rows. The first call needs every one of `classes`."""
        fresh = not self.__sklearn_is_fitted__()
        features, names, types = self._training_features(X, fresh=fresh)
        targets = target_array(y, length_of(features))
        if isinstance(self.class_weight, str):
            raise ValueError("partial_fit cannot balance classes; give class_weight as a dict")
        if targets.ndim == 2 or classes is None:
            if fresh and targets.ndim == 1:
                raise ValueError("classes must be passed on the first call to partial_fit")
            known = Classes.of_targets(targets, y) if fresh else self._classes
        else:
            given = Classes.of_labels(target_array(classes))
            known = given if fresh else self._classes
            if set(given.values.tolist()) != set(known.values.tolist()):
                raise ValueError(f"classes {given.names} differ from the earlier {known.names}")
        data = arrays_of(features, targets, sample_weight, known, names)
        options = self._options(fresh=fresh, partial=True, validated=False)
        options |= {"epochs": 1, "patience": 0, "schedule": "constant"} | types
        options = self._streamed(options, len(targets))
        self._train(data, None, known, options, len(targets), fresh=fresh, partial=True)
        return self

    @property
    def input_names_(self) -> list[str]:
        """What each of the first layer's inputs is, such as "age" or "city=Oslo"."""
        self._require_fitted()
        model = self._model
        return (
            model.input_names
            or model.feature_names
            or [f"x{j}" for j in range(model.feature_count)]
        )

    def _streamed(self, options: dict[str, object], rows: int) -> dict[str, object]:
        """Adjusts the options for a `partial_fit` on `rows` more rows."""
        return options

    def _weights(self, member: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Returns each layer's weights and biases, for unscaled features."""
        self._require_fitted()
        parameters = self._model.unscaled_parameters(member)
        parameters.flags.writeable = False  # Changing them would not change the model.
        layers = self._model.member(member).layers
        # A sparse matrix's unused columns have no weights in the model, and zeros here.
        spare = len(parameters) - sum((layer.inputs + 1) * layer.units for layer in layers)
        inputs, units = layers[0].inputs + spare // layers[0].units, layers[0].units
        layers[0] = _native.Layer(inputs, units, layers[0].activation, 0, 0)
        return list(layer_weights(layers, parameters))
