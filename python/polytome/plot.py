"""Pictures of fitted models, on matplotlib.

`model` is an estimator or a `polytome.keras.Sequential`. Each function draws on the axes that it is
given, or on a new figure, and returns them.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

try:
    import matplotlib.pyplot as plt
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "polytome.plot needs matplotlib; run: pip install 'polytome[plot]'", name=error.name
    ) from None
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.ticker import MaxNLocator

from polytome._plotted import Plotted, curves_of

__all__ = ["calibration", "confusion_matrix", "decision_regions", "history", "layer_units"]

# The palette and the markers match the report's. The first 40 pairs all differ.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#333333", "#a89c00"]
_MARKERS = "o^sDv"
_GRID = 300
_MOST_NAMES = 30
_MOST_UNITS = 32


def decision_regions(
    model: Any, X: Any, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """The class that a model of two features answers at each place, under the points X."""
    plotted = Plotted(model)
    plotted.require_one_class("decision_regions")
    points = plotted.two_features(X)
    extent, places = _plane_around(points)
    answers = plotted.answers(places).reshape(_GRID, _GRID)
    ax = ax or _new_axes()
    count = len(plotted.names)
    palette = ListedColormap([_colour(j) for j in range(count)])
    ax.imshow(
        answers,
        palette,
        aspect="auto",
        interpolation="nearest",
        alpha=0.22,
        vmin=-0.5,
        vmax=count - 0.5,
        origin="lower",
        extent=extent,
    )
    _scatter(ax, points, plotted, y, plotted.feature_names())
    if y is not None and count <= _MOST_NAMES:
        _legend(ax, title="Class")
    return ax


def layer_units(
    model: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    layer: int | str = 0,
    axes: Sequence[Axes] | None = None,
) -> list[Axes]:
    """A map of each unit of a layer, with a dashed line where its weighted sum is 0.

    The plane is that of the layer before if it has two units, with the points X moved into it, and
    otherwise that of the model's two features. The last layer shows logits. With `axes`, the first
    units are drawn, one on each.
    """
    plotted = Plotted(model)
    depth = plotted.depth_of(layer)
    layers = plotted.engine.member(0).layers
    if depth > 0 and layers[depth].inputs == 2:
        points, titles = plotted.activations(X, depth - 1), ["Hidden unit 0", "Hidden unit 1"]
        extent, places = _plane_around(points)
        values = plotted.one_layer(depth, places)
    else:
        points, titles = plotted.two_features(X), plotted.feature_names()
        extent, places = _plane_around(points)
        values = plotted.activations(places, depth)

    if axes is None:
        count = min(values.shape[1], _MOST_UNITS)
        columns = count if count <= 3 else min(math.ceil(math.sqrt(count)), 4)
        rows = math.ceil(count / columns)
        figure = plt.figure(figsize=(4.2 * columns, 3.4 * rows), layout="constrained")
        axes = [figure.add_subplot(rows, columns, unit + 1) for unit in range(count)]
    # The contour is at the activation of 0 or, for ReLU, just above it.
    level = {"sigmoid": 0.5, "relu": 1e-9}.get(layers[depth].activation.name, 0)
    used = list(np.ravel(np.array(axes, object)))[: values.shape[1]]
    for unit, ax in enumerate(used):
        grid = values[:, unit].reshape(_GRID, _GRID)
        image = ax.imshow(grid, "Greys", aspect="auto", alpha=0.55, origin="lower", extent=extent)
        ax.figure.colorbar(image, ax=ax)
        if grid.min() < level < grid.max():
            ax.contour(
                grid,
                [level],
                colors="black",
                linestyles="dashed",
                linewidths=1,
                extent=extent,
                origin="lower",
            )
        _scatter(ax, points, plotted, y, titles)
        ax.set_title(f"Layer {layer}, unit {unit}", parse_math=False)
    if y is not None and used and len(plotted.names) <= _MOST_NAMES:
        _legend(used[0], title="Class", fontsize="small")
    return used


def history(model: Any, *, score: str = "loss", ax: Axes | None = None) -> Axes:
    """The training and validation `score` by epoch, with a line per network.

    `model` may also be what Keras's `fit` returns, or a dict of lists.
    """
    curves = curves_of(model)
    found = {key: key.rpartition("/")[2] for key in curves}
    if score not in found.values():
        raise ValueError(f"the history has no {score!r}; it has {sorted(set(found.values()))}")
    ax = ax or _new_axes()
    for place, (wanted, label) in enumerate([(score, "Training"), (f"val_{score}", "Validation")]):
        for number, key in enumerate(key for key, name in found.items() if name == wanted):
            values = curves[key]
            ax.plot(
                range(1, len(values) + 1),
                values,
                color=_colour(place),
                linestyle=["-", "--"][place],
                marker=_MARKERS[place],
                markersize=4,
                markevery=max(len(values) // 10, 1),
                label=None if number else label,
            )
    ax.set(xlabel="Epoch", ylabel=score.replace("_", " ").capitalize())
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend()
    return ax


def confusion_matrix(model: Any, X: Any, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Rows by true and predicted class, shaded by their fraction of the true class."""
    plotted = Plotted(model)
    plotted.require_one_class("confusion_matrix")
    scores = plotted.evaluate(X, y)
    names = [entry["class"] for entry in scores["per_class"]]
    counts = np.array(scores["confusion"])[:, : len(plotted.names)]
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax = ax or _new_axes(min(4.8 + 0.2 * len(names), 11))
    # A square-root colour scale makes rare mistakes visible.
    image = ax.imshow(fractions, "Blues", PowerNorm(0.5, 0, 1), interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="Share of the true class", shrink=0.8)
    if len(names) <= _MOST_NAMES:
        turned: dict[str, Any] = (
            {"rotation": 45, "ha": "right"} if sum(map(len, names)) > 30 else {}
        )
        ax.set_xticks(range(counts.shape[1]), plotted.names, parse_math=False, **turned)
        ax.set_yticks(range(len(names)), names, parse_math=False)
        for row, column in np.argwhere(counts):
            colour = "white" if fractions[row, column] > 0.4 else "black"
            ax.text(
                column,
                row,
                counts[row, column],
                ha="center",
                va="center",
                color=colour,
                size="small",
            )
    ax.set(xlabel="Predicted class", ylabel="True class")
    return ax


def calibration(model: Any, X: Any, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """How often forecasts of each probability came true: of the likeliest class, or every label.

    Larger marks stand for more rows.
    """
    scores = Plotted(model).evaluate(X, y)
    probability, frequency, count = (
        np.array([entry[key] for entry in scores["reliability"]])
        for key in ("probability", "frequency", "count")
    )
    ax = ax or _new_axes()
    ax.plot([0, 1], [0, 1], color="grey", linestyle="--", label="Perfect")
    label = f"The model (error {scores['calibration_error']:.3f})"
    ax.scatter(
        probability,
        frequency,
        12 + 150 * count / count.max(),
        _colour(0),
        label=label,
        clip_on=False,
    )
    ax.set(xlabel="Predicted probability", ylabel="Share that came true", xlim=(0, 1), ylim=(0, 1))
    ax.legend(loc="best")
    return ax


def _colour(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def _new_axes(height: float = 4.4) -> Axes:
    return plt.figure(figsize=(height + 1.4, height), layout="constrained").add_subplot()


def _plane_around(points: np.ndarray) -> tuple[tuple[float, float, float, float], np.ndarray]:
    """Returns the plane's edges, and the middle of each of its cells from the lower left."""
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    margin = np.where(high > low, 0.08 * (high - low), 1)
    low, high = low - margin, high + margin
    middles = low + (high - low) * (np.arange(_GRID)[:, None] + 0.5) / _GRID
    places = np.stack(np.meshgrid(*middles.T), axis=-1).reshape(-1, 2)
    return (low[0], high[0], low[1], high[1]), places


def _scatter(
    ax: Axes, points: np.ndarray, plotted: Plotted, y: ArrayLike | None, titles: Sequence[str]
) -> None:
    style: dict[str, Any] = {
        "s": 30 if len(points) < 600 else 12,
        "edgecolors": "white",
        "linewidths": 0.5,
    }
    if y is None or plotted.multilabel:
        ax.scatter(*points.T, color="#333333", **style)
    else:
        codes = plotted.codes(y, len(points))
        for j, name in enumerate(plotted.names):
            marker = _MARKERS[j % len(_MARKERS)]
            ax.scatter(*points[codes == j].T, color=_colour(j), marker=marker, label=name, **style)
    ax.set_xlabel(titles[0], parse_math=False)
    ax.set_ylabel(titles[1], parse_math=False)


def _legend(ax: Axes, **options: Any) -> None:
    """Adds a legend with literal names. matplotlib would drop "_a" and typeset "$a$"."""
    marks = [mark for mark in ax.collections if isinstance(mark, PathCollection)]
    legend = ax.legend(marks, ["."] * len(marks), **options)
    for text, mark in zip(legend.get_texts(), marks, strict=True):
        text.set(text=mark.get_label(), parse_math=False)
