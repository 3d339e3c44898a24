"""Operations on NumPy arrays."""

import numpy as np
from numpy.typing import ArrayLike

from polytome._functions import log_softmax, sigmoid, softmax
from polytome.keras._support import lacking

__all__ = ["argmax", "convert_to_numpy", "log_softmax", "sigmoid", "softmax"]


def argmax(x: ArrayLike, axis: int | None = None) -> np.ndarray:
    return np.asarray(np.argmax(x, axis))


def convert_to_numpy(x: ArrayLike) -> np.ndarray:
    return np.asarray(x)


__getattr__ = lacking(__name__)
