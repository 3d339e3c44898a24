"""The device that models train and predict on."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from polytome.keras._support import look_up

current_device = ContextVar("current_device", default="cpu")

_DEVICES = {"cpu": "cpu", "cpu:0": "cpu", "gpu": "cuda", "gpu:0": "cuda", "cuda": "cuda"}


@contextmanager
def device(device_name: str) -> Iterator[None]:
    """Within this block, `fit`, `evaluate` and `predict` run on "cpu" or on "gpu"."""
    token = current_device.set(look_up("device", device_name, _DEVICES))
    try:
        yield
    finally:
        current_device.reset(token)
