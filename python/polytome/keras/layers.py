import numbers
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from polytome import _native
from polytome._arrays import float32_array
from polytome.keras._support import lacking, look_up, refuse_others
from polytome.keras.regularizers import L2
from polytome.keras.utils import _next_seed

_ACTIVATIONS = {name: name for name in (*_native.Activation.__members__, "softmax")}
_name_counts: Counter[str] = Counter()


def _unique_name(stem: str) -> str:
    _name_counts[stem] += 1
    return stem if _name_counts[stem] == 1 else f"{stem}_{_name_counts[stem] - 1}"


def _count(value: Any, what: str) -> int:
    if not isinstance(value, numbers.Integral) or value < 1:
        raise ValueError(f"{what} must be a whole number, 1 or more, not {value!r}")
    return int(value)


class Layer:
    def __init__(self, name: str | None, others: dict[str, Any], **harmless: Any) -> None:
        shape = others.pop("input_shape", None)
        if "input_dim" in others:
            shape = (others.pop("input_dim"),)
        refuse_others(type(self).__name__, others, trainable=True, dtype="float32", **harmless)
        self.name = name or _unique_name(type(self).__name__.lower())
        self._input_shape = shape and tuple(_count(extent, "an input's size") for extent in shape)
        self._weights: list[np.ndarray] = []  # Arrays are replaced, never changed in place.

    @property
    def trainable(self) -> bool:
        return True

    @trainable.setter
    def trainable(self, value: bool) -> None:
        refuse_others(type(self).__name__, {"trainable": value}, trainable=True)

    @property
    def weights(self) -> list[np.ndarray]:
        """Read-only arrays; `set_weights` changes them."""
        return list(self._weights)

    def get_weights(self) -> list[np.ndarray]:
        return [array.copy() for array in self._weights]

    def set_weights(self, weights: Sequence[ArrayLike]) -> None:
        self._store(self._checked(weights))

    def count_params(self) -> int:
        return sum(array.size for array in self._weights)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name}

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        raise TypeError("polytome.keras has no functional API; put the layers in a Sequential")

    def _checked(self, weights: Sequence[ArrayLike]) -> list[np.ndarray]:
        arrays = [float32_array(array, "weights").copy() for array in weights]
        given, wanted = ([array.shape for array in group] for group in (arrays, self._weights))
        if given != wanted:
            raise ValueError(f"layer {self.name!r} has weights of shapes {wanted}, not {given}")
        return arrays

    def _store(self, arrays: Sequence[np.ndarray]) -> None:
        for array in arrays:
            array.flags.writeable = False
        self._weights = list(arrays)


class InputLayer(Layer):
    def __init__(
        self, shape: Sequence[int] | None = None, *, name: str | None = None, **others: Any
    ) -> None:
        super().__init__(name, {"input_shape": shape} | others, batch_size=...)
        if not self._input_shape:
            raise ValueError("Input needs the shape of one row, such as shape=(784,)")


Input = InputLayer


class Dense(Layer):
    """activation(inputs @ kernel + bias), from Glorot-uniform weights and zero biases."""

    def __init__(
        self,
        units: int,
        activation: str | None = None,
        *,
        kernel_regularizer: L2 | str | None = None,
        name: str | None = None,
        **others: Any,
    ) -> None:
        super().__init__(
            name,
            others,
            use_bias=True,
            kernel_initializer="glorot_uniform",
            bias_initializer="zeros",
            bias_regularizer=None,
            activity_regularizer=None,
            kernel_constraint=None,
            bias_constraint=None,
        )
        self.units = _count(units, "units")
        self.activation = look_up("activation", activation or "linear", _ACTIVATIONS)
        if not isinstance(kernel_regularizer, L2 | None):
            kernel_regularizer = look_up("regularizer", kernel_regularizer, {"l2": L2})()
        self.kernel_regularizer = kernel_regularizer

    @property
    def kernel(self) -> np.ndarray:
        return self._built_weights()[0]

    @property
    def bias(self) -> np.ndarray:
        return self._built_weights()[1]

    def get_config(self) -> dict[str, Any]:
        l2 = self.kernel_regularizer and self.kernel_regularizer.l2
        return {"name": self.name, "units": self.units, "activation": self.activation, "l2": l2}

    def _built_weights(self) -> list[np.ndarray]:
        if not self._weights:
            raise AttributeError(f"layer {self.name!r} has no weights until its model is built")
        return self._weights

    def _build(self, inputs: int) -> None:
        if not self._weights:
            shape = _native.Layer(inputs, self.units, _native.Activation.linear, 0, 0)
            values = _native.glorot_parameters([shape], _next_seed())
            self._store([values[: -self.units].reshape(inputs, self.units), values[-self.units :]])
        elif len(self.kernel) != inputs:
            raise ValueError(f"layer {self.name!r} takes {len(self.kernel)} inputs, not {inputs}")


class Dropout(Layer):
    """In training, zeroes the fraction `rate` of its inputs and scales up the rest."""

    def __init__(self, rate: float, *, name: str | None = None, **others: Any) -> None:
        super().__init__(name, others, noise_shape=None, seed=...)
        if not isinstance(rate, numbers.Real) or not 0 <= rate < 1:
            raise ValueError(f"the dropout rate must be from 0 to below 1, not {rate!r}")
        self.rate: float = float(rate)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "rate": self.rate}


class Flatten(Layer):
    """Turns each image into one row."""

    def __init__(self, *, name: str | None = None, **others: Any) -> None:
        super().__init__(name, others, data_format=None)


__getattr__ = lacking(__name__)
