"""Keras's API for dense classifiers. What it lacks raises an error by name."""

from polytome.keras import (
    activations,
    callbacks,
    layers,
    losses,
    models,
    ops,
    optimizers,
    regularizers,
    utils,
)
from polytome.keras._device import device
from polytome.keras._support import lacking
from polytome.keras.layers import Input
from polytome.keras.models import Sequential

__all__ = [
    "Input",
    "Sequential",
    "activations",
    "callbacks",
    "device",
    "layers",
    "losses",
    "models",
    "ops",
    "optimizers",
    "regularizers",
    "utils",
]

__getattr__ = lacking(__name__)
