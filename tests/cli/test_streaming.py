"""Data past the memory, and shards."""

import contextlib
import io
import os
import re
import resource
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from large_data import SMALL, mpirun, objective, slow, table, write_shards, write_sparse
from safetensors.numpy import load_file

import polytome


@pytest.mark.parametrize("kind", ["numbers", "mixed", "weights", "labels", "sparse"])
def test_streaming_reaches_the_objective_in_memory(cli, kind):
    frame, options = table(), ["--C", 1]
    if kind == "mixed":
        frame = frame.assign(id=range(len(frame)), side=np.where(frame.x0 > 0, "up", None))
        frame.loc[::5, "x1"] = np.nan
        frame.loc[::500, "label"] = ""
    if kind == "weights":
        frame = frame[:-2].assign(
            w=lambda rows: rows.index % 3 * rows.label.str[1].astype(int) + rows.index % 2
        )
        options += ["--weight", "w", "--class-weight", "balanced"]
    if kind == "labels":
        frame["label"] += np.where(frame.x4 > frame.x5, ";high", "")
        options += ["--label-separator", ";"]
    write_sparse() if kind == "sparse" else frame.to_csv("data.csv", index=False)
    assert "stream" not in cli.train("data.csv", *options, model="whole")
    assert "stream from" in cli.train("data.csv", *options, *SMALL)
    whole, streamed = cli.inspect("whole"), cli.inspect()
    assert (streamed["classes"], streamed["schema"]) == (whole["classes"], whole["schema"])
    assert objective(cli) == pytest.approx(objective(cli, "whole"), rel=1e-3)
    ours, theirs = (
        cli.predict("data.csv", model=name).filter(like="p_") for name in ("model", "whole")
    )
    assert abs(ours - theirs).mean(axis=None) < 1e-3


@pytest.mark.parametrize("options", ["--hidden 16 --epochs 4", "--effort fast"])
def test_a_sorted_file_is_well_shuffled(cli, options):
    table(60_000).to_csv("data.csv", index=False)
    cli.train("data.csv", *options.split())
    expected = cli.evaluate("data.csv")["accuracy"]
    for threads in (1, 2):
        cli.train("data.csv", *options.split(), *SMALL, "--threads", threads, model=threads)
    assert Path("1").read_bytes() == Path("2").read_bytes()
    Path("1").rename("model")
    assert cli.evaluate("data.csv")["accuracy"] == pytest.approx(expected, abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize("ranks", [1, 2])
def test_types_and_vocabularies_come_from_all_the_rows(cli, ranks):
    """The sample has few of the stores and words, and no salary twice."""
    random, rows = np.random.default_rng(0), 60_000
    store, word = random.integers(0, 12_000, (2, rows))
    pd.DataFrame(
        {
            "order": [f"N{number}" for number in random.permutation(rows)],
            "store": [f"S{number}" for number in store],
            "salary": random.integers(0, 3 * rows, rows),
            "note": [f"re w{number} at {time}" for time, number in enumerate(word)],
            "label": (store % 2) + (word % 2),
        }
    ).to_csv("data.csv", index=False)
    cli.train("data.csv", "--C", 1, "--tolerance", 0.1, model="whole")
    assert mpirun(cli, ranks, "data.csv", "--C", 1, "--tolerance", 0.1, *SMALL).returncode == 0
    assert cli.inspect()["schema"] == cli.inspect("whole")["schema"]
    assert cli.inspect()["schema"]["feature_names"] == ["store", "salary", "note"]
    ours, theirs = load_file("model"), load_file("whole")
    assert {name: ours[name].shape for name in ours} == {n: theirs[n].shape for n in theirs}
    for name in ours:
        if "ngrams" in name or name.endswith("columns.2.weights"):
            np.testing.assert_array_equal(ours[name], theirs[name])


@pytest.mark.parametrize("change", ["shrinks", "is rewritten"])
def test_a_file_that_changes_between_passes_is_refused(tmp_path, change):
    path = tmp_path / "data.csv"
    table().to_csv(path, index=False)
    text = path.read_text()
    after = (
        text[: text.index("\n", len(text) // 2)]
        if change == "shrinks"
        else text[:-12] + "9" + text[-11:]
    )

    class Editor(io.StringIO):  # The notes on the columns come between the passes.
        def write(self, note):
            if note.startswith("Target"):
                path.write_text(after)

    with contextlib.redirect_stderr(Editor()), pytest.raises(ValueError, match="changed while"):
        polytome.SoftmaxRegression(memory="1M", verbose=True).fit(path, "label")


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("model", ["--C 1", slow("--effort fast")])
def test_rare_cells_that_the_sample_misses_still_count(cli, model, ranks):
    frame = table().assign(
        spike=0.0, seldom=np.nan, answer=lambda f: np.where(f.x0 > 0, "yes", "no")
    )
    frame.loc[[7_001, 19_003], ["spike", "seldom", "answer"]] = [
        [5e4, 1, "maybe"],
        [5e4, 2, "maybe"],
    ]
    frame.to_csv("data.csv", index=False)
    columns = [line for line in cli.train("data.csv", *model.split()).splitlines() if "'" in line]
    expected = cli.evaluate("data.csv")["accuracy"]
    notes = mpirun(cli, ranks, "data.csv", *model.split(), *SMALL).stderr
    assert [line for line in notes.splitlines() if "'" in line] == columns
    assert cli.evaluate("data.csv")["accuracy"] > expected - 0.01


def test_a_few_labelled_rows_fill_the_sample_first(cli):
    frame = table()
    frame.loc[frame.index % 300 > 0, "label"] = ""
    frame.to_csv("data.csv", index=False)
    for memory in ([], SMALL):
        notes = cli.train("data.csv", "--hidden", 8, *memory)
        assert "on 90 rows" in notes
        assert "copy of the label" not in notes


@pytest.mark.parametrize("options", ["--weight w --no-normalize-weights", "--class-weight c0=0"])
def test_rows_without_weight_count_as_they_do_in_memory(cli, options):
    table().assign(w=lambda frame: frame.index % 3).to_csv("data.csv", index=False)
    call = [
        "data.csv",
        "--hidden",
        8,
        "--epochs",
        3,
        "--patience",
        0,
        "--batch-size",
        64,
        *options.split(),
    ]
    plans = [
        re.search("Training .*", cli.train(*call, *memory, model=model))[0]
        for memory, model in (([], "whole"), (SMALL, "model"))
    ]
    assert plans[0] == plans[1]
    assert objective(cli) == pytest.approx(objective(cli, "whole"), rel=0.05)


def test_one_row_of_two_labels_makes_a_streamed_libsvm_file_multi_label(cli):
    write_sparse()
    Path("data.csv").write_text(Path("data.csv").read_text() + "0,1 3:1\n")
    cli.train("data.csv", "--C", 1, *SMALL)
    assert cli.inspect()["task"] == "multilabel"


def test_validation_rows_past_the_memory_are_sampled(cli):
    table().to_csv("data.csv", index=False)
    options = ["--hidden", 8, "--epochs", 2, "--valid", "data.csv"]
    assert "a sample of the 30,000 rows" in cli.train("data.csv", *options, *SMALL)
    last = cli.inspect()["members"][0]["history"][-1]
    assert last["validation_accuracy"] == pytest.approx(
        cli.evaluate("data.csv")["accuracy"], abs=0.04
    )


@pytest.mark.parametrize("options", [[], SMALL])
def test_idx_shards_may_differ_in_type(cli, options):
    random = np.random.default_rng(0)
    for name, code, kind in (("a", 8, "u1"), ("b", 13, ">f4")):
        labels = random.integers(0, 2, 8_000).astype("u1")
        pixels = random.integers(0, 100, (8_000, 16)) + 100 * labels[:, None]
        for part, values in (
            ("images-idx3", pixels.reshape(-1, 4, 4).astype(kind)),
            ("labels-idx1", labels),
        ):
            head = bytes([0, 0, code if values.ndim > 1 else 8, values.ndim])
            shape = np.array(values.shape, ">u4").tobytes()
            Path(f"{name}-{part}-ubyte").write_bytes(head + shape + values.tobytes())
    files = ["a-images-idx3-ubyte", "b-images-idx3-ubyte"]
    for order in (files, files[::-1]):
        cli.train(*order, "--C", 1, *options)
        assert cli.evaluate(*order)["accuracy"] == 1


def test_the_cache_has_no_name_and_its_troubles_are_clear(cli):
    table().to_csv("data.csv", index=False)
    call = ["train", "data.csv", "-o", "model", "--hidden", "4", *SMALL]
    Path("cache").mkdir()
    endless = [cli.program, *call, "--cache", "cache", "--epochs", "999999", "--patience", "0"]
    with subprocess.Popen(endless, stderr=subprocess.PIPE, text=True) as process:
        assert any("stream from cache" in line for line in process.stderr)
        assert list(Path("cache").iterdir()) == []
        process.kill()
    assert "tmpfs" in cli.fails(*call, "--cache", "/dev/shm", status=2)
    assert (
        "/dev/shm" not in cli(*call, "--epochs", 1, env=os.environ | {"TMPDIR": "/dev/shm"}).stderr
    )

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400, 400))

    assert "cannot write the cache in" in cli.fails(*call, preexec_fn=fill_the_disk)
    assert "cannot write state" in cli.fails(
        *call[:6], "--checkpoint", "state", preexec_fn=fill_the_disk
    )
    with Path("data.csv").open() as stream:
        assert "save it as a file" in cli.fails("train", "-", *call[2:], stdin=stream, status=2)
    assert "--group does not apply" in cli.fails(*call, "--group", "x0", status=2)
    assert "such as 512M" in cli.fails(*call[:6], "--memory", "lots", status=2)


def test_shards_are_one_table(cli):
    frame = table(600)
    frame.to_csv("data.csv", index=False)
    write_shards(frame, 100, 250)
    cli.train("data.csv", "--C", 1, model="whole")
    cli.train("parts", "--C", 1)
    assert Path("model").read_bytes() == Path("whole").read_bytes()
    parts = sorted(Path("parts").glob("*.csv"))
    assert cli.evaluate(*parts) == cli.evaluate("data.csv")
    pd.testing.assert_frame_equal(cli.predict(*parts), cli.predict("data.csv"))
    assert "names the input" in cli.fails("predict", "model", "parts", "-o", parts[1], status=2)

    Path(parts[2]).write_text(Path(parts[2]).read_text() + "1,2,x,4,5,6,c0\n")
    assert "row 352 of file 3, column 'x2'" in cli("predict", "model", "parts").stderr
    frame.drop(columns="x1").to_csv(parts[2], index=False)
    assert "2.csv lacks the column 'x1'" in cli.fails("evaluate", "model", "parts")


@pytest.mark.slow
@pytest.mark.parametrize("form", ["dense", "mixed", "sparse"])
@pytest.mark.parametrize(
    "model",
    ["--C 1", "--effort fast"]
    + [
        "--hidden 16 --epochs 8 --patience 0 --learning-rate 0.02 --batch-size 2048"
        f" --schedule {schedule}"
        for schedule in ("constant", "linear", "cosine", "plateau")
    ],
)
def test_every_place_for_the_rows_gives_the_same_quality(cli, model, form):
    """The places are memory, the disk, two ranks' memory, and two ranks' disks."""
    frame = table()
    if form == "mixed":
        shop = np.random.default_rng(0).integers(0, 400, len(frame))
        frame = frame.assign(shop=[f"S{n}" for n in shop], x2=frame.x2 + shop % 2 * 100)
        frame.loc[::7, "x1"] = np.nan
    write_sparse() if form == "sparse" else frame.to_csv("data.csv", index=False)
    cli.train("data.csv", *model.split())
    expected = cli.evaluate("data.csv")["accuracy"]
    for ranks, memory in ((1, SMALL), (2, []), (2, SMALL)):
        result = mpirun(cli, ranks, "data.csv", *model.split(), *memory)
        if form != "dense" and ranks > 1 and "--hidden" in model:
            assert "can train only --model linear" in result.stderr
            assert "stream from" not in result.stderr
            continue
        assert result.returncode == 0, result.stderr
        accuracy = cli.evaluate("data.csv")["accuracy"]
        assert accuracy > expected - 0.02, (ranks, memory)
        if "--hidden" in model:
            history = cli.inspect()["members"][0]["history"]
            assert min(epoch["learning_rate"] for epoch in history) > 0
            assert history[-1]["accuracy"] == pytest.approx(accuracy, abs=0.03)
