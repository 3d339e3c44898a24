import random

import numpy as np
from numpy.typing import ArrayLike

from polytome._arrays import class_indices
from polytome.keras._support import lacking

_seeds = random.Random()


def set_random_seed(seed: int) -> None:
    """Seeds Python, NumPy and every model that is built from now on."""
    if not isinstance(seed, int):
        raise ValueError(f"the seed must be an int, not {seed!r}")
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    _seeds.seed(seed)


def _next_seed() -> int:
    return _seeds.getrandbits(53)


def to_categorical(x: ArrayLike, num_classes: int | None = None) -> np.ndarray:
    """Class indices as one-hot rows."""
    labels = class_indices(x, "x")
    if labels.ndim > 1 and labels.shape[-1] == 1:
        labels = labels[..., 0]
    count = num_classes or int(labels.max()) + 1
    if (outside := labels[(labels < 0) | (labels >= count)]).size:
        raise ValueError(f"the label {outside[0]} is outside 0 to {count - 1}")
    return np.asarray(labels[..., None] == np.arange(count), np.float64)


__getattr__ = lacking(__name__)
