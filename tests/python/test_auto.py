import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.datasets import make_moons

import polytome
from polytome import AutoClassifier


def fast(**parameters):
    return AutoClassifier("fast", **parameters)


def known_odds(rows, seed=0, classes=3):
    """Features, labels and the true probabilities, which no linear model can give."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 4))
    p = softmax(np.c_[2 * x[:, 0] * x[:, 1], 2 * (x[:, 2] > 0.5), x[:, 0] - 1.5][:, :classes], 1)
    return x, (p.cumsum(1) < random.random((rows, 1))).sum(1), p


def rare_positives(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 3))
    return x, random.random(rows) < expit(1.5 * x[:, 0] - 3.9)


@pytest.fixture(scope="module")
def model():
    return AutoClassifier().fit(*known_odds(3000)[:2])


def test_probabilities_are_near_the_true_ones(model):
    x, y, p = known_odds(20_000, 1)
    assert np.abs(model.predict_proba(x) - p).mean() < 0.045
    np.testing.assert_allclose(
        softmax(model.decision_function(x), 1), model.predict_proba(x), atol=1e-6
    )
    scores = model.evaluate(x, y)
    assert scores["calibration_error"] < 0.02
    for name in ("accuracy", "balanced_accuracy", "log_loss"):
        assert model.scores_[name].low < scores[name] < model.scores_[name].high
    assert model.scores_["accuracy"].baseline == np.bincount(known_odds(3000)[1]).max() / 3000


def test_intervals_are_the_textbook_ones(model):
    value, low, high, _ = model.scores_["accuracy"]
    assert (high - low) / 2 == pytest.approx(1.96 * np.sqrt(value * (1 - value) / 3000), rel=0.01)


@pytest.mark.parametrize("coverage", [0.8, 0.95])
def test_sets_cover_overall_and_per_class(model, coverage):
    x, y, _ = known_odds(20_000, 1)
    rows = np.arange(len(y))
    assert model.predict_set(x, coverage)[rows, y].mean() == pytest.approx(coverage, abs=0.02)
    covered = model.predict_set(x, coverage, per_class=True)[rows, y]
    assert [covered[y == j].mean() for j in range(3)] == pytest.approx([coverage] * 3, abs=0.06)
    with pytest.raises(ValueError, match="coverage takes a number between 0 and 1"):
        model.predict_set(x, 90)


def test_importance_matches_shuffling_by_hand(model):
    x, y, _ = known_odds(10_000, 1)
    found = model.importance(x, y)
    assert list(found)[-1] == "x3"
    for j in range(4):
        shuffled = x.copy()
        np.random.default_rng(j).shuffle(shuffled[:, j])
        losses = [metrics.log_loss(y, model.predict_proba(rows)) for rows in (x, shuffled)]
        assert found[f"x{j}"] == pytest.approx(losses[1] - losses[0], abs=0.03)


def test_a_linear_models_reasons_are_its_terms():
    x, y = rare_positives(500)
    frame = pd.DataFrame(x + 10, columns=["dose", "age", "mass"])
    linear = polytome.SoftmaxRegression().fit(frame, y)
    terms = (x - x.mean(0)) * linear.coef_ * np.where(linear.predict(frame), 1, -1)[:, None]
    order = np.argsort(-np.abs(terms))[:, :2]
    names, effects = linear.explain(frame, 2)
    np.testing.assert_array_equal(names, frame.columns.to_numpy()[order])
    np.testing.assert_allclose(effects, np.take_along_axis(terms, order, 1), atol=1e-4)


def test_the_simpler_model_is_kept_only_where_it_is_as_good():
    shares = [c["share"] for c in AutoClassifier().fit(*rare_positives(2000)).candidates_]
    assert shares == [1, 0, 0, 0]
    moons = AutoClassifier().fit(*make_moons(300, noise=0.1, random_state=0))
    assert moons.scores_["accuracy"].value > 0.98
    assert moons.candidates_[0]["share"] < 0.2


@pytest.mark.parametrize("copies", [1, 4])
@pytest.mark.parametrize("columns", [5, 100])
def test_noise_shows_no_skill(copies, columns):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(400, columns)), random.choice(3, 400, p=[0.6, 0.3, 0.1])
    model = AutoClassifier().fit(x.repeat(copies, 0), y.repeat(copies))
    assert model.scores_["accuracy"].low < model.scores_["accuracy"].baseline
    assert "do not show that the model is better" in model.summary()
    later = model.predict_proba(random.normal(size=(1000, columns)))
    assert np.abs(later - np.bincount(y) / 400).mean() < 0.03


def test_rows_that_repeat_by_chance_are_learned():
    x = np.random.default_rng(0).integers(0, 2, (600, 5))
    assert fast().fit(x, x.sum(1) % 2).score(x, x.sum(1) % 2) == 1


def test_groups_keep_a_patient_from_vouching_for_themselves():
    random = np.random.default_rng(0)
    patients = np.arange(60).repeat(10)
    x = random.normal(size=(60, 8))[patients] + random.normal(0, 0.05, (600, 8))
    y = random.integers(0, 2, 60)[patients]
    assert fast().fit(x, y).scores_["accuracy"].value > 0.95
    accuracy = fast().fit(x, y, groups=[f"p{p}" for p in patients]).scores_["accuracy"]
    assert accuracy.low < accuracy.baseline
    assert accuracy.high - accuracy.low > 0.2


def test_times_keep_the_future_out_and_the_model_has_every_row():
    random = np.random.default_rng(0)
    week = random.permutation(np.arange(20).repeat(50))
    x = random.normal(size=(20, 20))[week] + random.normal(0, 0.1, (1000, 20))
    y = week % 2
    model = fast().fit(x, y, times=pd.Timestamp("2024") + pd.to_timedelta(7 * week, "D"))
    assert model.scores_["accuracy"].value < 0.9
    assert "Validated on 400 rows, by the latest 2 periods" in model.summary()
    x, y, _ = known_odds(1000)
    x[:, 3], y[-50:] = np.arange(1000) >= 950, 2
    assert set(fast().fit(x, y, times=np.arange(1000)).predict(x[-50:])) == {2}


def test_class_weights_move_decisions_and_not_probabilities():
    x, y = rare_positives(4000)
    plain, balanced = fast().fit(x, y), fast(class_weight="balanced").fit(x, y)
    p = balanced.predict_proba(x)[:, 1]
    np.testing.assert_array_equal(p, plain.predict_proba(x)[:, 1])
    assert p.mean() == pytest.approx(y.mean(), abs=0.005)
    np.testing.assert_array_equal(balanced.predict(x), p > y.mean())


def test_row_weights_do_move_probabilities():
    x, y = rare_positives(2000)
    weighted = fast().fit(x, y, np.where(y, 5, 1))
    assert np.average(weighted.predict_proba(x)[:, 1], weights=np.where(y, 5, 1)) == pytest.approx(
        5 * y.sum() / (5 * y.sum() + (~y).sum()), abs=0.02
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_costs_give_the_cheapest_answer_also_after_saving(classes, tmp_path):
    x, y, _ = known_odds(600, classes=classes)
    costs = np.array([[0, 1, 4], [6, 0, 1], [9, 1, 0]])[:classes, :classes]
    model = fast(costs=costs).fit(x, y)
    model.save(tmp_path / "model")
    loaded = polytome.load(tmp_path / "model")
    assert loaded.costs == costs.tolist()
    assert loaded.scores_ == model.scores_
    by_pairs = fast(costs={pair: c for pair, c in np.ndenumerate(costs) if c > 1}).fit(x, y)
    for each in (loaded, by_pairs, pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(each.predict(x), (model.predict_proba(x) @ costs).argmin(1))


@pytest.mark.parametrize(("classes", "positive"), [(2, 0), (2, 1), (3, 2)])
def test_min_recall_holds_on_new_rows(classes, positive):
    model = fast(positive=positive, min_recall=0.9).fit(*known_odds(4000, 0, classes)[:2])
    x, y, _ = known_odds(20_000, 1, classes)
    assert 0.87 < (model.predict(x[y == positive]) == positive).mean() < 0.94
    assert model.scores_["recall"].value == pytest.approx(0.9, abs=0.02)


def test_one_of_twenty_tags_is_still_predicted():
    random = np.random.default_rng(0)
    tags = random.integers(0, 20, 3000)
    x, y = random.normal(size=(20, 6))[tags] + random.normal(0, 2, (3000, 6)), np.eye(20)[tags]
    model = fast().fit(x[:2000], y[:2000])
    at_half = metrics.f1_score(y[2000:], model.predict_proba(x[2000:]) > 0.5, average="micro")
    tuned = metrics.f1_score(y[2000:], model.predict(x[2000:]), average="micro")
    assert tuned > at_half + 0.1
    assert tuned == pytest.approx(model.scores_["micro_f1"].value, abs=0.04)
    assert model.scores_["micro_f1"].baseline == pytest.approx(2 / 21, abs=0.01)


def test_unknown_targets_are_not_negatives():
    random = np.random.default_rng(0)
    x = random.normal(size=(2000, 2))
    y = (random.random((2000, 2)) < expit(x)).astype(float)
    y[random.random(2000) < 0.7, 0] = np.nan
    assert np.abs(fast().fit(x, y).predict_proba(x) - expit(x)).mean() < 0.04


def test_suspects_are_the_flipped_rows():
    x, y = make_moons(400, noise=0.05, random_state=0)
    labels = np.array(["cat", "dog"])[np.where(np.arange(400) % 50 == 7, 1 - y, y)]
    suspects = fast(find_suspects=True).fit(x, labels).suspects_[:8]
    assert sorted(s.row for s in suspects) == list(range(7, 400, 50))
    assert all(labels[s.row] == s.label != s.suggested for s in suspects)


def test_validation_data_takes_the_place_of_folds():
    x, y, _ = known_odds(1500)
    model = fast().fit(x[:1000], y[:1000], X_val=x[1000:], y_val=y[1000:])
    assert model.scores_["accuracy"].value > 0.6
    assert "Validated on 500 rows, by the validation data" in model.summary()


@pytest.mark.parametrize("counts", [(1, 1), (2, 1), (2, 2), (20, 20, 1)])
def test_very_few_rows_train(counts):
    y = np.arange(len(counts)).repeat(counts)
    x = np.eye(len(counts))[y] + np.random.default_rng(0).normal(0, 0.01, (len(y), len(counts)))
    with pytest.warns() if counts == (1, 1) else np.errstate():
        model = AutoClassifier().fit(x, y)
    np.testing.assert_array_equal(model.predict(x), y)


def test_any_time_limit_gives_a_model_that_has_learned():
    x, y, _ = known_odds(5000)
    accuracy = AutoClassifier("best", time_limit=0.001).fit(x, y).scores_["accuracy"]
    assert accuracy.low > accuracy.baseline


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"effort": "most"}, "effort takes fast|normal|best"),
        ({"min_recall": 0.9}, "min_recall needs the class, as positive"),
        ({"positive": 7}, "positive is '7', but the classes are '0', '1', '2'"),
        ({"costs": np.ones((2, 2))}, r"costs has shape \(2, 2\), but there are 3 classes"),
        ({"costs": {(0, 1): -1}}, "costs needs one number, 0 or more"),
        ({"costs": {(0, 1): 2}, "positive": 1, "min_recall": 0.5}, "give one of them"),
    ],
)
def test_mistakes_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        AutoClassifier(**parameters).fit(*known_odds(50)[:2])


def test_confident_mistakes_calibrate_to_no_skill():
    x = np.random.default_rng(0).normal(size=(400, 3))
    model = fast().fit(x, x[:, 0] > 0, groups=x[:, 0] > 0)
    assert [each["log_loss"] for each in model.candidates_] == pytest.approx([0.693] * 2, abs=0.01)


def test_a_recall_beyond_the_positive_rows_is_estimated_and_flagged():
    x, y = rare_positives(20_000, 99)
    recalls = []
    for seed in range(10):
        with pytest.warns(polytome.DataWarning, match="takes 99 held-out rows of 'True'"):
            model = fast(positive=True, min_recall=0.99).fit(*rare_positives(200, seed))
        recalls.append(model.predict(x[y]).mean())
    assert np.mean(recalls) > 0.96


def test_validation_data_of_another_mix_is_flagged():
    x, y = rare_positives(2000)
    with pytest.raises(ValueError, match="all of class 'True'"):
        fast().fit(x, y, X_val=x[y], y_val=y[y])
    some = y | (np.arange(2000) < 100)
    with pytest.warns(polytome.DataWarning, match="calibrated to the validation rows"):
        fast().fit(x, y, X_val=x[some], y_val=y[some])


def test_a_panel_splits_by_both_group_and_time():
    x, y, _ = known_odds(1200)
    model = fast().fit(x, y, groups=np.arange(1200) // 10, times=np.arange(1200) % 10)
    assert "Validated on 160 rows, by the latest 2 periods" in model.summary()


@pytest.mark.filterwarnings("ignore::polytome.DataWarning")
def test_any_small_table_gives_a_model_of_probabilities():
    for seed in range(120):
        random = np.random.default_rng(seed)
        rows, columns, classes = (random.integers(*ends) for ends in ((6, 60), (1, 6), (2, 5)))
        x = random.standard_cauchy((rows, columns)).round(seed % 3)
        x[random.random(x.shape) < 0.1] = np.nan
        y = random.permutation(np.arange(rows) % classes)
        if seed % 4 == 0:
            y = random.choice([0, 1, np.nan], (rows, classes))
        keys = [{}, {"groups": np.arange(rows) % 3}, {"times": np.arange(rows) // 2}][seed % 3]
        model = fast().fit(x, y, random.integers(1, 4, rows), **keys)
        p = model.predict_proba(x)
        assert ((p >= 0) & (p <= 1)).all()
        assert all(0 <= s.low <= s.value <= s.high < np.inf for s in model.scores_.values())
        pickle.loads(pickle.dumps(model))
