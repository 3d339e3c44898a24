"""What the tests of streaming, checkpoints and several processes share."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.datasets import dump_svmlight_file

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
