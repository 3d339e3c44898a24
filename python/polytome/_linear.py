import numbers
import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import numpy as np

from polytome import _native
from polytome._classifier import ClassWeight, ColumnTypes, RandomState
from polytome._one_model import OneModel
from polytome._scikit_learn import exception


class SoftmaxRegression(OneModel):
    """Softmax (multinomial logistic) regression, with LogisticRegression's objective.

    Parameters
    ----------
    C : the inverse strength of the L2 penalty; `float("inf")` means none.
    tol : stop when the estimated distance to the optimum is this fraction of the objective.
    max_iter : the most iterations of the solver.
    class_weight : a dict of weights by class, or "balanced".
    column_types : a dict from columns, by name or position, to "number", "boolean", "category",
        "date", "text" or "identifier" (left out), in place of the inferred types.
    scale : "auto" standardizes the columns, so that the penalty treats them alike.
    warm_start : begin `fit` at the last solution.
    learning_rate_init, batch_size, random_state : for `partial_fit` only, which uses Adam.
    device, precision : "cuda" trains and predicts on a GPU, whose products in training may be in
        "tf32" or "bf16".
    memory : a size such as "8G", past which files and datasets are cached on disk and streamed.
    n_jobs : the number of threads; None uses every core. The model does not depend on it.
    verbose : "auto" shows progress for a slow fit in a terminal or notebook; True adds notes.
    """

    _parameter_names: ClassVar[Mapping[str, str]] = {
        "tolerance": "tol",
        "max_iterations": "max_iter",
        "learning_rate": "learning_rate_init",
    }

    def __init__(
        self,
        C: float = 1.0,
        *,
        tol: float = 1e-5,
        max_iter: int = 1000,
        class_weight: ClassWeight = None,
        column_types: ColumnTypes = None,
        scale: Literal["auto", "none"] = "none",
        warm_start: bool = False,
        learning_rate_init: float = 0.01,
        batch_size: int = 32,
        random_state: RandomState = None,
        device: Literal["cpu", "cuda"] = "cpu",
        precision: Literal["float32", "tf32", "bf16"] = "float32",
        memory: str | int | None = None,
        n_jobs: int | None = None,
        verbose: bool | Literal["auto"] = "auto",
    ) -> None:
        self.C = C
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.column_types = column_types
        self.scale = scale
        self.warm_start = warm_start
        self.learning_rate_init = learning_rate_init
        self.batch_size = batch_size
        self.random_state = random_state
        self.device = device
        self.precision = precision
        self.memory = memory
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def coef_(self) -> np.ndarray:
        """(classes, inputs), or (1, inputs) for two classes; see `input_names_`."""
        return self._weights(0)[0][0].T

    @property
    def intercept_(self) -> np.ndarray:
        return self._weights(0)[0][1]

    @property
    def n_iter_(self) -> int:
        self._require_fitted()
        return len(self.history_.get("loss", ()))

    @property
    def converged_(self) -> bool:
        self._require_fitted()
        return self._model.member(0).outcome is _native.Outcome.converged

    def _options(self, *, fresh: bool, partial: bool, validated: bool) -> dict[str, object]:
        options: dict[str, object] = {"model": "linear", "C": self.C}
        if fresh:
            options["scale"] = self.scale
        if partial:
            rate = self.learning_rate_init
            return options | {
                "optimizer": "adam",
                "learning_rate": rate,
                "batch_size": self.batch_size,
            }
        return options | {"tolerance": self.tol, "max_iterations": self.max_iter}

    def _seed(self) -> object:
        # The full-batch solver is deterministic, so it must not advance NumPy's global generator.
        return 0 if self.random_state is None else super()._seed()

    def _streamed(self, options: dict[str, object], rows: int) -> dict[str, object]:
        # The penalty is spread over all the rows seen so far, not only these.
        if self.__sklearn_is_fitted__() and isinstance(self.C, numbers.Real):
            options["C"] = self.C * (1 + self._rows_seen / rows)
        return options

    def _after_training(self) -> None:
        if self._model.member(0).outcome is _native.Outcome.not_converged:
            warnings.warn(
                f"SoftmaxRegression did not converge in {self.n_iter_} iterations; lower C, set "
                "scale='auto' or raise max_iter",
                exception("ConvergenceWarning", UserWarning),
                stacklevel=5,
            )

    @classmethod
    def _parameters_for(cls, options: dict[str, Any], model: _native.Model) -> dict[str, Any]:
        return {"C": float(options.get("C", 1))}
