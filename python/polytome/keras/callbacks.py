import warnings
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from polytome.keras._support import lacking

if TYPE_CHECKING:
    from polytome.keras.models import Sequential

Logs = dict[str, float]


class Callback:
    """Subclass this for hooks around training and epochs. There are none around batches."""

    model: "Sequential"
    params: dict[str, Any]

    def on_train_begin(self, logs: Logs | None = None) -> None:
        pass

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        pass

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        pass

    def on_train_end(self, logs: Logs | None = None) -> None:
        pass


class History(Callback):
    """What `fit` returns: `history` has a list of values for each score."""

    def __init__(self) -> None:
        self.history: dict[str, list[float]] = {}
        self.epoch: list[int] = []


class EarlyStopping(Callback):
    """Stops training once `monitor` has not improved by `min_delta` for `patience` epochs."""

    def __init__(
        self,
        monitor: str = "val_loss",
        min_delta: float = 0,
        patience: int = 0,
        verbose: int = 0,
        mode: Literal["auto", "min", "max"] = "auto",
        baseline: float | None = None,
        restore_best_weights: bool = False,
        start_from_epoch: int = 0,
    ) -> None:
        if mode not in ("auto", "min", "max"):
            raise ValueError(f"mode takes auto, min or max, not {mode!r}")
        self.monitor = monitor
        self.min_delta = abs(min_delta)
        self.patience = patience
        self.verbose = verbose
        self.baseline = baseline
        self.restore_best_weights = restore_best_weights
        self.start_from_epoch = start_from_epoch
        self._sign = 1 if mode == "max" or (mode == "auto" and "acc" in monitor) else -1
        self.on_train_begin()

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self.best: float | None = None
        self.best_weights: list[np.ndarray] | None = None
        self.best_epoch = self.stopped_epoch = self.wait = 0

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        value = (logs or {}).get(self.monitor)
        if value is None:
            message = (
                f"EarlyStopping monitors {self.monitor!r}, but there is only {list(logs or ())}"
            )
            warnings.warn(message, stacklevel=2)
            return
        if epoch < self.start_from_epoch:
            return
        self.wait += 1
        if not self._beats(value, self.best):
            if self.wait >= self.patience:
                self.stopped_epoch = epoch
                self.model.stop_training = True
            return
        self.best, self.best_epoch = value, epoch
        if self.restore_best_weights:
            self.best_weights = self.model.get_weights()
        if self._beats(value, self.baseline):
            self.wait = 0

    def on_train_end(self, logs: Logs | None = None) -> None:
        if self.verbose and self.stopped_epoch:
            print(f"Stopped early after epoch {self.stopped_epoch + 1}")
        if self.best_weights is not None:
            self.model.set_weights(self.best_weights)
            if self.verbose:
                print(f"Restored the weights of epoch {self.best_epoch + 1}")

    def _beats(self, value: float, other: float | None) -> bool:
        return other is None or self._sign * (value - other) > self.min_delta


__getattr__ = lacking(__name__)
