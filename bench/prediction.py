"""Prediction from arrays and from files, and the array functions."""

import subprocess
import sys
import timeit
from collections.abc import Callable

import jax
import numpy as np
import onnx
import onnxruntime
import polars as pl
import torch
from common import COMMAND, MODEL, SCRATCH, driver, fashion, median_seconds
from onnx import helper, numpy_helper
from printing import duration, line, table

import polytome

PEER_FILE = SCRATCH / "peer.onnx"
PEER_SCRIPT = """
import sys, numpy as np, onnxruntime, polars as pl
session = onnxruntime.InferenceSession(sys.argv[1])
names = pl.scan_csv(sys.argv[2]).collect_schema().names()
rows = pl.read_csv(sys.argv[2], schema=dict.fromkeys(names, pl.Float32)).to_numpy(order="c")
p = session.run(None, {"x": rows})[0]
out = pl.from_numpy(p, [f"p_{j}" for j in range(p.shape[1])])
out.insert_column(0, pl.Series("prediction", p.argmax(axis=1))).write_csv(sys.argv[3])
"""


def write_peer(model: polytome.MLPClassifier) -> None:
    """The leanest graph: one Gemm per layer, with the scaling folded into its weights."""
    nodes, tensors, last = [], [], "x"
    for layer, arrays in enumerate(zip(model.coefs_, model.intercepts_, strict=True)):
        names = [f"w{layer}", f"b{layer}"]
        tensors += map(numpy_helper.from_array, (a.astype(np.float32) for a in arrays), names)
        activation = "Relu" if layer + 1 < len(model.coefs_) else "Softmax"
        nodes.append(helper.make_node("Gemm", [last, *names], [f"z{layer}"]))
        nodes.append(helper.make_node(activation, [f"z{layer}"], [last := f"a{layer}"]))
    ends = [[helper.make_tensor_value_info(name, 1, ["rows", None])] for name in ("x", last)]
    graph = helper.make_graph(nodes, "peer", *ends, tensors)
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]),
        PEER_FILE,
    )


def seconds_per_call(work: Callable[[], object]) -> float:
    calls = max(int(0.02 / median_seconds(work, budget=0)), 1)
    return median_seconds(lambda: timeit.timeit(work, number=calls), budget=0.5) / calls


def onnx_runtime_seconds(path: object, feed: dict[str, np.ndarray], expected: np.ndarray) -> float:
    """On one thread or on all, whichever is faster."""
    times = []
    for threads in (1, 0):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(path, options)
        names = [session.get_outputs()[-1].name]
        np.testing.assert_allclose(session.run(names, feed)[0], expected, atol=1e-4)
        times.append(
            seconds_per_call(lambda session=session, names=names: session.run(names, feed))
        )
    return min(times)


def compare_arrays(hidden: tuple[int, ...], targets: dict[int, str]) -> None:
    data = fashion()
    model = polytome.MLPClassifier(hidden, max_iter=1, scale="none").fit(data.x, data.y)
    model.save(MODEL)
    write_peer(model)
    for count, target in targets.items():
        x = data.x[:count]
        peer = onnx_runtime_seconds(PEER_FILE, {"x": x}, model.predict_proba(x))
        ours = seconds_per_call(lambda x=x: model.predict_proba(x))
        in_cpp = driver("predict", data.files()[0], str(MODEL), str(count))["seconds"]
        line(
            f"784-{'-'.join(map(str, hidden))}-10, {count:,}",
            f"{duration(ours)} / {duration(in_cpp)}",
            duration(peer),
            f"**{peer / ours:.2f}x / {peer / in_cpp:.2f}x**",
            target,
        )


def compare_softmax(shape: tuple[int, int], target: str) -> None:
    logits = np.random.default_rng(0).standard_normal(shape, np.float32)
    tensor = torch.from_numpy(logits)
    peer = seconds_per_call(lambda: torch.softmax(tensor, 1))
    compiled, array = jax.jit(jax.nn.softmax), jax.numpy.asarray(logits)
    in_jax = seconds_per_call(lambda: compiled(array).block_until_ready())
    ours = seconds_per_call(lambda: polytome.softmax(logits))
    line(
        f"{shape[0]:,} x {shape[1]:,}",
        duration(ours),
        f"{duration(peer)} / {duration(in_jax)}",
        f"**{peer / ours:.2f}x** / {in_jax / ours:.2f}x",
        target,
    )


def compare_files(columns: int, classes: int, target: str) -> None:
    random = np.random.default_rng(0)
    x = random.standard_normal((1_000_000, columns)).round(4)
    y = (x[:20_000] @ random.standard_normal((columns, classes))).argmax(axis=1)
    data, ours, theirs = (SCRATCH / name for name in ("rows.csv", "ours.csv", "theirs.csv"))
    pl.from_numpy(x).write_csv(data)
    model = polytome.MLPClassifier(max_iter=5).fit(pl.from_numpy(x[:20_000]), y)
    model.save(MODEL)
    write_peer(model)
    our_seconds, peer_seconds = (
        median_seconds(lambda command=command: subprocess.run(command, check=True))
        for command in (
            [COMMAND, "predict", MODEL, data, "-o", ours],
            [sys.executable, "-c", PEER_SCRIPT, PEER_FILE, data, theirs],
        )
    )
    np.testing.assert_allclose(
        *(pl.read_csv(path).to_numpy()[:, 1:] for path in (ours, theirs)), atol=1e-5
    )
    line(
        f"{columns} columns, {classes} classes",
        duration(our_seconds),
        duration(peer_seconds),
        f"**{peer_seconds / our_seconds:.2f}x**",
        target,
    )


def run() -> None:
    table("`predict_proba`: network, rows", "Python / C++", "ONNX Runtime", "Ratio", "Target")
    compare_arrays((25, 15), {1: "3x / 6x", 8: "", 100: "", 60_000: "1.5x"})
    compare_arrays((256, 128), {1: "", 8: "", 100: "", 60_000: ""})
    table("`softmax`", "Polytome", "PyTorch / JAX", "Ratio", "Target")
    for shape, target in {
        (1_000_000, 10): "5x",
        (10_000, 1_000): "2x",
        (2_000_000, 3): "",
        (100_000, 50): "",
        (32, 10): "",
    }.items():
        compare_softmax(shape, target)
    table(
        "1,000,000 rows, CSV to CSV",
        "`polytome predict`",
        "Polars + ONNX Runtime",
        "Ratio",
        "Target",
    )
    compare_files(16, 7, "2x")
    compare_files(60, 3, "2x")
