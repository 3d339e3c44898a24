"""Converts users' arrays to the forms that the engine reads."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from polytome import _native

_READ_IN_PLACE = (np.dtype(np.float32), np.dtype(np.float64), np.dtype(np.uint8))


def is_sparse(values: Any) -> bool:
    return hasattr(values, "tocsr")


def sparse_matrix(values: Any) -> _native.Sparse:
    """Converts any SciPy format. CSR with float32 values and int32 indices is read in place."""
    if values.ndim != 2 or 0 in values.shape:
        raise ValueError(f"X must have rows and columns, but its shape is {values.shape}")
    rows = values.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return _native.Sparse(
        np.ascontiguousarray(rows.indptr, np.int64),
        class_indices(rows.indices, "a sparse matrix's indices"),
        float32_array(rows.data, "X"),
        rows.shape[1],
    )


def real_array(values: Any, name: str, kept: Sequence[np.dtype[Any]]) -> np.ndarray:
    """Returns a contiguous array: `values` itself if its type is `kept`, or else one copy."""
    if is_sparse(values):
        raise TypeError(f"{name} must be dense; pass {name}.toarray()")
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values; fill them in")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise ValueError("Complex data not supported")
        if array.dtype.kind in "mM":
            raise ValueError("it holds dates or durations")
        narrow = array.dtype.kind in "biuf" and np.can_cast(array.dtype, np.float32)
        dtype = array.dtype if array.dtype in kept else np.float32 if narrow else np.float64
        by_columns = array.ndim == 2 and array.flags.fnc and array.flags.aligned
        if by_columns and array.dtype == dtype and array.dtype.kind == "f":
            rows = np.empty(array.shape, dtype)
            _native.transpose(array.T, rows)  # This is several times as fast as NumPy's copy.
            return rows
        return np.require(array, dtype, ("C", "A"))
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must be an array of real numbers: {error}") from None


def numeric_rows(values: Any, name: str = "X") -> np.ndarray:
    """Returns a non-empty array of any rank, of a type that the engine reads."""
    if (
        type(values) is np.ndarray
        and values.dtype in _READ_IN_PLACE
        and values.flags.c_contiguous
        and values.flags.aligned
    ):
        array = values
    else:
        array = real_array(values, name, _READ_IN_PLACE)
    if array.size == 0:
        missing = "sample(s)" if len(array) == 0 else "feature(s)"
        raise ValueError(
            f"{name} has 0 {missing} (shape={array.shape}) while a minimum of 1 is required."
        )
    return array


def feature_matrix(values: Any) -> np.ndarray:
    array = numeric_rows(values)
    if array.ndim != 2:
        raise ValueError(
            f"X must have rows and columns, but its shape is {array.shape}. Reshape your data: "
            "X.reshape(1, -1) for one row, or X.reshape(len(X), -1) for one row per sample."
        )
    return array


def float32_array(values: Any, name: str) -> np.ndarray:
    with np.errstate(over="ignore"):  # The engine names the value that became infinite.
        return real_array(values, name, _READ_IN_PLACE).astype(np.float32, copy=False)


def row_weights(values: Any, rows: int) -> np.ndarray | None:
    if values is None:
        return None
    weights = float32_array(values, "sample_weight")
    if weights.ndim == 0:
        return np.full(rows, weights)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {rows} rows")
    return weights


def class_indices(values: Any, name: str) -> np.ndarray:
    """Converts whole numbers of any type to int32."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold class numbers, not {array.dtype}")
    with np.errstate(invalid="ignore"):
        indices = np.require(array, np.int32, ("C", "A"))
    if array.dtype != np.int32 and (wrong := array[indices != array]).size:
        raise ValueError(f"{name} must hold class numbers, but has {wrong[0]}")
    return indices


def layer_weights(
    layers: Sequence[_native.Layer], parameters: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields views of each layer's weights, as (inputs, units), and biases."""
    start = 0
    for layer in layers:
        middle = start + layer.inputs * layer.units
        end = middle + layer.units
        yield parameters[start:middle].reshape(layer.inputs, layer.units), parameters[middle:end]
        start = end
