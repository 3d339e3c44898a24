"""Softmax regression and dense networks for classification, on a C++ engine."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from polytome._auto import AutoClassifier
from polytome._classifier import DataWarning
from polytome._functions import cross_entropy, log_softmax, sigmoid, softmax
from polytome._linear import SoftmaxRegression
from polytome._loading import load
from polytome._mlp import MLPClassifier
from polytome._native import version as __version__

__all__ = [
    "AutoClassifier",
    "DataWarning",
    "MLPClassifier",
    "SoftmaxRegression",
    "__version__",
    "cross_entropy",
    "keras",
    "load",
    "log_softmax",
    "sigmoid",
    "softmax",
]

if TYPE_CHECKING:
    from polytome import keras
    from polytome import plot as plot
else:

    def __getattr__(name: str) -> ModuleType:
        if name in ("keras", "plot"):
            return importlib.import_module(f"polytome.{name}")
        raise AttributeError(f"module 'polytome' has no attribute {name!r}")
