"""What the benchmarks share: data, timing and the C++ driver."""

import gzip
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
COMMAND = Path(sys.executable).with_name("polytome")
DRIVER = Path(sys.executable).parent.parent / "build/bench/polytome_bench"
SHARED = ROOT.parent / "shared/data"
FASHION = Path("/usr/share/datasets/fashion-mnist")
_scratch = tempfile.TemporaryDirectory(prefix="polytome-bench-")
SCRATCH = Path(_scratch.name)
MODEL = SCRATCH / "model.polytome"


@dataclass(frozen=True)
class Rows:
    name: str
    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None = None

    @property
    def classes(self) -> int:
        return int(self.y.max()) + 1

    def files(self) -> list[str]:
        """The arrays as raw files, for the C++ driver."""
        paths = [SCRATCH / f"{self.name}.f32", SCRATCH / f"{self.name}.i32"]
        for path, array in zip(paths, (self.x, self.y), strict=True):
            if not path.exists():
                array.tofile(path)
        return [str(path) for path in paths]


@cache
def fashion() -> Rows:
    def read(name: str, offset: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, -1, offset)

    pixels = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 784)
    labels = read("train-labels-idx1-ubyte.gz", 8)
    return Rows("Fashion-MNIST", pixels.astype(np.float32) / 255, labels.astype(np.int32))


@cache
def fashion_csv() -> Path:
    rows, path = fashion(), SCRATCH / "fashion.csv"
    header = ",".join([*(f"pixel{i}" for i in range(784)), "label"])
    values = np.column_stack([np.rint(rows.x * 255), rows.y]).astype(np.uint8)
    np.savetxt(path, values, "%d", ",", header=header, comments="")
    return path


@cache
def blobs() -> Rows:
    from sklearn.datasets import make_blobs

    x, y = make_blobs(2000, centers=[[-5, 2], [-2, -2], [1, 2], [5, -2]], random_state=30)
    return Rows("2,000 blobs", x.astype(np.float32), y.astype(np.int32))


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work: Callable[[], object], budget: float = 2.0) -> float:
    """After one call to warm up: the median of at least three, or of as many as fit the budget."""
    work()
    times = [seconds_of(work) for _ in range(3)]
    while sum(times) < budget:
        times.append(seconds_of(work))
    return statistics.median(times)


def seconds_and_peak(*arguments: object) -> tuple[float, float]:
    """Of one command, in megabytes. GNU time is the parent, as a child inherits Python's peak."""
    report = SCRATCH / "peak.txt"
    command = ["/usr/bin/time", "-f", "%M", "-o", report, COMMAND, *map(str, arguments)]
    seconds = seconds_of(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))
    return seconds, int(report.read_text()) * 1024 / 1e6


def driver(*arguments: str) -> dict[str, Any]:
    return json.loads(subprocess.check_output([DRIVER, *arguments]))


def fit_in_cpp(rows: Rows, **options: object) -> dict[str, Any]:
    """The median of three whole calls to polytome::train. Leaves the model in MODEL."""
    settings = [f"{name}={value}" for name, value in options.items()]
    runs = [driver("fit", *rows.files(), str(MODEL), *settings) for _ in range(3)]
    return sorted(runs, key=lambda run: run["seconds"])[1]


@cache
def machine() -> dict[str, Any]:
    return driver("peak")
