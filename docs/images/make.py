"""Draws decision regions, and takes a screenshot of a report on scikit-learn's digits."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright
from sklearn.datasets import load_digits, make_blobs
from sklearn.model_selection import train_test_split

import polytome

HERE = Path(__file__).parent

x, y = make_blobs(400, centers=[[-5, 2], [-2, -2], [1, 2], [5, -2]], random_state=30)
network = polytome.MLPClassifier((25, 15), random_state=0).fit(x, y)
polytome.plot.decision_regions(network, x, y).figure.savefig(HERE / "regions.png", dpi=110)

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    parts = train_test_split(load_digits(as_frame=True).frame, random_state=0)
    for name, part in zip(("train.csv", "test.csv"), parts, strict=True):
        part.to_csv(Path(folder, name), index=False)
    for call in (
        "train train.csv -o digits.polytome",
        "report digits.polytome test.csv -o report.html",
    ):
        subprocess.run(
            [Path(sys.executable).with_name("polytome"), *call.split()], cwd=folder, check=True
        )
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1180, "height": 1120})
    page.goto(Path(folder, "report.html").as_uri())
    page.screenshot(path=HERE / "report.png")
