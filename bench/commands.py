"""Accuracy, time and peak memory of whole `polytome train` processes on Fashion-MNIST."""

import json
import statistics
import subprocess
import sys
from pathlib import Path

from common import COMMAND, FASHION, MODEL, fashion, fashion_csv, seconds_and_peak
from printing import duration, line, table


def train(data: Path, options: str) -> tuple[float, float]:
    return seconds_and_peak("train", data, "-o", MODEL, "--quiet", *options.split())


def import_milliseconds() -> float:
    """What `import polytome` adds to NumPy's import, in a new process."""
    script = "import numpy, timeit; print(timeit.timeit('import polytome', number=1))"
    runs = [float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(9)]
    return 1000 * statistics.median(runs)


def run() -> None:
    print(f"\n`import polytome` adds {import_milliseconds():.0f} ms to NumPy's (target: under 50).")
    limit = 1.3 * fashion().x.nbytes / 1e6 + 50

    table("`polytome train`", "Test accuracy", "Target", "Time", "Peak memory: IDX / CSV / limit")
    for options, target in (
        ("--model linear", 0.84),
        ("--hidden 25,15", 0.86),
        ("--hidden 256,128,100", 0.883),
    ):
        _, csv_peak = train(fashion_csv(), options)
        seconds, idx_peak = train(FASHION / "train-images-idx3-ubyte.gz", options)
        test = FASHION / "t10k-images-idx3-ubyte.gz"
        scores = json.loads(subprocess.check_output([COMMAND, "evaluate", MODEL, test, "--json"]))
        memory = f"{idx_peak:.0f} / {csv_peak:.0f} / {limit:.0f} MB"
        line(f"`{options}`", f"{scores['accuracy']:.4f}", target, duration(seconds), memory)
