"""What the scikit-learn-style estimators share."""

import json
import numbers
import os
import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from polytome import _native
from polytome._arrays import feature_matrix, layer_weights, row_weights
from polytome._features import (
    Features,
    for_model,
    for_training,
    for_validation,
    made_up_names,
    type_options,
)
from polytome._scikit_learn import Estimator, NotFittedError, exception
from polytome._targets import Classes, target_array
from polytome._training import StatusLine, default_threads, settings_of

Self = TypeVar("Self", bound="Classifier")
ClassWeight = Mapping[Any, float] | Literal["balanced"] | None
ColumnTypes = Mapping[str | int, str] | None
RandomState = int | np.random.RandomState | np.random.Generator | None


class DataWarning(UserWarning):
    """Cells or columns were left out, filled in or not known to the model."""


class Classifier(Estimator):
    class_weight: ClassWeight
    column_types: ColumnTypes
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
        features, names, types = self._training_features(X, fresh=fresh)
        targets = target_array(y, _length(features))
        classes = Classes.of_targets(targets, y) if fresh else self._classes
        data = _arrays(features, targets, sample_weight, classes, names)
        validation = None
        if X_val is not None:
            rows = for_validation(X_val, features, names) if fresh else self._features(X_val)
            validation = _arrays(
                rows,
                target_array(y_val, _length(rows)),
                sample_weight_val,
                classes,
                names if fresh else (),
            )
        options = self._options(fresh=fresh, partial=False, validated=X_val is not None) | types
        self._train(data, validation, classes, options, len(targets), fresh=fresh, partial=False)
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
        targets = target_array(y, _length(features))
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
        data = _arrays(features, targets, sample_weight, known, names)
        options = self._options(fresh=fresh, partial=True, validated=False)
        options |= {"epochs": 1, "patience": 0, "schedule": "constant"} | types
        options = self._streamed(options, len(targets))
        self._train(data, None, known, options, len(targets), fresh=fresh, partial=True)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row or, for multi-label, a 0/1 matrix."""
        self._require_fitted()
        if self._classes.multilabel:
            return self._run("decisions", X, len(self.classes_), np.int32).astype(np.int64)
        labels: np.ndarray = self.classes_[self._run("decisions", X, 1, np.int32)[:, 0]]
        return labels

    def predict_proba(self, X: Any) -> np.ndarray:
        """float32 probabilities, with a column for each of `classes_`."""
        self._require_fitted()
        return self._run("probabilities", X, len(self.classes_))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The probabilities' logarithms, finite even where a probability rounds to 0."""
        self._require_fitted()
        return self._run("log_probabilities", X, len(self.classes_))

    def decision_function(self, X: Any) -> np.ndarray:
        """The logits: a column per class or, with two classes, one value per row."""
        self._require_fitted()
        out = self._run("logits", X, self._model.logit_count)
        return out[:, 0] if self._model.task is _native.Task.binary else out

    @property
    def column_types_(self) -> dict[str, str]:
        """The type that each column was taken to have; "identifier" for one that was left out."""
        self._require_fitted()
        model = self._model
        names = model.feature_names or made_up_names(model.feature_count)
        used = {name: kind.name for name, kind in zip(names, model.column_types, strict=True)}
        return {name: used.get(name, "identifier") for name in model.column_names or names}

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

    def _features(self, X: Any) -> Features:
        if type(X) is np.ndarray and X.dtype.kind == "f" and X.shape[1:] == self._matrix_shape:
            return feature_matrix(X)
        return for_model(X, self._model, type(self).__name__)

    def _training_features(
        self, X: Any, *, fresh: bool
    ) -> tuple[Features, list[str], dict[str, object]]:
        """Also a matrix's column names, and the options for a frame's types."""
        if not fresh:
            return self._features(X), [], {}
        types = type_options(X, self.column_types)
        return *for_training(X, typed=bool(types)), {"type": types}

    def _run(self, result: str, X: Any, width: int, dtype: type = np.float32) -> np.ndarray:
        features = self._features(X)
        if isinstance(features, _native.Frame):
            remarks: list[str] = []
            run = getattr(self._model, f"{result}_of_frame")
            try:
                out: np.ndarray = run(features, self._threads(), remarks.append).reshape(-1, width)
            except ValueError as error:
                raise ValueError(self._respell(str(error))) from None
            self._warn(remarks)
            return out
        out = np.empty((len(features), width), dtype)
        getattr(self._model, result)(features, out, 1 if len(out) <= 32 else self._threads())
        return out

    def _warn(self, remarks: list[str]) -> None:
        for text in remarks:
            warnings.warn(self._respell(text), DataWarning, stacklevel=4)

    def _threads(self) -> int:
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
        rows: int,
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
        remarks: list[str] = []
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
                on_warning=remarks.append,
            )
        except ValueError as error:
            raise ValueError(self._respell(str(error))) from None
        finally:
            line.clear()
        carried_on = partial and not fresh
        earlier = self.history_ if carried_on else {}
        self._adopt(model, classes, rows + (self._rows_seen if carried_on else 0))
        for name, values in earlier.items():
            values += self.history_.get(name, [])
            self.history_[name] = values
        if stopped_by is not None:
            raise stopped_by
        self._warn(remarks)
        self._after_training()

    def _after_training(self) -> None:
        pass

    def _respell(self, message: str) -> str:
        """Puts this estimator's parameters in place of the engine's options."""
        names = {
            "seed": "random_state",
            "threads": "n_jobs",
            "type": "type in column_types",
            **self._parameter_names,
        }
        return re.sub(r"`(\w+)`", lambda match: names.get(match[1], match[1]), message)

    def _adopt(self, model: _native.Model, classes: Classes, rows_seen: int) -> None:
        self._model = model
        self._classes = classes
        self._rows_seen = rows_seen
        self.classes_ = classes.values
        columns = model.column_names
        self.n_features_in_ = len(columns) or model.feature_count
        self._matrix_shape = None if model.reads_text else (model.feature_count,)
        for name, values in (
            ("feature_names_in_", [] if columns == made_up_names(len(columns)) else columns),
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
        layers = self._model.member(member).layers
        # A sparse matrix's unused columns have no weights in the model, and zeros here.
        spare = len(parameters) - sum((layer.inputs + 1) * layer.units for layer in layers)
        inputs, units = layers[0].inputs + spare // layers[0].units, layers[0].units
        layers[0] = _native.Layer(inputs, units, layers[0].activation, 0, 0)
        return list(layer_weights(layers, parameters))


def _length(features: Features) -> int | None:
    return None if isinstance(features, _native.Frame) else len(features)


def _arrays(
    features: Features,
    targets: np.ndarray,
    weights: ArrayLike | None,
    classes: Classes,
    names: Sequence[str] = (),
) -> _native.Arrays:
    return _native.Arrays(
        features,
        weights=row_weights(weights, len(targets)),
        feature_names=names if isinstance(features, np.ndarray) else (),
        **classes.encode(targets),
    )
