"""Converts any X to a matrix, a sparse matrix or a frame that the engine reads."""

import os
from collections.abc import Mapping, Sequence
from types import NoneType
from typing import Any

import numpy as np

from polytome import _native
from polytome._arrays import feature_matrix, is_sparse, sparse_matrix

Features = np.ndarray | _native.Sparse | _native.Frame


def made_up_names(count: int) -> list[str]:
    return [f"column{place + 1}" for place in range(count)]


def type_options(X: Any, column_types: Mapping[str | int, str] | None) -> list[str]:
    """Returns the engine's `type` option: pandas's categories, overridden by `column_types`."""
    if not isinstance(column_types, Mapping | None):
        raise TypeError(f"column_types takes a dict, not {column_types!r}")
    names = _names(X)
    types: dict[str | int, str] = {}
    if _is_pandas(X):
        types = {j: "category" for j, dtype in enumerate(X.dtypes) if dtype.name == "category"}

    def name(key: str | int) -> str:
        return key if isinstance(key, str) else names[key] if names else f"column{key + 1}"

    return [f"{name(key)}={kind}" for key, kind in (types | dict(column_types or {})).items()]


def for_training(X: Any, *, typed: bool) -> tuple[Features, list[str]]:
    """Returns the features, and a matrix's column names. `typed` columns need a frame."""
    if is_sparse(X):
        return sparse_matrix(X), []
    names = _names(X)
    matrix = None if typed else _as_matrix(X)
    return (_as_frame(X, names), []) if matrix is None else (matrix, names)


def labelled_source(X: Any) -> _native.Arrays:
    """Wraps files or an Arrow table in which one column has the labels."""
    paths = [X] if isinstance(X, str | os.PathLike) else X
    if isinstance(paths, list | tuple) and all(isinstance(p, str | os.PathLike) for p in paths):
        return _native.Arrays(_native.Source(paths))
    if not _is_arrow(X) and not _is_pandas(X):
        raise TypeError("y names a column, so X must be a frame, an Arrow stream or paths of files")
    return _native.Arrays(
        _native.Source(lambda: _arrow_stream(X), not hasattr(X, "read_next_batch"))
    )


def for_validation(X: Any, training: Features, names: list[str]) -> Features:
    """Converts validation rows to match `training`, whose columns have these names."""
    if isinstance(training, _native.Frame) or _names(X) not in ([], names):
        return _as_frame(X, _names(X))
    return for_training(X, typed=False)[0]


def for_model(X: Any, model: _native.Model, estimator: str) -> Features:
    """Converts X for a fitted model. A frame's columns match by name, and others by position."""
    if is_sparse(X):
        return _checked(sparse_matrix(X), X.shape[1], model, estimator)
    names, wanted = _names(X), model.feature_names
    if names and wanted:
        if not _is_pandas(X) or not set(wanted) <= set(names):
            return _as_frame(X, names)
        if names != wanted:
            X, names = X[wanted], wanted
    matrix = None if model.reads_text else _as_matrix(X)
    if matrix is None:
        return _as_frame(X, names or model.column_names)
    if matrix.shape[1] == len(model.column_names) > len(wanted):
        used = set(wanted)
        matrix = feature_matrix(matrix[:, [name in used for name in model.column_names]])
    return _checked(matrix, matrix.shape[1], model, estimator)


def _checked(features: Features, width: int, model: _native.Model, estimator: str) -> Features:
    if width != model.feature_count:
        expected = len(model.column_names) or model.feature_count
        raise ValueError(
            f"X has {width} features, but {estimator} is expecting {expected} features as input"
        )
    return features


def _is_pandas(X: Any) -> bool:
    return hasattr(X, "iloc") and X.ndim == 2


def _is_arrow(X: Any) -> bool:
    """Detects an Arrow dataset or table. A single column streams too, but has no schema."""
    streams = hasattr(X, "__arrow_c_stream__") or hasattr(X, "scanner")
    return streams and hasattr(X, "schema") and not _is_pandas(X)


def _arrow_stream(X: Any) -> object:
    if hasattr(X, "scanner"):  # By default a dataset reads millions of rows ahead.
        X = X.scanner(batch_size=4096, batch_readahead=2, fragment_readahead=1).to_reader()
    return (X.reset_index(drop=True) if _is_pandas(X) else X).__arrow_c_stream__()


def _names(X: Any) -> list[str]:
    if _is_arrow(X):
        return list(
            getattr(X, "column_names", None) or getattr(X, "columns", None) or X.schema.names
        )
    names = list(X.columns) if _is_pandas(X) else []
    return names if all(isinstance(name, str) for name in names) else []


def _as_matrix(X: Any) -> np.ndarray | None:
    """Returns None if X holds anything but numbers."""
    if _is_arrow(X):
        return None
    if _is_pandas(X):
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in X.dtypes):
            return None
        return feature_matrix(X.to_numpy(np.result_type(np.uint8, *set(X.dtypes))))
    array = X if isinstance(X, np.ndarray) else np.asarray(X)
    has_text = array.dtype.kind == "U" or (
        array.dtype == object and any(isinstance(cell, str) for cell in array.flat)
    )
    return None if has_text else feature_matrix(array)


def _as_frame(X: Any, names: Sequence[str]) -> _native.Frame:
    if _is_arrow(X):
        return _native.Frame(_arrow_stream(X))
    if _is_pandas(X) and list(X.columns) == list(names):
        try:
            return _native.Frame(_arrow_stream(X))
        except (AttributeError, ImportError, TypeError, ValueError):
            pass  # pandas needs PyArrow for this, which refuses a column of mixed types.
    rows = np.asarray(X, object)
    if rows.ndim not in (1, 2) or rows.size == 0:
        raise ValueError(f"X must have rows and columns, but its shape is {rows.shape}")
    rows = rows.reshape(len(rows), -1)
    names = names if len(names) == rows.shape[1] else made_up_names(rows.shape[1])
    columns = [(name, *_arrow_column(cells)) for name, cells in zip(names, rows.T, strict=True)]
    return _native.Frame(_native.arrow_stream(columns, len(rows)))


def _arrow_column(cells: np.ndarray) -> tuple[str, list[np.ndarray]]:
    """Returns Arrow's format and buffers: doubles if they hold every cell, or else strings."""
    kinds = set(map(type, cells))
    if all(issubclass(kind, float | NoneType) for kind in kinds):
        return "g", [np.ascontiguousarray(cells, np.float64)]
    if kinds == {int} and np.abs(cells).max() < 2**63:
        return "l", [np.ascontiguousarray(cells, np.int64)]
    texts = [b"" if cell is None else str(cell).encode() for cell in cells]
    offsets = np.cumsum([0, *map(len, texts)], dtype=np.int64)
    return "U", [offsets, np.frombuffer(b"".join(texts) + b" ", np.uint8)]
