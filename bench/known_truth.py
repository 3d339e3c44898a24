"""Seeded data sets from which any number of fresh rows can be drawn, and a trial on one of them.

Each kind returns a function draw(rows, fresh). Fresh rows are those that the model would meet in
use: they are of new subjects, come later in time, and are not copies.
"""

import csv
import io
import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

Draw = Callable[[int, bool], pd.DataFrame]
FRESH_ROWS = 10_000
COVERAGE = 0.9
MIN_RECALL = 0.9


def table(random: np.random.Generator, x: np.ndarray, logits: np.ndarray) -> pd.DataFrame:
    labels = (logits + random.gumbel(size=logits.shape)).argmax(1)
    frame = pd.DataFrame(x.round(4)).add_prefix("x")
    return frame.assign(label=[f"c{label}" for label in labels])


def noise(random: np.random.Generator, _size: int) -> Draw:
    columns, rates = random.choice([3, 20, 80]), random.normal(0, 0.4, random.choice([2, 2, 4]))
    return lambda rows, _: table(
        random, random.normal(size=(rows, columns)), np.tile(rates, (rows, 1))
    )


def signal(random: np.random.Generator, _size: int) -> Draw:
    columns, classes = random.choice([4, 12, 30]), random.choice([2, 2, 5])
    weights = random.normal(0, random.uniform(1, 3) / np.sqrt(columns), (2, columns, classes))

    def draw(rows: int, _: bool) -> pd.DataFrame:
        x = random.normal(size=(rows, columns))
        return table(random, x, x @ weights[0] + (np.abs(x) - 0.8) @ weights[1])

    return draw


def rare_levels(random: np.random.Generator, size: int) -> Draw:
    effects = random.normal(0, 1.5, (int(size * random.choice([0.2, 0.7, 2])), 2))

    def draw(rows: int, _: bool) -> pd.DataFrame:
        shops, x = random.integers(0, len(effects), rows), random.normal(size=(rows, 2))
        return table(random, x, effects[shops] + 0.3 * x).assign(shop=[f"S{s}" for s in shops])

    return draw


def copies(random: np.random.Generator, _size: int) -> Draw:
    """Rows are repeated, or drawn again at random. The columns are measurements, or a few bits."""
    columns, times = random.choice([10, 16, 40]), random.choice([2, 3, 10])
    are_bits, are_resampled = random.random(2) < 0.5
    weights = random.normal(0, random.choice([0, 1.5]) / np.sqrt(columns), (columns, 2))

    def draw(rows: int, fresh: bool) -> pd.DataFrame:
        originals = rows if fresh else max(rows // times, 30)
        x = random.normal(size=(originals, columns))
        x = np.sign(x) if are_bits else x
        frame = table(random, x, x @ weights)
        if fresh:
            return frame
        picks = random.integers(0, originals, rows) if are_resampled else np.arange(rows)
        return frame.iloc[random.permutation(picks % originals)]

    return draw


def chance_repeats(random: np.random.Generator, _size: int) -> Draw:
    """A few correlated columns, where each combination of values has its own class rates."""
    columns = random.choice([3, 5])
    logits = random.normal(0, 1.5, (3**columns, 2))

    def draw(rows: int, _: bool) -> pd.DataFrame:
        latent = random.normal(size=(rows, columns)) + random.normal(0, 0.7, (rows, 1))
        x = np.digitize(latent, [-0.5, 0.5])
        return table(random, x, logits[x @ 3 ** np.arange(columns)])

    return draw


def groups(random: np.random.Generator, _size: int) -> Draw:
    """Each patient has one label and several visits, and no option says so."""
    visits, as_number = random.choice([2, 5, 12]), random.random() < 0.5
    weights = random.normal(0, random.choice([0, 0.6]), (6, 2))

    def draw(rows: int, fresh: bool) -> pd.DataFrame:
        count = rows if fresh else max(rows // visits, 25)
        traits = random.normal(size=(count, 6))
        patients = np.arange(rows) % count
        frame = table(random, traits, traits @ weights).iloc[patients].reset_index(drop=True)
        frame.iloc[:, :6] += random.normal(0, 0.2, (rows, 6)).round(4)
        numbers = patients + (1_000_000 if fresh else 1)
        frame["patient"] = numbers if as_number else [f"P{number}" for number in numbers]
        return frame.iloc[random.permutation(rows)]

    return draw


def drift(random: np.random.Generator, _size: int) -> Draw:
    """The weights turn as time passes. Fresh rows are those of the next tenth of the span."""
    weights, turn = random.normal(0, 0.7, (2, 6, 2)), random.uniform(0.3, 1.5)

    def draw(rows: int, fresh: bool) -> pd.DataFrame:
        times = random.uniform(1, 1.1, rows) if fresh else random.random(rows)
        x, angles = random.normal(size=(rows, 6)), turn * times[:, None]
        logits = np.cos(angles) * (x @ weights[0]) + np.sin(angles) * (x @ weights[1])
        return table(random, x, logits).assign(time=times.round(6))

    return draw


def rare_classes(random: np.random.Generator, _size: int) -> Draw:
    """There is a rare event, or a long tail of classes that training may see once or never."""
    is_event = random.random() < 0.5
    rates = np.array([0.92, 0.08]) if is_event else 1 / np.arange(1, 41) ** 2
    centers = random.normal(0, 0.5 if is_event else 1.5, (len(rates), 8))

    def draw(rows: int, _: bool) -> pd.DataFrame:
        labels = random.choice(len(rates), rows, p=rates / rates.sum())
        labels[:4] = [0, 0, 1, 1]
        x = centers[labels] + random.normal(size=(rows, 8))
        return table(random, x, 1e9 * np.eye(len(rates))[labels])

    return draw


def text(random: np.random.Generator, _size: int) -> Draw:
    """Words follow Zipf's law. Some sets repeat each text in another letter case."""
    words = np.array(["".join(random.choice(list("abcdefghiklmnoprstu"), 6)) for _ in range(3000)])
    rates = 1 / np.arange(5, len(words) + 5)
    effects = random.normal(0, random.choice([0, 0.5]), (len(words), 2))
    repeats = random.random() < 0.5

    def draw(rows: int, fresh: bool) -> pd.DataFrame:
        doubles = repeats and not fresh
        picks = random.choice(len(words), (rows // (1 + doubles), 8), p=rates / rates.sum())
        frame = table(random, np.empty((len(picks), 0)), effects[picks].sum(1))
        frame["text"] = [" ".join(row) for row in words[picks]]
        return pd.concat([frame, frame.assign(text=frame.text.str.upper() + "!")][: 1 + doubles])

    return draw


KINDS = [noise, signal, rare_levels, copies, chance_repeats, groups, drift, rare_classes, text]


@dataclass(frozen=True)
class Trial:
    """What training reported, and what the fresh rows then gave."""

    score: float
    low: float
    high: float
    accuracy: float
    set_coverage: float
    recall: float | None

    @property
    def is_covered(self) -> bool:
        return self.low <= self.accuracy <= self.high

    @property
    def widths_too_high(self) -> float:
        return (self.score - self.accuracy) / (self.high - self.low)


def try_kind(
    command: Path, folder: Path, kind: Callable[..., Draw], rows: int, seed: int, *options: str
) -> Trial:
    """Trains the automatic model. A third of the binary sets ask for a recall."""

    def run(*arguments: object) -> str:
        done = subprocess.run([command, *map(str, arguments)], capture_output=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"{kind.__name__}, seed {seed}: {done.stderr.decode()}")
        return done.stdout.decode()

    draw = kind(np.random.default_rng([seed, KINDS.index(kind)]), rows)
    training, fresh = draw(rows, False), draw(FRESH_ROWS, True)
    training.to_csv(folder / "training.csv", index=False)
    fresh.to_csv(folder / "fresh.csv", index=False)
    asks_recall = seed % 3 == 0 and fresh.label.nunique() == 2
    options += ("--positive", "c1", "--min-recall", str(MIN_RECALL)) * asks_recall
    options += ("--time", "time") * (kind is drift)
    model = folder / "model"
    run("train", folder / "training.csv", "-o", model, *options)
    score = json.loads(run("inspect", model, "--json"))["validation"]["scores"][0]
    answers = run("predict", model, folder / "fresh.csv", "--coverage", COVERAGE, "--top", 1)
    lines = list(csv.DictReader(io.StringIO(answers)))
    is_right = fresh.label.to_numpy() == [line["prediction"] for line in lines]
    in_set = [
        label in line["prediction_set"].split(";")
        for label, line in zip(fresh.label, lines, strict=True)
    ]
    recall = is_right[fresh.label == "c1"].mean() if asks_recall else None
    return Trial(
        score["value"], score["low"], score["high"], is_right.mean(), np.mean(in_set), recall
    )
