import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import polytome

FAST = ["--effort", "fast"]


def test_training_ends_with_scores_and_threads_change_no_byte(cli, blobs):
    blobs(spread=3)
    notes = cli.train("data.csv", *FAST, "--threads", 1)
    assert re.search(r"Accuracy +0\.\d+ +0\.\d+ to 0\.\d+ +0\.3333", notes)
    assert (
        notes[notes.index("Validated") : notes.index("\nSaved")] in cli("inspect", "model").stdout
    )
    for threads in (2, 9):
        cli.train("data.csv", *FAST, "--threads", threads, model="again")
        assert Path("again").read_bytes() == Path("model").read_bytes()


def test_sets_and_reasons_equal_pythons(cli, mixed):
    frame = mixed(200)
    cli.train("data.csv", *FAST, "--drop", "remark")
    found = cli.predict("data.csv", "--coverage", 0.95, "--per-class", "--explain", 2)
    model = polytome.load("model")
    sets = model.predict_set(frame, 0.95, per_class=True)
    assert list(found.prediction_set) == [";".join(model.classes_[row]) for row in sets]
    assert list(found.set_size) == list(sets.sum(1))
    names, effects = model.explain(frame, 2)
    assert found[["reason_1", "reason_2"]].to_numpy().tolist() == names.tolist()
    np.testing.assert_allclose(found[["effect_1", "effect_2"]], effects, atol=1e-4)
    assert set(found.reason_1.value_counts().index[:3]) == {"age", "city", "member"}


def test_importance_goes_by_original_column(cli, mixed):
    mixed()
    cli.train("data.csv", "--C", 1)
    columns = json.loads(cli("importance", "model", "data.csv", "--json").stdout)
    assert {column["column"] for column in columns[:4]} == {"age", "city", "member", "remark"}
    assert len(columns) == 7
    assert "Rise in log loss" in cli("importance", "model", "data.csv").stdout


def test_sparse_features_are_named_by_their_index(cli):
    Path("data.svm").write_text("1 5:1 9:1\n1 5:1\n0 9:1\n0\n" * 10)
    cli.train("data.svm", "--C", 10)
    assert list(cli.predict("data.svm", "--explain", 1).reason_1[:4]) == ["x5", "x5", "", ""]
    assert json.loads(cli("importance", "model", "data.svm", "--json").stdout)[0]["column"] == "x5"


@pytest.mark.parametrize(
    "costs",
    [
        ",a,b,c\na,0,1,1\nb,20,0,20\nc,1,1,0\n",
        "truth;c;a\nb;20,0;20\n",
        "actual,predicted,cost\nb,a,20\nb,c,20\n",
    ],
)
@pytest.mark.parametrize("options", [FAST, ["--C", 1]])
def test_costs_come_from_a_file(cli, blobs, costs, options):
    blobs(spread=3)
    Path("costs.csv").write_text(costs)
    cli.train("data.csv", *options, "--costs", "costs.csv")
    found = cli.predict("data.csv")
    expected = found[["p_a", "p_b", "p_c"]].to_numpy() @ [[0, 1, 1], [20, 0, 20], [1, 1, 0]]
    assert list(found.prediction) == ["abc"[j] for j in expected.argmin(1)]
    assert b"costs.csv" not in Path("model").read_bytes()


def test_suspects_are_found_by_their_place_in_the_file(cli, blobs):
    frame = blobs(["=a", "b"], spread=0.1)
    frame.loc[50, "label"] = "=a"
    Path("data.csv").write_text(frame.to_csv(index=False).replace("\n", "\n\n", 3))
    cli.train("data.csv", *FAST, "--suspects", "suspects.csv")
    assert list(pd.read_csv("suspects.csv").iloc[0, :4]) == [55, 50, "'=a", "b"]
    for path, message in (("data.csv", "names the input"), ("./model", "the same file")):
        assert message in cli.fails(
            "train", "data.csv", "-o", "model", "--suspects", path, status=2
        )


@pytest.mark.parametrize("options", [FAST, ["--hidden", 4]])
def test_group_and_time_columns(cli, blobs, options):
    frame = blobs().sample(frac=1, random_state=0).rename(columns={"label": "kind"})
    frame["patient"] = [f"p{row % 10}" for row in range(120)]
    frame["day"] = pd.date_range("2024-01-01", periods=120).strftime("%d/%m/%Y")
    frame.drop(columns="day").to_csv("groups.csv", index=False)
    notes = cli.train("groups.csv", *options, "--group", "patient")
    assert "by group" in notes or "validating on 12 rows" in notes
    assert cli.inspect()["schema"]["feature_names"] == ["age", "dose"]
    frame.drop(columns="patient").to_csv("times.csv", index=False)
    notes = cli.train("times.csv", *options, "--time", "day")
    assert "48 rows, by the latest 2 periods" in notes or "validating on 12 rows" in notes
    Path("times.csv").write_text(Path("times.csv").read_text().replace("05/01/2024", "soon"))
    error = cli.fails("train", "times.csv", "-o", "model", *options, "--time", "day")
    assert "row 6, column 'day': 'soon' is not a date" in error


@pytest.mark.parametrize("options", [FAST, ["--C", 1]])
def test_rows_far_outside_the_training_range_are_counted(cli, blobs, options):
    frame = blobs()
    cli.train("data.csv", *options)
    frame.loc[[3, 9], ["age", "dose"]] = 1000
    frame.to_csv("later.csv", index=False)
    warning = cli("predict", "model", "later.csv").stderr
    assert "2 rows far outside the training range, in 'age', the first in row 5" in warning


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "auto", "--epochs", 3], "--epochs applies only to minibatch"),
        (["--C", 1, "--effort", "fast"], "--effort applies only to the automatic model"),
        (["--C", 1, "--group", "age"], "--group applies only to"),
        (["--C", 1, "--suspects", "out"], "--suspects applies only to"),
        (["--group", "label"], "cannot be both --target and --group"),
    ],
)
def test_options_that_do_not_go_together(cli, blobs, options, message):
    blobs()
    assert message in cli.fails("train", "data.csv", "-o", "model", *options, status=2)


def test_sets_need_a_calibrated_model(cli, blobs):
    blobs()
    cli.train("data.csv", "--C", 1)
    assert "--model auto" in cli.fails("predict", "model", "data.csv", "--coverage", 0.9, status=2)


@pytest.mark.slow
def test_ctrl_c_saves_a_calibrated_model(cli, blobs):
    blobs(counts=10_000, spread=3)
    screen, terminal = pty.openpty()
    command = [cli.program, "train", "data.csv", "-o", "model", "--effort", "best"]
    process = subprocess.Popen(command, stderr=terminal)
    os.close(terminal)
    shown = b""
    while not re.search(rb"\] networks  held-out loss [\d.]+ .* left", shown):
        shown += os.read(screen, 1000)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    os.close(screen)
    model = cli.inspect("model.interrupted")
    assert model["members"][0]["outcome"] == "interrupted"
    assert model["validation"]["scores"][0]["low"] > 0.5


def test_rare_categories_do_not_flatter_the_score(cli):
    random = np.random.default_rng(0)
    label_of_shop = random.choice(["a", "b"], 1500)
    for path, rows in (("data.csv", 800), ("new.csv", 10_000)):
        shops = random.integers(0, 1500, rows)
        columns = {"shop": [f"S{shop}" for shop in shops], "noise": random.normal(size=rows)}
        pd.DataFrame(columns | {"label": label_of_shop[shops]}).to_csv(path, index=False)
    cli.train("data.csv", "--effort", "fast", "--type", "shop=category")
    score = cli.inspect()["validation"]["scores"][0]
    assert score["low"] - 0.02 < cli.evaluate("new.csv")["accuracy"] < score["high"] + 0.02


@pytest.mark.parametrize("memory", ["1G", "1M"])
def test_codes_of_categories_give_the_model_of_one_hot_columns(cli, memory):
    random = np.random.default_rng(0)
    codes = random.integers(0, 60, (20_000, 3))
    frame = pd.DataFrame({f"c{j}": [f"v{code}" for code in codes[:, j]] for j in range(3)})
    labels = random.normal(size=60)[codes].sum(1) + random.logistic(size=len(codes)) > 0
    frame.assign(label=labels).to_csv("data.csv", index=False)
    cli.train("data.csv", "--C", 1, "--tolerance", 1e-7, "--memory", memory)
    one_hot = pd.get_dummies(frame)
    peer = LogisticRegression(tol=1e-8).fit(one_hot, labels)
    np.testing.assert_allclose(
        cli.predict("data.csv").iloc[:, 1:], peer.predict_proba(one_hot), atol=2e-3
    )
