"""Converts users' labels to the engine's targets, and the model's class names back to labels."""

import re
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from polytome._scikit_learn import exception


@dataclass(frozen=True)
class Classes:
    """The labels as the user gave them, and as the model names them."""

    values: np.ndarray
    names: list[str]
    multilabel: bool

    @classmethod
    def of_labels(cls, labels: np.ndarray) -> "Classes":
        try:
            # Sorting objects is slow, so only the distinct ones are sorted.
            objects = labels.dtype == object
            values = np.array(sorted(set(labels)), object) if objects else np.unique(labels)
        except TypeError:
            raise TypeError("y mixes labels of different types, such as text and numbers") from None
        names = [value.decode() if isinstance(value, bytes) else str(value) for value in values]
        return cls(values, names, multilabel=False)

    @classmethod
    def of_targets(cls, targets: np.ndarray, given: Any) -> "Classes":
        if targets.ndim == 1:
            return cls.of_labels(targets)
        columns = getattr(given, "columns", range(targets.shape[1]))
        return cls(np.arange(targets.shape[1]), [str(name) for name in columns], multilabel=True)

    @classmethod
    def of_names(cls, names: list[str], multilabel: bool, kind: str | None) -> "Classes":
        """`kind` is from `Classes.kind`; without it, names are read as pandas reads a column."""
        if multilabel:
            return cls(np.arange(len(names)), names, multilabel)
        kind = kind or _likely_kind(names)
        if kind == "bool":
            values = np.array([name.lower() == "true" for name in names])
        elif kind == "S":
            values = np.array([name.encode() for name in names])
        else:
            values = np.array(names).astype(kind)
        return cls(values, names, multilabel)

    @property
    def kind(self) -> str:
        """Returns a NumPy type that converts the names back to the values."""
        values = self.values
        if values.dtype == object and not isinstance(values[0], str):
            values = np.array(values.tolist())
        return values.dtype.kind if values.dtype.kind in "OSU" else str(values.dtype)

    def name_of(self, value: Any) -> Any:
        """Returns the model's name for a class. Other values pass on for the engine to check."""
        return self._names_by_value.get(value, value)

    @cached_property
    def _names_by_value(self) -> dict[Any, str]:
        return dict(zip(self.values.tolist(), self.names, strict=True))

    def encode(self, targets: np.ndarray) -> dict[str, Any]:
        """Returns the targets as keyword arguments for `_native.Arrays`."""
        if self.multilabel != (targets.ndim == 2):
            wanted = "a 0/1 column per label" if self.multilabel else "one label per row"
            raise ValueError(f"y must have {wanted}, as in training")
        if self.multilabel:
            return {"indicators": targets, "classes": self.names}
        if targets.dtype.kind in "biuf" and self.values.dtype.kind in "biuf":
            order = np.argsort(self.values)
            codes = order[np.searchsorted(self.values[order], targets).clip(max=len(order) - 1)]
            codes[self.values[codes] != targets] = -1
        else:
            index = {value: code for code, value in enumerate(self.values.tolist())}
            codes = np.array([index.get(label, -1) for label in targets.tolist()])
        if (unknown := targets[codes < 0]).size:
            raise ValueError(
                f"y has the label {unknown[:1].tolist()[0]!r}, which is not among the classes "
                f"{np.array2string(self.values, separator=', ', threshold=20)}"
            )
        return {"labels": codes.astype(np.int32), "classes": self.names}


def _likely_kind(names: list[str]) -> str:
    whole = r"[+-]?(0|[1-9][0-9]{0,14})"
    if all(re.fullmatch(whole, name) for name in names):
        return "int64"
    if all(re.fullmatch(whole + r"(\.[0-9]*)?([eE][+-]?[0-9]+)?", name) for name in names):
        return "float64"
    return "bool" if sorted(name.lower() for name in names) == ["false", "true"] else "O"


def _is_missing(label: object) -> bool:
    return label is None or (label == label) is not True  # NaN and pandas.NA equal nothing.


def target_array(y: Any, rows: int | None = None) -> np.ndarray:
    """Returns one label per row or, for multi-label, a float32 matrix of 0, 1 and NaN."""
    if y is None:
        raise ValueError("training requires y to be passed, but the target y is None")
    targets = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
    if targets.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if targets.ndim == 2 and targets.shape[1] == 1:
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected; use y.ravel()",
            exception("DataConversionWarning", UserWarning),
            stacklevel=4,
        )
        targets = targets[:, 0]
    if targets.ndim not in (1, 2):
        raise ValueError(f"y must have one or two dimensions, but its shape is {targets.shape}")
    if rows is not None and len(targets) != rows:
        raise ValueError(f"X has {rows} rows, but y has {len(targets)}")
    return _indicators(targets) if targets.ndim == 2 else _labels(targets)


def _indicators(targets: np.ndarray) -> np.ndarray:
    problem = "a 2-D y means multi-label, so it must hold only 0, 1 and NaN for unknown"
    try:
        indicators = np.ascontiguousarray(targets, np.float32)
    except (TypeError, ValueError):
        raise ValueError(problem) from None
    if not ((indicators == 0) | (indicators == 1) | np.isnan(indicators)).all():
        raise ValueError(problem)
    return indicators


def _labels(labels: np.ndarray) -> np.ndarray:
    numbers = labels
    if labels.dtype == object:
        distinct = [v.item() if isinstance(v, np.generic) else v for v in set(labels)]
        if any(map(_is_missing, distinct)):
            raise ValueError("y contains NaN or None; drop the rows that have no label")
        numbers = np.array([value for value in distinct if isinstance(value, float)])
    if numbers.dtype.kind == "f":
        if not np.isfinite(numbers).all():
            raise ValueError("y contains NaN or infinity; drop the rows that have no label")
        if (numbers != np.floor(numbers)).any():
            raise ValueError(
                "Unknown label type: continuous. y must hold classes; if these decimals are "
                "classes, pass y.astype(str)"
            )
    return labels


def group_codes(groups: Any) -> np.ndarray:
    """Returns each row's group as a number. A row with no group forms a group of its own."""
    values = np.asarray(groups, object)
    if values.ndim != 1:
        raise ValueError(f"groups must have one value per row, but its shape is {values.shape}")
    codes: dict[Any, int] = {}
    rows = enumerate(v.item() if isinstance(v, np.generic) else v for v in values)
    return np.array(
        [row if _is_missing(v) else codes.setdefault(v, row) for row, v in rows], np.int64
    )


def time_values(times: Any) -> np.ndarray:
    """Converts numbers or dates to float64, with NaN for a missing one."""
    values = np.asarray(times)
    if values.ndim != 1:
        raise ValueError(f"times must have one value per row, but its shape is {values.shape}")
    if values.dtype.kind in "iuf":
        return np.ascontiguousarray(values, np.float64)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # NumPy warns when it converts zoned times to UTC.
        dates = values.astype("datetime64[us]")
    return np.where(np.isnat(dates), np.nan, dates.astype(np.float64))
