"""The base class of the scikit-learn-style estimators."""

import json
import numbers
import os
import re
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from polytome import _native
from polytome._arrays import feature_matrix, row_weights
from polytome._features import (
    Features,
    for_model,
    for_training,
    for_validation,
    labelled_source,
    made_up_names,
    type_options,
)
from polytome._pictures import PathLike, is_pictures, picture_frame
from polytome._placement import Placed, place_on_gpu
from polytome._scikit_learn import Estimator, NotFittedError, exception
from polytome._targets import Classes, target_array
from polytome._training import StatusLine, default_threads, settings_of

ClassWeight = Mapping[Any, float] | Literal["balanced"] | None
ColumnTypes = Mapping[str | int, str] | None
Labelled = tuple[Any, ArrayLike | None, ArrayLike | None]  # X, y and weights
RandomState = int | np.random.RandomState | np.random.Generator | None


class DataWarning(UserWarning):
    """Cells or columns were left out, filled in or not known to the model."""


class Classifier(Estimator):
    backbone: PathLike | None = None
    class_weight: ClassWeight
    column_types: ColumnTypes
    device: str
    precision: str
    memory: str | int | None
    n_jobs: int | None
    random_state: RandomState
    verbose: bool | Literal["auto"]

    classes_: np.ndarray
    n_features_in_: int
    feature_names_in_: np.ndarray
    label_names_: np.ndarray
    history_: dict[str, list[float]]
    _matrix_shape: tuple[int] | None = None  # A fitted all-numeric model sets its row shape.
    _placed: Placed | None = None

    # This maps each of the engine's options to its parameter, where the names differ.
    _parameter_names: ClassVar[Mapping[str, str]]

    def _options(self, *, fresh: bool, partial: bool, validated: bool) -> dict[str, object]:
        """Returns the engine's options for a run that starts `fresh` or continues training."""
        raise NotImplementedError

    def _fit(
        self,
        training: Labelled,
        held_out: Labelled,
        *,
        fresh: bool,
        keys: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """`keys` are the rows' groups and times."""
        (X, y, weights), (X_val, y_val, weights_val) = training, held_out
        if (X_val is None) != (y_val is None):
            raise ValueError("give both X_val and y_val, or neither")
        if isinstance(y, str):
            pairs = ((y_val, y), (weights_val, weights))
            if keys or not isinstance(weights, str | None):
                raise ValueError(
                    "y names a column, so sample_weight must too, and there are no groups or times"
                )
            if not all(val is None or (isinstance(val, str) and val == own) for val, own in pairs):
                raise ValueError(
                    "y names a column, so y_val and sample_weight_val must name the same columns"
                    " as y and sample_weight"
                )
            options = self._options(fresh=fresh, partial=False, validated=X_val is not None)
            options |= {"target": y, "weight": weights}
            options |= {"type": type_options(X, self.column_types)} if fresh else {}
            held = None if X_val is None else labelled_source(X_val)
            self._train(labelled_source(X), held, None, options, 0, fresh=fresh, partial=False)
            return
        features, names, types = self._training_features(X, fresh=fresh)
        targets = target_array(y, length_of(features))
        classes = Classes.of_targets(targets, y) if fresh else self._classes
        data = arrays_of(features, targets, weights, classes, names, **(keys or {}))
        validation = None
        if X_val is not None:
            if is_pictures(X_val):
                rows: Features = picture_frame(X_val, self.backbone)
            else:
                rows = for_validation(X_val, features, names) if fresh else self._features(X_val)
            targets_val = target_array(y_val, length_of(rows))
            validation = arrays_of(rows, targets_val, weights_val, classes, names if fresh else ())
        options = self._options(fresh=fresh, partial=False, validated=X_val is not None) | types
        self._train(data, validation, classes, options, len(targets), fresh=fresh, partial=False)

    def predict(self, X: Any) -> np.ndarray:
        """The chosen class of each row or, for multi-label, a 0/1 matrix."""
        decisions = self._run("decisions", X)
        if self._classes.multilabel:
            return decisions.astype(np.int64)
        labels: np.ndarray = self.classes_[decisions.ravel()]
        return labels

    def predict_proba(self, X: Any) -> np.ndarray:
        """float32 probabilities, with a column for each of `classes_`."""
        return self._run("probabilities", X)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The probabilities' logarithms, finite even where a probability rounds to 0."""
        return self._run("log_probabilities", X)

    def decision_function(self, X: Any) -> np.ndarray:
        """The logits: a column per class or, with two classes, one value per row."""
        out = self._run("logits", X)
        return out[:, 0] if self._model.task is _native.Task.binary else out

    @property
    def column_types_(self) -> dict[str, str]:
        """The type that each column was taken to have; "identifier" for one that was left out."""
        self._require_fitted()
        model = self._model
        names = model.feature_names or made_up_names(model.feature_count)
        used = {name: kind.name for name, kind in zip(names, model.column_types, strict=True)}
        return {name: used.get(name, "identifier") for name in model.column_names or names}

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy; for multi-label, the fraction of rows with every known label right."""
        predicted = self.predict(X)
        targets = target_array(y, len(predicted))
        if targets.shape != predicted.shape:
            raise ValueError(f"y has shape {targets.shape}, but predictions {predicted.shape}")
        right = predicted == targets
        if right.ndim == 2:
            right = (right | np.isnan(targets)).all(axis=1)
        return float(np.average(right, weights=row_weights(sample_weight, len(right))))

    def evaluate(self, X: Any, y: ArrayLike) -> dict[str, Any]:
        """The scores of `polytome evaluate --json`, such as "log_loss" and "calibration_error"."""
        scores: dict[str, Any] = json.loads(self._score_with(_native.evaluate, X, y))
        return scores

    def report(self, X: Any, y: ArrayLike, path: PathLike, *, rows: bool = True) -> None:
        """Writes the web page of `polytome report`. Without `rows`, it shows no single row."""
        page = self._score_with(
            lambda model, data, threads: _native.report(model, data, threads, rows), X, y
        )
        _native.write_file(path, page)

    def activations(self, X: Any, layer: int, member: int = 0) -> np.ndarray:
        """One layer's outputs, as (rows, units). Layers count from 0, and the last gives logits.

        `member` chooses among the networks of an automatic or per-label model.
        """
        self._require_fitted()
        if not 0 <= member < self._model.member_count:
            raise ValueError(f"member takes 0 to {self._model.member_count - 1}, not {member}")
        layers = self._model.member(member).layers
        if not -len(layers) <= layer < len(layers):
            raise ValueError(f"layer takes 0 to {len(layers) - 1}, not {layer}")
        values = self._model.activations(
            self._features(X), layer % len(layers), member, self._threads()
        )
        return values.reshape(-1, layers[layer].units)

    def importance(self, X: Any, y: ArrayLike) -> dict[str, float]:
        """The rise in log loss when each column is shuffled, largest first. Use held-out rows."""
        columns = json.loads(self._score_with(_native.importance, X, y))
        return {column["column"]: column["log_loss"] for column in columns}

    def explain(self, X: Any, k: int = 3) -> tuple[np.ndarray, np.ndarray]:
        """The names and effects of the `k` columns that weighed most in each row, as (rows, k).

        An effect is how far the column's value, in place of a typical one, raises the log-odds of
        the predicted class. Where fewer columns matter, the name is None.
        """
        self._require_fitted()
        if not isinstance(k, numbers.Integral) or k < 1:
            raise ValueError(f"k takes a whole number from 1, not {k!r}")
        k = min(k, self._model.feature_count)
        rows = _native.Arrays(self._features(X))
        features, effects = _native.explain(self._model, rows, k, self._threads())
        known = self._model.feature_names
        names = [None if j < 0 else known[j] if known else f"x{j}" for j in features.tolist()]
        return np.array(names, object).reshape(-1, k), effects.reshape(-1, k)

    def _score_with(
        self, score: Callable[[_native.Model, _native.Arrays, int], str], X: Any, y: ArrayLike
    ) -> str:
        self._require_fitted()
        features = self._features(X)
        targets = target_array(y, length_of(features))
        classes = self._classes if self._classes.multilabel else Classes.of_labels(targets)
        return score(
            self._on_device(), arrays_of(features, targets, None, classes), self._threads()
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file that `polytome.load`, the command line and C++ read."""
        self._require_fitted()
        # Parameters that JSON cannot hold exactly are restored from the model's own options.
        parameters = {
            name: value
            for name, value in self.get_params().items()
            if name not in ("device", "precision", "memory", "n_jobs", "verbose", "backbone")
            and isinstance(value, str | int | float | None)
            and value != float("inf")
        }
        facts = {
            "class_type": self._classes.kind,
            "rows_seen": self._rows_seen,
            "parameters": parameters,
        }
        self._model.annotated(json.dumps({"estimator": facts})).save(path)

    def export(self, path: PathLike) -> None:
        """Writes the model, with its preprocessing, as an ONNX file."""
        self._require_fitted()
        self._model.export(path, None if self.backbone is None else os.fspath(self.backbone))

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
        if self._model.reads_pictures or is_pictures(X):
            return picture_frame(X, self.backbone)
        return for_model(X, self._model, type(self).__name__)

    def _training_features(
        self, X: Any, *, fresh: bool
    ) -> tuple[Features, list[str], dict[str, object]]:
        """Returns the features, a matrix's column names, and the options for a frame's types."""
        if not fresh:
            return self._features(X), [], {}
        if is_pictures(X):
            return picture_frame(X, self.backbone), [], {}
        types = type_options(X, self.column_types)
        return *for_training(X, typed=bool(types)), {"type": types}

    def _run(self, result: str, X: Any) -> np.ndarray:
        out: np.ndarray | None = None
        if self._matrix_shape and self.device == "cpu":  # A plain array needs no conversion.
            out = _native.predict(self._model, result, X, self._threads)
        if out is not None:
            return out
        self._require_fitted()
        model, features = self._on_device(), self._features(X)
        if not isinstance(features, _native.Frame):
            return np.asarray(_native.predict(model, result, features, self._threads))
        width = model.logit_count if result == "logits" else len(self.classes_)
        remarks: list[str] = []
        try:
            out = _native.predict_frame(model, result, features, self._threads(), remarks.append)
        except ValueError as error:
            raise ValueError(self._respell(str(error))) from None
        self._warn(remarks)
        return out.reshape(
            -1, 1 if result == "decisions" and not self._classes.multilabel else width
        )

    def _on_device(self) -> _native.Model:
        if self.device == "cpu":
            return self._model
        if self.device != "cuda":
            raise ValueError(f"device takes cpu or cuda, not {self.device!r}")
        self._placed = place_on_gpu(self._model, self._placed)
        return self._placed[1]

    def _warn(self, remarks: list[str], stacklevel: int = 4) -> None:
        for text in remarks:
            warnings.warn(self._respell(text), DataWarning, stacklevel=stacklevel)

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

    def _class_options(self, classes: Classes) -> dict[str, object]:
        """Returns the options that name classes."""
        weights = self.class_weight
        if not isinstance(weights, Mapping):
            return {"class_weight": weights}
        return {
            "class_weight": [f"{classes.name_of(key)}={weight}" for key, weight in weights.items()]
        }

    def _train(
        self,
        data: _native.Arrays,
        validation: _native.Arrays | None,
        known: Classes | None,
        options: dict[str, object],
        rows: int,
        *,
        fresh: bool,
        partial: bool,
    ) -> None:
        """Trains and adopts the model. `known` is None if the labels are a column of the data."""
        classes = known or Classes(np.array([]), [], multilabel=False)
        options |= self._class_options(classes) | {"seed": self._seed(), "threads": self._threads()}
        options |= {"device": self.device, "precision": self.precision, "memory": self.memory}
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
                **self._requests(classes),
            )
        except ValueError as error:
            raise ValueError(self._respell(str(error))) from None
        finally:
            line.clear()
        classes = known or Classes.of_names(
            model.classes, model.task is _native.Task.multilabel, None
        )
        continued = partial and not fresh
        earlier = self.history_ if continued else {}
        self._adopt(model, classes, rows + (self._rows_seen if continued else 0))
        for name, values in earlier.items():
            values += self.history_.get(name, [])
            self.history_[name] = values
        if stopped_by is not None:
            raise stopped_by
        self._warn(remarks, stacklevel=4 if partial else 5)
        self._after_training()

    def _requests(self, classes: Classes) -> dict[str, Any]:
        """Returns further keyword arguments for `_native.train`."""
        return {}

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
        self._matrix_shape = (
            None if model.reads_text or model.reads_pictures else (model.feature_count,)
        )
        for name, values in (
            ("feature_names_in_", [] if columns == made_up_names(len(columns)) else columns),
            ("label_names_", classes.names if classes.multilabel else []),
        ):
            vars(self).pop(name, None)
            if values:
                setattr(self, name, np.array(values, object))
        count = model.member_count
        titles = range(count) if model.is_automatic else classes.names
        self.history_ = {
            name if count == 1 else f"{titles[member]}/{name}": values
            for member in range(count)
            for name, values in model.member(member).history().items()
        }


def length_of(features: Features) -> int | None:
    return None if isinstance(features, _native.Frame) else len(features)


def arrays_of(
    features: Features,
    targets: np.ndarray,
    weights: ArrayLike | None,
    classes: Classes,
    names: Sequence[str] = (),
    **keys: Any,
) -> _native.Arrays:
    return _native.Arrays(
        features,
        weights=row_weights(weights, len(targets)),
        feature_names=names if isinstance(features, np.ndarray) else (),
        **classes.encode(targets) | keys,
    )
