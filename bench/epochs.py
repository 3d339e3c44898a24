"""Seconds per epoch of minibatch training."""

import itertools
import statistics

from common import Rows, blobs, fashion, fit_in_cpp, machine, median_seconds
from peers import PEERS, Recipe
from printing import duration, line, table

from polytome import MLPClassifier, keras


def flops(widths: list[int], rows: int) -> float:
    """Three products per layer, except that the inputs need no gradient."""
    weights = [a * b for a, b in itertools.pairwise(widths)]
    return 2 * rows * (3 * sum(weights) - weights[0])


def fit_estimator(rows: Rows, recipe: Recipe, epochs: int, **placement: str) -> None:
    MLPClassifier(
        recipe.widths[1:-1],
        recipe.activation,
        solver=recipe.optimizer,
        dropout=recipe.dropout,
        batch_size=recipe.batch,
        max_iter=epochs,
        alpha=0,
        n_iter_no_change=0,
        learning_rate="constant",
        scale="none",
        **placement,
    ).fit(rows.x, rows.y, rows.weights)


def fit_keras(rows: Rows, hidden: list[int], batch: int, epochs: int) -> None:
    layers = [keras.layers.Dense(units, "relu") for units in hidden]
    model = keras.Sequential([*layers, keras.layers.Dense(rows.classes, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(rows.x, rows.y, batch, epochs, verbose=0)


def compare(rows: Rows, hidden: list[int], batch: int, epochs: int, target: float) -> None:
    widths = [rows.x.shape[1], *hidden, rows.classes]
    recipe = Recipe(widths, batch)
    peers = {name: median_seconds(make(rows, recipe)) for name, make in PEERS.items()}
    fastest = min(peers, key=peers.__getitem__)
    options = dict(
        hidden=",".join(map(str, hidden)),
        batch_size=batch,
        epochs=epochs,
        patience=0,
        schedule="constant",
        scale="none",
    )
    runs = [
        (
            fit_in_cpp(rows, **options)["seconds"],
            median_seconds(lambda: fit_estimator(rows, recipe, epochs), budget=0),
            median_seconds(lambda: fit_keras(rows, hidden, batch, epochs), budget=0),
        )
        for _ in range(3)  # In turn, so that a change in the machine's speed reaches all three.
    ]
    ours, estimator, keras_style = (
        statistics.median(run) / epochs for run in zip(*runs, strict=True)
    )

    # Equal quality: the mean loss of the third epoch, beside the fastest peer's.
    run_epoch = PEERS[fastest](rows, recipe)
    peer_loss = [run_epoch() for _ in range(3)][-1]
    our_loss = statistics.median(
        fit_in_cpp(rows, **options | {"epochs": 3, "seed": seed})["loss"] for seed in range(3)
    )
    line(
        f"{rows.name}, {'-'.join(map(str, widths[1:]))}, batch {batch}",
        duration(ours),
        ", ".join(f"{name} {duration(peers[name])}" for name in sorted(peers, key=peers.get)),
        f"**{peers[fastest] / ours:.2f}x**",
        f"{peers[fastest] / estimator:.2f}x / {peers[fastest] / keras_style:.2f}x",
        f"{target:g}x",
        f"{flops(widths, len(rows.y)) / ours / 1e9 / machine()['gflops']:.0%}",
        f"{our_loss:.3f} / {peer_loss:.3f}",
    )


def run() -> None:
    table(
        "Epoch",
        "Polytome",
        "Peers",
        "Ratio",
        "Estimator / Keras API",
        "Target",
        "FMA peak",
        "Third epoch's loss",
    )
    compare(blobs(), [25, 15], batch=32, epochs=1000, target=10)
    compare(fashion(), [25, 15], batch=32, epochs=10, target=4)
    compare(fashion(), [256, 128], batch=256, epochs=3, target=1.25)
