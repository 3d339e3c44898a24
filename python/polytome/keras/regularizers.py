import math

from polytome.keras._support import lacking


class L2:
    """Adds `l2` times the sum of the squared weights to the loss."""

    def __init__(self, l2: float = 0.01) -> None:
        if not 0 <= l2 < math.inf:
            raise ValueError(f"l2 must be a finite number, 0 or more, not {l2!r}")
        self.l2 = float(l2)


l2 = L2

__getattr__ = lacking(__name__)
