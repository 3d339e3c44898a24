"""The estimators and the Keras API share these helpers for settings, threads and progress."""

import os
import shutil
import sys
import time
from collections.abc import Mapping
from typing import TextIO

import numpy as np

from polytome import _native


def settings_of(options: Mapping[str, object]) -> list[tuple[str, str]]:
    """Converts options to (name, text) pairs. None leaves one out, and a list repeats it."""

    def text(value: object) -> str:
        return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)

    return [
        (name, text(item))
        for name, value in options.items()
        if value is not None
        for item in (value if isinstance(value, list) else [value])
    ]


def default_threads() -> int:
    """Returns 0 for every core, unless OMP_NUM_THREADS sets a limit, as in joblib's workers."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(int(limit), _native.available_threads()) if limit.isdecimal() else 0


class StatusLine:
    """A line that is redrawn in a terminal or a notebook, and left out elsewhere."""

    def __init__(self, stream: TextIO | None) -> None:
        in_notebook = "ipykernel" in sys.modules
        # Notebooks show standard error as a warning.
        self._stream = sys.stdout if in_notebook else stream
        self._live = self._stream is not None and (in_notebook or self._stream.isatty())
        self._length = 0
        self._start = self._drawn = time.monotonic()

    @property
    def live(self) -> bool:
        return self._live

    def draw(self, progress: _native.Progress, delay: float = 0) -> None:
        now = time.monotonic()
        if self._live and now - self._start >= delay and now - self._drawn >= 0.1:
            self._drawn = now
            self.show(progress.to_text(now - self._start, self.width()))

    def show(self, text: str) -> None:
        if self._live:
            print("\r" + text.ljust(self._length), end="", file=self._stream, flush=True)
            self._length = len(text)

    def clear(self) -> None:
        if self._length:
            print("\r" + " " * self._length, end="\r", file=self._stream, flush=True)
            self._length = 0

    def print(self, text: str) -> None:
        self.clear()
        print(text, file=self._stream, flush=True)

    @staticmethod
    def width() -> int:
        return shutil.get_terminal_size((100, 24)).columns - 1
