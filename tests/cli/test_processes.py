"""Training under MPI."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from large_data import mpirun, objective, table, write_shards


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
