"""Training that goes on from a checkpoint or from a model."""

import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from large_data import FIXTURES, slow, table, write_sparse
from safetensors.numpy import load_file


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("table", "--hidden 32,16 --dropout 0.1 --epochs 25 --min-delta 0.003"),
        ("table", "--hidden 16 --epochs 12 --schedule cosine --memory 1M"),
        ("labels", "--hidden 8 --per-label --epochs 6"),
        ("table", "--C 100 --tolerance 1e-9 --memory 1M"),
        ("sparse", "--C 100 --tolerance 1e-9"),
        slow("table", "--effort fast"),
        slow("labels", "--effort fast --memory 1M"),
        ("sparse", "--hidden 8 --optimizer adamw --l2 0.001 --patience 0 --epochs 10"),
    ],
)
def test_a_killed_run_resumes_to_the_same_bytes(cli, kind, options):
    frame = table()
    if kind == "labels":
        frame = frame.drop(columns="label").assign(
            **{f"label_{j}": 1 * (frame[f"x{j}"] > 0) for j in (0, 1, 2)}
        )
    write_sparse() if kind == "sparse" else frame.to_csv("data.csv", index=False)
    start = time.monotonic()
    cli.train("data.csv", *options.split(), model="whole")
    seconds = time.monotonic() - start
    call = ["train", "data.csv", "-o", "model", *options.split(), "--checkpoint", "state"]
    for share in np.random.default_rng(0).random(4):
        Path("state").unlink(missing_ok=True)
        with subprocess.Popen([cli.program, *call, "-q"]) as process:
            while not Path("state").exists() and process.poll() is None:
                time.sleep(0.001)
            time.sleep(share * seconds / 2)
            process.kill()
        assert "Resuming from state" in cli(*call, "--resume").stderr
        assert Path("model").read_bytes() == Path("whole").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        "--hidden 64,64 --batch-size 2 --epochs 2 --dropout 0.1 --schedule linear",
        "--hidden 64,64 --batch-size 2 --epochs 2 --memory 1M",
    ],
)
def test_sigterm_saves_a_checkpoint_within_an_epoch(cli, options):
    table(100_000).to_csv("data.csv", index=False)
    cli.train("data.csv", *options.split(), model="whole")
    call = ["train", "data.csv", "-o", "model", *options.split(), "--checkpoint", "state"]
    with subprocess.Popen([cli.program, *call, "-q"]) as process:
        while not Path("state").exists() and process.poll() is None:
            time.sleep(0.001)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert load_file("state")["steps_in_epoch"][0] > 0
    assert "Resuming from state" in cli(*call, "--resume").stderr
    assert Path("model").read_bytes() == Path("whole").read_bytes()


def test_a_checkpoint_belongs_to_one_run(cli, blobs):
    blobs()
    call = ["train", "data.csv", "-o", "model", "--hidden", 4, "--checkpoint"]
    assert "is not a checkpoint" in cli.fails(*call, FIXTURES / "checkpoint-data.csv", status=2)
    assert "starts from the beginning" in cli(*call, "state", "--resume").stderr
    assert "without --class-weight" in cli.fails(
        *call, "state", "--resume", "--class-weight", "balanced", status=2
    )
    assert "with --seed 0" in cli.fails(*call, "state", "--resume", "--seed", 1, status=2)
    blobs(spread=1)
    assert "from other data" in cli.fails(*call, "state", "--resume")
    cli(*call, "state")  # A finished run's may be replaced.
    Path("state").write_bytes(Path("state").read_bytes()[:-9])
    assert "is damaged" in cli.fails(*call, "state", "--resume")


def test_a_streamed_version_1_checkpoint_resumes_with_its_own_encoder(cli):
    """Its sample missed most shops and the one large number, and has unlabelled rows."""
    rows = (
        f"{r % 7 + 5000 * (r == 9001)},S{r * r % 3001},{r % 5},"
        f"{'' if r % 9 == 0 else int(r % 7 > 3)}\n"
        for r in range(30_000)
    )
    Path("data.csv").write_text("x,shop,w,label\n" + "".join(rows))
    shutil.copy(FIXTURES / "version-1-streamed.checkpoint", "state")
    options = "--hidden 2 --epochs 40 --patience 0 --weight w --memory 1M --checkpoint state"
    for _ in range(2):  # The second time, the file is of the present version.
        assert "Resuming" in cli.train("data.csv", *options.split(), "--resume")
        assert len(cli.inspect()["members"][0]["history"]) == 40
        assert cli.evaluate("data.csv")["accuracy"] == 1


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_checkpoint_resumes(cli, version):
    shutil.copy(FIXTURES / f"version-{version}.checkpoint", "state")
    options = [
        FIXTURES / "checkpoint-data.csv",
        "--hidden",
        3,
        "--epochs",
        3000,
        "--patience",
        0,
        "--checkpoint",
        "state",
    ]
    assert "did not finish" in cli.fails("train", *options, "-o", "model", status=2)
    assert "Resuming" in cli.train(*options, "--resume")
    assert len(cli.inspect()["members"][0]["history"]) == 3000
    assert cli.evaluate(options[0])["accuracy"] == 1


@pytest.mark.parametrize("options", ["--C 1", "--hidden 8"])
@pytest.mark.parametrize("old", [("m", "z"), ("m", "x", "z")])
def test_init_adds_classes_after_the_old_ones(cli, blobs, options, old):
    frame = blobs([*old, "a"])
    frame[frame.label != "a"].to_csv("old.csv", index=False)
    cli.train("old.csv", *options.split(), model="old")
    if "hidden" in options:
        cli.train("data.csv", "--init", "old", "--learning-rate", 0, "--epochs", 1)
        after = cli.predict("old.csv").filter(regex="p_[^a]")
        before = cli.predict("old.csv", model="old").filter(like="p_")
        np.testing.assert_allclose(after.div(after.sum(axis=1), axis=0), before, atol=1e-5)
    assert "New classes: 'a'" in cli.train(
        "data.csv", "--init", "old", *(["--learning-rate", 0.02] * ("hidden" in options))
    )
    assert cli.inspect()["classes"] == [*old, "a"]
    assert cli.evaluate("data.csv")["accuracy"] > 0.98
    assert "names the input" in cli.fails(
        "train", "data.csv", "--init", "old", "-o", "old", status=2
    )
