import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file
from scipy.special import expit, softmax

FIXTURES = Path(__file__).parent.parent / "fixtures"


def test_columns_match_by_name(cli, blobs):
    frame = blobs()
    cli.train("data.csv")
    frame.assign(note="see, above")[["note", "dose", "age"]].to_csv("new.csv", index=False)
    assert cli.predict("new.csv").equals(cli.predict("data.csv"))
    frame[["age"]].to_csv("new.csv", index=False)
    assert "needs: 'dose'" in cli.fails("predict", "model", "new.csv")
    frame.rename(columns={"label": "truth"}).to_csv("new.csv", index=False)
    assert "lacks the target 'label'" in cli.fails("evaluate", "model", "new.csv")
    assert cli.evaluate("new.csv", "--target", "truth") == cli.evaluate("data.csv")


def test_many_chunks_stay_in_order(cli, blobs):
    blobs(spread=2)
    cli.train("data.csv", "--C", 1)
    frame = blobs(counts=20_000, spread=2).assign(id=range(60_000))
    frame.to_csv("new.csv", index=False)
    out = cli.predict("new.csv", "--keep", "id", "--keep", "age", "--threads", 3)
    assert list(out) == ["id", "age", "prediction", "p_a", "p_b", "p_c"]
    assert out[["id", "age"]].equals(frame[["id", "age"]])
    frame.tail(1).to_csv("one.csv", index=False)
    assert list(cli.predict("one.csv").iloc[0]) == list(out.iloc[-1, 2:])


def test_logits_and_top(cli, blobs):
    blobs(spread=2)
    cli.train("data.csv")
    p = cli.predict("data.csv").iloc[:, 1:].to_numpy()
    logits = cli.predict("data.csv", "--logits").iloc[:, 1:]
    np.testing.assert_allclose(softmax(logits, axis=1), p, atol=1e-6)
    top = cli.predict("data.csv", "--top", 2)
    assert list(top.class_1) == list(top.prediction)
    assert list(top.probability_2) == list(np.sort(p)[:, 1])

    blobs(["no", "yes"], spread=3)
    cli.train("data.csv")
    logit = cli.predict("data.csv", "--logits").logit_yes
    np.testing.assert_allclose(expit(logit), cli.predict("data.csv").p_yes, atol=1e-6)


def test_formulas_are_guarded_in_csv_and_exact_in_json(cli, blobs):
    labels = ["=1+1", "-1", "@SUM(A1)", "-1+2"]
    frame = blobs(labels, spread=0.2).assign(**{"=id": "+cmd|x"})
    cli.train("data.csv")
    frame.to_csv("new.csv", index=False)
    out = cli.predict("new.csv", "--keep", "=id")
    assert list(out.prediction.unique()) == ["'=1+1", "-1", "'@SUM(A1)", "'-1+2"]
    assert out["'=id"][0] == "'+cmd|x"
    lines = cli("predict", "model", "new.csv", "--keep", "=id", "--format", "jsonl").stdout
    rows = [json.loads(line) for line in lines.splitlines()]
    assert [row["prediction"] for row in rows] == list(frame.label)
    assert rows[0]["=id"] == "+cmd|x"


def test_labels_cannot_drive_the_terminal(cli, blobs):
    blobs(["\x1b[2Jboo", "b"])
    cli.train("data.csv")
    assert "\\x1b[2Jboo" in cli("evaluate", "model", "data.csv").stdout
    assert "\x1b" not in cli("inspect", "model").stdout


def test_the_model_is_a_safetensors_file_with_nothing_private(cli, blobs):
    frame = blobs(path="secret.csv")
    cli.train("secret.csv", "--hidden", 5, "--threads", 2)
    tensors = load_file("model")
    x = (frame[["age", "dose"]].to_numpy() - tensors["encoder.centers"]) * tensors["encoder.scales"]
    x = x @ tensors["members.0.layers.0.weights"] + tensors["members.0.layers.0.biases"]
    x = x.clip(0) @ tensors["members.0.layers.1.weights"] + tensors["members.0.layers.1.biases"]
    np.testing.assert_allclose(cli.predict("secret.csv").iloc[:, 1:], softmax(x, 1), atol=1e-6)
    assert b"secret" not in Path("model").read_bytes()
    assert b"threads" not in Path("model").read_bytes()


def test_damaged_models_are_explained(cli, blobs):
    blobs()
    cli.train("data.csv")
    assert "not a Polytome model" in cli.fails("predict", "data.csv", "model")
    Path("cut").write_bytes(Path("model").read_bytes()[:-1])
    assert "cut is damaged: it was cut short" in cli.fails("inspect", "cut")


@pytest.mark.parametrize("model", sorted(FIXTURES.glob("*.polytome")), ids=lambda path: path.stem)
def test_released_models_still_open_whole(cli, model):
    expected = pd.read_csv(
        model.with_suffix(".csv"), dtype={"prediction": str}, keep_default_na=False
    )
    rows = FIXTURES / f"{model.stem.split('-')[0]}.rows.csv"
    # Another instruction set may round a picture's feature to the next byte.
    tolerance = 1e-3 if "picture" in model.stem else 1e-6
    pd.testing.assert_frame_equal(cli.predict(rows, model=model), expected, atol=tolerance)
    assert_contains(cli.inspect(model), json.loads(model.with_suffix(".json").read_text()))


def assert_contains(found, recorded):
    """Later releases may say more about a model, but never less."""
    if isinstance(recorded, dict):
        for key in recorded.keys() - {"format_version"}:
            assert_contains(found[key], recorded[key])
    elif isinstance(recorded, list):
        for pair in zip(found, recorded, strict=True):
            assert_contains(*pair)
    else:
        assert found == recorded


def test_a_skipped_row_of_blank_cells_is_named(cli, blobs):
    blobs()
    cli.train("data.csv", "--C", 1)
    assert (
        "the first being row 3"
        in cli("predict", "model", "-", input="age,dose\n1,2\n,\n3,4\n").stderr
    )
    assert cli("predict", "model", "-", input="age,dose\n1,2\n\n3,4\n,\n,\n").stderr == ""
