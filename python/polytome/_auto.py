import json
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from polytome import _native
from polytome._classifier import Classifier, ClassWeight, ColumnTypes, RandomState
from polytome._pictures import PathLike
from polytome._targets import Classes, group_codes, time_values

Self = TypeVar("Self", bound="AutoClassifier")


class Estimate(NamedTuple):
    """A held-out score, its 95% interval, and the score of ignoring the features."""

    value: float
    low: float
    high: float
    baseline: float


class Suspect(NamedTuple):
    """A training row, by position, whose label is in doubt.

    For multi-label, `label` is the column most in doubt, and `suggested` is its 0 or 1.
    """

    row: int
    label: Any
    suggested: Any
    probability: float
    suggested_probability: float


class AutoClassifier(Classifier):
    """A cross-validated, calibrated blend of networks and softmax regression, with nothing to tune.

    Parameters
    ----------
    effort : "fast", "normal" or "best"; trades time for accuracy.
    time_limit : the most seconds that `fit` should take.
    folds : the number of folds; by default it follows from the effort and the data's size.
    class_weight : weights by class, or "balanced". It shifts decisions, not probabilities.
    costs : `predict` takes the class of least expected cost. A matrix [true][predicted] in the
        order of `classes_`, or a dict from (true, predicted), in which other mistakes cost 1.
    positive, min_recall : lower this class's threshold until its recall reaches `min_recall`.
    find_suspects : list the rows most likely to be mislabelled in `suspects_`.
    features, image_size : for pictures: "patches", "pixels" or "backbone"; their longer side.
    backbone : the path of a pretrained network's ONNX file; see `python -m polytome.backbone`.
    flip, shift : also train on mirrored pictures; on ones moved by up to this fraction of a side.
    column_types : a dict from columns, by name or position, to "number", "boolean", "category",
        "date", "text" or "identifier" (left out), in place of the inferred types.
    random_state : decides the folds and the networks' first weights.
    device, precision : "cuda" trains and predicts on a GPU, whose products in training may be in
        "tf32" or "bf16".
    memory : a size such as "8G", past which files and datasets are cached on disk and streamed.
    n_jobs : the number of threads; None uses every core. The model does not depend on it.
    verbose : "auto" shows progress for a slow fit in a terminal or notebook; True adds notes.
    """

    _parameter_names: ClassVar[Mapping[str, str]] = {
        "suspects": "find_suspects",
        "time": "times",
        "group": "groups",
    }

    suspects_: list[Suspect]

    def __init__(
        self,
        effort: Literal["fast", "normal", "best"] = "normal",
        *,
        time_limit: float | None = None,
        folds: int | None = None,
        class_weight: ClassWeight = None,
        costs: Mapping[tuple[Any, Any], float] | ArrayLike | None = None,
        positive: Any = None,
        min_recall: float | None = None,
        find_suspects: bool = False,
        features: Literal["patches", "pixels", "backbone"] | None = None,
        image_size: int | None = None,
        backbone: PathLike | None = None,
        flip: bool | None = None,
        shift: float | None = None,
        column_types: ColumnTypes = None,
        random_state: RandomState = 0,
        device: Literal["cpu", "cuda"] = "cpu",
        precision: Literal["float32", "tf32", "bf16"] = "float32",
        memory: str | int | None = None,
        n_jobs: int | None = None,
        verbose: bool | Literal["auto"] = "auto",
    ) -> None:
        self.effort = effort
        self.time_limit = time_limit
        self.folds = folds
        self.class_weight = class_weight
        self.costs = costs
        self.positive = positive
        self.min_recall = min_recall
        self.find_suspects = find_suspects
        self.features = features
        self.image_size = image_size
        self.backbone = backbone
        self.flip = flip
        self.shift = shift
        self.column_types = column_types
        self.random_state = random_state
        self.device = device
        self.precision = precision
        self.memory = memory
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self: Self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        times: ArrayLike | None = None,
        X_val: Any = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Trains on X and y. A 2-D y of 0 and 1 means multi-label, where NaN is unknown.

        If y is the name of a column, X may also be files or an Arrow dataset larger than memory.

        Rows that share one of `groups` are held out together. With `times`, validation is on later
        rows than training. `X_val` and `y_val` take the place of cross-validation.
        """
        keys = {}
        if groups is not None:
            keys["groups"] = group_codes(groups)
        if times is not None:
            keys["times"] = time_values(times)
        vars(self).pop("suspects_", None)
        if self.find_suspects:
            self.suspects_ = []
        self._fit((X, y, sample_weight), (X_val, y_val, sample_weight_val), fresh=True, keys=keys)
        return self

    def predict_set(self, X: Any, coverage: float = 0.9, *, per_class: bool = False) -> np.ndarray:
        """Conformal prediction sets, as a boolean matrix with a column for each of `classes_`.

        A set holds the true class in a fraction `coverage` of rows like the training rows or, with
        `per_class`, of each class's rows. A set of any size but one marks a doubtful row.
        """
        self._require_fitted()
        try:
            thresholds = self._model.set_thresholds(float(coverage), bool(per_class))
        except ValueError as error:
            raise ValueError(self._respell(str(error))) from None
        return self.predict_proba(X) >= np.array(thresholds, np.float32)

    @property
    def scores_(self) -> dict[str, Estimate]:
        """The held-out scores by name, such as "accuracy" and "log_loss"."""
        return {score.pop("name"): Estimate(**score) for score in self._validation("scores")}

    @property
    def candidates_(self) -> list[dict[str, Any]]:
        """Each candidate's "name", held-out "log_loss" and "share", which is its blend weight."""
        return self._validation("candidates")

    def summary(self) -> str:
        """What `polytome inspect` prints."""
        self._require_fitted()
        return self._respell(self._model.to_text())

    def _validation(self, part: str) -> list[dict[str, Any]]:
        self._require_fitted()
        return list(json.loads(self._model.to_json()).get("validation", {}).get(part, ()))

    def _options(self, *, fresh: bool, partial: bool, validated: bool) -> dict[str, object]:
        names: tuple[str, ...] = ("effort", "time_limit", "folds", "min_recall")
        names += ("features", "image_size", "backbone", "flip", "shift")
        return {"model": "auto"} | {name: getattr(self, name) for name in names}

    def _class_options(self, classes: Classes) -> dict[str, object]:
        return super()._class_options(classes) | {"positive": classes.name_of(self.positive)}

    def _requests(self, classes: Classes) -> dict[str, Any]:
        def keep(suspects: list[_native.Suspect]) -> None:
            values = classes.values.tolist()
            answers = (0, 1) if classes.multilabel else values
            self.suspects_ = [
                Suspect(
                    s.index,
                    values[s.label],
                    answers[s.suggested],
                    s.probability,
                    s.suggested_probability,
                )
                for s in suspects
            ]

        if self.find_suspects and not classes.names:
            raise ValueError("find_suspects needs y as an array, not as the name of a column")
        return {
            "costs": self._cost_list(classes),
            "on_suspects": keep if self.find_suspects else None,
        }

    def _cost_list(self, classes: Classes) -> list[tuple[str, str, float]]:
        if self.costs is None:
            return []
        if isinstance(self.costs, Mapping):
            if not all(isinstance(key, tuple) and len(key) == 2 for key in self.costs):
                raise ValueError("each key of costs must be a pair: (true class, predicted class)")
            return [
                (str(classes.name_of(actual)), str(classes.name_of(predicted)), float(cost))
                for (actual, predicted), cost in self.costs.items()
            ]
        given: Any = self.costs
        if hasattr(given, "iloc") and set(given.columns) == set(classes.values.tolist()):
            given = given.loc[
                classes.values if set(given.index) == set(given.columns) else slice(None),
                classes.values,
            ]
        matrix, names = np.asarray(given, float), classes.names
        if matrix.shape != (len(names), len(names)):
            raise ValueError(f"costs has shape {matrix.shape}, but there are {len(names)} classes")
        return [(names[i], names[j], float(cost)) for (i, j), cost in np.ndenumerate(matrix)]

    @classmethod
    def _parameters_for(cls, options: dict[str, Any], model: _native.Model) -> dict[str, Any]:
        count = len(model.classes)
        return {"costs": np.reshape(model.costs, (count, count)).tolist() if model.costs else None}
