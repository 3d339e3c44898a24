"""The engine's formulas on arrays. float32 stays float32, and float64 stays float64."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from polytome import _native
from polytome._arrays import class_indices, real_array

_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


def _along(
    function: Callable[[np.ndarray, np.ndarray], None], logits: ArrayLike, axis: int
) -> np.ndarray:
    rows = np.ascontiguousarray(real_array(logits, "logits", _FLOATS).swapaxes(axis, -1))
    out = np.empty_like(rows)
    if rows.size:
        function(rows, out)
    return out.swapaxes(axis, -1)


def softmax(logits: ArrayLike, axis: int = -1) -> np.ndarray:
    """Probabilities that sum to 1 along `axis`."""
    return _along(_native.softmax, logits, axis)


def log_softmax(logits: ArrayLike, axis: int = -1) -> np.ndarray:
    """The logarithm of `softmax`, precise even where that rounds to 0 or 1."""
    return _along(_native.log_softmax, logits, axis)


def sigmoid(logits: ArrayLike) -> np.ndarray:
    """1 / (1 + exp(-logits)), element by element."""
    values = real_array(logits, "logits", _FLOATS)
    out = np.empty_like(values)
    _native.sigmoid(values.reshape(-1), out.reshape(-1))
    return out


def cross_entropy(logits: ArrayLike, labels: ArrayLike) -> np.ndarray:
    """One loss per row of logits, whose last axis is the classes.

    `labels` has one class index per row, or one-hot or soft targets shaped like the logits.
    """
    scores = real_array(logits, "logits", _FLOATS)
    shape = np.shape(labels)
    if scores.ndim > 0 and shape == scores.shape:
        targets = real_array(labels, "labels", _FLOATS).astype(scores.dtype, copy=False)
    elif scores.ndim > 0 and shape in (scores.shape[:-1], (*scores.shape[:-1], 1)):
        targets = class_indices(labels, "labels")
    else:
        raise ValueError(f"labels of shape {shape} do not fit logits of shape {scores.shape}")
    out = np.empty(scores.shape[:-1], scores.dtype)
    _native.cross_entropy(scores, targets.reshape(-1), out.reshape(-1))
    return out
