"""The server under wrk on loopback, with one row per request."""

import json
import re
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from common import COMMAND, MODEL, SCRATCH
from growth import write_table
from printing import line, table

from polytome import AutoClassifier, MLPClassifier

PEER = """
import numpy as np, onnxruntime
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession("peer.onnx", options)
types = {i.name: object if "string" in i.type else np.float64 for i in session.get_inputs()}
app = FastAPI()

@app.post("/predict")
async def predict(request: Request):
    rows = (await request.json())["rows"]
    feed = {name: np.array([[row[name]] for row in rows], kind) for name, kind in types.items()}
    labels, probabilities = session.run(None, feed)
    pairs = zip(labels, probabilities.tolist())
    return JSONResponse(
        {"predictions": [{"label": a, "probabilities": dict(enumerate(p))} for a, p in pairs]}
    )
"""


@contextmanager
def running(
    command: list[object], body: bytes
) -> Iterator[tuple[subprocess.Popen, str, list[float]]]:
    """The process, its address and its first answer. The command's last word is to be the port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}/predict"
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
    with subprocess.Popen([*command, str(port)], cwd=SCRATCH, stderr=subprocess.DEVNULL) as process:
        try:
            time.sleep(3)
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request
            ) as answer:
                yield (
                    process,
                    url,
                    list(json.load(answer)["predictions"][0]["probabilities"].values()),
                )
        finally:
            process.terminate()


def start_wrk(url: str, seconds: int) -> subprocess.Popen:
    command = ["wrk", "-t1", "-c16", f"-d{seconds}", "--latency", "-s", SCRATCH / "post.lua", url]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def finish_wrk(wrk: subprocess.Popen) -> tuple[float, str]:
    """Requests per second, and the 99th percentile. No request may have failed."""
    text = wrk.communicate()[0]
    assert "Non-2xx" not in text, text
    assert "Socket errors" not in text, text
    return float(re.search(r"Requests/sec:\s+(\S+)", text)[1]), re.search(r"99%\s+(\S+)", text)[1]


def compare(name: str, body: bytes) -> None:
    with running([COMMAND, "serve", MODEL, "--port"], body) as (_, url, expected):
        ours = finish_wrk(start_wrk(url, 5))
    peers = []
    for workers in ("1", "2"):
        uvicorn = [
            sys.executable,
            "-m",
            "uvicorn",
            "peer:app",
            "--no-access-log",
            "--workers",
            workers,
            "--port",
        ]
        with running(uvicorn, body) as (_, url, answer):
            np.testing.assert_allclose(answer, expected, atol=1e-5)
            peers.append(finish_wrk(start_wrk(url, 5)))
    peer = max(peers)
    line(
        name,
        *(f"{rate:,.0f} / {slowest}" for rate, slowest in (ours, peer)),
        f"**{ours[0] / peer[0]:.1f}x**",
        "5x",
    )


def reload_under_load(body: bytes) -> None:
    with running([COMMAND, "serve", MODEL, "--port"], body) as (process, url, _):
        wrk, megabytes = start_wrk(url, 60), []
        for _ in range(10):
            time.sleep(2.8)
            process.send_signal(signal.SIGHUP)
            time.sleep(2.8)
            status = Path(f"/proc/{process.pid}/status").read_text()
            megabytes.append(int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1000)
        rate, _ = finish_wrk(wrk)
    print(
        f"\nA minute with ten reloads lost none of {60 * rate:,.0f} requests. The server had",
        f"{megabytes[0]:.0f} MB after the first reload, and {megabytes[-1]:.0f} MB after the last.",
    )


def run() -> None:
    rows = pl.read_csv(write_table(3_000))
    x, y = rows.drop("label"), rows["label"].to_numpy()
    body = json.dumps({"rows": x.head(1).to_dicts()}).encode()
    (SCRATCH / "peer.py").write_text(PEER)
    (SCRATCH / "post.lua").write_text(
        f'wrk.method = "POST"\nwrk.body = [[{body.decode()}]]\n'
        'wrk.headers["Content-Type"] = "application/json"\n'
    )
    table(
        "Requests per second / 99th percentile",
        "`polytome serve`",
        "FastAPI + ONNX Runtime",
        "Ratio",
        "Target",
    )
    for name, model in (
        ("A 25-15 network", MLPClassifier()),
        ("The automatic model", AutoClassifier()),
    ):
        model.fit(x, y).save(MODEL)
        model.export(SCRATCH / "peer.onnx")
        compare(f"{name}, 21 columns", body)
    reload_under_load(body)
