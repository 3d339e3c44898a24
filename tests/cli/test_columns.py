"""Column types, missing values, and what prediction makes of cells that training never saw."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

LINEAR = ["--C", 1]
each_model = pytest.mark.parametrize("options", [LINEAR, ["--hidden", 16], []], ids=str)


def types(cli):
    model = cli.inspect()
    names = model["schema"]["feature_names"]
    columns = model["encoder"].get("columns", [{"type": "number"}] * len(names))
    return {name: column["type"] for name, column in zip(names, columns, strict=True)}


def probabilities(cli, frame, *options):
    frame.to_csv("new.csv", index=False)
    return cli.predict("new.csv", *options).filter(like="p_").to_numpy()


def warnings_for(cli, frame):
    frame.to_csv("new.csv", index=False)
    return cli("predict", "model", "new.csv").stderr


def test_types_are_inferred_and_printed(cli, mixed):
    frame = mixed()
    notes = cli.train("data.csv", *LINEAR)
    assert types(cli) == {
        "age": "number",
        "income": "number",
        "city": "category",
        "zip": "category",
        "member": "boolean",
        "joined": "date",
        "remark": "text",
    }
    for line in ("2 categories: 'city', 'zip'", "1 date: 'joined'", "identifier: 'ref'"):
        assert line in notes
    assert cli.evaluate("data.csv")["accuracy"] > 0.9
    assert (probabilities(cli, frame.drop(columns="ref")) == probabilities(cli, frame)).all()


def test_options_override_types(cli, mixed):
    mixed()
    cli.train(
        "data.csv", *LINEAR, "--type", "zip=number", "--type", "age=category", "--drop", "re*"
    )
    assert types(cli).items() >= {"zip": "number", "age": "category"}.items()
    assert cli.inspect()["schema"]["unused_names"] == ["ref", "remark"]
    assert "COLUMN=" in cli.fails("train", "data.csv", "-o", "m", "--type", "age", status=2)
    assert "no column 'agee'" in cli.fails("train", "data.csv", "-o", "m", "--drop", "agee")


def test_the_encoding_matches_one_made_by_hand(cli, mixed):
    frame = mixed()[["age", "income", "city", "member", "label"]]
    frame.to_csv("data.csv", index=False)
    cli.train("data.csv", *LINEAR, "--tolerance", 1e-9)
    numbers = frame[["age", "income", "member"]].astype(float)
    x = np.c_[
        ((numbers - numbers.mean()) / numbers.std(ddof=0)).fillna(0),
        frame.income.isna(),
        pd.get_dummies(frame.city, dummy_na=True),
    ]
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(x, frame.label)
    np.testing.assert_allclose(probabilities(cli, frame), peer.predict_proba(x), atol=1e-4)


@pytest.mark.parametrize("spelling", ["NA", "NaN", "null", "?", "n/a", "#N/A"])
def test_every_spelling_of_missing_is_the_same(cli, mixed, spelling):
    frame = mixed()
    cli.train("data.csv", *LINEAR)
    frame.to_csv("other.csv", index=False, na_rep=spelling)
    cli.train("other.csv", *LINEAR, model="again")
    assert Path("again").read_bytes() == Path("model").read_bytes()


def test_validation_rows_shape_nothing(cli, blobs):
    frame = blobs().assign(city=["Oslo", "Rome"] * 60)
    frame.to_csv("data.csv", index=False)
    frame.assign(city="Lima", age=frame.age.mask(frame.index < 9) + 50).to_csv("v.csv", index=False)
    cli.train("data.csv", "--hidden", 4, "--valid", "v.csv")
    encoder = cli.inspect()["encoder"]
    assert encoder["columns"] == [{"type": "number"}] * 2 + [
        {"type": "category", "categories": ["Oslo", "Rome"]}
    ]
    assert encoder["fills"][0] == pytest.approx(frame.age.mean(), abs=1e-6)


@each_model
def test_constant_and_blank_columns_are_reported(cli, blobs, options):
    frame = blobs().assign(fixed=[np.nan] + [7.0] * 119, nothing=np.nan)
    frame.to_csv("data.csv", index=False)
    notes = cli.train("data.csv", *options)
    assert "Constant in the training rows: 'fixed'" in notes
    assert "Left out as blank: 'nothing'" in notes
    assert cli.evaluate("data.csv")["log_loss"] < 0.2
    moved = probabilities(cli, frame.assign(fixed=frame.fixed * 100))
    np.testing.assert_allclose(moved, probabilities(cli, frame), atol=1e-6)


@each_model
def test_later_gaps_and_spellings_follow_the_saved_schema(cli, blobs, options):
    frame = blobs().assign(doors=["2", "4", "5more"] * 40)
    frame.to_csv("data.csv", index=False)
    cli.train("data.csv", *options)
    some = frame[frame.doors == "2"]
    assert (probabilities(cli, some.assign(doors="2.0")) == probabilities(cli, some)).all()
    fill = cli.inspect()["encoder"]["fills"][0]
    expected = probabilities(cli, some.assign(age=fill))
    np.testing.assert_allclose(probabilities(cli, some.assign(age="")), expected, atol=1e-6)
    assert "filled in 40 missing cells of 'age'" in warnings_for(cli, some.assign(age=""))
    some.assign(age="old").to_csv("new.csv", index=False)
    assert "column 'age': 'old' is not a number" in cli.fails("predict", "model", "new.csv")


def test_an_unknown_category_is_neutral_and_counted(cli, blobs):
    frame = blobs(["a", "b"], spread=5)
    frame["city"] = np.where((frame.label == "a") & (frame.index % 2 == 0), "Oslo", "Rome")
    frame.to_csv("data.csv", index=False)
    cli.train("data.csv", *LINEAR)

    def logits(city):
        frame.assign(city=city).to_csv("new.csv", index=False)
        return cli.predict("new.csv", "--logits").logit_b

    np.testing.assert_allclose(logits("Lima"), (logits("Oslo") + 3 * logits("Rome")) / 4, atol=1e-5)
    assert logits(" OSLO").equals(logits("Oslo"))
    warning = warnings_for(cli, frame.assign(city="Lima"))
    assert "row 2, column 'city': 'Lima' was not learned" in warning
    assert "80 such cells" in warning


@pytest.mark.slow
@each_model
def test_thousands_of_categories(cli, options):
    codes = np.random.default_rng(0).integers(0, 3000, 30_000)
    frame = pd.DataFrame({"shop": [f"s{code}" for code in codes], "label": codes % 3})
    frame.to_csv("data.csv", index=False)
    cli.train("data.csv", *options)
    assert cli.inspect()["encoder"]["sparse"]
    assert cli.evaluate("data.csv")["accuracy"] > 0.99


def test_a_counter_is_left_out_and_a_copy_of_the_label_is_flagged(cli, blobs):
    frame = blobs()
    frame = frame.assign(n=range(1, 121), code=frame.label.map({"a": 7, "b": 1, "c": 4}))
    frame.assign(name=frame.label.str.upper()).to_csv("data.csv", index=False)
    notes = cli.train("data.csv", *LINEAR)
    assert "counter or identifier: 'n'" in notes
    assert "'code' is a copy of the label" in notes
    assert "'name' is a copy of the label" in notes
    assert "'age' is a copy" not in notes
    assert "identifier" not in cli.train("data.csv", *LINEAR, "--type", "n=number")


def test_one_odd_cell_leaves_a_column_numeric(cli, blobs):
    frame = blobs().astype({"dose": object})
    frame.loc[5, "dose"] = "<0.5"
    frame.to_csv("data.csv", index=False)
    assert "row 7, column 'dose': '<0.5' is not a number" in cli.train("data.csv", *LINEAR)
    assert types(cli)["dose"] == "number"


def test_types_come_from_every_row_not_only_the_first(cli, blobs):
    frame = blobs(counts=4000)
    late = frame.index >= 6000
    frame["doors"] = np.where(late, "5more", frame.index % 3)
    frame["extra"] = frame.dose.where(late)
    frame.to_csv("data.csv", index=False)
    cli.train("data.csv", *LINEAR)
    assert types(cli).items() >= {"doors": "category", "extra": "number"}.items()
    error = cli.fails("train", "-", "-o", "model", input=frame.to_csv(index=False))
    assert "--type 'doors=category'" in error


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%dT02:00:00+02:00"]
)
def test_dates_in_any_form_teach_the_weekend(cli, form):
    days = pd.Series(pd.date_range("2021-01-01", periods=400))
    frame = pd.DataFrame({"day": days, "label": days.dt.day_of_week >= 5})
    frame.to_csv("data.csv", index=False)
    cli.train("data.csv", *LINEAR)
    assert cli.evaluate("data.csv")["accuracy"] == 1
    respelled = frame.assign(day=days.dt.strftime(form))
    assert (probabilities(cli, respelled) == probabilities(cli, frame)).all()


def test_an_ambiguous_date_needs_its_order(cli):
    days = pd.Series(pd.date_range("2021-01-01", periods=400))
    frame = pd.DataFrame({"day": days, "label": days.dt.day_of_week >= 5})
    frame.to_csv("data.csv", index=False)
    cli.train("data.csv", *LINEAR)
    Path("new.csv").write_text("day\n01/05/2021\n")
    assert "'01/05/2021' could have its day" in cli.fails("predict", "model", "new.csv")
    assert cli.predict("new.csv", "--date-order", "dmy").prediction[0] == "True"
    assert cli.predict("new.csv", "--date-order", "mdy").prediction[0] == "False"
    frame.assign(day=days.dt.strftime("%d/%m/%Y")).to_csv("data.csv", index=False)
    cli.train("data.csv", *LINEAR)
    assert cli.predict("new.csv").prediction[0] == "True"


@each_model
def test_text_survives_case_accents_and_typos(cli, options):
    random = np.random.default_rng(0)
    topics = {
        "food": ["crème", "breakfast", "寿司が好き"],
        "sport": ["football", "marathon", "лыжи"],
    }
    filler = ["the", "very", "a", "today", "about", "some", "more", "was", "good"]
    rows = [
        (" ".join([*random.choice(filler, 4), random.choice(words)]), label)
        for label, words in topics.items()
        for _ in range(150)
    ]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv("data.csv", index=False)
    cli.train("data.csv", *options)
    Path("new.csv").write_text("text\nCRE\u0300ME!\nbrekfast\n寿司が\nfootbal\nЛЫЖИ\n")
    assert list(cli.predict("new.csv").prediction) == ["food"] * 3 + ["sport"] * 2
    assert b"breakfast" not in Path("model").read_bytes()


@pytest.mark.slow
@each_model
def test_threads_change_no_byte(cli, mixed, options):
    mixed(3000)
    short = (
        ["--epochs", 2]
        if "--hidden" in options
        else []
        if options
        else ["--effort", "fast", "--folds", 2]
    )
    cli.train("data.csv", *options, *short, "--threads", 1)
    cli.train("data.csv", *options, *short, "--threads", 3, model="again")
    assert Path("again").read_bytes() == Path("model").read_bytes()


def test_a_kept_column_may_be_a_feature(cli, mixed):
    frame = mixed()
    cli.train("data.csv", *LINEAR)
    arguments = ["--keep", "remark", "--keep", "age", "--format", "jsonl"]
    rows = map(json.loads, cli("predict", "model", "data.csv", *arguments).stdout.splitlines())
    kept = pd.DataFrame(rows)
    assert list(kept.remark) == list(frame.remark)
    assert list(kept.prediction) == list(cli.predict("data.csv").prediction)


def test_full_width_digits_are_numbers(cli, mixed):
    frame = mixed()
    cli.train("data.csv", "--C", 1)
    wide = {code: code + 0xFEE0 for code in b"-.0123456789"}
    frame["income"] = [str(value).translate(wide) for value in frame.income]
    frame.to_csv("wide.csv", index=False)
    assert cli.predict("wide.csv").equals(cli.predict("data.csv"))


def test_dates_saved_as_day_counts_are_refused(cli, mixed):
    frame = mixed()
    cli.train("data.csv", "--C", 1)
    frame.assign(joined=45000).to_csv("later.csv", index=False)
    assert "row 2, column 'joined': '45000' looks like" in cli.fails(
        "predict", "model", "later.csv"
    )
