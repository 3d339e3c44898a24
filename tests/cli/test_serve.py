import http.client
import io
import json
import os
import re
import signal
import socket
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
from openapi_spec_validator import validate
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

import polytome

ROW = {"rows": [{"age": 4, "dose": 0}]}
POST = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"


class Served:
    def __init__(self, program, options, env):
        self.process = subprocess.Popen(
            [program, "serve", "model", "--port", "0", *map(str, options)],
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | env,
        )
        self.port = int(re.search(r":(\d+)$", self.process.stderr.readline())[1])
        self.client = self.connect()

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def ask(self, path, body=None, kind="application/json", client=None, **headers):
        client = client or self.client
        body = json.dumps(body) if isinstance(body, dict | list) else body
        client.request(
            "GET" if body is None else "POST", path, body, {"Content-Type": kind} | headers
        )
        response = client.getresponse()
        text = response.read().decode()
        return response.status, text if path == "/metrics" else json.loads(text)

    def predict(self, body, kind="application/json"):
        status, answer = self.ask("/predict", body, kind)
        assert status == 200, answer
        rows = answer["predictions"]
        return [row["label"] for row in rows], np.array(
            [list(row["probabilities"].values()) for row in rows], np.float32
        )

    def send(self, data):
        raw = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        raw.sendall(data)
        return raw

    def reload(self):
        self.process.send_signal(signal.SIGHUP)
        return self.process.stderr.readline()

    def samples(self):
        families = text_string_to_metric_families(self.ask("/metrics")[1])
        return {
            (s.name, *s.labels.values()): s.value for family in families for s in family.samples
        }


def status_of(raw):
    with raw, raw.makefile("rb") as answer:
        return int(answer.readline().split()[1])


@pytest.fixture
def serve(cli):
    started = []

    def start(*options, **env):
        started.append(Served(cli.program, options, env))
        return started[-1]

    yield start
    for server in started:
        server.process.terminate()
        assert server.process.wait(60) == 0, server.process.stderr.read()


@pytest.fixture
def simple(cli, blobs):
    blobs()
    cli.train("data.csv", "--C", 1)


def test_every_interface_agrees(cli, mixed, serve):
    frame = mixed()
    cli.train("data.csv", "--hidden", 8, "--epochs", 5)
    frame.loc[:2, "city"] = "Lima"
    frame.to_csv("new.csv", index=False)
    expected = cli.predict("new.csv")
    server = serve()
    rows = json.loads(frame.to_json(orient="records", date_format="iso"))
    for labels, probabilities in (
        server.predict({"rows": rows}),
        server.predict(Path("new.csv").read_bytes(), "text/csv; charset=utf-8"),
    ):
        assert labels == list(expected.prediction)
        np.testing.assert_array_equal(probabilities, expected.filter(like="p_").astype(np.float32))
    with pytest.warns(polytome.DataWarning):
        np.testing.assert_array_equal(probabilities, polytome.load("model").predict_proba(frame))
    np.testing.assert_array_equal(server.predict({"rows": rows[9:10]})[1], probabilities[9:10])

    samples = server.samples()
    assert samples["polytome_unseen_values_total", "city"] == 6
    assert samples["polytome_missing_values_total", "income"] == 2 * frame.income.isna().sum() + 1
    assert samples["polytome_rows_total",] == 801
    assert samples["polytome_predict_seconds_bucket", "+Inf"] == 3
    assert "'Lima' was not learned" in server.ask("/predict", {"rows": rows[:1]})[1]["warnings"][0]
    assert {"name": "joined", "type": "date"} in server.ask("/model")[1]["columns"]
    validate(server.ask("/openapi.json")[1])


def test_lists_sparse_rows_and_labels(cli, serve):
    x = np.random.default_rng(0).normal(size=(80, 3))
    model = polytome.SoftmaxRegression().fit(x, 1 * (x[:, :2] > 0))
    model.save("model")
    server = serve()
    labels, probabilities = server.predict({"rows": x.tolist()})
    np.testing.assert_array_equal(probabilities, model.predict_proba(x))
    assert labels == [[str(j) for j in np.flatnonzero(row)] for row in model.predict(x)]
    assert "as a list of 3 numbers" in server.ask("/predict", ROW)[1]["error"]

    Path("data.svm").write_text("a 1:1 4:2\nb 2:1\nb 2:3 4:1\n")
    cli.train("data.svm", "--C", 1)
    server.reload()
    _, probabilities = server.predict(
        {"rows": [{"1": 1, "4": 2}, [0, 1, 0, 0], {"2": 3, "4": 1, "9": 5}]}
    )
    np.testing.assert_allclose(probabilities, cli.predict("data.svm").filter(like="p_"), atol=1e-6)


def test_pictures_come_as_bytes_and_never_as_paths(cli, photos, serve):
    pixels, _ = photos()
    cli.train("photos", "--C", 0.01)
    server = serve()
    expected = cli.predict("photos/a/00.png").filter(like="p_")
    for kind in ("png", "tiff", "bmp"):
        Image.fromarray(pixels[0]).save(file := io.BytesIO(), kind)
        np.testing.assert_allclose(
            server.predict(file.getvalue(), f"image/{kind}")[1], expected, atol=1e-6
        )
    assert server.ask("/predict", file.getvalue()[:20], "image/png")[0] == 422
    assert server.ask("/predict", "file\nphotos/a/00.png\n", "text/csv")[0] == 415
    assert server.ask("/predict", {"rows": [{"file": "photos/a/00.png"}]})[0] == 415


def test_bad_requests_are_named_and_do_no_harm(simple, serve):
    server = serve("--max-rows", 5, "--max-body", "2K")
    for body, status, words in [
        ("{", 400, "not JSON"),
        (b'{"rows": [{"age": "\xff"}]}', 400, "not JSON"),
        ('{"x":' + "[" * 40, 400, "nested more than 32"),
        ([ROW], 422, "must be like"),
        ({"rows": [1]}, 422, "must be like"),
        ({"rows": {}}, 422, "must be like"),
        ({"row": []}, 422, "must be like"),
        ({"rows": [{"age": 1}]}, 422, "no row has 'dose'"),
        ({"rows": [{"age": [1], "dose": 1}]}, 422, "row 1: a value must be"),
        ({"rows": [{"age": 1e99, "dose": 1}]}, 422, "row 1, column 'age'"),
        ('{"rows": [{"age": 1, "age": 2}]}', 422, "twice"),
        ({"rows": [[1, 2, 3]]}, 422, "has 3 values"),
        ({"rows": ROW["rows"] * 6}, 413, "at most 5 rows"),
        (" " * 3000, 413, "larger than 2,048"),
        (iter([b" " * 1500] * 2), 413, "larger than 2,048"),
    ]:
        got, answer = server.ask("/predict", body)
        assert (got, words in answer["error"]) == (status, True), answer
    assert server.ask("/predict", "age,dose\n" + "1,2\n" * 6, "text/csv")[0] == 413
    assert server.ask("/predict", "a=1", "application/x-www-form-urlencoded")[0] == 415
    assert server.ask("/predict", "x", **{"Content-Encoding": "gzip"})[0] == 415
    assert [server.ask(*call)[0] for call in (["/predict"], ["/model", ROW], ["/../model"])] == [
        405,
        405,
        404,
    ]
    assert server.ask("/model", Host="evil.example")[0] == 403
    assert status_of(server.send(POST + b"A: b\r\n" * 9000)) == 431
    assert status_of(server.send(POST + b"\r\n")) == 411
    assert status_of(server.send(b"nonsense\r\n\r\n")) == 400
    assert server.ask("/predict", {"rows": []}) == (200, {"predictions": []})
    assert server.predict({"rows": [ROW["rows"][0] | {"more": {"x": [1]}}]})[0] == ["a"]


def test_slow_and_many_clients(simple, serve):
    server = serve("--timeout", 0.3)
    slow = [server.send(start) for start in (POST, POST + b"Content-Length: 9\r\n\r\n{")]
    assert server.predict(ROW)[0] == ["a"]
    assert [status_of(raw) for raw in slow] == [408, 408]
    assert server.samples()["polytome_responses_total", "408"] == 2
    crowd = [server.connect() for _ in range(260)]
    statuses = [server.ask("/health", client=client)[0] for client in crowd]
    assert set(statuses) == {200, 429}
    assert 253 <= statuses.count(200) <= 255


def test_tokens(cli, simple, serve):
    assert "needs a token" in cli.fails("serve", "model", "--host", "0.0.0.0", status=2)
    Path("token").write_bytes(b"\xef\xbb\xbfopen sesame\r\n")
    for server in (serve("--token-file", "token"), serve(POLYTOME_TOKEN="open sesame")):
        for wrong in ("", "Bearer", "Bearer ", "Bearer open", "Bearer open sesameopen sesame"):
            assert server.ask("/predict", ROW, Authorization=wrong)[0] == 401
        assert server.ask("/model")[0] == 401
        assert server.ask("/health")[0] == 200
        assert server.ask("/predict", ROW, Authorization="Bearer open sesame")[0] == 200
    validate(server.ask("/openapi.json", Authorization="Bearer open sesame")[1])
    assert "in use" in cli.fails("serve", "model", "--port", server.port)


def test_names_stay_text(cli, blobs, serve):
    name = 'a"} 1\\\n#'
    blobs(['"b\\', "</script>"]).rename(columns={"age": name}).to_csv("data.csv", index=False)
    cli.train("data.csv", "--C", 1)
    server = serve()
    column = server.ask("/model")[1]["columns"][0]["name"]
    assert (
        server.predict({"rows": [{column: None, "dose": 0}, {column: 4, "dose": 0}]})[0][1]
        == '"b\\'
    )
    assert server.samples()["polytome_missing_values_total", column] == 1


def test_reloads_lose_no_request(cli, simple, blobs, serve):
    server, labels, done = serve(), [], threading.Event()

    def load(client):
        while not done.is_set():
            labels.append(
                server.ask("/predict", ROW, client=client)[1]
                .get("predictions", [{}])[0]
                .get("label")
            )

    threads = [threading.Thread(target=load, args=[server.connect()]) for _ in range(3)]
    for thread in threads:
        thread.start()
    try:
        Path("model").write_text("broken")
        assert "Kept the earlier model" in server.reload()
        assert server.predict(ROW)[0] == ["a"]
        blobs(["x", "y"])
        cli.train("data.csv", "--C", 1)
        assert all("Reloaded" in server.reload() for _ in range(10))
    finally:
        done.set()
    for thread in threads:
        thread.join()
    assert server.predict(ROW)[0] == ["x"]
    assert set(labels) <= {"a", "x"}
    assert server.samples()["polytome_responses_total", "200"] == len(labels) + 2


def test_sigterm_finishes_the_request_in_hand(simple, serve):
    server, body = serve(), json.dumps(ROW).encode()
    server.predict(ROW)
    raw = server.send(POST + b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body))
    assert b"100 Continue" in raw.recv(100)
    server.process.terminate()
    assert server.client.sock.recv(1) == b""  # The idle connection ends.
    server.process.terminate()  # As `timeout` does, through the process group.
    raw.sendall(body)
    assert status_of(raw) == 200
    assert server.process.wait(60) == 0
