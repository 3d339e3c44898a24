"""PyTorch and JAX on a GPU, each at the fastest of its precisions and ways of looping."""

import contextlib
import itertools
import math
import os
import statistics
import time

import numpy as np
from common import Rows, seconds_of
from peers import Recipe, RunEpoch, jax_scan

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # JAX would take most of the GPU's memory.

Result = tuple[float, float, str]  # seconds, loss, and the setting that gave them


def load(files: list[str]) -> Rows:
    y = np.fromfile(files[1], np.int32)
    return Rows("generated", np.fromfile(files[0], np.float32).reshape(len(y), -1), y)


def time_epochs(run: RunEpoch, epochs: int) -> tuple[float, float]:
    """The median epoch, and the last one's mean loss."""
    losses = []
    times = [seconds_of(lambda: losses.append(run())) for _ in range(epochs)]
    return statistics.median_low(times), losses[-1]


def pytorch_graphs(rows: Rows, recipe: Recipe, precision: str) -> RunEpoch:
    """One graph holds many steps, and only the epoch's loss comes back to the host."""
    import torch

    torch.backends.cuda.matmul.allow_tf32 = precision != "float32"
    x, y = torch.from_numpy(rows.x).cuda(), torch.from_numpy(rows.y).long().cuda()
    x = x.bfloat16() if precision == "bf16" else x
    layers = [torch.nn.Linear(*shape).cuda() for shape in itertools.pairwise(recipe.widths)]
    network = torch.nn.Sequential(*[m for layer in layers for m in (layer, torch.nn.ReLU())][:-1])
    optimizer = torch.optim.Adam(network.parameters(), 1e-3, eps=1e-7, fused=True, capturable=True)
    steps = len(y) // recipe.batch
    per_graph = max(count for count in range(1, 129) if steps % count == 0)
    order = torch.zeros(per_graph, recipe.batch, dtype=torch.long, device="cuda")

    def step(indices: torch.Tensor) -> torch.Tensor:
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, precision == "bf16", cache_enabled=False):
            logits = network(x.index_select(0, indices))
            loss = torch.nn.functional.cross_entropy(logits, y.index_select(0, indices))
        loss.backward()
        optimizer.step()
        return loss.detach()

    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):  # A capture needs a few steps before it.
        for _ in range(3):
            step(order[0])
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        loss = torch.stack([step(indices) for indices in order]).mean()
    for layer in layers:  # Training starts afresh, from the same kind of weights as the others'.
        torch.nn.init.kaiming_uniform_(layer.weight, nonlinearity="relu")
        torch.nn.init.zeros_(layer.bias)
    for state in optimizer.state.values():
        for value in state.values():
            value.zero_()

    def run() -> float:
        total = 0
        shuffled = torch.randperm(len(y), device="cuda")[: steps * recipe.batch]
        for part in shuffled.view(-1, *order.shape):
            order.copy_(part)
            graph.replay()
            total = total + loss
        return float(total) * per_graph / steps

    run.holds = x, y, network, optimizer  # The graph has only their addresses.
    return run


def pytorch_epoch(rows: Rows, recipe: Recipe, precisions: list[str], epochs: int) -> Result:
    return min((*time_epochs(pytorch_graphs(rows, recipe, p), epochs), p) for p in precisions)


def jax_epoch(rows: Rows, recipe: Recipe, precisions: list[str], epochs: int) -> Result:
    import jax

    results = []
    for precision, unroll in itertools.product(precisions, (1, 8)):
        with jax.default_matmul_precision("highest" if precision == "float32" else "default"):
            run = jax_scan(rows, recipe, "bfloat16" if precision == "bf16" else "float32", unroll)
            results.append((*time_epochs(run, epochs), f"{precision}, unroll {unroll}"))
    return min(results)


def pytorch_lbfgs(rows: Rows, precision: str, goal: float) -> list[tuple[float, float]]:
    """Returns the time and the objective of each evaluation, until one is at most `goal`.

    The objective is scikit-learn's with C = 1. The time includes sending the data.
    """
    import torch

    torch.backends.cuda.matmul.allow_tf32 = precision != "float32"
    trace, start = [], time.perf_counter()
    x, y = torch.from_numpy(rows.x).cuda(), torch.from_numpy(rows.y).long().cuda()
    layer = torch.nn.Linear(x.shape[1], rows.classes).cuda()
    for values in layer.parameters():
        torch.nn.init.zeros_(values)
    solver = torch.optim.LBFGS(
        layer.parameters(),
        max_iter=200,
        tolerance_grad=0,
        tolerance_change=0,
        history_size=10,
        line_search_fn="strong_wolfe",
    )

    def objective() -> torch.Tensor:
        solver.zero_grad()
        loss = torch.nn.functional.cross_entropy(layer(x), y)
        loss = loss + layer.weight.square().sum() / (2 * len(y))
        value = float(loss.detach())
        trace.append((time.perf_counter() - start, value))
        if value <= goal or not math.isfinite(value):
            raise StopIteration
        loss.backward()
        return loss

    with contextlib.suppress(StopIteration):
        solver.step(objective)
    return trace
