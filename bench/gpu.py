"""The CUDA back end against PyTorch and JAX on the same GPU, and against the machine's CPU.

Usage: python3 gpu.py DRIVER [PART]...

The parts are epochs, regression and automatic. A peer that is not installed is skipped, and
Polytome's own figures need only the standard library.
"""

import json
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from typing import Any

from printing import duration, line, table

HAS_PYTORCH = all(map(find_spec, ("numpy", "torch")))
HAS_JAX = all(map(find_spec, ("numpy", "jax", "optax")))
SCRATCH = tempfile.TemporaryDirectory(prefix="polytome-gpu-")
FILES = [f"{SCRATCH.name}/features.f32", f"{SCRATCH.name}/labels.i32"]


def driver(job: str, *arguments: object) -> str:
    return subprocess.check_output([sys.argv[1], job, *FILES, *map(str, arguments)], text=True)


def fit(**options: object) -> dict[str, Any]:
    settings = {"device": "cuda"} | options
    return json.loads(driver("refit", *(f"{name}={value}" for name, value in settings.items())))


def ratio(peer_seconds: list[float], ours: float) -> str:
    return f"**{min(peer_seconds) / ours:.2f}x**" if peer_seconds else "skipped"


def compare_epochs(widths: list[int], batch: int, steps: int, precision: str, target: str) -> None:
    epochs = 5
    driver("generate", steps * batch, widths[0], widths[-1], 1, 2.5 if widths[-1] < 100 else 4.2)
    ours = fit(
        hidden=",".join(map(str, widths[1:-1])),
        batch_size=batch,
        epochs=epochs,
        patience=0,
        schedule="constant",
        scale="none",
        precision=precision,
    )
    results: list[tuple[float, float, str] | None] = [None, None]
    if HAS_PYTORCH or HAS_JAX:
        import gpu_peers

        # Where Polytome is in float32, the peers may still round if that is faster.
        precisions = ["float32", "tf32"] if precision == "float32" else [precision]
        task = gpu_peers.load(FILES), gpu_peers.Recipe(widths, batch), precisions, epochs
        results[0] = gpu_peers.pytorch_epoch(*task) if HAS_PYTORCH else None
        results[1] = gpu_peers.jax_epoch(*task) if HAS_JAX else None
    line(
        f"{'-'.join(map(str, widths))}, {steps:,} batches of {batch:,}, {precision}",
        duration(ours["pass"]),
        *(f"{duration(peer[0])} ({peer[2]})" if peer else "skipped" for peer in results),
        ratio([peer[0] for peer in results if peer], ours["pass"]),
        target,
        " / ".join(f"{loss:.3g}" for loss in [ours["loss"], *(p[1] for p in results if p)]),
    )


def epochs() -> None:
    table("Epoch", "Polytome", "PyTorch graphs", "JAX scan", "Ratio", "Target", "Last losses")
    compare_epochs([784, 25, 15, 10], 32, 1875, "float32", "3x")
    compare_epochs([784, 256, 128, 10], 256, 234, "float32", "2x")
    compare_epochs([4096, 4096, 4096, 1000], 4096, 24, "bf16", "1.1x")


def regression() -> None:
    """PyTorch runs until it is within the same tolerance of the lowest objective."""
    driver("generate", 1_000_000, 768, 1000, 1, 4.2)
    table(
        "Softmax regression, 1,000,000 by 768, 1,000 classes",
        *("Polytome", "PyTorch L-BFGS, float32", "The same, tf32", "Ratio", "Target", "Objective"),
    )
    options = {"model": "linear", "scale": "none", "C": 1}
    fits = {
        "defaults": (1e-5, fit(**options)),
        "tolerance 1e-3": (1e-3, fit(**options, tolerance=1e-3)),
    }
    lowest, traces = fits["defaults"][1]["loss"], []
    if HAS_PYTORCH:
        import gpu_peers

        rows = gpu_peers.load(FILES)
        for precision in ("float32", "tf32"):
            gpu_peers.pytorch_lbfgs(rows, precision, lowest * 2)  # This loads its kernels.
            traces.append(gpu_peers.pytorch_lbfgs(rows, precision, lowest * (1 + 1e-5)))
    for name, (tolerance, ours) in fits.items():
        goal = lowest * (1 + tolerance)
        cells, times = [], []
        for trace in traces:
            passes = next((n for n, (_, value) in enumerate(trace, 1) if value <= goal), None)
            if passes:
                times.append(trace[passes - 1][0])
                cells.append(f"{duration(times[-1])} ({passes} passes)")
            else:
                cells.append(f"not reached in {duration(trace[-1][0])}")
        line(
            name,
            f"{duration(ours['seconds'])} ({ours['passes']} iterations)",
            *(cells or ["skipped"] * 2),
            ratio(times, ours["seconds"]) if ours["loss"] <= goal else "not reached",
            "5x",
            f"{ours['loss']:.6f}",
        )


def automatic() -> None:
    table("Automatic model", "GPU", "Its first fit", "CPU", "Ratio", "Target", "Held-out losses")
    for columns, classes in ((30, 5), (300, 10)):
        driver("generate", 100_000, columns, classes, 8, 4)
        gpu, cpu = fit(), fit(device="cpu")
        line(
            f"100,000 by {columns}, {classes} classes",
            *map(duration, (gpu["seconds"], gpu["first_seconds"], cpu["seconds"])),
            ratio([cpu["seconds"]], gpu["seconds"]),
            "5x",
            f"{gpu['loss']:.4f} / {cpu['loss']:.4f}",
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (epochs, regression, automatic)}
    for name in sys.argv[2:] or parts:
        parts[name]()
