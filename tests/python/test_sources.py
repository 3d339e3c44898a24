"""Parquet files, Arrow datasets and Dask."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

import polytome
from polytome import AutoClassifier, MLPClassifier, SoftmaxRegression


def embeddings(rows=300, dtype=np.float32, fixed=True):
    random = np.random.default_rng(0)
    y = np.sort(random.integers(0, 3, rows))
    x = (random.normal(size=(rows, 12)) + np.eye(12)[y] * 2).astype(dtype)
    lists = pa.FixedSizeListArray.from_arrays(x.ravel(), 12)
    return (
        pa.table(
            {"label": y, "e": lists if fixed else lists.cast(pa.large_list(lists.type.value_type))}
        ),
        x,
        y,
    )


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int8])
@pytest.mark.parametrize("fixed", [True, False])
def test_lists_are_columns(cli, dtype, fixed):
    table, x, y = embeddings(dtype=dtype, fixed=fixed)
    pq.write_table(table, "data.parquet", row_group_size=70)
    cli.train("data.parquet", "--C", 1, "--scale", "none")
    expected = SoftmaxRegression().fit(x, y).predict_proba(x)
    np.testing.assert_allclose(cli.predict("data.parquet").filter(like="p_"), expected, atol=2e-3)
    model = polytome.load("model")
    np.testing.assert_array_equal(model.predict_proba(table.slice(7)), model.predict_proba(x[7:]))
    assert model.feature_names_in_[11] == "e[11]"


def test_parquet_is_read_as_csv_is(cli, mixed):
    frame = mixed()
    frame.set_index(frame.index[::-1].astype(str)).to_parquet("data.parquet")
    cli.train("data.csv", "--C", 1, model="from_csv")
    cli.train("data.parquet", "--C", 1)
    pd.testing.assert_frame_equal(
        cli.predict("data.parquet"), cli.predict("data.csv", model="from_csv"), atol=1e-5
    )
    Path("cut.parquet").write_bytes(Path("data.parquet").read_bytes()[:-20])
    assert "cannot read cut.parquet as Parquet" in cli.fails("evaluate", "model", "cut.parquet")


def test_null_and_ragged_lists(cli):
    rows = {"e": [None, [1.0, None], [2.0, 3.0], [0.0, 1.0]], "label": list("abab")}
    pq.write_table(pa.table(rows), "data.parquet")
    cli.train("data.parquet", "--C", 1)
    assert cli.inspect()["encoder"]["fills"] == [1, 2]
    rows["e"][3].append(5)
    pq.write_table(pa.table(rows), "data.parquet")
    assert "row 4, column 'e[0]': the list has 3 values" in cli.fails(
        "evaluate", "model", "data.parquet"
    )


def test_a_dataset_larger_than_memory(cli, capfd):
    table, x, y = embeddings(30_000)
    pq.write_to_dataset(table, "parts", max_rows_per_file=9_000, row_group_size=3_000)
    dataset = pyarrow.dataset.dataset("parts")
    expected = SoftmaxRegression().fit(x, y).predict_proba(x)
    for source in (dataset, "parts", sorted(Path("parts").iterdir()), table):
        model = SoftmaxRegression(memory="1M", verbose=True).fit(source, "label")
        assert "stream from" in capfd.readouterr().err
        np.testing.assert_allclose(model.predict_proba(dataset), expected, atol=3e-3)
    for estimator in (MLPClassifier(max_iter=3, memory="1M"), AutoClassifier("fast", memory="1M")):
        assert estimator.fit(dataset, "label").score(dataset, y) > 0.84
    assert (
        SoftmaxRegression(column_types={"label": "identifier"})
        .fit(dataset, y)
        .score(table.to_reader(), y)
        > 0.84
    )
    assert list(SoftmaxRegression().fit(table.to_reader(), "label").classes_) == [0, 1, 2]
    with pytest.raises(ValueError, match="cannot be read twice"):
        SoftmaxRegression(memory="1M").fit(table.to_reader(), "label")


def test_the_dask_example(cli):
    example = Path(__file__).parents[2] / "examples/dask_predictions.py"
    assert "178 predictions" in subprocess.check_output(
        [sys.executable, example], text=True, timeout=200
    )
