"""The package as a part of someone's program: imports, threads, signals and the terminal."""

import os
import pty
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from polytome import MLPClassifier

ENDLESS_FIT = """
import numpy as np, polytome
x = np.random.default_rng(0).random((5000, 50))
model = polytome.MLPClassifier(max_iter=10**9, n_iter_no_change=10**9, verbose=True)
try:
    model.fit(x, x[:, 0] > 0.5)
except KeyboardInterrupt:
    assert model.predict(x).shape == (5000,)
    raise SystemExit(42)
"""


def test_only_numpy_is_needed():
    script = """
import sys
before = set(sys.modules)
import polytome
from polytome import keras
try:
    polytome.MLPClassifier().predict([[1]])
except ValueError:
    polytome.SoftmaxRegression().fit([[0], [1]], ["a", "b"]).predict([[2]])
new = {name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names
print(*sorted(name for name in new if "cython" not in name and not name.startswith("_")))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "numpy polytome\n"


@pytest.mark.parametrize("place", ["terminal", "notebook"])
def test_progress_shows_and_ctrl_c_keeps_the_best_model(place):
    prelude = "import sys; sys.modules['ipykernel'] = sys" if place == "notebook" else ""
    screen, stream = os.pipe() if prelude else pty.openpty()
    process = subprocess.Popen(
        [sys.executable, "-c", prelude + ENDLESS_FIT], **{"stdout" if prelude else "stderr": stream}
    )
    os.close(stream)
    shown = b""
    while b"left" not in shown:
        shown += os.read(screen, 1000) or pytest.fail(shown.decode())
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 42
    os.close(screen)
    assert b"\r[" in shown


def test_the_gil_is_released():
    x = np.random.default_rng(0).random((20_000, 100), np.float32)
    model = MLPClassifier(100, max_iter=5, n_jobs=1, verbose=False)
    worker = threading.Thread(target=model.fit, args=(x, x[:, 0] > 0.5))
    worker.start()
    lines = set()
    while frame := sys._current_frames().get(worker.ident):
        source = Path(frame.f_code.co_filename).read_text().splitlines()
        lines.add(source[frame.f_lineno - 1].strip() if frame.f_lineno else "")
    assert any("_native.train(" in line for line in lines)
