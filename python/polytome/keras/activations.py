"""Activations, for `Dense(activation=...)`. Each is its own name."""

from polytome.keras._support import lacking

linear = "linear"
relu = "relu"
selu = "selu"
sigmoid = "sigmoid"
softmax = "softmax"
tanh = "tanh"

__getattr__ = lacking(__name__)
