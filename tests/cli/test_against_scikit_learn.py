import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.linear_model import LogisticRegression


def exact(c=1.0, **options):
    return LogisticRegression(C=c, solver="newton-cholesky", tol=1e-10, max_iter=500, **options)


def save(x, **columns):
    pd.DataFrame(x).add_prefix("x").assign(**columns).to_csv("data.csv", index=False)


def probabilities(cli):
    return cli.predict("data.csv").iloc[:, 1:].to_numpy()


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("weights", ["none", "rows", "balanced", "named"])
def test_linear_probabilities(cli, classes, weights):
    x, y = make_classification(
        500, 12, n_informative=6, n_classes=classes, weights=[0.1] * (classes - 1), random_state=0
    )
    x = x * np.logspace(-2, 3, 12) + 50
    w = np.random.default_rng(0).integers(0, 4, 500) if weights == "rows" else None
    save(x, label=y, **({} if w is None else {"w": w}))
    options, class_weight = {
        "none": ([], None),
        "rows": (["--weight", "w"], None),
        "balanced": (["--class-weight", "balanced"], "balanced"),
        "named": (["--class-weight", "0=3", "--class-weight", "1=0.5"], {0: 3, 1: 0.5}),
    }[weights]
    notes = cli.train("data.csv", "--C", 0.5, "--scale", "none", "--tolerance", 1e-10, *options)
    assert "Converged" in notes
    peer = exact(0.5, class_weight=class_weight).fit(x, y, w)
    np.testing.assert_allclose(probabilities(cli), peer.predict_proba(x), atol=1e-4)


def test_more_features_than_rows(cli):
    x, y = make_classification(60, 2500, n_informative=20, n_classes=3, random_state=0)
    save(x, label=y)
    assert "Converged" in cli.train("data.csv", "--C", 0.01, "--scale", "none")
    peer = LogisticRegression(C=0.01, solver="newton-cg", tol=1e-9).fit(x, y)
    np.testing.assert_allclose(probabilities(cli), peer.predict_proba(x), atol=2e-3)


@pytest.mark.parametrize("options", [["--C", 1, "--scale", "none"], ["--C", 1], []])
def test_timestamps_keep_their_seconds(cli, options):
    random = np.random.default_rng(0)
    seconds, ratio = random.uniform(-20, 20, 600), random.uniform(0, 1, 600)
    save(np.c_[1.7e9 + seconds, ratio], label=(seconds + 10 * ratio > 5).astype(int))
    assert "not converge" not in cli.train("data.csv", *options)
    assert cli.evaluate("data.csv")["accuracy"] > 0.97


def test_single_label_metrics(cli):
    x, y = make_classification(900, 8, n_informative=5, n_classes=4, random_state=1)
    save(x, label=y)
    cli.train("data.csv", "--hidden", 6)
    scores, p = cli.evaluate("data.csv"), probabilities(cli)
    guess = p.argmax(axis=1)
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(y, guess))
    assert scores["log_loss"] == pytest.approx(-np.log(p[np.arange(900), y]).mean())
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(y, guess, average="macro"))
    assert scores["confusion"] == metrics.confusion_matrix(y, guess).tolist()
    table = pd.DataFrame(scores["per_class"])[["precision", "recall", "f1", "support"]]
    np.testing.assert_allclose(table.T, metrics.precision_recall_fscore_support(y, guess))


def test_multi_label_model_and_metrics(cli):
    x, y = make_multilabel_classification(400, 10, n_classes=4, random_state=0)
    x[200:] = x[:200]  # Tied scores.
    save(x, **{f"label_{j}": y[:, j] for j in range(4)})
    cli.train("data.csv", "--C", 1, "--scale", "none", "--tolerance", 1e-10)
    scores, p = cli.evaluate("data.csv"), probabilities(cli)
    separate = np.column_stack([exact().fit(x, t).predict_proba(x)[:, 1] for t in y.T])
    np.testing.assert_allclose(p, separate, atol=1e-4)
    expected = {
        "micro_f1": metrics.f1_score(y, p > 0.5, average="micro"),
        "macro_f1": metrics.f1_score(y, p > 0.5, average="macro"),
        "hamming_loss": metrics.hamming_loss(y, p > 0.5),
        "accuracy": metrics.accuracy_score(y, p > 0.5),
        "mean_average_precision": metrics.average_precision_score(y, p),
        "log_loss": metrics.log_loss(y.ravel(), p.ravel()),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 4])
def test_scores_of_probabilities(cli, classes):
    x, y = make_classification(500, 5, n_informative=3, n_classes=classes, random_state=0)
    save(x.round(), label=y)  # Rounding makes ties.
    cli.train("data.csv", "--C", 1, "--class-weight", "1=3")
    found, scores = cli.predict("data.csv"), cli.evaluate("data.csv")
    p = found.filter(like="p_").to_numpy()
    ranked, truth = (p[:, 1], y) if classes == 2 else (p, np.eye(classes)[y])
    bins = pd.Series(p.max(1) - (p.argmax(1) == y)).groupby((15 * p.max(1)).astype(int))
    expected = {
        "balanced_accuracy": metrics.balanced_accuracy_score(y, found.prediction.astype(int)),
        "roc_auc": metrics.roc_auc_score(y, ranked, multi_class="ovr"),
        "average_precision": metrics.average_precision_score(truth, ranked),
        "brier_score": metrics.brier_score_loss(y, ranked),
        "calibration_error": bins.sum().abs().sum() / len(y),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    assert scores["top_k_accuracy"] == pytest.approx(
        {str(k): metrics.top_k_accuracy_score(y, p, k=k) for k in range(2, classes)}
    )


def test_scores_of_multi_label_probabilities(cli):
    x, y = make_multilabel_classification(300, 8, n_classes=3, random_state=0)
    save(x, **{f"label_{j}": column for j, column in enumerate(y.T)})
    cli.train("data.csv", "--C", 1)
    p, scores = cli.predict("data.csv").filter(like="p_").to_numpy(), cli.evaluate("data.csv")
    assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(y, p))
    assert scores["brier_score"] == pytest.approx(metrics.brier_score_loss(y.ravel(), p.ravel()))
