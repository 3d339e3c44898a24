from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize(
    "labels",
    [
        ["1", "2", "3"],
        ["-1", "+1"],
        ["10", "500"],
        ["2", "10"],
        ["01", "02", "1", "10"],
        ["0.5", "1.5"],
        ["False", "True"],
        ["a, b", "größe", 'say "hi"'],
        ["12345678901234567890", "12345678901234567891"],
    ],
)
def test_labels_come_back_as_given_and_in_order(cli, blobs, labels):
    frame = blobs(labels)
    cli.train("data.csv")
    assert cli.inspect()["classes"] == labels
    assert list(cli.predict("data.csv").prediction) == list(frame.label)


def test_a_class_of_one_row_is_trained_on(cli, blobs):
    blobs(counts=[30, 30, 1])
    cli.train("data.csv")
    assert cli.predict("data.csv").p_c.iloc[-1] > 0.5


def test_numbers_match_by_value(cli, blobs):
    blobs(["1", "2"])
    cli.train("data.csv", "--C", 1)
    blobs(["1.0", "2e0"], path="later.csv")
    assert cli.evaluate("later.csv")["accuracy"] == 1
    blobs(["1.0", "2", "1"])
    assert "are one class" in cli.train("data.csv", "--C", 1)
    assert cli.inspect()["classes"] == ["1", "2"]


def test_blank_labels_are_left_out_and_counted(cli, blobs):
    blobs(["a", "b", ""], counts=[40, 40, 7])
    assert "Left out 7 rows" in cli.train("data.csv")
    scores = cli.evaluate("data.csv")
    assert (scores["rows"], scores["unlabelled_rows"]) == (80, 7)


def test_a_bare_na_is_a_class(cli, blobs):
    blobs(["EU", "NA"])
    assert "'NA' is taken as a class" in cli.train("data.csv")
    assert cli.inspect()["classes"] == ["EU", "NA"]


def test_na_is_missing_where_r_or_an_option_says_so(cli, blobs):
    blobs(["EU", "US", "NA"])
    assert "Left out 40 rows" in cli.train("data.csv", "--missing-label", "NA")
    assert cli.evaluate("data.csv")["unlabelled_rows"] == 40
    text = Path("data.csv").read_text()
    Path("r.csv").write_text(text.replace("EU", '"EU"').replace("US", '"NA"'))
    assert "Left out 40 rows" in cli.train("r.csv")
    assert cli.inspect()["classes"] == ["EU", "NA"]


def test_fifty_sorted_rows_are_split_by_class(cli, blobs):
    blobs(["a", "b"], counts=[40, 10])
    assert "validating on 5 rows" in cli.train("data.csv", "--hidden", 64)
    assert cli.evaluate("data.csv")["accuracy"] == 1


def test_labels_that_all_differ_from_the_models_are_an_error(cli, blobs):
    blobs()
    cli.train("data.csv")
    blobs(["a.", "b.", "c."], path="later.csv")
    assert "labels do not match" in cli.fails("evaluate", "model", "later.csv")
    assert "'a.'" in cli.fails("train", "data.csv", "--valid", "later.csv", "-o", "model")


def test_lists_of_labels_equal_columns_of_them(cli, blobs):
    frame = blobs(["x", "x; y", "y", ""], spread=2).rename(columns={"label": "tags"})
    frame.to_csv("lists.csv", index=False)
    columns = frame.assign(**{tag: frame.tags.str.contains(tag) for tag in "xy"})
    columns.drop(columns="tags").to_csv("columns.csv", index=False)
    assert "give --label-separator ';'" in cli.train("lists.csv", "--C", 1)
    cli.train("columns.csv", "--C", 1, "--target", "x", "--target", "y")
    predictions, scores = cli.predict("lists.csv"), cli.evaluate("columns.csv")
    assert cli.evaluate("lists.csv", "--target", "tags", "--label-separator", ";") == scores
    cli.train("lists.csv", "--C", 1, "--target", "tags", "--label-separator", ";")
    assert cli.predict("lists.csv").equals(predictions)
    assert cli.evaluate("lists.csv") == scores
    assert scores["rows"] == 160


def test_targets_that_are_not_classes_are_refused(cli, blobs):
    blobs(["a"])
    assert "only one class, 'a'" in cli.fails("train", "data.csv", "-o", "model")
    blobs(np.linspace(0, 1, 30), counts=1)
    assert "measurements" in cli.fails("train", "data.csv", "-o", "model")
    blobs(range(10_001), counts=2)
    assert "more than 10,000" in cli.fails("train", "data.csv", "-o", "model")
    assert not Path("model").exists()


def test_an_unseen_class_is_wrong_and_named(cli, blobs):
    blobs()
    cli.train("data.csv")
    blobs(["a", "b", "zebra"], path="later.csv")
    scores = cli.evaluate("later.csv")
    assert scores["accuracy"] == pytest.approx(2 / 3)
    assert scores["unseen_classes"] == ["zebra"]
    assert "count as wrong: 'zebra'" in cli("evaluate", "model", "later.csv").stdout
    assert "training lacks: 'zebra'" in cli.train("data.csv", "--valid", "later.csv")


def test_the_default_target(cli, blobs):
    frame = blobs()
    frame[["label", "age", "dose"]].rename(columns={"label": "Class"}).to_csv("a.csv", index=False)
    assert "Target: 'Class'" in cli.train("a.csv")
    frame.rename(columns={"label": "kind"}).to_csv("b.csv", index=False)
    assert "Target: 'kind'" in cli.train("b.csv")
    frame.assign(target=1).to_csv("c.csv", index=False)
    assert "several columns could be" in cli.fails("train", "c.csv", "-o", "model")


@pytest.mark.parametrize("options", [["--C", 10], [], ["--hidden", 16, "--per-label"]])
def test_multi_label_with_unknown_cells(cli, blobs, options):
    frame = blobs(list("abcd"), counts=100, spread=0.3).drop(columns="label")
    frame["label_east"] = (frame.age > 2).astype(int)
    frame["label_high"] = (frame.age + frame.dose > 0).astype(int)
    masked = frame.astype({"label_east": object})
    masked.loc[(frame.label_east == 1) & (frame.index % 4 > 0), "label_east"] = ""
    masked.to_csv("data.csv", index=False)
    cli.train("data.csv", *options)
    assert len(cli.inspect()["members"]) == (2 if "--per-label" in options else 1) or not options
    expected = np.repeat(["label_east;label_high", "label_high", "", ""], 100)
    assert list(cli.predict("data.csv").prediction) == list(expected)
