import enum
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

version: str

def available_threads() -> int: ...
def softmax(logits: np.ndarray, out: np.ndarray) -> None: ...
def log_softmax(logits: np.ndarray, out: np.ndarray) -> None: ...
def transpose(values: np.ndarray, out: np.ndarray, /) -> None: ...
def sigmoid(logits: np.ndarray, out: np.ndarray) -> None: ...
def cross_entropy(logits: np.ndarray, targets: np.ndarray, out: np.ndarray) -> None: ...

class Activation(enum.Enum):
    linear = 0
    relu = 1
    sigmoid = 2
    tanh = 3
    selu = 4

class ColumnType(enum.Enum):
    number = 0
    boolean = 1
    category = 2
    date = 3
    text = 4

class Sparse:
    def __init__(
        self, starts: np.ndarray, indices: np.ndarray, values: np.ndarray, columns: int, /
    ) -> None: ...
    def __len__(self) -> int: ...

class Frame:
    def __init__(self, source: object, /, backbone: str | None = ...) -> None: ...

class Source:
    def __init__(
        self,
        paths_or_open: Sequence[str | os.PathLike[str]] | Callable[[], object],
        /,
        *repeatable: bool,
    ) -> None: ...

class Task(enum.Enum):
    multiclass = 0
    binary = 1
    multilabel = 2

class Outcome(enum.Enum):
    untrained = 0
    converged = 1
    not_converged = 2
    stopped_early = 3
    completed = 4
    interrupted = 5
    no_optimum = 6

class Layer:
    inputs: int
    units: int
    activation: Activation
    dropout: float
    l2: float
    def __init__(
        self, inputs: int, units: int, activation: Activation, dropout: float, l2: float, /
    ) -> None: ...

def glorot_parameters(layers: Sequence[Layer], seed: int, /) -> NDArray[np.float32]: ...

class Member:
    layers: list[Layer]
    parameters: NDArray[np.float32]
    outcome: Outcome
    kept_epoch: int
    steps: int
    def history(self) -> dict[str, list[float]]: ...

class Model:
    task: Task
    classes: list[str]
    feature_count: int
    logit_count: int
    feature_names: list[str]
    column_names: list[str]
    column_types: list[ColumnType]
    input_names: list[str]
    reads_text: bool
    options: str
    annotations: str
    member_count: int
    is_automatic: bool
    reads_pictures: bool
    costs: list[float]
    def export(self, path: str | os.PathLike[str], backbone: str | None) -> None: ...
    def to_json(self) -> str: ...
    def to_text(self) -> str: ...
    def set_thresholds(self, coverage: float, per_class: bool, /) -> list[float]: ...
    @staticmethod
    def load(path: str | os.PathLike[str], /) -> Model: ...
    @staticmethod
    def assemble(
        task: Task,
        classes: Sequence[str],
        shape: Sequence[int],
        layers: Sequence[Layer],
        parameters: NDArray[np.float32],
        earlier: Model | None,
        sparse: bool,
    ) -> Model: ...
    def save(self, path: str | os.PathLike[str], /) -> None: ...
    def on_gpu(self) -> Model: ...
    @property
    def is_on_gpu(self) -> bool: ...
    def annotated(self, annotations: str, /) -> Model: ...
    def member(self, index: int, /) -> Member: ...
    def unscaled_parameters(self, member: int, /) -> NDArray[np.float64]: ...
    def activations(
        self, features: np.ndarray | Sparse | Frame, layer: int, member: int, threads: int, /
    ) -> NDArray[np.float32]: ...

class Arrays:
    def __init__(
        self,
        features: np.ndarray | Sparse | Frame | Source,
        labels: np.ndarray | None = None,
        distributions: np.ndarray | None = None,
        indicators: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        classes: Sequence[str] = ...,
        feature_names: Sequence[str] = ...,
        groups: np.ndarray | None = None,
        times: np.ndarray | None = None,
    ) -> None: ...

class Epoch:
    loss: float
    accuracy: float
    val_loss: float | None
    val_accuracy: float | None

class Progress:
    epoch: int
    epoch_ended: bool
    scores: Epoch
    def to_text(self, seconds: float, width: int, /) -> str: ...

class Suspect:
    index: int
    label: int
    suggested: int
    probability: float
    suggested_probability: float

def arrow_stream(columns: list[tuple[str, str, list[np.ndarray]]], rows: int, /) -> object: ...
def predict(model: Model, result: str, features: object, threads: Callable[[], int], /) -> Any: ...
def predict_frame(
    model: Model, result: str, frame: Frame, threads: int, on_warning: Callable[[str], None], /
) -> np.ndarray: ...
def explain(
    model: Model, data: Arrays, count: int, threads: int, /
) -> tuple[NDArray[np.int32], NDArray[np.float32]]: ...
def importance(model: Model, data: Arrays, threads: int, /) -> str: ...
def evaluate(model: Model, data: Arrays, threads: int, /) -> str: ...
def report(model: Model, data: Arrays, threads: int, rows: bool, /) -> str: ...
def write_file(path: str | os.PathLike[str], text: str, /) -> None: ...
def train(
    data: Arrays,
    settings: Sequence[tuple[str, str]],
    validation: Arrays | None,
    start: Model | None,
    keep_optimizer_state: bool,
    on_progress: Callable[[Progress], None] | None,
    every_epoch: bool,
    on_note: Callable[[str], None] | None,
    on_warning: Callable[[str], None] | None,
    costs: Sequence[tuple[str, str, float]] = ...,
    on_suspects: Callable[[list[Suspect]], None] | None = None,
) -> tuple[Model, BaseException | None]: ...
def training_scores(model: Model, data: Arrays, /) -> Epoch: ...
