"""Whether the scores that training reports hold on fresh rows, in data with a known truth."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from common import COMMAND
from known_truth import KINDS, Draw, Trial, drift, try_kind
from printing import line, table

IN_MEMORY = [50, 50, 70, 100, 100, 150, 200, 200, 300, 400, 500, 600, 800, 1000, 1000, 1500, 2000]
IN_MEMORY += [3000, 5000, 10_000, 50_000]
STREAMED = [15_000, 20_000, 30_000, 50_000]


def try_in_scratch(kind: Callable[..., Draw], seed: int, *options: str) -> Trial:
    rows = (IN_MEMORY + STREAMED)[seed % len(IN_MEMORY + STREAMED)]
    # A split by time needs every row in memory.
    streams = seed % len(IN_MEMORY + STREAMED) >= len(IN_MEMORY) and kind is not drift
    options += ("--threads", "1", *("--memory", "1M") * streams)
    with tempfile.TemporaryDirectory() as folder:
        return try_kind(COMMAND, Path(folder), kind, rows, seed, *options)


def summarize(name: str, trials: list[Trial]) -> None:
    recalls = [trial.recall for trial in trials if trial.recall is not None]
    line(
        name,
        len(trials),
        f"{np.mean([trial.is_covered for trial in trials]):.0%}",
        f"{np.mean([trial.score - trial.accuracy for trial in trials]):+.3f}",
        f"{max(trial.widths_too_high for trial in trials):.2f}",
        f"{np.mean([trial.set_coverage for trial in trials]):.1%}",
        f"{np.mean(recalls):.1%}" if recalls else "",
    )


def run() -> None:
    table(
        "Kind",
        "Data sets",
        "Interval covers",
        "Mean score less truth",
        "Most widths too high",
        "90% sets cover",
        "Recall, for 90%",
    )
    everything = []
    seeds = range(len(IN_MEMORY + STREAMED))
    with ProcessPoolExecutor() as pool:
        for kind in KINDS:
            trials = list(pool.map(try_in_scratch, [kind] * len(seeds), seeds))
            summarize(kind.__name__.replace("_", " ").capitalize(), trials)
            everything += trials
    summarize("All", everything)
