from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, make_multilabel_classification
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier


@pytest.mark.parametrize("options", [["--C", 1], ["--hidden", 8]])
@pytest.mark.parametrize("first", [0, 1])
def test_base_and_width_come_from_the_model(cli, first, options):
    Path("train.svm").write_text(f"# comment\n{f'0 {first}:1'} \n1 2:1 # two\n2 qid:3 5:1\n" * 300)
    cli.train("train.svm", *options)
    assert cli.inspect()["features"] == 6 - first
    Path("test.svm").write_text("1 2:1\n")
    alone = cli.predict("test.svm")
    assert list(alone.prediction) == ["1"]
    Path("test.svm").write_text("1 2:1 3:8 9:5\n")
    assert cli.predict("test.svm").equals(alone)
    assert "ignored 2 entries" in cli("predict", "model", "test.svm").stderr


@pytest.mark.parametrize("multilabel", [False, True])
def test_agrees_with_scikit_learn(cli, multilabel):
    x, y = make_multilabel_classification(300, 200, n_classes=4, length=20, random_state=0)
    x, y = sparse.csr_matrix(x / 10), y if multilabel else y.argmax(axis=1)
    dump_svmlight_file(x, y, "data.svm", zero_based=False, multilabel=multilabel)
    assert "Converged" in cli.train("data.svm", "--C", 3, "--tolerance", 1e-9)
    peer = LogisticRegression(C=3, solver="newton-cg", tol=1e-9)
    peer = OneVsRestClassifier(peer) if multilabel else peer
    found = cli.predict("data.svm").filter(like="p_")
    np.testing.assert_allclose(found, peer.fit(x, y).predict_proba(x), atol=2e-4)
    assert cli.evaluate("data.svm")["accuracy"] == pytest.approx(peer.score(x, y))


def test_huge_indices_cost_nothing(cli):
    Path("data.svm").write_text("-1 7:1\n+1 1999999999:1\n" * 5)
    cli.train("data.svm", "--C", 1)
    assert cli.inspect()["parameters"] == 3
    assert cli.evaluate("data.svm")["accuracy"] == 1


def test_a_model_of_a_table_needs_the_base(cli, blobs):
    frame = blobs([0, 1, 2])
    cli.train("data.csv")
    dump_svmlight_file(frame[["age", "dose"]], frame.label.astype(int), "data.svm")
    assert "--index-base" in cli.fails("predict", "model", "data.svm")
    found = cli.predict("data.svm", "--index-base", 0).iloc[:, 1:]
    np.testing.assert_allclose(found, cli.predict("data.csv").iloc[:, 1:], atol=1e-5)
