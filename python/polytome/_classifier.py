"""What the scikit-learn-style estimators share."""

import json
import numbers
import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from polytome import _native
from polytome._arrays import feature_matrix, layer_weights, row_weights
from polytome._scikit_learn import Estimator, NotFittedError, exception
from polytome._targets import Classes, target_array
from polytome._training import StatusLine, default_threads, settings_of

Self = TypeVar("Self", bound="Classifier")
ClassWeight = Mapping[Any, float] | Literal["balanced"] | None
RandomState = int | np.random.RandomState | np.random.Generator | None


def _column_names(X: Any) -> list[str]:
    names = list(getattr(X, "column_names", getattr(X, "columns", ())))
    return names if all(isinstance(name, str) for name in names) else []


class Classifier(Estimator):
    class_weight: ClassWeight
    n_jobs: int | None
    random_state: RandomState
    verbose: bool | Literal["auto"]
    warm_start: bool

    classes_: np.ndarray
    n_features_in_: int
    feature_names_in_: np.ndarray
    label_names_: np.ndarray
    history_: dict[str, list[float]]

    # The parameter behind each of the engine's options, where the names differ.
    _parameter_names: ClassVar[Mapping[str, str]]

    def _options(self, *, fresh: bool, partial: bool, validated: bool) -> dict[str, object]:
        """The engine's options for a run that is `fresh` or carries on."""
        raise NotImplementedError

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

        `X_val` and `y_val` take the place of the validation split. After Ctrl-C the estimator
        holds the best model so far.
        """
        if (X_val is None) != (y_val is None):
            raise ValueError("give both X_val and y_val, or neither")
        fresh = not (self.warm_start and self.__sklearn_is_fitted__())
        names = _column_names(X) if fresh else self._model.feature_names
        features = feature_matrix(X) if fresh else self._features(X)
        targets = target_array(y, len(features))
        classes = Classes.of_targets(targets, y) if fresh else self._classes
        data = _arrays(features, targets, sample_weight, classes, names)
        validation = None
        if X_val is not None:
            rows = feature_matrix(_in_order(X_val, names))
            validation = _arrays(rows, target_array(y_val, len(rows)), sample_weight_val, classes)
        options = self._options(fresh=fresh, partial=False, validated=X_val is not None)
        self._train(data, validation, classes, options, fresh=fresh, partial=False)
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
        features = feature_matrix(X) if fresh else self._features(X)
        targets = target_array(y, len(features))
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
        names = _column_names(X) if fresh else []
        data = _arrays(features, targets, sample_weight, known, names)
        options = self._options(fresh=fresh, partial=True, validated=False)
        options |= {"epochs": 1, "patience": 0, "schedule": "constant"}
        self._train(
            data, None, known, self._streamed(options, len(features)), fresh=fresh, partial=True
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row or, for multi-label, a 0/1 matrix."""
        features = self._features(X)
        multilabel = self._classes.multilabel
        shape = (len(features), len(self.classes_)) if multilabel else (len(features),)
        out = np.empty(shape, np.int32)
        self._model.decisions(features, out, self._threads(features))
        return out.astype(np.int64) if multilabel else self.classes_[out]

    def predict_proba(self, X: Any) -> np.ndarray:
        """float32 probabilities, with a column for each of `classes_`."""
        features = self._features(X)
        out = np.empty((len(features), len(self.classes_)), np.float32)
        self._model.probabilities(features, out, self._threads(features))
        return out

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The probabilities' logarithms, finite even where a probability rounds to 0."""
        features = self._features(X)
        out = np.empty((len(features), len(self.classes_)), np.float32)
        self._model.log_probabilities(features, out, self._threads(features))
        return out

    def decision_function(self, X: Any) -> np.ndarray:
        """The logits: a column per class or, with two classes, one value per row."""
        features = self._features(X)
        out = np.empty((len(features), self._model.logit_count), np.float32)
        self._model.logits(features, out, self._threads(features))
        return out[:, 0] if self._model.task is _native.Task.binary else out

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy; for multi-label, the share of rows with every known label right."""
        predicted = self.predict(X)
        targets = target_array(y, len(predicted))
        if targets.shape != predicted.shape:
            raise ValueError(f"y has shape {targets.shape}, but predictions {predicted.shape}")
        right = predicted == targets
        if right.ndim == 2:
            right = (right | np.isnan(targets)).all(axis=1)
        return float(np.average(right, weights=row_weights(sample_weight, len(right))))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file that `polytome.load`, the command line and C++ read."""
        self._require_fitted()
        # Parameters that JSON cannot hold exactly are restored from the model's own options.
        parameters = {
            name: value
            for name, value in self.get_params().items()
            if name not in ("n_jobs", "verbose")
            and isinstance(value, str | int | float | None)
            and value != float("inf")
        }
        facts = {
            "class_type": self._classes.kind,
            "rows_seen": self._rows_seen,
            "parameters": parameters,
        }
        self._model.annotated(json.dumps({"estimator": facts})).save(path)

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise exception("NotFittedError", NotFittedError)(
                f"This {type(self).__name__} is not fitted yet; call fit first"
            )

    def _features(self, X: Any) -> np.ndarray:
        self._require_fitted()
        if type(X) is not np.ndarray:
            X = _in_order(X, self._model.feature_names)
        features = feature_matrix(X)
        if features.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {features.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return features

    def _threads(self, features: np.ndarray | None = None) -> int:
        if features is not None and len(features) <= 32:
            return 1
        if self.n_jobs is None:
            return default_threads()
        if not isinstance(self.n_jobs, numbers.Integral) or self.n_jobs == 0:
            raise ValueError(
                f"n_jobs takes None or a whole number other than 0, not {self.n_jobs!r}"
            )
        count = int(self.n_jobs)
        return count if count > 0 else max(_native.available_threads() + 1 + count, 1)

    def _seed(self) -> object:
        state = self.random_state
        if isinstance(state, np.random.Generator):
            return state.integers(2**31)
        if state is None or isinstance(state, np.random.RandomState):
            return (state or np.random).randint(2**31)
        return state

    def _class_weights(self, classes: Classes) -> object:
        if not isinstance(self.class_weight, Mapping):
            return self.class_weight
        names = dict(zip(classes.values.tolist(), classes.names, strict=True))
        return [f"{names.get(key, key)}={weight}" for key, weight in self.class_weight.items()]

    def _streamed(self, options: dict[str, object], rows: int) -> dict[str, object]:
        """The options for `rows` more rows of a stream."""
        return options

    def _train(
        self,
        data: _native.Arrays,
        validation: _native.Arrays | None,
        classes: Classes,
        options: dict[str, object],
        *,
        fresh: bool,
        partial: bool,
    ) -> None:
        options |= {
            "class_weight": self._class_weights(classes),
            "seed": self._seed(),
            "threads": self._threads(),
        }
        line = StatusLine(sys.stderr)
        auto = self.verbose == "auto"
        try:
            model, stopped_by = _native.train(
                data,
                settings_of(options),
                validation,
                start=None if fresh else self._model,
                keep_optimizer_state=partial,
                on_progress=(lambda now: line.draw(now, 1 if auto else 0))
                if self.verbose
                else None,
                every_epoch=False,
                on_note=(lambda text: line.print(self._respell(text)))
                if self.verbose and not auto
                else None,
            )
        except ValueError as error:
            raise ValueError(self._respell(str(error))) from None
        finally:
            line.clear()
        carried_on = partial and not fresh
        earlier = self.history_ if carried_on else {}
        self._adopt(model, classes, data.rows + (self._rows_seen if carried_on else 0))
        for name, values in earlier.items():
            values += self.history_.get(name, [])
            self.history_[name] = values
        if stopped_by is not None:
            raise stopped_by
        self._after_training()

    def _after_training(self) -> None:
        pass

    def _respell(self, message: str) -> str:
        """Puts this estimator's parameters in place of the engine's options."""
        names = {"seed": "random_state", "threads": "n_jobs", **self._parameter_names}
        return re.sub(r"`(\w+)`", lambda match: names.get(match[1], match[1]), message)

    def _adopt(self, model: _native.Model, classes: Classes, rows_seen: int) -> None:
        self._model = model
        self._classes = classes
        self._rows_seen = rows_seen
        self.classes_ = classes.values
        self.n_features_in_ = model.feature_count
        for name, values in (
            ("feature_names_in_", model.feature_names),
            ("label_names_", classes.names if classes.multilabel else []),
        ):
            vars(self).pop(name, None)
            if values:
                setattr(self, name, np.array(values, object))
        count = model.member_count
        self.history_ = {
            name if count == 1 else f"{classes.names[member]}/{name}": values
            for member in range(count)
            for name, values in model.member(member).history().items()
        }

    def _weights(self, member: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each layer's weights and biases, for features as the user gives them."""
        self._require_fitted()
        parameters = self._model.unscaled_parameters(member)
        parameters.flags.writeable = False  # Changing them would not change the model.
        return list(layer_weights(self._model.member(member).layers, parameters))


def _in_order(X: Any, names: list[str]) -> Any:
    """A frame's columns in the order of training."""
    found = _column_names(X)
    if not names or not found or found == names:
        return X
    if missing := sorted(set(names) - set(found)):
        raise ValueError(f"X lacks columns that the model needs: {missing}")
    return X.select(names) if hasattr(X, "select") else X[names]


def _arrays(
    features: np.ndarray,
    targets: np.ndarray,
    weights: ArrayLike | None,
    classes: Classes,
    names: Sequence[str] = (),
) -> _native.Arrays:
    return _native.Arrays(
        features,
        weights=row_weights(weights, len(features)),
        feature_names=names,
        **classes.encode(targets),
    )
