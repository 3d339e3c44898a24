"""A table as people save it gives the clean file's results, or a message that says why not."""

import csv
import gzip
import io
import unicodedata
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest


def plain(frame, **settings):
    return frame.to_csv(**{"index": False} | settings).encode()


def spelled(frame, spell, **settings):
    """With each decimal column's cells respelled."""
    decimals = frame.select_dtypes(float)
    cells = {name: decimals[name].map(spell, na_action="ignore") for name in decimals}
    return plain(frame.assign(**cells), **settings)


def grouped(value):
    return f"{value:,}"


def german(value):
    return grouped(value).translate(str.maketrans(",.", ".,"))


def workbook(frame, **settings):
    file = io.BytesIO()
    with pd.ExcelWriter(file) as writer:
        frame.to_excel(writer, index=False, **settings)
        frame.head(3).to_excel(writer, sheet_name="other")
    return file.getvalue()


RESAVINGS = {
    "gzip": lambda f: gzip.compress(plain(f)),
    "two gzip members": lambda f: gzip.compress(plain(f)[:100]) + gzip.compress(plain(f)[100:]),
    "zstd": lambda f: pa.compress(plain(f), "zstd", asbytes=True),
    "semicolons": lambda f: plain(f, sep=";"),
    "tabs": lambda f: plain(f, sep="\t"),
    "pipes": lambda f: plain(f, sep="|"),
    "bom and crlf": lambda f: b"\xef\xbb\xbf" + plain(f, lineterminator="\r\n"),
    "cr": lambda f: plain(f, lineterminator="\r"),
    "no last newline": lambda f: plain(f).rstrip(),
    "sep line": lambda f: b"sep=;\r\n" + plain(f, sep=";", decimal=","),
    "all quoted": lambda f: plain(f, quoting=csv.QUOTE_ALL),
    "decimal commas": lambda f: plain(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: plain(f, decimal=","),
    "thousands": lambda f: spelled(f, grouped),
    "german thousands": lambda f: spelled(f, german, sep=";"),
    "french thousands": lambda f: spelled(f, lambda v: german(v).replace(".", "\u202f"), sep=";"),
    "dollars": lambda f: spelled(f, lambda v: f"(${-v:,})" if v < 0 else f"${v:,}"),
    "euros": lambda f: spelled(f, lambda v: german(v) + "\u00a0€", sep=";"),
    "percent": lambda f: spelled(f, lambda v: f"{v * 100:.6f}%"),
    "exponents": lambda f: spelled(f, lambda v: f"{v:.10E}"),
    "padding": lambda f: plain(f, sep=";").replace(b";", b" ;  "),
    "blank rows": lambda f: b"\n" + plain(f, lineterminator="\n,,\n\n"),
    "trailing commas": lambda f: plain(f, lineterminator=",,\n"),
    "a title": lambda f: b"Results, by site\n\n" + plain(f),
    "padded titles": lambda f: b"Results;;;\nExported:;2024-01-31;;\n" + plain(f, sep=";"),
    "joined files": lambda f: plain(f.head(50)) + plain(f.iloc[50:]),
    "pandas's index": lambda f: plain(f, index=True),
    "R's write.csv": lambda f: plain(f, index=True, quoting=csv.QUOTE_NONNUMERIC),
    "R's write.table": lambda f: plain(f, index=True, index_label=False, sep="\t"),
    "decomposed accents": lambda f: unicodedata.normalize("NFD", plain(f).decode()).encode(),
    "xlsx": workbook,
    "xlsx from C4": lambda f: workbook(f, startrow=3, startcol=2),
}


@pytest.fixture(params=["numbers", "mixed", "categories"])
def table(request, blobs, mixed):
    if request.param == "numbers":
        frame = blobs(spread=2)
        frame["age"] = (frame.age * 900).round(2)
    elif request.param == "mixed":
        frame = mixed()
    else:
        frame = mixed()[["city", "member", "zip", "label"]]
    frame.to_csv("data.csv", index=False)
    return frame


@pytest.mark.parametrize("name", RESAVINGS)
def test_same_model_and_predictions(cli, table, name):
    Path("other").write_bytes(RESAVINGS[name](table))
    cli.train("data.csv", "--C", 1)
    cli.train("other", "--C", 1, model="again")
    assert Path("again").read_bytes() == Path("model").read_bytes()
    assert cli("predict", "model", "other").stdout == cli("predict", "model", "data.csv").stdout


def test_no_header(cli, table):
    Path("bare").write_bytes(plain(table, header=False))
    Path("unlabelled").write_bytes(plain(table.drop(columns="label"), header=False))
    cli.train("data.csv", "--C", 1)
    expected = cli.predict("data.csv")
    assert "has no header" in cli("predict", "model", "bare").stderr
    assert "no header" in cli.train("bare", "--C", 1, model="again")
    for model in ("model", "again"):
        for path in ("data.csv", "bare", "unlabelled"):
            assert cli.predict(path, model=model).equals(expected)
    assert cli.evaluate("bare") == cli.evaluate("data.csv")


def test_no_header_with_the_label_first(cli, blobs):
    frame = blobs()[["label", "age", "dose"]]
    frame.to_csv("bare", index=False, header=False)
    cli.train("bare", "--target", "column1", "--C", 1)
    assert cli.evaluate("bare")["accuracy"] == 1
    Path("one").write_text("4,0\n")
    assert list(cli.predict("one").prediction) == ["a"]


def test_names_in_another_case_and_order(cli, table):
    cli.train("data.csv", "--C", 1)
    table.rename(columns=str.upper).iloc[:, ::-1].to_csv("other", index=False)
    assert cli.predict("other").equals(cli.predict("data.csv"))
    assert cli.evaluate("other") == cli.evaluate("data.csv")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_need_naming(cli, mixed, encoding):
    Path("other").write_bytes(plain(mixed()).decode().encode(encoding))
    cli.train("data.csv", "--C", 1)
    assert "--encoding" in cli.fails("predict", "model", "other")
    assert cli.predict("other", "--encoding", encoding).equals(cli.predict("data.csv"))
    assert "iconv -l" in cli.fails("predict", "model", "other", "--encoding", "x", status=2)


def test_an_ambiguous_mark_needs_naming(cli):
    Path("data.csv").write_text("x;label\n" + "1.250;a\n900;b\n" * 9)
    error = cli.fails("train", "data.csv", "-o", "model")
    assert "row 2, column 'x': the mark in '1.250'" in error
    for mark, mean in (("point", 450.625), ("comma", 1075)):
        cli.train("data.csv", "--C", 1, "--decimal", mark)
        assert cli.inspect()["encoder"]["centers"] == [mean]


def test_a_doubtful_first_row_needs_naming(cli):
    Path("data.csv").write_text("1990,2010,2000,kind\n" + "1,5,3,a\n4,2,6,b\n" * 9)
    assert "--header or --no-header" in cli.fails("train", "data.csv", "-o", "model")
    assert "Target: 'kind'" in cli.train("data.csv", "--header", "--C", 1)


@pytest.mark.parametrize("dtype", ["<f4", ">f8", "<f2", "<i8", "u1"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_npy(cli, dtype, order):
    values = np.random.default_rng(0).integers(0, 99, (9000, 5))
    values[:, -1] = values[:, 0] > values[:, 1]
    np.savetxt("data.csv", values, "%d", ",")
    np.save("data.npy", values.astype(dtype, order=order))
    np.save("x.npy", values[:, :-1].astype(dtype, order=order))
    cli.train("data.csv", "--C", 1)
    cli.train("data.npy", "--C", 1, model="again")
    assert Path("again").read_bytes() == Path("model").read_bytes()
    assert cli.predict("x.npy").equals(cli.predict("data.csv"))


def test_workbook_cells(cli):
    book = openpyxl.Workbook()
    for row in [("x", "label"), *[(1, "a"), (2, "b")] * 5, ("=1+1", "b")]:
        book.active.append(row)
    book.save("data.xlsx")
    assert "row 12, column 1: a formula has no stored" in cli.fails("train", "data.xlsx", "-o", "m")
    book.active["A12"], book.active["B3"] = "#N/A", "two\nlines"
    book.active["A5"] = "many"
    book.save("data.xlsx")
    assert "row 5, column 'x': 'many' is not a number" in cli.train("data.xlsx", "--C", 1)
    assert cli.inspect()["classes"] == ["a", "b", "two\nlines"]
