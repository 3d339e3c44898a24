"""Pictures: against small PyTorch CNNs, scikit-learn on a backbone, and Pillow's decoding."""

import gzip
import json
import subprocess
import sys
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import timm
import torch
from common import COMMAND, FASHION, MODEL, SCRATCH, SHARED, machine, median_seconds, seconds_of
from PIL import Image
from printing import duration, line, table
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.multiclass import OneVsRestClassifier
from torch import nn

Pictures = tuple[torch.Tensor, torch.Tensor]
BACKBONE = "timm/resnet18.a1_in1k"


def command(*arguments: object) -> bytes:
    return subprocess.check_output([COMMAND, *map(str, arguments), "--quiet"])


def train_and_test(
    train: Path, test: Path, *options: object, both: tuple[object, ...] = ()
) -> tuple[float, dict[str, float]]:
    seconds = seconds_of(lambda: command("train", train, "-o", MODEL, *options, *both))
    return seconds, json.loads(command("evaluate", MODEL, test, "--json", *both))


def unpacked(name: str) -> Path:
    with tarfile.open(SHARED / f"images/{name}.tar") as archive:
        archive.extractall(SCRATCH / name, filter="data")
    return SCRATCH / name


def seconds_to_reach(
    goal: float, network: nn.Module, train: Pictures, test: Pictures, batch: int, cycle: int
) -> float:
    """Adam with one-cycle schedules of `cycle` epochs. Testing, after each epoch, is not timed."""
    (x, y), seconds = train, 0.0
    network = network.to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    for _ in range(10):
        steps = cycle * -(-len(x) // batch)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=steps)
        for _ in range(cycle):
            start = time.perf_counter()
            for rows in torch.randperm(len(x)).split(batch):
                optimizer.zero_grad()
                nn.functional.cross_entropy(network.train()(x[rows]), y[rows]).backward()
                optimizer.step()
                schedule.step()
            seconds += time.perf_counter() - start
            with torch.no_grad():
                answers = torch.cat([network.eval()(part).argmax(1) for part in test[0].split(256)])
            if (answers == test[1]).float().mean() >= goal:
                return seconds
    return float("inf")


def read_folder(folder: Path) -> Pictures:
    paths, classes = sorted(folder.glob("*/*")), sorted(path.name for path in folder.iterdir())
    pixels = np.stack([Image.open(path).resize((96, 96), Image.BILINEAR) for path in paths])
    return torch.tensor(pixels)[:, None] / 255, torch.tensor(
        [classes.index(path.parent.name) for path in paths]
    )


def compare_on_defects() -> None:
    folder, times = unpacked("neu-defects"), []
    reading = seconds_of(lambda: read_folder(folder / "train"))
    for seed in range(3):
        torch.manual_seed(seed)
        blocks = [
            nn.Sequential(
                nn.Conv2d(a, b, 3, padding=1), nn.BatchNorm2d(b), nn.ReLU(), nn.MaxPool2d(2)
            )
            for a, b in ((1, 16), (16, 32), (32, 64))
        ]
        network = nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 6))
        times.append(
            seconds_to_reach(
                0.97, network, read_folder(folder / "train"), read_folder(folder / "test"), 32, 15
            )
        )
    peer = reading + float(np.median(times))
    ours, scores = train_and_test(folder / "train", folder / "test")
    line(
        "NEU defects",
        f"{scores['accuracy']:.4f} in {duration(ours)}",
        f"0.97 in {duration(peer)}",
        f"**{peer / ours:.1f}x**",
        "0.98 at 3x",
    )


def compare_on_fashion() -> None:
    def read(part: str) -> Pictures:
        pixels, labels = (
            gzip.decompress((FASHION / f"{part}-{name}-ubyte.gz").read_bytes())
            for name in ("images-idx3", "labels-idx1")
        )
        return torch.tensor(np.frombuffer(pixels, np.uint8, -1, 16)).view(
            -1, 1, 28, 28
        ) / 255, torch.tensor(np.frombuffer(labels, np.uint8, -1, 8)).long()

    torch.manual_seed(0)
    blocks = [
        nn.Sequential(nn.Conv2d(a, b, 5, padding=2), nn.MaxPool2d(2), nn.ReLU())
        for a, b in ((1, 32), (32, 64))
    ]
    network = nn.Sequential(
        *blocks,
        nn.Flatten(),
        nn.Linear(3136, 1024),
        nn.ReLU(),
        nn.Dropout(0.4),
        nn.Linear(1024, 10),
    )
    peer = seconds_to_reach(0.916, network, read("train"), read("t10k"), 128, 3)
    ours, scores = train_and_test(
        *(FASHION / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k"))
    )
    line(
        "Fashion-MNIST",
        f"{scores['accuracy']:.4f} in {duration(ours)}",
        f"0.916 in {duration(peer)}",
        f"**{peer / ours:.1f}x**",
        "0.916 at 2x",
    )


def compare_on_roads() -> None:
    folder, backbone = unpacked("road-vehicles"), SCRATCH / "backbone.onnx"
    subprocess.run(
        [sys.executable, "-m", "polytome.backbone", BACKBONE, "-o", backbone],
        check=True,
        capture_output=True,
    )
    network = timm.create_model(f"hf-hub:{BACKBONE}", pretrained=True, num_classes=0).eval()
    prepare = timm.data.create_transform(
        **timm.data.resolve_model_data_config(network) | {"crop_pct": 1}
    )

    def features(part: str) -> tuple[np.ndarray, np.ndarray]:
        manifest = pd.read_csv(folder / f"{part}.csv")
        pictures = torch.stack([prepare(Image.open(folder / file)) for file in manifest.file])
        with torch.no_grad():
            rows = torch.cat([network(some) for some in pictures.split(32)])
        return rows.numpy(), manifest.labels.str.get_dummies(";").to_numpy()

    (x, y), (x_test, y_test) = features("train"), features("test")
    peers = (
        OneVsRestClassifier(LogisticRegression(C=c, max_iter=1000)).fit(x, y)
        for c in (0.01, 0.1, 1)
    )
    peer = max(average_precision_score(y_test, model.predict_proba(x_test)) for model in peers)
    table("Road photos", "Mean average precision", "Time", "Target")
    for name, both, target in (
        ("By default", (), "0.55"),
        ("ResNet-18 backbone", ("--backbone", backbone), f"{peer:.3f}: one-vs-rest at its best C"),
    ):
        options = ("--image-column", "file", "--label-separator", ";")
        seconds, scores = train_and_test(
            folder / "train.csv", folder / "test.csv", *options, both=both
        )
        line(name, f"{scores['mean_average_precision']:.3f}", duration(seconds), target)


def compare_decoding() -> None:
    random = np.random.default_rng(0)
    paths = [SCRATCH / f"large/{name}/photo.jpg" for name in "ab"]
    for path in paths:  # Detail at every scale, and sensor noise, make files of a camera's size.
        coarse = (
            Image.fromarray(random.integers(0, 256, (3 * n, 4 * n, 3), np.uint8))
            for n in (4, 30, 250)
        )
        pixels = np.average(
            [picture.resize((4000, 3000), Image.BICUBIC) for picture in coarse], 0, (6, 3, 1)
        )
        path.parent.mkdir(parents=True)
        Image.fromarray(
            (pixels + random.normal(0, 3, (3000, 4000, 1))).clip(0, 255).astype(np.uint8)
        ).save(path, quality=90)
    command(
        "train",
        SCRATCH / "large",
        "-o",
        MODEL,
        "--features",
        "pixels",
        "--image-size",
        96,
        "--C",
        1,
    )

    def pillow(draft: bool) -> float:
        def read(path: Path) -> None:
            with Image.open(path) as picture:
                if draft:
                    picture.draft("RGB", (192, 144))
                picture.resize((96, 72), Image.BILINEAR, reducing_gap=2)

        with ThreadPoolExecutor(machine()["cores"]) as pool:
            return median_seconds(lambda: list(pool.map(read, paths * 20)), 0)

    def peak(count: int) -> float:
        timed = ["/usr/bin/time", "-f", "%M", COMMAND, "predict", MODEL, *paths * (count // 2)]
        return int(subprocess.run(timed, check=True, capture_output=True).stderr) / 1024

    ours = median_seconds(lambda: command("predict", MODEL, *paths * 20), 0)
    table(
        "Decode and resize",
        "Polytome",
        "Pillow",
        "Pillow with `draft`",
        "Target",
        "Peak memory: 20 / 200 photos",
    )
    line(
        f"40 JPEGs of 12 megapixels, {paths[0].stat().st_size / 1e6:.1f} MB",
        duration(ours),
        *(f"{duration(peer)}, **{peer / ours:.2f}x**" for peer in (pillow(False), pillow(True))),
        "2x",
        f"{peak(20):.0f} / {peak(200):.0f} MB",
    )
    start = median_seconds(lambda: subprocess.check_output([COMMAND, "--version"]), 0.5)
    print(f"\nThe command starts in {duration(start)} (target: under 15 ms).")


def run() -> None:
    table("Pictures to a model", "`polytome train`", "PyTorch CNN", "Ratio", "Target")
    if SHARED.is_dir():
        compare_on_defects()
    compare_on_fashion()
    if SHARED.is_dir():
        compare_on_roads()
    compare_decoding()
