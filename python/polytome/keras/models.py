import json
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from polytome import _native
from polytome._arrays import is_sparse
from polytome._placement import Placed, place_on_gpu
from polytome._training import default_threads, settings_of
from polytome.keras import losses, optimizers
from polytome.keras._device import current_device
from polytome.keras._fitting import EpochLog, Examples, engine_rows, scores_text
from polytome.keras._stack import Stack
from polytome.keras._support import lacking, look_up, refuse_others
from polytome.keras.callbacks import Callback, History
from polytome.keras.layers import Dense, Dropout, Flatten, Input, Layer
from polytome.keras.regularizers import L2
from polytome.keras.utils import _next_seed

_ACCURACIES = {
    name: name
    for name in (
        "accuracy",
        "acc",
        "sparse_categorical_accuracy",
        "categorical_accuracy",
        "binary_accuracy",
    )
}


class Sequential(Stack):
    """A dense classifier, made of layers in a row."""

    _placed: Placed | None = None

    def __init__(
        self, layers: Iterable[Layer] | None = None, *, name: str | None = None, **others: Any
    ) -> None:
        refuse_others("Sequential", others, trainable=True)
        super().__init__(layers, name)
        self.optimizer: optimizers.Optimizer | None = None
        self.loss: losses.Loss | None = None
        self.history = History()
        self.stop_training = False
        self._metrics: list[str] = []
        self._seed = _next_seed()
        self._sparse = False  # This records whether the last fit kept its rows sparse.
        self._cached: tuple[list[object], _native.Model] | None = None

    def compile(
        self,
        optimizer: optimizers.Optimizer | str = "rmsprop",
        loss: losses.Loss | str | None = None,
        *,
        metrics: Sequence[str] | None = None,
        **others: Any,
    ) -> None:
        refuse_others(
            "compile",
            others,
            loss_weights=None,
            weighted_metrics=None,
            run_eagerly=...,
            steps_per_execution=...,
            jit_compile=...,
        )
        if isinstance(metrics, str):
            raise ValueError(f"metrics takes a list, such as [{metrics!r}]")
        checked = losses.get(loss)
        checked._check_output(self._output_layer().activation)
        self._metrics = [look_up("metric", name, _ACCURACIES) for name in metrics or ()]
        self.optimizer = optimizers.get(optimizer)
        self.loss = checked

    def fit(
        self,
        x: Any = None,
        y: ArrayLike | None = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: int | str = "auto",
        callbacks: Sequence[Callback] | Callback | None = None,
        validation_split: float = 0.0,
        validation_data: Sequence[Any] | None = None,
        shuffle: bool = True,
        class_weight: Mapping[int, float] | None = None,
        sample_weight: ArrayLike | None = None,
        initial_epoch: int = 0,
        **others: Any,
    ) -> History:
        """Trains, continuing from any earlier call. After Ctrl-C the model keeps its progress."""
        refuse_others(
            "fit",
            others,
            steps_per_epoch=None,
            validation_steps=None,
            validation_batch_size=...,
            validation_freq=1,
        )
        hooks = self._checked_callbacks(callbacks)
        training, validation = self._examples(x, y, sample_weight), None
        self._sparse = is_sparse(x) and self._engine_layers()[0].dropout == 0
        if validation_data is not None:
            if not isinstance(validation_data, tuple | list) or len(validation_data) not in (2, 3):
                raise ValueError("validation_data takes (x, y) or (x, y, sample_weight)")
            validation = self._examples(*validation_data)
        elif validation_split:
            training, validation = training.split(validation_split)
        if class_weight is not None and self._task() is _native.Task.multilabel:
            raise ValueError("class_weight needs one class per row; use sample_weight instead")
        options: dict[str, object] = {
            "batch_size": 32 if batch_size is None else batch_size,
            "shuffle": bool(shuffle),
            "class_weight": [f"{key}={weight}" for key, weight in (class_weight or {}).items()],
        }
        data = training.arrays(), validation.arrays() if validation else None

        self.history = history = History()
        self.stop_training = False
        for hook in (history, *hooks):
            hook.model, hook.params = self, {"epochs": epochs, "verbose": verbose}
            hook.on_train_begin({})
        log = EpochLog(verbose, epochs) if verbose else None
        span = range(initial_epoch, epochs)
        logs: dict[str, float] = {}
        if span and not hooks:
            self._run_epochs(span, data, options, log)
        # Callbacks may change anything between epochs, so the engine then runs one at a time.
        for epoch in span if hooks else ():
            for hook in hooks:
                hook.on_epoch_begin(epoch, {})
            logs = self._run_epochs(range(epoch, epoch + 1), data, options, log)
            for hook in hooks:
                hook.on_epoch_end(epoch, logs)
            if self.stop_training:
                break
        for hook in hooks:
            hook.on_train_end(logs)
        return history

    def evaluate(
        self,
        x: Any = None,
        y: ArrayLike | None = None,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        sample_weight: ArrayLike | None = None,
        *,
        return_dict: bool = False,
        **others: Any,
    ) -> Any:
        """The loss or, with metrics, a list of the loss and them."""
        refuse_others("evaluate", others, steps=None, callbacks=None)
        data = self._examples(x, y, sample_weight).arrays()
        logs = self._logs(_native.training_scores(self._placed_engine(), data))
        if verbose:
            print(scores_text(logs))
        if return_dict:
            return logs
        return (
            [logs["loss"], *(logs[name] for name in self._metrics)]
            if self._metrics
            else logs["loss"]
        )

    def predict(
        self, x: Any, batch_size: int | None = None, verbose: int | str = "auto", **others: Any
    ) -> np.ndarray:
        """The last layer's outputs: probabilities or, from a linear layer, logits."""
        refuse_others("predict", others, steps=None, callbacks=None)
        rows, model = engine_rows(self._rows(x)), self._placed_engine()
        result = "logits" if self._output_layer().activation == "linear" else "probabilities"
        out: np.ndarray = _native.predict(model, result, rows, default_threads)
        return out[:, -model.logit_count :].copy() if out.shape[1] > model.logit_count else out

    def activations(self, x: Any, layer: str | int) -> np.ndarray:
        """The outputs of the Dense layer with this name or index, as (rows, units)."""
        depth = self._depth_of(layer)
        if self._dense_layers()[depth] is self._output_layer():
            return self.predict(x)
        rows = engine_rows(self._rows(x))
        return self._engine().activations(rows, depth, 0, default_threads()).reshape(len(rows), -1)

    def __call__(self, x: Any, training: bool | None = False) -> np.ndarray:
        refuse_others("calling a model", {"training": bool(training)}, training=False)
        return self.predict(x)

    def save(self, filepath: str | os.PathLike[str]) -> None:
        """Writes a Polytome model file, with the optimizer's state, whatever the extension."""
        config: dict[str, Any] = {
            "name": self.name,
            "shape": self._built_shape(),
            "seed": self._seed,
            "sparse": self._sparse,
            "layers": [[type(layer).__name__, layer.get_config()] for layer in self._layers],
        }
        if self.loss and self.optimizer:
            config["loss"] = [self.loss.name, self.loss.from_logits]
            config["optimizer"] = [self.optimizer.name, self.optimizer.get_config()]
            config["metrics"] = self._metrics
        self._engine().annotated(json.dumps({"keras": config})).save(filepath)

    def export(self, filepath: str | os.PathLike[str], format: str = "onnx") -> None:
        """Writes an ONNX file that gives `label` and `probabilities`."""
        refuse_others("export", {"format": format}, format="onnx")
        self._engine().export(filepath, None)

    @staticmethod
    def _checked_callbacks(callbacks: Sequence[Callback] | Callback | None) -> list[Callback]:
        hooks = [callbacks] if isinstance(callbacks, Callback) else list(callbacks or ())
        for hook in hooks:
            if not isinstance(hook, Callback):
                raise TypeError(f"{hook!r} is not a polytome.keras.callbacks.Callback")
            for name in dir(hook):
                if name.startswith("on_") and not hasattr(Callback, name):
                    raise ValueError(f"polytome.keras never calls {type(hook).__name__}.{name}")
        return hooks

    def _compiled(self) -> tuple[losses.Loss, optimizers.Optimizer]:
        if self.loss is None or self.optimizer is None:
            raise ValueError("call compile before fit or evaluate")
        self.loss._check_output(self._output_layer().activation)
        return self.loss, self.optimizer

    def _examples(self, x: Any, y: Any, weights: Any = None) -> Examples:
        loss, _ = self._compiled()
        return Examples.of(self._rows(x), y, weights, loss, self._output_layer().units)

    def _task(self) -> _native.Task:
        output = self._output_layer()
        head = output.activation
        if head == "linear":
            head = (
                self.loss.activation if self.loss else "softmax" if output.units > 1 else "sigmoid"
            )
        if head == "sigmoid":
            return _native.Task.binary if output.units == 1 else _native.Task.multilabel
        if output.units == 1:
            raise ValueError(
                "a softmax over one unit is always 1; use a sigmoid with binary_crossentropy"
            )
        return _native.Task.multiclass

    def _state(self) -> list[object]:
        """Returns objects that are replaced whenever the engine's model would change."""
        trained = self.optimizer and self.optimizer._trained
        return [self.loss, self._sparse, trained, *self._layers, *self.weights]

    def _engine(self) -> _native.Model:
        state = self._state()
        if self._cached:
            earlier, model = self._cached
            if len(earlier) == len(state) and all(map(operator.is_, earlier, state)):
                return model
        task = self._task()
        model = _native.Model.assemble(
            task,
            [str(unit) for unit in range(max(self._output_layer().units, 2))],
            self._built_shape(),
            self._engine_layers(),
            np.concatenate([array.ravel() for array in self.weights]),
            self.optimizer._trained if self.optimizer else None,
            self._sparse,
        )
        self._cached = state, model
        return model

    def _placed_engine(self) -> _native.Model:
        model = self._engine()
        if current_device.get() == "cpu":
            return model
        self._placed = place_on_gpu(model, self._placed)
        return self._placed[1]

    def _logs(self, scores: _native.Epoch) -> dict[str, float]:
        logs = dict.fromkeys(self._metrics, scores.accuracy) | {"loss": scores.loss}
        if scores.val_loss is not None and scores.val_accuracy is not None:
            logs |= {f"val_{name}": scores.val_accuracy for name in self._metrics}
            logs["val_loss"] = scores.val_loss
        return logs

    def _run_epochs(
        self,
        span: range,
        data: tuple[_native.Arrays, _native.Arrays | None],
        options: dict[str, object],
        log: EpochLog | None,
    ) -> dict[str, float]:
        """Adds to the history, and returns the last epoch's scores."""
        _, optimizer = self._compiled()
        options = options | optimizer._options()
        options |= {
            "model": "mlp",
            "epochs": len(span),
            "patience": 0,
            "lazy": False,
            "schedule": "constant",
            "normalize_weights": False,
            "seed": self._seed,
            "threads": default_threads(),
            "device": current_device.get(),
        }

        def show(progress: _native.Progress) -> None:
            if log:
                report = log.after if progress.epoch_ended else log.during
                report(span[progress.epoch - 1], self._logs(progress.scores))

        try:
            model, stopped_by = _native.train(
                data[0],
                settings_of(options),
                data[1],
                start=self._engine(),
                keep_optimizer_state=True,
                on_progress=show,
                every_epoch=log is not None,
                on_note=None,
                on_warning=None,
            )
        finally:
            if log:
                log.close()
        self._take_weights(model)
        optimizer._trained = model
        self._cached = self._state(), model

        columns, logs = model.member(0).history(), {}
        self.history.epoch += span[: len(columns.get("loss", ()))]
        for prefix in ("", "val_"):
            for name in (*self._metrics, "loss"):
                if values := columns.get(prefix + ("loss" if name == "loss" else "accuracy")):
                    self.history.history.setdefault(prefix + name, []).extend(values)
                    logs[prefix + name] = values[-1]
        if stopped_by is not None:
            raise stopped_by
        return logs


def load_model(filepath: str | os.PathLike[str], *, compile: bool = True) -> Sequential:
    """Opens a model that `Sequential.save` wrote."""
    saved = _native.Model.load(filepath)
    config = json.loads(saved.annotations).get("keras")
    if config is None:
        raise ValueError(f"{filepath} was not saved by polytome.keras; open it with polytome.load")
    model = Sequential([Input(config["shape"])], name=config["name"])
    for kind, arguments in config["layers"]:
        if (l2 := arguments.pop("l2", None)) is not None:
            arguments["kernel_regularizer"] = L2(l2)
        model.add({"Dense": Dense, "Dropout": Dropout, "Flatten": Flatten}[kind](**arguments))
    model._take_weights(saved)
    model._seed, model._sparse = config["seed"], config["sparse"]
    if compile and "loss" in config:
        (loss, from_logits), (name, settings) = config["loss"], config["optimizer"]
        optimizer = optimizers._BY_NAME[name](**settings)
        optimizer._trained = saved
        model.compile(optimizer, losses._BY_NAME[loss](from_logits), metrics=config["metrics"])
    return model


__getattr__ = lacking(__name__)
