"""Epochs of seeded random shapes, against the faster of JAX and PyTorch.

POLYTOME_SWEEP_SEED chooses other shapes.
"""

import math
import os
import statistics

import numpy as np
from common import Rows, machine, median_seconds
from epochs import fit_estimator, flops
from peers import Recipe, jax_scan, pytorch
from printing import duration, line, table

SHAPES = 40


def random_case(random: np.random.Generator) -> tuple[Rows, Recipe]:
    def between(low: int, high: int) -> int:
        """Even in the logarithm, with a tenth of the draws at each end."""
        return round(low * (high / low) ** np.clip(random.uniform(-0.125, 1.125), 0, 1))

    head = random.choice(["softmax", "softmax", "binary", "multi-label"])
    outputs = 1 if head == "binary" else between(3 if head == "softmax" else 2, 1000)
    recipe = Recipe(
        [between(2, 4096), *(between(2, 1024) for _ in range(random.integers(1, 4))), outputs],
        batch=between(1, 4096),
        activation=str(random.choice(["relu", "tanh", "sigmoid", "selu"])),
        optimizer=str(random.choice(["adam", "adamw", "sgd", "rmsprop"])),
        dropout=float(random.choice([0, 0, 0.2])),
        sigmoid=head != "softmax",
    )
    steps = np.clip(2e9 // flops(recipe.widths, recipe.batch + 30), 2, 300)
    count = recipe.batch * int(
        max(min(steps, 30_000 // recipe.batch), math.ceil(outputs / recipe.batch))
    )
    layout = str(random.choice(["float32", "float32", "float64", "strided"]))
    x = random.standard_normal((count, recipe.widths[0]), np.float32)
    x = {"float64": x.astype(np.float64), "strided": np.asfortranarray(x)}.get(layout, x)
    if head == "multi-label":
        y = (random.random((count, outputs)) < 0.2).astype(np.float32)
    else:
        y = random.permutation(count).astype(np.int32) % max(outputs, 2)
    weights = random.uniform(0.5, 2, count).astype(np.float32) if random.random() < 0.3 else None
    traits = [head, recipe.activation, recipe.optimizer, "dropout" * (recipe.dropout > 0)]
    traits += ["weights" * (weights is not None), layout * (layout != "float32")]
    return Rows(", ".join(filter(None, traits)), x, y, weights), recipe


def compare(rows: Rows, recipe: Recipe) -> float:
    peers = {make: median_seconds(make(rows, recipe), budget=0) for make in (jax_scan, pytorch)}
    peer = min(peers.values())
    epochs = int(np.clip(0.2 / peer, 5, 200))
    ours = median_seconds(lambda: fit_estimator(rows, recipe, epochs), budget=0) / epochs
    line(
        "-".join(map(str, recipe.widths)),
        recipe.batch,
        rows.name,
        duration(ours),
        *map(duration, peers.values()),
        f"**{peer / ours:.2f}x**",
        f"{flops(recipe.widths, len(rows.y)) / ours / 1e9 / machine()['gflops']:.0%}",
    )
    return peer / ours


def run() -> None:
    random = np.random.default_rng(int(os.environ.get("POLYTOME_SWEEP_SEED", "0")))
    table("Widths", "Batch", "Traits", "Polytome", "JAX", "PyTorch", "Ratio", "FMA peak")
    ratios = [compare(*random_case(random)) for _ in range(SHAPES)]
    print(
        f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}x (target: 2x);",
        f"lowest {min(ratios):.2f}x (target: 1x).",
    )
