import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "least"),
    [("--model linear", 0.84), ("--hidden 25,15", 0.86), ("--hidden 256,128,100", 0.883)],
)
def test_fashion_mnist(cli, fashion, options, least):
    cli.train(fashion / "train-images-idx3-ubyte.gz", *options.split())
    assert cli.evaluate(fashion / "t10k-images-idx3-ubyte.gz")["accuracy"] >= least
    if "linear" in options:
        assert cli.inspect()["members"][0]["history"][-1]["loss"] <= 0.34989 * 1.001


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "score", "least"),
    [
        ("tables/dry-bean", "accuracy", 0.92),
        ("tables/pendigits", "accuracy", 0.975),
        ("tables/segmentation", "accuracy", 0.94),
        ("tables/steel-plates", "accuracy", 0.78),
        ("tables/penguins", "accuracy", 0.96),
        ("tables/dermatology", "accuracy", 0.94),
        ("tables/adult", "accuracy", 0.865),
        ("tables/wine-quality-white", "accuracy", 0.57),
        ("tables/car", "accuracy", 0.98),
        ("multilabel/scene", "micro_f1", 0.76),
        ("multilabel/emotions", "micro_f1", 0.68),
        ("multilabel/yeast", "micro_f1", 0.66),
        ("multilabel/bibtex", "micro_f1", 0.48),
        ("multilabel/enron", "micro_f1", 0.58),
        ("sparse/clinc150", "accuracy", 0.88),
        ("text/banking77", "accuracy", 0.91),
        ("text/clinc150", "accuracy", 0.92),
    ],
)
def test_defaults_are_sound(cli, shared, name, score, least):
    cli.train(*shared.glob(f"{name}.train.*"))
    (test,) = shared.glob(f"{name}.test.*")
    scores = cli.evaluate(test)
    assert scores[score] >= least
    if name in ("tables/dry-bean", "tables/adult"):
        assert scores["calibration_error"] <= 0.02
        sets = cli.predict(test, "--coverage", 0.9, "--keep", "label")
        covered = [row.label in row.prediction_set.split(";") for row in sets.itertuples()]
        assert 0.88 <= np.mean(covered) <= 0.93


@pytest.mark.slow
def test_flipped_labels_are_the_suspects(cli, shared):
    frame = pd.read_csv(shared / "tables/pendigits.train.csv.gz")
    random = np.random.default_rng(0)
    flipped = random.choice(len(frame), len(frame) // 20, replace=False)
    frame.loc[flipped, "label"] = (frame.label[flipped] + random.integers(1, 10, len(flipped))) % 10
    frame.to_csv("data.csv", index=False)
    cli.train("data.csv", "--suspects", "suspects.csv")
    assert pd.read_csv("suspects.csv")["index"][: len(flipped)].isin(flipped).mean() >= 0.85


@pytest.mark.parametrize(
    ("name", "rows", "features", "least"),
    [
        ("winequality-red.csv", 1599, 11, 0.59),
        ("adult-head.data", 2000, 14, 0.83),
        ("adult-head.test", 1000, 14, 0.83),
        ("Heart.csv", 303, 13, 0.85),
        ("Raisin_Dataset.xlsx", 900, 7, 0.85),
    ],
)
def test_files_as_published(cli, shared, name, rows, features, least):
    cli.train(shared / "raw" / name, "--C", 1)
    scores = cli.evaluate(shared / "raw" / name)
    assert (scores["rows"], cli.inspect()["features"]) == (rows, features)
    assert scores["accuracy"] >= least


def test_published_files_that_do_not_fit(cli, shared):
    assert "ARFF" in cli.fails("train", shared / "raw/emotions-test.arff", "-o", "model")
    cli.train(shared / "raw/adult-head.data", "--C", 1)
    error = cli.fails("evaluate", "model", shared / "raw/adult-head.test")
    assert "do not match the model's. The file has '<=50K.', '>50K.'" in error


@pytest.mark.slow
def test_sparse_optimum(cli, shared):
    assert "Converged" in cli.train(shared / "sparse/clinc150.train.svm.gz", "--C", 10)
    assert cli.inspect()["members"][0]["history"][-1]["loss"] == pytest.approx(0.4870, rel=1e-3)


@pytest.mark.parametrize("name", ["dry-bean", "segmentation", "steel-plates"])
@pytest.mark.parametrize("c", [1, 1000])
def test_converged_means_at_the_optimum(cli, shared, name, c):
    path = shared / f"tables/{name}.train.csv.gz"
    assert "Converged" in cli.train(path, "--C", c)
    frame = pd.read_csv(path)
    y, x = frame.pop("label"), scale(frame)
    peer = LogisticRegression(C=c, solver="newton-cholesky", tol=1e-10, max_iter=500).fit(x, y)
    optimum = log_loss(y, peer.predict_proba(x)) + (peer.coef_**2).sum() / (2 * c * len(y))
    assert cli.inspect()["members"][0]["history"][-1]["loss"] == pytest.approx(optimum, rel=1e-3)


def test_columns_beyond_float32_do_not_claim_convergence(cli, shared):
    # Two columns near ten million that differ by a few units.
    notes = cli.train(shared / "tables/steel-plates.train.csv.gz", "--C", 1, "--scale", "none")
    assert "Did not converge" in notes
