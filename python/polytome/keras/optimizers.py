import numbers
from collections.abc import Mapping
from typing import Any, ClassVar

from polytome import _native
from polytome.keras._support import lacking, look_up, refuse_others


class Optimizer:
    """Holds its settings, and its state from one `fit` to the next."""

    name: ClassVar[str]
    # This maps each setting, besides the learning rate and the decay, to the engine's option.
    _settings: ClassVar[Mapping[str, str]]

    def __init__(
        self, learning_rate: float, weight_decay: float | None, others: Mapping[str, Any]
    ) -> None:
        refuse_others(
            type(self).__name__,
            others,
            amsgrad=False,
            centered=False,
            clipnorm=None,
            clipvalue=None,
            global_clipnorm=None,
            use_ema=False,
            name=...,
        )
        if not isinstance(learning_rate, numbers.Real):
            raise TypeError("polytome.keras takes a number as learning_rate, not a schedule")
        self.learning_rate: float = learning_rate
        self.weight_decay: float | None = weight_decay
        self._trained: _native.Model | None = None  # It holds the moments and the step count.

    @property
    def iterations(self) -> int:
        return self._trained.member(0).steps if self._trained else 0

    def get_config(self) -> dict[str, Any]:
        values = {
            name: getattr(self, name) for name in ("learning_rate", "weight_decay", *self._settings)
        }
        return {
            name: value if isinstance(value, bool | None) else float(value)
            for name, value in values.items()
        }

    def _options(self) -> dict[str, object]:
        options = {
            self._settings.get(name, name): value for name, value in self.get_config().items()
        }
        return options | {"optimizer": self.name, "weight_decay": self.weight_decay or 0}


class SGD(Optimizer):
    name = "sgd"
    _settings: ClassVar[Mapping[str, str]] = {"momentum": "momentum", "nesterov": "nesterov"}

    def __init__(
        self,
        learning_rate: float = 0.01,
        momentum: float = 0.0,
        nesterov: bool = False,
        weight_decay: float | None = None,
        **others: Any,
    ) -> None:
        super().__init__(learning_rate, weight_decay, others)
        self.momentum = momentum
        self.nesterov = bool(nesterov)


class RMSprop(Optimizer):
    name = "rmsprop"
    _settings: ClassVar[Mapping[str, str]] = {
        "rho": "rho",
        "momentum": "momentum",
        "epsilon": "epsilon",
    }

    def __init__(
        self,
        learning_rate: float = 0.001,
        rho: float = 0.9,
        momentum: float = 0.0,
        epsilon: float = 1e-7,
        *,
        weight_decay: float | None = None,
        **others: Any,
    ) -> None:
        super().__init__(learning_rate, weight_decay, others)
        self.rho = rho
        self.momentum = momentum
        self.epsilon = epsilon


class Adam(Optimizer):
    name = "adam"
    _settings: ClassVar[Mapping[str, str]] = {
        "beta_1": "beta1",
        "beta_2": "beta2",
        "epsilon": "epsilon",
    }

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        *,
        weight_decay: float | None = None,
        **others: Any,
    ) -> None:
        super().__init__(learning_rate, weight_decay, others)
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon


class AdamW(Adam):
    name = "adamw"

    def __init__(
        self, learning_rate: float = 0.001, weight_decay: float = 0.004, **others: Any
    ) -> None:
        super().__init__(learning_rate, weight_decay=weight_decay, **others)


_BY_NAME: dict[str, type[SGD | RMSprop | Adam]] = {
    "sgd": SGD,
    "rmsprop": RMSprop,
    "adam": Adam,
    "adamw": AdamW,
}


def get(identifier: Optimizer | str) -> Optimizer:
    if isinstance(identifier, Optimizer):
        return identifier
    return look_up("optimizer", identifier, _BY_NAME)()


__getattr__ = lacking(__name__)
