import numbers
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from polytome import _native
from polytome._classifier import ClassWeight, ColumnTypes, RandomState
from polytome._one_model import OneModel

_ACTIVATIONS = {"logistic": "sigmoid", "identity": "linear"}
# scikit-learn divides alpha by the batch size, which is 200 by its default.
_USUAL_BATCH = 200


class MLPClassifier(OneModel):
    """A dense network, with scaling and early stopping built in.

    Parameters
    ----------
    hidden_layer_sizes : the widths of the hidden layers.
    activation : "relu", "tanh", "selu", "sigmoid" (or "logistic") or "linear" (or "identity").
    solver : "adam", "adamw", "sgd" or "rmsprop".
    alpha : the L2 penalty, on scikit-learn's scale.
    batch_size : rows per step; "auto" is from 32 to 256, growing with the data.
    learning_rate : the schedule: "plateau" (or "adaptive"), "constant", "cosine" or "linear".
    learning_rate_init : the first step size.
    max_iter : the most epochs.
    early_stopping : watch the loss on a stratified `validation_fraction`, not the training loss.
    n_iter_no_change, tol : stop after this many epochs in which that loss fell by less than `tol`,
        and keep the best weights. 0 epochs means never.
    dropout : the fraction of each hidden layer's outputs that training zeroes.
    weight_decay : decoupled decay; None is 0.01 for "adamw" and otherwise 0.
    momentum, nesterovs_momentum : for "sgd".
    beta_1, beta_2, epsilon : for Adam; `epsilon` also for "rmsprop".
    class_weight : a dict of weights by class, or "balanced".
    column_types : a dict from columns, by name or position, to "number", "boolean", "category",
        "date", "text" or "identifier" (left out), in place of the inferred types.
    per_label : for multi-label, train one network per label.
    scale : "auto" standardizes the columns; "none" leaves them.
    warm_start : begin `fit` at the last weights.
    device, precision : "cuda" trains and predicts on a GPU, whose products in training may be in
        "tf32" or "bf16".
    memory : a size such as "8G", past which files and datasets are cached on disk and streamed.
    n_jobs : the number of threads; None uses every core. The model does not depend on it.
    verbose : "auto" shows progress for a slow fit in a terminal or notebook; True adds notes.
    """

    _parameter_names: ClassVar[Mapping[str, str]] = {
        "hidden": "hidden_layer_sizes",
        "optimizer": "solver",
        "l2": "alpha",
        "schedule": "learning_rate",
        "learning_rate": "learning_rate_init",
        "epochs": "max_iter",
        "patience": "n_iter_no_change",
        "min_delta": "tol",
        "nesterov": "nesterovs_momentum",
        "beta1": "beta_1",
        "beta2": "beta_2",
    }

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | int = (25, 15),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 1e-4,
        batch_size: int | Literal["auto"] = "auto",
        learning_rate: str = "plateau",
        learning_rate_init: float = 1e-3,
        max_iter: int = 200,
        shuffle: bool = True,
        early_stopping: bool = True,
        validation_fraction: float | None = None,
        n_iter_no_change: int = 10,
        tol: float = 1e-4,
        dropout: float = 0.0,
        weight_decay: float | None = None,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        class_weight: ClassWeight = None,
        column_types: ColumnTypes = None,
        per_label: bool = False,
        scale: Literal["auto", "none"] = "auto",
        warm_start: bool = False,
        random_state: RandomState = None,
        device: Literal["cpu", "cuda"] = "cpu",
        precision: Literal["float32", "tf32", "bf16"] = "float32",
        memory: str | int | None = None,
        n_jobs: int | None = None,
        verbose: bool | Literal["auto"] = "auto",
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.solver = solver
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.dropout = dropout
        self.weight_decay = weight_decay
        self.momentum = momentum
        self.nesterovs_momentum = nesterovs_momentum
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.class_weight = class_weight
        self.column_types = column_types
        self.per_label = per_label
        self.scale = scale
        self.warm_start = warm_start
        self.random_state = random_state
        self.device = device
        self.precision = precision
        self.memory = memory
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def coefs_(self) -> list[np.ndarray]:
        """Each layer's weights as (inputs, units); with `per_label`, (labels, inputs, units)."""
        return self._by_layer(0)

    @property
    def intercepts_(self) -> list[np.ndarray]:
        return self._by_layer(1)

    @property
    def loss_curve_(self) -> list[float]:
        self._require_fitted()
        if "loss" not in self.history_:
            raise AttributeError("there is no single loss curve; see history_")
        return self.history_["loss"]

    @property
    def n_iter_(self) -> int:
        self._require_fitted()
        return max(map(len, self.history_.values()), default=0)

    def _by_layer(self, part: int) -> list[np.ndarray]:
        self._require_fitted()
        members = [self._weights(member) for member in range(self._model.member_count)]
        return [
            layers[0][part] if len(layers) == 1 else np.stack([pair[part] for pair in layers])
            for layers in zip(*members, strict=True)
        ]

    def _options(self, *, fresh: bool, partial: bool, validated: bool) -> dict[str, object]:
        if self.solver not in ("adam", "adamw", "sgd", "rmsprop"):
            raise ValueError(f"solver takes adam, adamw, sgd or rmsprop, not {self.solver!r}")
        batch_size = None if self.batch_size == "auto" else self.batch_size
        options: dict[str, object] = {
            "model": "mlp",
            "optimizer": self.solver,
            "batch_size": batch_size,
            "schedule": "plateau" if self.learning_rate == "adaptive" else self.learning_rate,
            "learning_rate": self.learning_rate_init,
            "epochs": self.max_iter,
            "shuffle": self.shuffle,
            "patience": self.n_iter_no_change,
            "min_delta": self.tol,
            "weight_decay": self.weight_decay,
        }
        if not partial and not validated:
            options["validation_fraction"] = self.validation_fraction if self.early_stopping else 0
        if self.solver == "sgd":
            options |= {"momentum": self.momentum, "nesterov": self.nesterovs_momentum}
        else:
            options["epsilon"] = self.epsilon
        if self.solver.startswith("adam"):
            options |= {"beta1": self.beta_1, "beta2": self.beta_2}
        if not fresh:
            return options

        # A value of the wrong type goes to the engine unchanged, so that its error names it.
        l2: object = self.alpha
        counted = isinstance(batch_size or 0, numbers.Integral)
        if isinstance(l2, numbers.Real) and self.alpha > 0 and counted:
            l2 = self.alpha / (batch_size or _USUAL_BATCH)
        return options | {
            "hidden": ",".join(map(str, np.ravel(self.hidden_layer_sizes))),
            "activation": _ACTIVATIONS.get(self.activation, self.activation),
            "dropout": self.dropout,
            "l2": l2,
            "per_label": self.per_label,
            "scale": self.scale,
        }

    @classmethod
    def _parameters_for(cls, options: dict[str, Any], model: _native.Model) -> dict[str, Any]:
        layers = model.member(0).layers
        return {
            "hidden_layer_sizes": tuple(layer.units for layer in layers[:-1]),
            "activation": layers[0].activation.name,
            "dropout": layers[-1].dropout,
            "alpha": layers[-1].l2 * options.get("batch_size", _USUAL_BATCH),
            "per_label": model.member_count > 1,
        }
