"""The CUDA back end against PyTorch and JAX on the same GPU. scripts/check-gpu runs it."""

import itertools
import os

import numpy as np
import torch
from common import Rows, duration, line, median_seconds, seconds_of, table
from epochs import fit_estimator
from peers import Recipe, RunEpoch, jax_scan

from polytome import SoftmaxRegression

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # JAX would take most of the GPU's memory.


def embeddings(rows: int, features: int, classes: int) -> Rows:
    torch.manual_seed(0)
    y = torch.randint(classes, (rows,), device="cuda")
    x = torch.randn(rows, features, device="cuda")
    x += 0.15 * torch.randn(classes, features, device="cuda")[y]
    return Rows("embeddings", x.cpu().numpy(), y.int().cpu().numpy())


def pytorch_graph(rows: Rows, recipe: Recipe, precision: str) -> RunEpoch:
    x, y = torch.from_numpy(rows.x).cuda(), torch.from_numpy(rows.y).long().cuda()
    pairs = [(torch.nn.Linear(*s), torch.nn.ReLU()) for s in itertools.pairwise(recipe.widths)]
    network = torch.nn.Sequential(*[*itertools.chain(*pairs)][:-1]).cuda()
    optimizer = torch.optim.Adam(network.parameters(), 1e-3, eps=1e-7, fused=True, capturable=True)
    indices = torch.zeros(recipe.batch, dtype=torch.long, device="cuda")

    def step() -> torch.Tensor:
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, precision == "bf16", cache_enabled=False):
            loss = torch.nn.functional.cross_entropy(network(x[indices]), y[indices])
        loss.backward()
        optimizer.step()
        return loss.detach()

    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):  # A capture needs a few steps before it.
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        loss = step()

    def run() -> float:
        for batch in torch.randperm(len(y), device="cuda").split(recipe.batch):
            indices.copy_(batch)
            graph.replay()
        return float(loss)

    return run


def compare_epochs(recipe: Recipe, steps: int, precision: str, target: float) -> None:
    import jax

    rows = embeddings(steps * recipe.batch, recipe.widths[0], recipe.widths[-1])

    def fit(epochs: int) -> float:
        return median_seconds(
            lambda: fit_estimator(rows, recipe, epochs, device="cuda", precision=precision), 0
        )

    ours = (fit(11) - fit(1)) / 10  # As for the peers, without sending the data.
    with jax.default_matmul_precision("BF16_BF16_F32" if precision == "bf16" else "highest"):
        scan = median_seconds(jax_scan(rows, recipe))
    graph = median_seconds(pytorch_graph(rows, recipe, precision))
    line(
        f"{'-'.join(map(str, recipe.widths))}, batch {recipe.batch:,}, {precision}",
        *map(duration, (ours, graph, scan)),
        f"**{min(graph, scan) / ours:.2f}x**",
        f"{target:g}x",
    )


def compare_regression(rows: Rows) -> None:
    """PyTorch stops within 0.1% of the objective that Polytome reaches, or after 300 iterations."""
    model = SoftmaxRegression(tol=1e-3, device="cuda")
    ours = seconds_of(lambda: model.fit(rows.x, rows.y))
    goal, losses = model.history_["loss"][-1], []

    def solve() -> None:
        x, y = torch.from_numpy(rows.x).cuda(), torch.from_numpy(rows.y).long().cuda()
        layer = torch.nn.Linear(x.shape[1], rows.classes).cuda()
        torch.nn.init.zeros_(layer.weight)
        solver = torch.optim.LBFGS(
            layer.parameters(), max_iter=5, history_size=10, line_search_fn="strong_wolfe"
        )

        def objective() -> torch.Tensor:
            solver.zero_grad()
            total = torch.nn.functional.cross_entropy(layer(x), y, reduction="sum")
            loss = (total + layer.weight.square().sum() / 2) / len(y)
            loss.backward()
            losses.append(float(loss.detach()))
            return loss

        for _ in range(60):
            solver.step(objective)
            if min(losses) <= goal * 1.001:
                break

    peer = seconds_of(solve)
    table("Softmax regression", "Polytome", "PyTorch L-BFGS", "Ratio", "Target", "Objectives")
    shape = f"{len(rows.y):,} by {rows.x.shape[1]}, {rows.classes:,} classes"
    objectives = f"{goal:.5f} / {np.min(losses):.5f}"
    line(shape, duration(ours), duration(peer), f"**{peer / ours:.2f}x**", "5x", objectives)


if __name__ == "__main__":
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}.")
    table("Epoch", "Polytome", "PyTorch with graphs", "JAX scan", "Ratio", "Target")
    compare_epochs(Recipe([784, 256, 128, 10], 256), 234, "float32", 2)
    compare_epochs(Recipe([768, 2048, 2048, 1000], 8192), 24, "float32", 1)
    compare_epochs(Recipe([768, 2048, 2048, 1000], 8192), 24, "bf16", 1.2)
    compare_regression(embeddings(2_000_000, 768, 1000))
