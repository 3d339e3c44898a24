"""Batch prediction on Dask. An estimator pickles as its model file, so any worker can run it."""

import tempfile
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
from dask.distributed import Client
from sklearn.datasets import load_wine

import polytome


def predict(part: pd.DataFrame, model: polytome.AutoClassifier) -> pd.DataFrame:
    model.set_params(n_jobs=1)  # Dask already runs a task on every core.
    scores = pd.DataFrame(model.predict_proba(part), part.index, model.classes_).add_prefix("p_")
    return scores.assign(prediction=model.predict(part))


if __name__ == "__main__":
    x, y = load_wine(return_X_y=True, as_frame=True)
    model = polytome.AutoClassifier("fast").fit(x, y)

    # For a cluster, give Client the scheduler's address, and use a folder that all workers see.
    with (
        tempfile.TemporaryDirectory() as folder,
        Client(n_workers=2, dashboard_address=None) as client,
    ):
        dd.from_pandas(x, npartitions=4).to_parquet(Path(folder, "rows"))
        rows = dd.read_parquet(Path(folder, "rows"))
        shared = client.scatter(model, broadcast=True)  # Sent once to each worker.
        predictions = rows.map_partitions(predict, shared, meta=predict(x.head(1), model))
        result = predictions.compute()

    pd.testing.assert_frame_equal(result, predict(x, model))
    print(f"{len(result)} predictions, {(result.prediction == y).mean():.0%} of them right")
