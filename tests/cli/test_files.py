import gzip
import resource
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


def test_standard_input(cli, blobs):
    text = blobs().to_csv(index=False)
    cli("train", "-", "-o", "model", input=text)
    assert cli("predict", "model", "-", input=text).stdout.count("\n") == 121


def test_row_names_are_not_a_feature(cli, blobs):
    blobs().to_csv("data.csv")
    assert "row names" in cli.train("data.csv")
    assert cli.inspect()["schema"]["feature_names"] == ["age", "dose"]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "bad.csv is empty"),
        (b"x,label\n", "a header but no rows"),
        (b"x,y,label\n1,2,a\n3,b\n", "bad.csv, row 3: 2 cells, but the header has 3"),
        (b"x,y,label\n1,2,a\n\n3,4,5,b\n", "row 4: 4 cells"),
        (b"x,y,label\n1,2,a\n3,inf,b\n", "row 3, column 'y': 'inf' is too large"),
        (b"x,y,label\n1,2,a\n3,1e999,b\n", "row 3, column 'y'"),
        (b"x,label", "a header but no rows"),
        (b'x,label\n1,"a\n2,b\n', "row 2: a quote is never closed"),
        (b"x,x,label\n1,2,a\n", "two columns are named 'x'"),
        (b"x y label\n1 2 a\n", "columns are separated by commas, semicolons"),
        (b"% A note\n\n@RELATION a\n", "an ARFF file"),
        (b'[{"x": 1}]', "is JSON"),
        (b"1 3:1\n0 4:x\n", "row 2: '4:x' is not INDEX:VALUE"),
        (b"PK\x03\x04", "damaged"),
        (b"x,label\n1,gr\xf6\xdfe\n2,b\n", "not UTF-8"),
        (b"PAR1\x15\x04", "Parquet"),
        (gzip.compress(b"x,label\n1,a\n2,b\n", mtime=0)[:-6], "cut short"),
    ],
)
def test_bad_files_are_explained_and_the_old_model_stays(cli, contents, message):
    Path("bad.csv").write_bytes(contents)
    Path("model").write_text("earlier")
    assert message in cli.fails("train", "bad.csv", "-o", "model")
    assert Path("model").read_text() == "earlier"
    assert sorted(path.name for path in Path().iterdir()) == ["bad.csv", "model"]


def test_a_failed_write_leaves_the_earlier_file_whole(cli, blobs):
    blobs()
    cli.train("data.csv")
    Path("out").write_text("earlier")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    for command in (["train"], ["predict", "model"]):
        error = cli.fails(*command, "data.csv", "-o", "out", preexec_fn=limit_file_size)
        assert "cannot write out" in error
        assert Path("out").read_text() == "earlier"
        assert "No space left" in cli.fails(*command, "data.csv", "-o", "/dev/full")
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "model", "out"]


def test_saving_keeps_links_and_permissions(cli, blobs):
    blobs()
    Path("private").touch(0o600)
    Path("model").symlink_to("private")
    cli.train("data.csv")
    assert Path("model").is_symlink()
    assert Path("private").stat().st_mode & 0o777 == 0o600
    assert cli.inspect("private")["features"] == 2


def write_idx(path, array, code):
    header = struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape)
    Path(path).write_bytes(header + array.tobytes())


@pytest.mark.parametrize(("dtype", "code"), [("u1", 8), (">i2", 11), (">f4", 13), (">f8", 14)])
def test_idx(cli, dtype, code):
    labels = np.arange(300) % 3
    images = np.random.default_rng(0).integers(0, 100, (300, 3, 4))
    images[np.arange(300), labels] += 150
    write_idx("a-images-idx3-ubyte", images.astype(dtype), code)
    assert "no labels file" in cli.fails("train", "a-images-idx3-ubyte", "-o", "model")
    write_idx("a-labels-idx1-ubyte", labels[1:].astype("u1"), 8)
    assert "299 labels" in cli.fails("train", "a-images-idx3-ubyte", "-o", "model")
    write_idx("a-labels-idx1-ubyte", labels.astype("u1"), 8)
    cli.fails("train", "a-images-idx3-ubyte", "-o", "a-labels-idx1-ubyte", status=2)

    cli.train("a-images-idx3-ubyte", "--C", 1)
    assert cli.evaluate("a-images-idx3-ubyte")["accuracy"] == 1
    pd.DataFrame(images.reshape(300, 12)).assign(label=labels).to_csv("a.csv", index=False)
    assert cli.predict("a.csv").equals(cli.predict("a-images-idx3-ubyte"))

    Path("cut").write_bytes(Path("a-images-idx3-ubyte").read_bytes()[:-1])
    assert "cut short" in cli.fails("predict", "model", "cut")
    write_idx("turned", images.reshape(300, 4, 3).astype(dtype), code)
    assert "images of 4 x 3" in cli.fails("predict", "model", "turned")
