"""Data larger than memory, and several processes. It writes 9 GB to the temporary folder."""

import json
import mmap
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from common import COMMAND, DRIVER, MODEL, SCRATCH, seconds_of
from printing import duration, line, table

FEATURES, CLASSES = 768, 20
NETWORK = "hidden=256 batch_size=256 epochs=3 patience=0 schedule=linear"
MPIRUN = ["mpirun", "--allow-run-as-root", "--mca", "btl", "self,vader", "-n"]


def write_embeddings(name: str, rows: int, seed: int) -> Path:
    """Sorted by class."""
    centers = np.random.default_rng(0).standard_normal((CLASSES, FEATURES), np.float32) * 0.1
    random, path = np.random.default_rng(seed), SCRATCH / name
    with path.open("wb") as file:
        shape = (rows // CLASSES * CLASSES, FEATURES + 1)
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f4", "fortran_order": False, "shape": shape}
        )
        for label, center in enumerate(centers):
            part = (random.random((rows // CLASSES, FEATURES + 1), np.float32) - 0.5) * 3.5
            part[:, :-1] += center
            part[:, -1] = label
            part.tofile(file)
    return path


def train(files: list[Path], options: str, launcher: list[str]) -> dict[str, Any]:
    report = SCRATCH / "peak.txt"
    command = ["/usr/bin/time", "-f", "%M", "-o", report, *launcher, DRIVER, "passes", MODEL]
    result = json.loads(subprocess.check_output([*command, *options.split(), *files]))
    return result | {"megabytes": int(report.read_text()) * 1024 / 1e6}


def accuracy(test: Path) -> float:
    return json.loads(subprocess.check_output([COMMAND, "evaluate", MODEL, test, "--json"]))[
        "accuracy"
    ]


def disk_bytes_per_second(path: Path) -> float:
    buffer = mmap.mmap(-1, 64 << 20)
    with open(os.open(path, os.O_RDONLY | os.O_DIRECT), "rb", buffering=0) as file:
        os.fsync(file.fileno())
        return 24 * len(buffer) / seconds_of(lambda: [file.readinto(buffer) for _ in range(24)])


def compare_streaming(test: Path) -> None:
    data = write_embeddings("large.npy", 1_300_000, 1)
    disk = disk_bytes_per_second(data)
    print(
        f"\nThe file has {data.stat().st_size / 1e9:.1f} GB; the disk reads {disk / 1e9:.1f} GB/s."
    )
    table(
        "In memory / streamed",
        "A pass",
        "Speed",
        "Of the limit",
        "Whole run",
        "Peak memory",
        "Objective",
        "Accuracy",
    )
    for name, options in (("Softmax regression", "C=1"), ("768-256-20, 3 epochs", NETWORK)):
        runs = []
        for more, launcher in (("", []), (" memory=512M", ["prlimit", "--as=1000000000"])):
            runs.append(train([data], options + more, launcher) | {"accuracy": accuracy(test)})
        whole, streamed = (run["pass"] for run in runs)
        line(
            name,
            f"{duration(whole)} / {duration(streamed)}",
            f"{whole / streamed:.0%}",
            f"**{max(whole, data.stat().st_size / disk) / streamed:.0%}**",
            *(
                " / ".join(form(run[key]) for run in runs)
                for key, form in (
                    ("seconds", duration),
                    ("megabytes", "{:,.0f} MB".format),
                    ("loss", "{:.6f}".format),
                    ("accuracy", "{:.4f}".format),
                )
            ),
        )
    data.unlink()


def compare_ranks() -> None:
    files = [write_embeddings(f"part-{part}.npy", 200_000, 2 + part) for part in range(2)]
    table(
        "400,000 rows, one thread per process",
        "A pass: 1 / 2 processes",
        "Ratio",
        "Whole run",
        "Objective",
    )
    passes = {}
    for name, options, step in (
        ("Softmax regression", "C=1 tolerance=1e-7", (769 * CLASSES * 8, 1)),
        (
            "768-256-20, batch 1,024",
            NETWORK.replace("size=256", "size=1024"),
            ((769 * 256 + 257 * CLASSES) * 4, 391),
        ),
    ):
        one, two = (train(files, f"{options} threads=1", [*MPIRUN, ranks]) for ranks in "12")
        passes[name] = (one["pass"], *step)
        line(
            name,
            f"{duration(one['pass'])} / {duration(two['pass'])}",
            f"**{one['pass'] / two['pass']:.2f}x**",
            f"{duration(one['seconds'])} / {duration(two['seconds'])}",
            f"{one['loss']:.6f} / {two['loss']:.6f}",
        )
    project(passes)


def project(passes: dict[str, tuple[float, int, int]]) -> None:
    """For 100,000,000 rows, and machines of 16 such cores on 25 Gbit/s with 20 µs of latency."""
    machines = (1, 4, 16, 64)
    table("Projected pass", "Compute per row", "Bytes per all-reduce", *map(str, machines))
    for name, (seconds, size, steps) in passes.items():
        per_row = seconds / 400_000
        for batch in (None,) if steps == 1 else (1_024, 65_536):
            reductions = 1e8 / batch if batch else 1
            times = [
                1e8 * per_row / 16 / n
                + reductions * 2 * (np.log2(n) * 20e-6 + (1 - 1 / n) * size / 3.125e9)
                for n in machines
            ]
            title = name.replace("1,024", f"{batch or 0:,}")
            line(title, duration(per_row), f"{size:,}", *map(duration, times))


def run() -> None:
    compare_streaming(write_embeddings("test.npy", 100_000, 9))
    compare_ranks()
