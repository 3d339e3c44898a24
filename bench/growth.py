"""How time and memory grow with the rows, and what sharing the cores costs."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
from common import COMMAND, MODEL, SCRATCH, median_seconds, seconds_and_peak
from printing import duration, line, table

PAGE = SCRATCH / "report.html"


def write_table(rows: int) -> Path:
    """Twenty numbers, a category and ten classes."""
    random = np.random.default_rng(0)
    mixing = random.standard_normal((20, 10))
    x = random.standard_normal((rows, 20)).round(3)
    scores = np.sin(x) @ mixing + random.gumbel(size=(rows, 10))
    path = SCRATCH / f"{rows}.csv"
    kinds = random.choice(["north", "south", "east", "west"], rows)
    pl.from_numpy(x).with_columns(kind=kinds, label=scores.argmax(axis=1)).write_csv(path)
    return path


def compare_sizes(small: Path, large: Path) -> None:
    table("Command", "100,000 rows", "1,000,000 rows", "Time", "Memory")
    subprocess.run([COMMAND, "train", small, "-o", MODEL, "-q", "--effort", "fast"], check=True)
    for call in (
        "train DATA -o OUT --C 1",
        "train DATA -o OUT --hidden 64,32 --epochs 5",
        "train DATA -o OUT",
        "predict MODEL DATA -o OUT",
        "evaluate MODEL DATA",
        "importance MODEL DATA",
        "report MODEL DATA -o OUT",
    ):
        places = {"MODEL": MODEL, "OUT": SCRATCH / "out"}
        (time, peak), (large_time, large_peak) = (
            seconds_and_peak(
                *((places | {"DATA": data}).get(word, word) for word in call.split()), "-q"
            )
            for data in (small, large)
        )
        line(
            f"`{re.sub(' (DATA|MODEL|-o OUT)', '', call)}`",
            f"{duration(time)}, {peak:.0f} MB",
            f"{duration(large_time)}, {large_peak:.0f} MB",
            f"{large_time / time:.1f}x",
            f"{large_peak / peak:.1f}x",
        )


def time_report(data: Path) -> None:
    subprocess.run([COMMAND, "train", data, "-o", MODEL, "-q"], check=True)
    predicting, _ = seconds_and_peak("predict", MODEL, data, "-o", "/dev/null")
    reporting, _ = seconds_and_peak("report", MODEL, data, "-o", PAGE)
    print(
        f"\nA report on 100,000 rows has {PAGE.stat().st_size / 1e6:.2f} MB (target: under 5), and",
        f"adds {duration(reporting - predicting)} to prediction (target: under 3 s).",
    )


def compare_sharing(data: Path) -> None:
    """With half the cores to spare, a fair time is that of one thread on an idle machine."""
    table("`polytome train`", "Alone", "One thread, alone", "Two at once", "Beside a busy core")
    for options in (
        "--hidden 25,15 --batch-size 32 --epochs 60",
        "--hidden 256,128 --epochs 8",
        "--effort fast",
    ):

        def seconds(copies: int = 1, threads: int = 0, options: str = options) -> float:
            command = [
                COMMAND,
                "train",
                data,
                "-o",
                MODEL,
                "-q",
                f"--threads={threads}",
                *options.split(),
            ]
            return median_seconds(
                lambda: [run.wait() for run in [subprocess.Popen(command) for _ in range(copies)]],
                budget=0,
            )

        alone, fair, together = seconds(), seconds(threads=1), seconds(copies=2)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            beside = seconds()
            busy.kill()
        shares = (f"{duration(time)}, {time / fair:.2f}x" for time in (together, beside))
        line(f"`{options}`", duration(alone), duration(fair), *shares)


def run() -> None:
    small = write_table(100_000)
    compare_sizes(small, write_table(1_000_000))
    time_report(small)
    compare_sharing(small)
