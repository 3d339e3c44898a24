"""Seconds to read a 130 MB CSV file into memory, with its column types found."""

import statistics
from pathlib import Path

import numpy as np
import pyarrow as pa
from common import SCRATCH, driver, fashion_csv, median_seconds
from printing import duration, line, table
from pyarrow import csv


def decimals_csv() -> Path:
    random = np.random.default_rng(0)
    scales = 10.0 ** random.integers(-2, 4, 30)
    values = np.c_[random.normal(0, scales, (440_000, 30)), random.integers(0, 5, 440_000)]
    path = SCRATCH / "decimals.csv"
    header = ",".join([*(f"x{i}" for i in range(30)), "label"])
    np.savetxt(path, values, "%.7g", ",", header=header, comments="")
    return path


def pyarrow_seconds(path: Path) -> float:
    """The best of inferred and given types, in small and in large blocks."""
    names = csv.open_csv(path).schema.names
    return min(
        median_seconds(lambda r=read, c=convert: csv.read_csv(path, r, convert_options=c), 0)
        for read in (csv.ReadOptions(), csv.ReadOptions(block_size=8 << 20))
        for convert in (None, csv.ConvertOptions(column_types=dict.fromkeys(names, pa.float32())))
    )


def run() -> None:
    table("Read a CSV file", "Polytome", "pyarrow.csv", "Ratio", "Target")
    for name, path in (("785 integer", fashion_csv()), ("30 decimal", decimals_csv())):
        peer = pyarrow_seconds(path)
        ours = statistics.median(driver("read", str(path))["seconds"] for _ in range(5))
        size = f"{path.stat().st_size / 1e6:.0f} MB"
        line(
            f"{name} columns, {size}",
            duration(ours),
            duration(peer),
            f"**{peer / ours:.1f}x**",
            "2x",
        )
