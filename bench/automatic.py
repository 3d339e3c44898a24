"""The automatic model against peers at their defaults. Needs ../shared/data."""

import gzip
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from common import SHARED, seconds_of
from printing import duration, line, table
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_svmlight_files
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer, OneHotEncoder, StandardScaler

from polytome import AutoClassifier

OURS: dict[str, Callable[[], Any]] = {
    "Polytome": AutoClassifier,
    "`--effort fast`": lambda: AutoClassifier("fast"),
}
PEERS: dict[str, Callable[[], Any]] = {
    "CatBoost": lambda: CatBoostClassifier(verbose=0, allow_writing_files=False),
    "scikit-learn MLP": lambda: MLPClassifier(random_state=0),
}


def read_table(path: Path) -> tuple[pd.DataFrame, pd.Series]:
    frame = pd.read_csv(path, na_values="?")
    return frame.drop(columns="label"), frame.label


def test_file(train: Path) -> Path:
    return train.with_name(train.name.replace(".train.", ".test."))


def measure(model: Any, x: Any, y: Any, x_test: Any, y_test: Any) -> tuple[float, float, float]:
    seconds = seconds_of(lambda: model.fit(x, y))
    p = model.predict_proba(x_test)
    error = (model.classes_[p.argmax(1)] != y_test).mean()
    return error, log_loss(y_test, p, labels=model.classes_), seconds


def cell(error: float, loss: float, seconds: float) -> str:
    return f"{error:.4f} / {loss:.4f} / {duration(seconds)}"


def compare_on_tables() -> None:
    table("Error / log-loss / fit time", *OURS, *PEERS)
    results = []
    for train in sorted(SHARED.glob("tables/*.train.csv.gz")):
        (x, y), (x_test, y_test) = read_table(train), read_table(test_file(train))
        prepare = make_column_transformer(
            (
                make_pipeline(SimpleImputer(), StandardScaler()),
                make_column_selector(dtype_include="number"),
            ),
            (
                OneHotEncoder(handle_unknown="ignore", sparse_output=False),
                make_column_selector(dtype_exclude="number"),
            ),
        ).fit(x)
        prepared = prepare.transform(x), y, prepare.transform(x_test), y_test
        row = [measure(make(), x, y, x_test, y_test) for make in OURS.values()]
        row += [measure(make(), *prepared) for make in PEERS.values()]
        line(train.name.split(".")[0], *(cell(*scores) for scores in row))
        results.append(row)
    means = np.exp(np.log(np.add(results, [0.01, 0.01, 0])).mean(0))
    line("Geometric mean, with 0.01 added to both scores", *(cell(*scores) for scores in means))
    ratios = (" / ".join(f"{r:.2f}x" for r in means[i] / means[i + 2]) for i in range(2))
    line("Ratio to CatBoost; to scikit-learn", *(f"**{r}**" for r in ratios), "", "")
    line("Target", "0.95x / 0.88x / 0.5x", "1x / 1x / 0.2x", "", "")


def read_multilabel(train: Path) -> list[Any]:
    paths = [train, test_file(train)]
    if ".svm" in train.name:
        with gzip.open(paths[0]) as first, gzip.open(paths[1]) as second:
            x, y, x_test, y_test = load_svmlight_files([first, second], multilabel=True)
        labels = MultiLabelBinarizer().fit(y + y_test)
        return [x, labels.transform(y), x_test, labels.transform(y_test)]
    frames = [pd.read_csv(path) for path in paths]
    is_label = frames[0].columns.str.startswith("label_")
    return [
        frame.loc[:, columns].to_numpy() for frame in frames for columns in (~is_label, is_label)
    ]


def compare_on_labels() -> None:
    table("Multi-label: micro-F1", "Polytome", "scikit-learn one-vs-rest", "scikit-learn MLP")
    results = []
    for train in sorted(SHARED.glob("multilabel/*.train.*")):
        x, y, x_test, y_test = read_multilabel(train)
        scaling = [StandardScaler()] if isinstance(x, np.ndarray) else []
        peers = OneVsRestClassifier(LogisticRegression()), MLPClassifier(random_state=0)
        models = [AutoClassifier(), *(make_pipeline(*scaling, peer) for peer in peers)]
        results.append(
            [f1_score(y_test, m.fit(x, y).predict(x_test), average="micro") for m in models]
        )
        line(train.name.split(".")[0], *(f"{score:.3f}" for score in results[-1]))
    line("Mean (target: 0.635)", *(f"**{score:.3f}**" for score in np.mean(results, 0)))


def check_trust() -> None:
    table("Trust", "Measured", "Target")
    for name in ("dry-bean", "adult"):
        train = SHARED / f"tables/{name}.train.csv.gz"
        model = AutoClassifier().fit(*read_table(train))
        x, y = read_table(test_file(train))
        covered = model.predict_set(x, 0.9)[model.classes_ == y.to_numpy()[:, None]]
        line(
            f"{name}: calibration error", f"{model.evaluate(x, y)['calibration_error']:.4f}", "0.02"
        )
        line(f"{name}: coverage of 90% sets", f"{covered.mean():.1%}", "88% to 93%")
    x, y = read_table(SHARED / "tables/pendigits.train.csv.gz")
    random, labels = np.random.default_rng(0), y.to_numpy().copy()
    flipped = random.choice(len(y), len(y) // 20, replace=False)
    labels[flipped] = (labels[flipped] + random.integers(1, 10, len(flipped))) % 10
    suspects = AutoClassifier(find_suspects=True).fit(x, labels).suspects_[: len(flipped)]
    share = np.isin([suspect.row for suspect in suspects], flipped).mean()
    line(
        "pendigits with 5% of labels flipped: flips among the top 5% of suspects",
        f"{share:.1%}",
        "85%",
    )


def run() -> None:
    if not SHARED.is_dir():
        print(f"\nSkipped the automatic model's benchmarks, which need {SHARED}.")
        return
    with warnings.catch_warnings(action="ignore"):
        compare_on_tables()
        compare_on_labels()
        check_trust()
