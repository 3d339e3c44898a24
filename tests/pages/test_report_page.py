import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics import precision_recall_curve

import polytome

HOSTILE = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(2)>",
    "\"'&amp; <!-- {x}",
]


def report(cli, visit, data="data.csv", *options, model="model", width=1100):
    cli("report", model, data, "-o", "report.html", *options)
    return visit("report.html", width)


def figures(page):
    return page.evaluate("data")


def rows_of(page, selector):
    return page.eval_on_selector_all(
        f"{selector} tbody tr",
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))",
    )


def check_against_evaluate(page, scores):
    for tile in page.locator("[data-score]").all():
        assert float(tile.inner_text()) == pytest.approx(
            scores[tile.get_attribute("data-score")], abs=5.1e-4
        )
    for cells, entry in zip(rows_of(page, "#class-table"), scores["per_class"], strict=True):
        assert cells[0].endswith(entry["class"])
        assert cells[1] == f"{entry['support']:,}"
        expected = [entry[key] for key in ("precision", "recall", "f1", "average_precision")]
        assert [float(cell) for cell in cells[2:6]] == pytest.approx(expected, abs=5.1e-4)
    held = figures(page)["scores"]
    for entry in held["per_class"]:
        del entry["curve"]
    cells = held.pop("confusion")
    matrix = np.array(scores.pop("confusion", []))
    assert sorted(cells) == [[i, j, matrix[i, j]] for i, j in np.argwhere(matrix)]
    assert held == scores


def test_figures_are_those_of_evaluate_and_predict(cli, visit, mixed):
    frame = mixed()
    cli.train("data.csv", "--hidden", "3", "--epochs", "12")
    page, scores, predicted = report(cli, visit), cli.evaluate("data.csv"), cli.predict("data.csv")
    shown = [[int(cell or 0) for cell in row[1:]] for row in rows_of(page, "#matrix")]
    assert shown == scores["confusion"]
    claimed, _, _, _, baseline, *_ = map(
        float, re.findall(r"([\d.]+)%", page.inner_text("#verdict"))
    )
    assert claimed == pytest.approx(100 * scores["accuracy"], abs=0.051)
    assert baseline == pytest.approx(100 * scores["baseline_accuracy"], abs=0.051)
    check_against_evaluate(page, scores)

    sureness = predicted.filter(like="p_").max(axis=1)[predicted.prediction != frame.label]
    assert [int(row[0]) - 2 for row in rows_of(page, "#mistakes")] == list(
        sureness.nlargest(24).index
    )
    for entry in figures(page)["scores"]["per_class"]:
        name = entry["class"]
        precision, recall, _ = precision_recall_curve(frame.label == name, predicted[f"p_{name}"])
        assert len(entry["curve"]) > 30
        for r, p in entry["curve"]:
            assert np.hypot(recall - r, precision - p).min() < 1e-4
    ranked = json.loads(cli("importance", "model", "data.csv", "--json").stdout)
    assert figures(page)["importance"][0]["column"] == ranked[0]["column"]


def test_names_stay_text(cli, visit, blobs):
    frame = blobs(HOSTILE, spread=3).rename(columns={"age": HOSTILE[0], "dose": HOSTILE[1]})
    frame["kind"] = np.resize(HOSTILE, len(frame))
    name = "<img src=x onerror=alert(3)>\"'.csv"
    frame.to_csv(name, index=False)
    cli.train(name, "--C", "1", model="<b>m")
    page = report(cli, visit, name, model="<b>m")
    assert page.title() == page.inner_text("h1") == f"<b>m on {name}"
    assert [row[0] for row in rows_of(page, "#class-table")] == sorted(HOSTILE)
    assert set(HOSTILE[:2]) <= set(page.locator("#mistakes th").all_inner_texts())
    assert page.locator("img, b").count() == 0
    assert page.locator("script").count() == 3


def test_regions_are_the_models_answers(cli, visit, blobs):
    frame = blobs(spread=1)
    frame.loc[::7, "dose"] = np.nan
    frame.to_csv("data.csv", index=False)
    cli.train("data.csv", "--hidden", "8")
    page = report(cli, visit)
    plane = figures(page)["map"]
    assert page.inner_text("#map-title") == "Decision regions"
    np.testing.assert_allclose(
        sorted(point[:2] for point in plane["points"]),
        sorted(frame.dropna()[["age", "dose"]].values.tolist()),
        atol=1e-5,
    )
    middles = (np.arange(plane["side"]) + 0.5) / plane["side"]
    x, y = np.meshgrid(*(low + (high - low) * middles for low, high in plane["limits"]))
    answers = polytome.load("model").predict(np.column_stack([x.ravel(), y.ravel()]))
    drawn = np.array(list("abc"))[np.repeat(*np.transpose(plane["regions"][0]))]
    assert (drawn == answers).mean() > 0.9999


def test_the_projection_is_the_logits_principal_components(cli, visit):
    random = np.random.default_rng(0)
    y = random.integers(0, 5, 300)
    x = random.normal(size=(300, 6)) + y[:, None] * [2, 0, 0, 0, 0, 0] + (y[:, None] == 2)
    model = polytome.SoftmaxRegression().fit(x, y)
    model.report(x, y, "report.html")
    places = np.array([point[:2] for point in figures(visit("report.html"))["map"]["points"]])
    logits = model.decision_function(x)
    expected = PCA(2).fit_transform(logits - logits.mean(axis=1, keepdims=True))
    np.testing.assert_allclose(
        np.sort(abs(places), axis=0), np.sort(abs(expected), axis=0), atol=2e-3
    )


def test_no_rows_shows_no_cell_and_no_folder(cli, visit, mixed, photos):
    frame = mixed()
    cli.train("data.csv", "--hidden", "3", "--epochs", "3")
    frame["remark"] += " Mrs Secret"
    frame["city"] = "Secretville"
    Path("private").mkdir()
    frame.to_csv("private/new.csv", index=False)
    report(cli, visit, "private/new.csv")
    text = Path("report.html").read_text()
    assert "Mrs Secret" in text
    assert "Secretville" in text
    assert "private/" not in text
    Path("private/odd.csv").write_text(
        Path("data.csv").read_text() + "R1,old,1,Oslo,00501,True,,,left\n"
    )
    cli.train(
        "private/odd.csv", "--valid", "data.csv", "--C", 1, "--report", "odd.html", model="other"
    )
    assert '"odd.csv, row 402' in Path("odd.html").read_text()
    page = report(cli, visit, "private/new.csv", "--no-rows")
    assert "Secret" not in Path("report.html").read_text()
    assert figures(page)["map"]["points"] == []
    assert page.is_hidden("#mistakes")


def test_mistaken_pictures_have_thumbnails(cli, visit, photos):
    photos()
    cli.train("photos", "--C", "1")
    Path("photos/a/00.png").rename("photos/b/stray.png")
    page = report(cli, visit, "photos")
    assert page.locator(".gallery figcaption").all_inner_texts()[0].endswith("stray.png")
    assert page.eval_on_selector_all(
        "img", "all => all.map(i => [i.naturalWidth, i.naturalHeight])"
    ) == [[24, 20]]
    assert report(cli, visit, "photos", "--no-rows").locator("img").count() == 0


def test_training_data_is_not_passed_off_as_a_test(cli, visit):
    random = np.random.default_rng(0)
    pd.DataFrame(random.normal(size=(80, 60))).add_prefix("x").assign(label=["a", "b"] * 40).to_csv(
        "data.csv", index=False
    )
    cli.train("data.csv", "--report", "report.html", "--effort", "fast")
    page = visit("report.html")
    held = {score["name"]: score for score in cli.inspect()["validation"]["scores"]}
    claimed = re.search(
        r"held out in training, the model is right ([\d.]+)%", page.inner_text(".lead")
    )
    assert float(claimed[1]) == pytest.approx(100 * held["accuracy"]["value"], abs=0.051)
    assert "flatters" in page.inner_text(".caution")
    cli.train("data.csv", "--report", "report.html", "--C", "1", "--valid", "data.csv")
    assert visit("report.html").locator(".caution").count() == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("train - -o m --report r.html", "a stream"),
        ("train data.csv -o m --report m", "name the same file"),
        ("train data.csv -o m --report data.csv", "names the input"),
        ("train data.csv -o m --no-rows", "only with --report"),
        ("report m data.csv -o data.csv", "names the input"),
    ],
)
def test_wrong_calls(cli, blobs, call, message):
    blobs()
    assert message in cli.fails(*call.split(), status=2)


@pytest.mark.parametrize("rows", [slice(1), slice(2), slice(None, None, 9)])
@pytest.mark.parametrize("labels", [("a", "b"), ("a", "b", "c")])
def test_few_rows_and_unseen_classes(cli, visit, blobs, rows, labels):
    frame = blobs(labels).assign(more=lambda table: table.age**2)
    frame.to_csv("data.csv", index=False)
    cli.train("data.csv", "--C", "1")
    pd.concat([frame[rows], frame[:1].assign(label="new")]).to_csv("few.csv", index=False)
    assert "never saw" in report(cli, visit, "few.csv").inner_text("#notes")


def test_keyboards_and_narrow_screens(cli, visit, blobs):
    blobs([f"class number {j}" for j in range(40)], counts=8)
    cli.train("data.csv", "--C", "1")
    page = report(cli, visit, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("button", name="F1").press("Enter")
    ordered = [float(row[4]) for row in rows_of(page, "#class-table")]
    assert ordered == sorted(ordered)
    page.locator("#class-table input").last.press("Space")
    assert page.evaluate("Chart.getChart('precision-chart').data.datasets.length") == 7
    assert page.evaluate("""Object.values(Chart.instances).every(({ options, canvas }) =>
        options.scales.x.title.text && options.scales.y.title.text && canvas.ariaLabel)""")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "section"),
    [
        ("tables/penguins", "importance"),
        ("text/clinc150", "overview"),
        ("multilabel/yeast", "labels"),
    ],
)
def test_real_data(cli, visit, shared, data, section):
    cli.train(shared / f"{data}.train.csv.gz", "--effort", "fast")
    page = report(cli, visit, shared / f"{data}.test.csv.gz")
    assert page.is_visible(f"#{section}")
    check_against_evaluate(page, cli.evaluate(shared / f"{data}.test.csv.gz"))


def test_the_verdict_leads_with_the_cost_and_names_what_is_wrong(cli, visit):
    for path, shift in (("data.csv", 3.5), ("new.csv", 4.4)):
        random = np.random.default_rng(0)
        x = random.normal(size=8000)
        ill = x + random.logistic(size=8000) > shift
        dose = np.where(ill & (random.random(8000) < 0.5), np.nan, random.random(8000))
        frame = pd.DataFrame({"x": x, "dose": dose, "label": np.where(ill, "ill", "well")})
        frame.to_csv(path, index=False)
    Path("costs.csv").write_text("truth,ill,well\nill,0,20\nwell,1,0\n")
    cli.train("data.csv", "--C", 1, "--costs", "costs.csv")
    text = report(cli, visit, "new.csv").inner_text("#verdict-text")
    assert f"the model costs {cli.evaluate('new.csv')['mean_cost']:.3g} a row" in text
    assert "--drop 'dose'" in text
    assert re.search(r"cannot be taken at face value: it expects \d+ cases of “ill”", text)
