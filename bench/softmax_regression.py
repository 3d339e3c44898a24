"""Seconds for softmax regression to come within 0.1% of its optimum."""

import numpy as np
from common import (
    MODEL,
    Rows,
    duration,
    fashion,
    fit_in_cpp,
    line,
    machine,
    median_seconds,
    seconds_of,
    table,
)
from safetensors.numpy import load_file
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from polytome import SoftmaxRegression


def objective(rows: Rows, weights: np.ndarray, biases: np.ndarray, c: float) -> float:
    """scikit-learn's, in float64, for weights as [features][classes]."""
    weights = weights.astype(np.float64)
    log_p = log_softmax(rows.x @ weights + biases, axis=1)
    count = len(rows.y)
    return -log_p[np.arange(count), rows.y].mean() + (weights**2).sum() / (2 * c * count)


def saved_objective(rows: Rows, c: float) -> float:
    tensors = load_file(MODEL)
    weights = tensors["members.0.layers.0.weights"]
    biases = tensors["members.0.layers.0.biases"] - tensors["encoder.centers"] @ weights
    return objective(rows, weights, biases, c)


def newton_cg(rows: Rows, c: float, goal: float) -> tuple[float, float]:
    """The time and objective at the loosest tolerance, in steps of 2, that reaches the goal."""
    for halvings in range(16):
        model = LogisticRegression(C=c, solver="newton-cg", tol=8e-4 / 2**halvings, max_iter=1000)
        seconds = seconds_of(lambda model=model: model.fit(rows.x, rows.y))
        reached = objective(rows, model.coef_.T, model.intercept_, c)
        if reached <= goal:
            return seconds, reached
    raise RuntimeError("scikit-learn did not reach the goal")


def compare(rows: Rows, c: float, target: float) -> None:
    fit_in_cpp(rows, C=c, scale="none", tolerance=1e-7)
    optimum = saved_objective(rows, c)
    ours = fit_in_cpp(rows, C=c, scale="none")
    reached = saved_objective(rows, c)
    assert reached <= 1.001 * optimum
    in_python = median_seconds(lambda: SoftmaxRegression(c).fit(rows.x, rows.y), budget=0)
    peer_seconds, peer_reached = newton_cg(rows, c, 1.001 * optimum)
    pass_flops = 4 * rows.x.size * rows.classes
    line(
        f"{rows.name}, C = {c:g}",
        f"{duration(ours['seconds'])}, {ours['epochs']} iterations",
        duration(peer_seconds),
        f"**{peer_seconds / ours['seconds']:.1f}x**",
        f"{peer_seconds / in_python:.1f}x",
        f"{target:g}x",
        f"{pass_flops * ours['epochs'] / ours['seconds'] / 1e9 / machine()['gflops']:.0%}",
        f"{reached:.5f} / {peer_reached:.5f} / {optimum:.5f}",
    )


def run() -> None:
    table(
        "Softmax regression",
        "Polytome, by default",
        "scikit-learn Newton-CG",
        "Ratio",
        "From Python",
        "Target",
        "FMA peak",
        "Objective: ours / peer's / optimum",
    )
    compare(fashion(), c=1, target=10)
