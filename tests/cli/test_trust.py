"""What Polytome reports about a model must hold on new data."""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import polytome

sys.path.append(str(Path(__file__).parents[2] / "bench"))
import known_truth

FAST = ["--effort", "fast"]
STREAMED = [*FAST, "--memory", "1M"]


def train(cli, frame, *options):
    """Returns the notes."""
    pd.DataFrame(frame).to_csv("data.csv", index=False)
    return cli.train("data.csv", *(options or FAST))


def scores(cli):
    return {score["name"]: score for score in cli.inspect()["validation"]["scores"]}


def caveats(cli):
    return {(c["kind"], c["column"], *c["classes"]) for c in cli.inspect()["caveats"]}


def noise(rows, columns=4, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, columns)).round(4)).add_prefix("x")
    return frame.assign(label=random.choice(["a", "b"], rows))


@pytest.mark.slow
def test_intervals_cover_the_accuracy_on_fresh_rows(cli, tmp_path):
    trials = [
        known_truth.try_kind(cli.program, tmp_path, kind, rows, seed, *FAST, "--threads", "1")
        for kind in known_truth.KINDS
        for seed, rows in enumerate([100, 400, 1500])
    ]
    assert np.mean([trial.is_covered for trial in trials]) >= 0.85
    assert max(trial.widths_too_high for trial in trials) < 2
    assert 0.88 <= np.mean([trial.set_coverage for trial in trials]) <= 0.94
    assert np.mean([trial.recall for trial in trials if trial.recall is not None]) > 0.87


@pytest.mark.parametrize(
    ("originals", "bits", "copies", "options"),
    [
        (300, 40, 10, FAST),
        (300, 10, 10, FAST),
        (300, 7, 5, FAST),
        (40, 30, 100, FAST),
        pytest.param(1000, 40, 20, STREAMED, marks=pytest.mark.slow),
    ],
)
def test_copies_of_random_labels_score_no_better_than_chance(cli, originals, bits, copies, options):
    frame = noise(originals, bits)
    frame.iloc[:, :bits] = np.sign(frame.iloc[:, :bits])
    train(cli, pd.concat([frame] * copies).sample(frac=1, random_state=0), *options)
    accuracy = scores(cli)["accuracy"]
    assert accuracy["low"] < accuracy["baseline"] + 0.02
    assert accuracy["value"] < 0.7


@pytest.mark.parametrize("stamp", [lambda row: 1_700_000_000 + 977 * row, "seen on ward {}".format])
def test_copies_that_differ_only_in_a_stamp_share_a_fold(cli, stamp):
    frame = pd.concat([noise(200, 8)] * 4).sample(frac=1, random_state=0)
    train(cli, frame.assign(stamp=[stamp(row) for row in range(800)]))
    assert scores(cli)["accuracy"]["low"] < 0.53


def test_copies_with_a_few_wrong_labels_share_a_fold(cli):
    frame = pd.concat([noise(40, 8)] * 60)
    flips = np.random.default_rng(0).random(len(frame)) < 0.1
    assert "found 2,360" in train(cli, frame.assign(label=(frame.label == "a") != flips))


def test_an_oversampled_class_does_not_vouch_for_itself(cli):
    frame = noise(600, 10).assign(label=["rare"] * 30 + ["usual"] * 570)
    train(cli, pd.concat([frame, frame[:30].sample(540, replace=True, random_state=0)]))
    assert scores(cli)["accuracy"]["value"] < 0.7


def test_copies_in_another_case_or_punctuation_share_a_fold(cli):
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in random.integers(0, 3000, 8)) for _ in range(300)]
    variants = texts + [text.upper().replace(" ", ", ") + "!" for text in texts]
    notes = train(cli, {"text": variants, "label": [*random.choice(["a", "b"], 300)] * 2})
    assert "found 300" in notes
    assert scores(cli)["accuracy"]["value"] < 0.62


@pytest.mark.parametrize("options", [FAST, pytest.param(STREAMED, marks=pytest.mark.slow)])
def test_chance_repeats_of_correlated_and_redundant_columns_are_not_copies(cli, options):
    random = np.random.default_rng(0)
    rows = 20_000 if options is STREAMED else 3000
    x = random.normal(size=(rows, 6)) + random.normal(size=(rows, 1)) > 0
    frame = pd.DataFrame(x.astype(int)).add_prefix("x").assign(again=x[:, 0])
    labels = x[:, :3].sum(1) % 2
    assert "Copies" not in train(cli, frame.assign(label=labels), *options)
    assert scores(cli)["accuracy"]["value"] > 0.97


IDENTIFIERS = {
    "with a blank": lambda random: np.where(np.arange(400) == 7, np.nan, np.arange(400)),
    "with gaps": lambda random: 5000 + random.integers(1, 60, 400).cumsum(),
    "descending": lambda random: 900_000 - 7 * np.arange(400),
    "in two blocks": lambda random: np.r_[1000:1200, 70_000:70_200],
    "in two ranges, with gaps": lambda random: (
        random.integers(1, 60, 400).cumsum() + np.repeat([0, 10**6], 200)
    ),
    "shuffled": lambda random: random.permutation(400) + 1,
    "unsorted in each class": lambda random: (
        np.r_[random.permutation(200), random.permutation(200) + 200] + 10_001
    ),
}


@pytest.mark.parametrize("values", IDENTIFIERS.values(), ids=IDENTIFIERS)
def test_an_identifier_is_found_from_its_values(cli, values):
    frame = noise(400).sort_values("label").assign(customerid=values(np.random.default_rng(0)))
    train(cli, frame)
    assert cli.inspect()["schema"]["unused_names"] == ["customerid"]
    assert scores(cli)["accuracy"]["value"] < 0.6


MEASUREMENTS = {
    "one run at each setting": lambda random: random.permutation(np.arange(40, 340)),
    "incomes": lambda random: random.lognormal(11, 0.5, 300).round(),
    "sorted incomes": lambda random: np.sort(random.lognormal(11, 0.5, 300).round()),
    "timestamps": lambda random: np.sort(random.integers(1.6e9, 1.7e9, 300)),
    "ages": lambda random: random.integers(18, 60, 300),
    "sorted ages": lambda random: np.sort(random.integers(0, 60, 300)),
    "doses": lambda _: 5 * np.arange(1, 301),
}


@pytest.mark.parametrize("values", MEASUREMENTS.values(), ids=MEASUREMENTS)
def test_a_measurement_stays_and_is_named_if_it_settles_the_label(cli, values):
    value = values(np.random.default_rng(0))
    train(cli, noise(300).assign(value=value, label=value > np.median(value)))
    assert caveats(cli) == {("settles_label", "value")}
    assert scores(cli)["accuracy"]["value"] > 0.95


def visits(patients, each, spell):
    random = np.random.default_rng(0)
    of_row = random.permutation(np.arange(patients).repeat(each))
    frame = noise(patients, 8).iloc[of_row].assign(patient=[spell(p) for p in of_row])
    frame.iloc[:, :8] += random.normal(0, 0.05, (len(frame), 8)).round(4)
    return frame


@pytest.mark.parametrize("spell", [int, "P{}".format], ids=["number", "code"])
@pytest.mark.parametrize(
    ("patients", "each", "options"),
    [(100, 6, FAST), pytest.param(15_000, 2, STREAMED, marks=pytest.mark.slow)],
)
def test_a_patients_visits_are_held_out_together(cli, spell, patients, each, options):
    notes = train(cli, visits(patients, each, spell), *options)
    assert caveats(cli) == {("subject_left_out", "patient")}
    assert scores(cli)["accuracy"]["low"] < 0.55
    assert "patient" not in cli.inspect()["schema"]["feature_names"]
    assert len(cli.predict("data.csv")) == patients * each
    undo = re.search(r"undo this with --type '(.*)'", notes)[1]
    if options is FAST:
        cli.train("data.csv", *FAST, "--type", undo)
        assert scores(cli)["accuracy"]["value"] > 0.9


@pytest.mark.parametrize(
    "spell", [lambda rank: 101 + rank, lambda rank: "abcdefghij"[rank % 10] * (1 + rank // 10)]
)
def test_patients_in_the_order_of_their_labels_are_found_by_their_likeness(cli, spell):
    frame = visits(30, 40, int).sort_values(["label", "patient"])
    train(cli, frame.assign(patient=[spell(rank) for rank in pd.factorize(frame.patient)[0]]))
    assert caveats(cli) == {("subject_left_out", "patient")}


@pytest.mark.parametrize("visits_each", [1, 6])
def test_an_array_is_screened_too(visits_each):
    frame = visits(600 // visits_each, visits_each, int).sort_values(["label", "patient"])
    x = np.c_[frame.iloc[:, :8], pd.factorize(frame.patient)[0]]
    with pytest.warns(polytome.DataWarning, match="Column 'x8' (is a counter|has one label)"):
        model = polytome.AutoClassifier("fast").fit(x, frame.label)
    assert model.scores_["accuracy"].low < 0.56
    np.testing.assert_array_equal(
        model.predict_proba(x), model.predict_proba(x + 1e6 * np.eye(9)[8])
    )


def test_patients_are_found_for_several_labels_and_for_a_network(cli):
    frame = visits(100, 6, "P{}".format)
    frame = frame.assign(label_a=frame.label == "a", label_b=frame.patient < "P5").drop(
        columns="label"
    )
    train(cli, frame, "--hidden", 8, "--epochs", 2)
    assert caveats(cli) == {("subject_left_out", "patient")}


def test_a_column_that_gives_the_label_away_is_named_everywhere(cli):
    frame = noise(600)
    ill, random = frame.label == "a", np.random.default_rng(1)
    frame["ward"] = np.where(ill, random.choice(["C", "D"], 600), random.choice(["E", "F"], 600))
    frame["dose"] = np.where(ill, random.random(600), np.nan)
    frame["code"] = ill * 7
    frame["honest"] = ill + random.normal(0, 0.5, 600)
    frame["gappy"] = np.where(random.random(600) < 0.3, np.nan, frame.x0)
    notes = train(cli, frame, *FAST, "--report", "report.html")
    assert caveats(cli) == {
        ("settles_label", "ward"),
        ("blank_for_one_class", "dose", "b"),
        ("copies_label", "code"),
    }
    for text in (notes, cli("inspect", "model").stdout):
        assert "--drop 'ward'" in text
        assert "'dose' is blank only for 'b'" in text
    assert "settles the label by itself" in Path("report.html").read_text()


@pytest.mark.slow
def test_no_honest_column_is_left_out_or_called_a_leak(cli, shared):
    for path in sorted((shared / "suite").iterdir()):
        notes = cli.train(path, *FAST, "--time-limit", 0.01)
        assert (path.name, caveats(cli) - {c for c in caveats(cli) if not c[1]}) == (
            path.name,
            set(),
        )
        assert "counter or identifier" not in notes


def test_rows_that_cannot_be_held_out_count_as_wrong(cli, blobs):
    blobs(["a", "b", *"cdefghijkl"], [45, 45, *[1] * 10], spread=0.1)
    assert "10 rows could not be held out" in cli.train("data.csv", *FAST)
    assert scores(cli)["accuracy"]["value"] == pytest.approx(0.9)
    assert scores(cli)["balanced_accuracy"]["value"] == pytest.approx(2 / 12)


TARGETS = {
    "price": lambda random, rows: random.integers(50_000, 52_000, rows),
    "dollars": lambda random, rows: [f"${n}" for n in random.normal(500, 90, rows).astype(int)],
    "age": lambda random, rows: random.integers(18, 90, rows),
    "rounded measurement": lambda random, rows: random.normal(5, 1, rows).round(1),
    "sentence": lambda random, rows: [
        f"it was {n} days late" for n in random.integers(0, rows, rows)
    ],
    "identifier": lambda random, rows: [f"R{row}" for row in range(rows)],
}


@pytest.mark.parametrize("rows", [2000, 30_000])
@pytest.mark.parametrize("values", TARGETS.values(), ids=TARGETS)
def test_a_target_without_classes_is_refused_with_the_likely_one(cli, values, rows):
    if rows > 2000 and values is TARGETS["price"]:
        values = lambda random, rows: random.integers(50_000, 500_000, rows)  # noqa: E731
    frame = noise(rows).rename(columns={"label": "outcome"})
    frame.assign(last=values(np.random.default_rng(0), rows)).to_csv("data.csv", index=False)
    assert "--target, such as 'outcome'" in cli.fails("train", "data.csv", "-o", "model")


def test_a_user_can_insist_on_the_classes(cli):
    train(
        cli, noise(100).assign(label=np.arange(100) % 25 / 10), "--C", 1, "--type", "label=category"
    )
    assert len(cli.inspect()["classes"]) == 25


def rare_events(rows, seed, shift=0.0):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    return pd.DataFrame({"x": x, "label": random.random(rows) < expit(x - 5 + shift)})


def test_costs_lead_and_each_baseline_is_the_true_one(cli):
    Path("costs.csv").write_text("truth,False,True\nFalse,0,1\nTrue,20,0\n")
    frame = rare_events(2000, 0, 4)
    notes = train(cli, frame, *FAST, "--costs", "costs.csv")
    rate = frame.label.mean()
    assert list(scores(cli))[:2] == ["mean_cost", "accuracy"]
    assert scores(cli)["accuracy"]["baseline"] == pytest.approx(1 - rate)
    assert scores(cli)["mean_cost"]["baseline"] == pytest.approx(1 - rate)
    answers = cli.predict("data.csv").prediction == "True"
    result = cli.evaluate("data.csv")
    costs = 20 * (frame.label & ~answers) + (~frame.label & answers)
    assert (result["mean_cost"], result["baseline_cost"]) == pytest.approx((costs.mean(), 1 - rate))
    for text in (
        notes,
        cli("inspect", "model").stdout,
        cli("evaluate", "model", "data.csv").stdout,
    ):
        assert "the class of least expected cost" in text


def test_the_stated_threshold_is_the_one_that_is_used(cli):
    train(cli, rare_events(2000, 0, 4), *FAST, "--positive", "True", "--min-recall", 0.9)
    threshold = float(cli.evaluate("data.csv")["rule"].split()[-1])
    rows = cli.predict("data.csv")
    clear = abs(rows.p_True - threshold) > 1e-3
    assert ((rows.prediction == "True") == (rows.p_True > threshold))[clear].all()


@pytest.mark.parametrize(("shift", "verdict"), [(0, "good"), (-0.9, "poor"), (0.6, "poor")])
def test_calibration_is_judged_on_the_rare_class(cli, shift, verdict):
    train(cli, rare_events(100_000, 0), "--C", 1)
    rare_events(10_000, 1, shift).to_csv("new.csv", index=False)
    result = cli.evaluate("new.csv")
    assert result["calibration_error"] < 0.02
    assert (result["calibration"]["verdict"], result["calibration"]["class"]) == (verdict, "True")
    if verdict == "poor":
        assert result["calibration"]["expected"] == pytest.approx(
            cli.predict("new.csv").p_True.sum()
        )
        assert "probabilities are off" in cli("evaluate", "model", "new.csv").stdout


def with_levels(rows):
    random = np.random.default_rng(0)
    frame = noise(rows, 2).assign(site=random.choice(list("pqrs"), rows))
    return frame.assign(label=frame.x0 + (frame.site < "r") + random.logistic(size=rows) > 0)


@pytest.mark.parametrize(
    ("relabel", "named", "memory"),
    [
        (lambda f: f.x0 + f.x1 > 0, ["True"], "1G"),
        (lambda f: f.label | (f.site == "p"), ["True"], "1G"),
        (lambda f: f.label | (f.site == "p"), ["True"], "1M"),
        (lambda f: np.where(f.a == f.b, f.label, f.a > f.b), ["True"], "1G"),
        (lambda f: np.where(f.x0 - f.x1 > 1, "apart", f.label), ["apart"], "1G"),
    ],
)
def test_separated_classes_have_no_optimum(cli, relabel, named, memory):
    frame = with_levels(30_000 if memory == "1M" else 1000)
    frame[["a", "b"]] = np.random.default_rng(1).integers(0, 8, (len(frame), 2))
    notes = train(cli, frame.assign(label=relabel(frame)), "--C", "inf", "--memory", memory)
    assert "Converged" not in notes
    assert ("separated_classes", "", *named) in caveats(cli)
    assert "Converged" in cli.train("data.csv", "--C", 1)


def test_many_classes_that_overlap_have_an_optimum(cli):
    labels = np.random.default_rng(1).integers(0, 50, 2000)
    assert "Converged" in train(cli, noise(2000, 2).assign(label=labels), "--C", "inf")


@pytest.mark.parametrize("c", ["inf", 1e9])
def test_redundant_levels_leave_the_weights_small(cli, c):
    frame = with_levels(5000)
    assert "Converged" in train(cli, frame, "--C", c)
    assert abs(load_file("model")["members.0.layers.0.weights"]).max() < 3
    x = pd.get_dummies(frame.drop(columns="label"), drop_first=True)
    peer = LogisticRegression(C=np.inf, tol=1e-9).fit(x, frame.label)
    np.testing.assert_allclose(
        cli.predict("data.csv").iloc[:, 1:], peer.predict_proba(x), atol=1e-3
    )


@pytest.mark.parametrize(
    "options", [FAST, ["--C", 1, "--weight", "w"], ["--C", 1, "--memory", "1M"]]
)
def test_no_cell_of_one_row_is_stored(cli, options):
    frame = noise(20_001 if "1M" in options else 201).assign(contact="withheld", w=5)
    frame.loc[:29, "contact"] = [f"person{row}@example.org" for row in range(30)]
    frame.loc[5, "salary"] = 123457
    train(cli, frame, *options)
    cli("export", "model", "-o", "model.onnx")
    assert b"person" not in Path("model").read_bytes() + Path("model.onnx").read_bytes()
    encoder = cli.inspect()["encoder"]
    assert encoder["columns"][4]["categories"] == ["withheld"]
    if options is FAST:
        assert 123457 not in encoder["centers"] + encoder["fills"]
        assert not np.isclose(frame.x0, encoder["centers"][0], rtol=0, atol=1e-6).any()


def test_no_word_of_one_heavy_row_is_stored(cli):
    sizes = []
    for secret in ("", " zanzibar"):
        texts = ["good day", "bad day"] * 10 + ["good day" + secret]
        frame = {"text": texts, "w": 7, "label": [text[0] for text in texts]}
        train(cli, frame, "--C", 1, "--weight", "w", "--type", "text=text")
        sizes.append(load_file("model")["encoder.columns.0.ngrams"].size)
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize(
    "values", [[0.01, 0.01, 5000], [1e-29, 1e-29, 1e-29, 1], [5e6, *np.linspace(-1, 1, 500)]]
)
def test_one_outlier_does_not_spoil_the_calibration(cli, values):
    frame = noise(600, 1).assign(odd=np.r_[values, [0] * (600 - len(values))])
    frame["text"] = [f"w{row % 37} v{row % 41} u{row % 43}" for row in range(600)]
    frame["label"] = frame.x0 + np.random.default_rng(1).normal(0, 0.5, 600) > 0
    for seed in range(3):
        train(cli, frame, *FAST, "--seed", seed)
        assert scores(cli)["accuracy"]["value"] > 0.75
