"""Softmax regression on sparse features, and from raw text. Needs ../shared/data."""

import gzip
import json
import subprocess

import numpy as np
import pandas as pd
from common import COMMAND, MODEL, SHARED, Rows, median_seconds, seconds_of
from printing import duration, line, table
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from softmax_regression import COLUMNS, compare


def command_seconds(*arguments: object) -> float:
    command = [COMMAND, "train", *map(str, arguments), "-o", MODEL, "--quiet"]
    return median_seconds(lambda: subprocess.run(command, check=True), budget=0)


def compare_solvers(c: float) -> None:
    path = SHARED / "sparse/clinc150.train.svm.gz"
    with gzip.open(path) as file:
        x, y = load_svmlight_file(file, dtype=np.float32)
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    compare(Rows("clinc150", x, y.astype(np.int32)), c, ["newton-cg"], target=10)
    print(f"\nThe whole command takes {duration(command_seconds(path, '--C', c))} by default.")


def compare_on_text(name: str, least: float) -> None:
    train, test = (SHARED / f"text/{name}.{part}.csv.gz" for part in ("train", "test"))
    settings = dict(sublinear_tf=True, min_df=2, dtype=np.float32)
    words = TfidfVectorizer(ngram_range=(1, 2), **settings)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **settings)
    held_out = pd.read_csv(test)
    results = []
    for solver in ("lbfgs", "newton-cg"):
        peer = make_pipeline(make_union(words, characters), LogisticRegression(C=10, solver=solver))
        seconds = seconds_of(
            lambda peer=peer: peer.fit((rows := pd.read_csv(train)).text, rows.label)
        )
        results.append((seconds, peer.score(held_out.text, held_out.label)))
    peer_seconds, peer_accuracy = min(results)
    ours = command_seconds(train)
    scores = json.loads(subprocess.check_output([COMMAND, "evaluate", MODEL, test, "--json"]))
    line(
        name,
        f"{scores['accuracy']:.4f} in {duration(ours)}",
        f"{peer_accuracy:.4f} in {duration(peer_seconds)}",
        f"**{peer_seconds / ours:.1f}x**",
        f"{least} at 4x",
    )


def run() -> None:
    if not SHARED.is_dir():
        print(f"\nSkipped the sparse benchmarks, which need {SHARED}.")
        return
    table("Sparse softmax regression", *COLUMNS)
    compare_solvers(10)
    table(
        "Raw text to a model", "`polytome train`", "TF-IDF + LogisticRegression", "Ratio", "Target"
    )
    compare_on_text("banking77", 0.91)
    compare_on_text("clinc150", 0.92)
