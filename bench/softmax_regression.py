"""Seconds for softmax regression to come within 0.1% of its optimum."""

import signal
import subprocess
import sys
import warnings
from collections.abc import Iterator

import numpy as np
from common import (
    COMMAND,
    MODEL,
    SCRATCH,
    SHARED,
    Rows,
    fashion,
    fit_in_cpp,
    median_seconds,
    seconds_of,
)
from printing import duration, line, table
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from polytome import SoftmaxRegression

COLUMNS = (
    "Polytome: to 0.1% / by default",
    "scikit-learn",
    "Ratio: to 0.1% / by default",
    "Target",
)
PEER_SCRIPT = """
import pickle, sys, pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
rows = pd.read_csv(sys.argv[1])
model = make_pipeline(StandardScaler(), LogisticRegression(C=1, solver="newton-cholesky"))
with open(sys.argv[2], "wb") as file:
    pickle.dump(model.fit(rows.drop(columns="label"), rows.label), file)
"""


def objective(rows: Rows, model: SoftmaxRegression | LogisticRegression) -> float:
    """scikit-learn's, in float64."""
    weights = model.coef_.T.astype(np.float64)
    log_p = log_softmax(rows.x @ weights + model.intercept_, axis=1)
    count = len(rows.y)
    return -log_p[np.arange(count), rows.y].mean() + (weights**2).sum() / (2 * model.C * count)


def best_peer(rows: Rows, c: float, goal: float, solvers: list[str]) -> tuple[float, str]:
    """The fastest solver, at the loosest tolerance, in steps of 2, that reaches the goal."""
    best = (np.inf, "none reaches it")

    def give_up(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    for solver in solvers:
        for halvings in range(24):
            model = LogisticRegression(C=c, solver=solver, tol=6.4e-3 / 2**halvings, max_iter=3000)
            signal.setitimer(signal.ITIMER_REAL, min(1.5 * best[0], 300))  # It has lost by then.
            try:
                with warnings.catch_warnings(action="ignore"):
                    seconds = seconds_of(lambda model=model: model.fit(rows.x, rows.y))
            except TimeoutError:
                break
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
            if objective(rows, model) <= goal:
                best = min(best, (seconds, solver))
                break
    return best


def compare(rows: Rows, c: float, solvers: list[str], target: float) -> None:
    goal = 1.001 * objective(rows, SoftmaxRegression(c, tol=1e-7).fit(rows.x, rows.y))
    # As for the peer, the loosest tolerance that gets there; and then the default, which is tight.
    loose = (SoftmaxRegression(c, tol=6.4e-3 / 2**halvings) for halvings in range(10))
    loosest = next(model for model in loose if objective(rows, model.fit(rows.x, rows.y)) <= goal)
    times = []
    for model in (loosest, SoftmaxRegression(c)):
        times.append(median_seconds(lambda model=model: model.fit(rows.x, rows.y), budget=1))
        assert objective(rows, model) <= goal
    peer, solver = best_peer(rows, c, goal, solvers)
    line(
        f"{rows.name}, C = {c:g}",
        " / ".join(map(duration, times)),
        f"{duration(peer)}, {solver}",
        f"**{peer / times[0]:.1f}x** / {peer / times[1]:.1f}x",
        f"{target:g}x",
    )


def generated() -> Iterator[Rows]:
    """Correlated features around overlapping class centers."""
    random = np.random.default_rng(0)

    def draw(
        rows: int, features: int, classes: int, distance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        y = random.integers(0, classes, rows, np.int32)
        factors = random.standard_normal((rows, 30)) @ random.standard_normal((30, features)) / 6
        centers = random.standard_normal((classes, features)) * distance / np.sqrt(features)
        return (random.standard_normal((rows, features)) + factors + centers[y]).astype(
            np.float32
        ), y

    yield Rows("Tall: 1,000,000 x 20, 5 classes", *draw(1_000_000, 20, 5, 1.5))
    yield Rows("Wide: 500 x 10,000, 8 classes", *draw(500, 10_000, 8, 6))
    x, y = draw(30_000, 768, 100, 4)
    yield Rows(
        "Unit embeddings: 30,000 x 768, 100 classes",
        x / np.linalg.norm(x, axis=1, keepdims=True),
        y,
    )
    x, y = draw(50_000, 50, 6, 2)
    yield Rows(
        "Scales from 0.01 to 10,000: 50,000 x 50, 6 classes", (x + 3.0) * np.logspace(-2, 4, 50), y
    )


def compare_processes() -> None:
    data = SCRATCH / "dry-bean.csv"
    data.write_bytes(
        subprocess.check_output(["gzip", "-dc", SHARED / "tables/dry-bean.train.csv.gz"])
    )
    ours, peer = (
        median_seconds(lambda command=command: subprocess.run(command, check=True))
        for command in (
            [COMMAND, "train", data, "-o", MODEL, "--C", "1", "-q"],
            [sys.executable, "-c", PEER_SCRIPT, data, SCRATCH / "peer.pickle"],
        )
    )
    table("Whole process", "`polytome train --C 1`", "pandas + scikit-learn", "Ratio", "Target")
    line(
        "dry-bean, CSV to a saved model",
        duration(ours),
        duration(peer),
        f"**{peer / ours:.1f}x**",
        "30x",
    )


def run() -> None:
    table("Softmax regression", *COLUMNS)
    compare(fashion(), 1, ["newton-cg"], target=25)
    for rows in generated():
        # Newton-Cholesky factorizes a matrix with a line per weight.
        few_weights = rows.x.shape[1] * rows.classes < 2000
        solvers = ["newton-cholesky"] * few_weights + ["newton-cg", "lbfgs"]
        compare(rows, 10 if "embeddings" in rows.name else 1, solvers, target=3)
    in_cpp = fit_in_cpp(fashion(), C=1, scale="none")
    print(f"\nFrom C++, Fashion-MNIST takes {duration(in_cpp['seconds'])} by default.")
    if SHARED.is_dir():
        compare_processes()
