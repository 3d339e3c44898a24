"""Data past the memory, shards, checkpoints and several processes."""

import contextlib
import io
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from safetensors.numpy import load_file
from sklearn.datasets import dump_svmlight_file

import polytome

FIXTURES = Path(__file__).parents[1] / "fixtures"
SMALL = ["--memory", "1M"]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def table(rows=30_000, classes=5):
    """Sorted by class, of which the last has two rows."""
    random = np.random.default_rng(0)
    y = np.sort(random.integers(0, classes, rows))
    y[-2:] = classes
    x = random.normal(size=(rows, 6)) + random.normal(size=(classes + 1, 6))[y]
    frame = pd.DataFrame((x * [1, 10, 100, 1, 1, 1] + [0, 0, 0, 1.7e9, 0, 0]).round(3)).add_prefix(
        "x"
    )
    return frame.assign(label=[f"c{label}" for label in y])


def write_sparse(rows=20_000):
    random = np.random.default_rng(0)
    x = scipy.sparse.random_array((rows, 400), density=0.02, rng=random, format="csr")
    y = (x @ random.normal(size=(400, 4)) + random.gumbel(size=(rows, 4))).argmax(axis=1)
    order = np.argsort(y)
    dump_svmlight_file(scipy.sparse.csr_matrix(x[order]), y[order], "data.csv", zero_based=False)


def objective(cli, model="model"):
    return cli.inspect(model)["members"][0]["history"][-1]["loss"]


def write_shards(frame, *ends):
    Path("parts").mkdir()
    for number, (start, end) in enumerate(zip([0, *ends], [*ends, len(frame)], strict=True)):
        columns = frame.columns[:: -1 if number == 1 else 1]
        frame[start:end][columns].to_csv(f"parts/{number}.csv", index=False)
    Path("parts/_SUCCESS").touch()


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


def mpirun(cli, ranks, *arguments):
    command = [
        "mpirun",
        "--allow-run-as-root",
        "--oversubscribe",
        "--mca",
        "btl",
        "self,vader",
        "-n",
        ranks,
    ]
    command += [cli.program, "train", *arguments, "-o", "model"]
    environment = os.environ | {
        "ASAN_OPTIONS": "detect_leaks=0"
    }  # Open MPI keeps what it allocates.
    return subprocess.run(
        [*map(str, command)],
        capture_output=True,
        text=True,
        timeout=120,
        env=environment,
        check=False,
    )


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("parts", "--C 1"),
        ("parts", "--C 1 --memory 1M --class-weight c0=3"),
        ("data.csv", "--C 1"),
        ("parts", "--hidden 8 --batch-size 99999 --epochs 30 --patience 0 --learning-rate 0.03"),
    ],
)
def test_ranks_reach_one_objective(cli, data, options):
    frame = table()
    frame.to_csv("data.csv", index=False)
    write_shards(frame, 50, 4_000, 21_000)
    cli.train(data, *options.split())
    alone = objective(cli)
    for ranks in (2, 4):
        result = mpirun(cli, ranks, data, *options.split())
        assert result.stderr.count(f"{ranks} processes share") == 1, result.stderr
        assert result.returncode == 0
        assert cli.inspect()["classes"][-1] == "c5"
        assert objective(cli) == pytest.approx(alone, rel=1e-4)


@pytest.mark.parametrize(
    "options", ["--hidden 16 --epochs 3 --checkpoint state --memory 1M", "--effort fast"]
)
def test_ranks_train_in_minibatches(cli, options):
    write_shards(table(), 3)
    cli.train("parts", *options.split())
    alone = cli.evaluate("parts")["accuracy"]
    assert mpirun(cli, 2, "parts", *options.split()).returncode == 0
    assert cli.evaluate("parts")["accuracy"] == pytest.approx(alone, abs=0.01)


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


def test_mpich_shares_the_rows(cli):
    table(3_000).to_csv("data.csv", index=False)
    command = [
        "mpirun.mpich",
        "-n",
        "2",
        cli.program,
        "train",
        "data.csv",
        "-o",
        "model",
        "--C",
        "1",
    ]
    # MPICH's transport hooks the calls that AddressSanitizer does.
    environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0", "UCX_MEM_EVENTS": "no"}
    notes = subprocess.run(
        command, capture_output=True, text=True, timeout=120, env=environment
    ).stderr
    assert notes.count("2 processes share") == 1, notes
    assert cli.evaluate("data.csv")["accuracy"] > 0.7


def test_srun_tasks_that_mpi_does_not_join_are_refused(cli, blobs):
    blobs()
    environment = os.environ | {"SLURM_STEP_NUM_TASKS": "2", "ASAN_OPTIONS": "detect_leaks=0"}
    message = cli.fails("train", "data.csv", "-o", "model", env=environment, status=2)
    assert "each would train alone" in message


@pytest.mark.parametrize(
    "variable", ["OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE"]
)
def test_ranks_on_one_machine_divide_its_cores(variable):
    script = "from polytome import _native; print(_native.available_threads())"
    environment = os.environ | {variable: str(os.cpu_count())}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"1\n"


def test_one_ranks_error_ends_all(cli):
    write_shards(table(3_000), 2_000)
    Path("parts/1.csv").write_text(Path("parts/1.csv").read_text() + "1,2\n")
    result = mpirun(cli, 2, "parts", "--C", 1)
    assert result.returncode == 1
    assert "parts/1.csv, row 1002: 2 cells" in result.stderr
    assert not Path("model").exists()
