"""Keras's training data and its printed log."""

import math
import sys
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from polytome import _native
from polytome._arrays import class_indices, float32_array, is_sparse, row_weights, sparse_matrix
from polytome._training import StatusLine
from polytome.keras import losses


def engine_rows(rows: Any) -> np.ndarray | _native.Sparse:
    return sparse_matrix(rows) if is_sparse(rows) else np.asarray(rows)


@dataclass(frozen=True)
class Examples:
    """Rows and their targets, in the form that a loss takes."""

    rows: Any  # The rows are dense or CSR.
    targets: np.ndarray
    weights: np.ndarray | None
    form: str  # `_native.Arrays` takes the targets under this keyword.
    units: int

    @classmethod
    def of(cls, rows: Any, y: Any, weights: Any, loss: losses.Loss, units: int) -> "Examples":
        count = rows.shape[0]
        if y is None:
            raise ValueError("y is missing; polytome.keras takes arrays x and y, not data sets")
        if isinstance(loss, losses.SparseCategoricalCrossentropy):
            targets, form, width = class_indices(y, "y"), "labels", 1
        else:
            form = "indicators" if isinstance(loss, losses.BinaryCrossentropy) else "distributions"
            targets, width = float32_array(y, "y"), units
        if targets.shape != (count, width) and (targets.shape, width) != ((count,), 1):
            raise ValueError(
                f"y has shape {targets.shape}, but {loss.name} on {count} rows and {units} "
                f"outputs takes {(count,) if width == 1 else (count, width)}. Class "
                "numbers go with sparse_categorical_crossentropy, and one-hot rows with "
                "categorical_crossentropy."
            )
        return cls(rows, targets.reshape(count, width), row_weights(weights, count), form, units)

    def arrays(self) -> _native.Arrays:
        targets: dict[str, Any] = {self.form: self.targets}
        if self.form == "labels":
            targets["classes"] = [str(unit) for unit in range(self.units)]
        return _native.Arrays(engine_rows(self.rows), weights=self.weights, **targets)

    def split(self, fraction: float) -> tuple["Examples", "Examples"]:
        """Keras validates on the last rows."""
        count = math.floor(len(self.targets) * (1 - fraction))
        if not 0 < count < len(self.targets):
            raise ValueError(f"validation_split={fraction} leaves one side of the split empty")
        head, tail = self._part(slice(count)), self._part(slice(count, None))
        if (untrained := np.setdiff1d(tail._classes(), head._classes())).size:
            raise ValueError(
                f"validation_split takes the last rows, which hold every row of class "
                f"{untrained[0]}; shuffle x and y together first"
            )
        return head, tail

    def _part(self, rows: slice) -> "Examples":
        weights = None if self.weights is None else self.weights[rows]
        return Examples(self.rows[rows], self.targets[rows], weights, self.form, self.units)

    def _classes(self) -> np.ndarray:
        if self.targets.shape[1] == 1:
            return np.unique(np.rint(self.targets).astype(int))
        return np.flatnonzero((self.targets > 0).any(axis=0))


def scores_text(logs: dict[str, float]) -> str:
    return " - ".join(f"{name}: {value:.4f}" for name, value in logs.items())


class EpochLog:
    """Prints a line per epoch and, unless `verbose` is 2, a status line while a slow one runs."""

    def __init__(self, verbose: int | str, epochs: int) -> None:
        self._line = StatusLine(sys.stdout)
        self._live = verbose != 2
        self._epochs = epochs
        self._start = time.perf_counter()

    def during(self, epoch: int, logs: dict[str, float]) -> None:
        if self._live:
            text = f"Epoch {epoch + 1}/{self._epochs} - {self._elapsed()} - {scores_text(logs)}"
            self._line.show(text[: self._line.width()])

    def after(self, epoch: int, logs: dict[str, float]) -> None:
        self._line.print(
            f"Epoch {epoch + 1}/{self._epochs} - {self._elapsed()} - {scores_text(logs)}"
        )
        self._start = time.perf_counter()

    def close(self) -> None:
        self._line.clear()

    def _elapsed(self) -> str:
        seconds = time.perf_counter() - self._start
        return f"{seconds:.1f}s" if seconds >= 1 else f"{seconds * 1000:.3g}ms"
