"""Compares Polytome with its peers, and prints Markdown tables."""

import argparse
import importlib
import importlib.metadata
import re
from pathlib import Path

from common import ROOT, machine

SUITES = [
    "epochs",
    "sweep",
    "softmax_regression",
    "sparse",
    "prediction",
    "growth",
    "serving",
    "scale",
    "reading",
    "automatic",
    "honesty",
    "images",
    "commands",
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"some of {', '.join(SUITES)}; by default all")
    suites = parser.parse_args().suites or SUITES
    if unknown := set(suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")

    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    facts = machine()
    print(
        f"{processor[1] if processor else 'Unknown processor'}, {facts['cores']} cores,",
        f"{facts['simd']}, measured FMA peak {facts['gflops']:.0f} GFLOP/s.",
    )
    peers = re.findall(r"^[\w-]+", (ROOT / "bench/requirements.txt").read_text(), re.MULTILINE)
    print(", ".join(f"{name} {importlib.metadata.version(name)}" for name in peers) + ".")
    for suite in suites:
        importlib.import_module(suite).run()


if __name__ == "__main__":
    main()
