import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parent.parent


class Command:
    """Runs the built command in a scratch folder."""

    program = Path(os.environ.get("POLYTOME", Path(sys.executable).with_name("polytome"))).resolve()

    def run(self, *arguments, **options):
        options = {"capture_output": True, "encoding": "utf-8", "timeout": 300} | options
        return subprocess.run([self.program, *map(str, arguments)], check=False, **options)

    def __call__(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result

    def fails(self, *arguments, status=1, **options):
        result = self.run(*arguments, **options)
        assert result.returncode == status, result.stderr
        return result.stderr

    def train(self, data, *options, model="model"):
        """Returns the notes."""
        return self("train", data, "-o", model, *options).stderr

    def evaluate(self, data, *options):
        return json.loads(self("evaluate", "model", data, "--json", *options).stdout)

    def inspect(self, model="model"):
        return json.loads(self("inspect", model, "--json").stdout)

    def predict(self, data, *options, model="model"):
        self("predict", model, data, "-o", "out.csv", *options)
        return pd.read_csv("out.csv", dtype={"prediction": str}, keep_default_na=False)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command()


@pytest.fixture
def shared():
    folder = ROOT.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip("needs the real data sets in ../shared/data")
    return folder


@pytest.fixture
def fashion():
    folder = Path("/usr/share/datasets/fashion-mnist")
    if not folder.is_dir():
        pytest.skip("needs the package dataset-fashion-mnist")
    return folder


@pytest.fixture
def mixed(cli):
    """Writes data.csv with a column of every type, and returns it as a frame."""

    def write(rows=400):
        random = np.random.default_rng(0)
        words = ["late", "parcel", "thanks,", "très", "good", '"very"', "broken", "box", "new"]
        frame = pd.DataFrame(
            {
                "ref": [f"R{row:05}" for row in random.permutation(rows)],
                "age": random.integers(18, 80, rows),
                "income": random.normal(30_000, 20_000, rows).round(2),
                "city": random.choice(["Oslo", "São Paulo", "Rome", None], rows),
                "zip": random.choice(["01234", "00501", "90210"], rows),
                "member": random.random(rows) < 0.5,
                "joined": pd.Timestamp("2020")
                + pd.to_timedelta(random.integers(0, 900, rows), "D"),
                "remark": [" ".join(random.choice(words, 5)) for _ in range(rows)],
            }
        )
        frame.loc[::9, "income"] = np.nan
        score = frame.age / 30 + (frame.city == "Oslo") + frame.remark.str.contains("late")
        frame["label"] = np.where(score > 2.3, "left", np.where(frame.member, "gold", "süß"))
        frame.to_csv("data.csv", index=False)
        return frame

    return write


@pytest.fixture
def blobs(cli):
    """Writes data.csv with one blob per label, sorted by label, and returns it as a frame."""

    def write(labels=("a", "b", "c"), counts=40, spread=0.5, path="data.csv"):
        codes = np.repeat(np.arange(len(labels)), counts)
        angles = 2 * np.pi * codes / len(labels)
        noise = np.random.default_rng(0).normal(0, spread, (2, len(codes)))
        frame = pd.DataFrame(
            {
                "age": (4 * np.cos(angles) + noise[0]).round(4),
                "dose": (4 * np.sin(angles) + noise[1]).round(4),
                "label": np.array(labels, dtype=object)[codes],
            }
        )
        frame.to_csv(path, index=False)
        return frame

    return write


@pytest.fixture
def photos(cli):
    """Writes photos/CLASS/N.png with each class's own stripes, and returns pixels and labels."""

    def write(classes="abc", count=12, folder="photos", seed=0):
        random = np.random.default_rng(seed)
        y, x = np.mgrid[:20, :24]
        pictures, labels = [], np.repeat(list(classes), count)
        for number, label in enumerate(labels):
            wave = np.sin({"a": x, "b": y, "c": x + y}[label] + random.uniform(0, 7))
            tint = random.uniform(40, 90, 3)
            pixels = 128 + wave[..., None] * tint + random.normal(0, 5, (20, 24, 3))
            pictures.append(pixels.clip(0, 255).astype(np.uint8))
            Path(folder, label).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pictures[-1]).save(f"{folder}/{label}/{number:02}.png")
        return np.array(pictures), labels

    return write
