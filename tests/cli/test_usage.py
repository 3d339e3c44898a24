import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

ENDLESS = ["--epochs", "100000000", "--patience", "100000000"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--hidden 8 --C 1", "--C applies only to softmax regression"),
        ("--model linear --hidden 8", "--hidden applies only to"),
        ("--C 1 --batch-size 32", "--batch-size applies only to minibatch"),
        ("--momentum 0.5", "--momentum applies only to --optimizer sgd"),
        ("--valid data.csv --validation-fraction 0.2", "--validation-fraction applies only"),
        ("--per-label", "only to multi-label"),
        ("--hidden 0", "--hidden takes whole numbers"),
        ("--hidden 8,x", "not 'x'"),
        ("--hidden 99999999999", "from 1 to 1000000"),
        ("--hidden 100000,100000", "the limit is 500,000,000"),
        ("--dropout 1", "from 0 to below 1"),
        ("--learning-rate nan", "--learning-rate takes a number"),
        ("--activation gelu", "linear|relu|sigmoid|tanh|selu"),
        ("--class-weight a", "CLASS=WEIGHT"),
        ("--device cuda", "no CUDA back end"),
        ("--precision bf16", "--precision applies only to --device cuda"),
        ("--epoch 3", "--epoch"),
    ],
)
def test_wrong_calls(cli, blobs, options, message):
    blobs()
    assert message in cli.fails("train", "data.csv", "-o", "model", *options.split(), status=2)


def test_an_output_may_not_name_an_input(cli, blobs):
    blobs()
    cli.train("data.csv")
    Path("link").symlink_to("data.csv")
    assert "names the input" in cli.fails("train", "data.csv", "-o", "link", status=2)
    assert "names the input" in cli.fails("predict", "model", "data.csv", "-o", "./model", status=2)


def test_an_unwritable_output_fails_before_training(cli, blobs):
    blobs()
    assert "cannot write no/model" in cli.fails("train", "data.csv", "-o", "no/model", *ENDLESS)


@pytest.mark.parametrize(
    "command",
    ["train", "predict", "evaluate", "importance", "inspect", "report", "lab", "export", "serve"],
)
def test_help_has_examples(cli, command):
    assert f"Examples:\n  polytome {command} " in cli(command, "--help").stdout


def test_results_and_notes_go_to_their_own_streams(cli, blobs):
    blobs()
    result = cli("train", "data.csv", "-o", "model")
    assert result.stdout == ""
    assert "\r" not in result.stderr
    assert cli.train("data.csv", "--quiet") == ""
    assert cli("predict", "model", "data.csv").stderr == ""


def test_ctrl_c_saves_the_best_model_beside_the_old_one(cli, blobs):
    blobs(counts=1000, spread=2)
    Path("model").write_text("earlier")
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        [cli.program, "train", "data.csv", "-o", "model", *ENDLESS], stderr=terminal
    )
    os.close(terminal)
    shown = b""
    while not re.search(rb"\r\[[#-]+\] epoch \d+/\d+  loss [\d.]+  valid [\d.]+ .* left", shown):
        shown += os.read(screen, 1000)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    os.close(screen)
    assert Path("model").read_text() == "earlier"
    member = cli.inspect("model.interrupted")["members"][0]
    losses = [epoch["validation_loss"] for epoch in member["history"]]
    assert member["outcome"] == "interrupted"
    assert losses[member["kept_epoch"] - 1] == min(losses)


def test_ctrl_c_while_predicting_leaves_nothing_behind(cli, blobs):
    blobs()
    cli.train("data.csv")
    command = [cli.program, "predict", "model", "-", "-o", "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        while not list(Path().glob(".polytome-*")):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "model"]


def test_the_options_page_is_current(cli):
    page = Path(__file__).parents[2] / "docs/options.md"
    assert page.read_text() == cli("options").stdout, "run: build/polytome options >docs/options.md"
