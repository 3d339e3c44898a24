"""Input past a limit is refused within 1 GB of memory."""

import gzip
import io
import resource
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

pytestmark = pytest.mark.slow  # A sanitizer cannot run under the cap.


def workbook(sheet):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", '<w><sheet id="1"/></w>')
        archive.writestr("xl/_rels/workbook.xml.rels", '<r><Relationship Id="1" Target="s"/></r>')
        archive.writestr("xl/s", sheet)
    return file.getvalue()


def npy(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        file, {"descr": "<f8", "fortran_order": True, "shape": shape}
    )
    return file.getvalue()


def packed(start, unit, copies, pack=gzip.compress):
    return pack(start) + pack(unit * (1_000_000 // len(unit))) * copies


def zstd(text):
    return pa.compress(text, "zstd", asbytes=True)


CASES = {
    "longer than 64 MB": lambda: packed(b"x,label\n", b"1", 100),
    "the row is longer": lambda: packed(b'x,label\n1,"', b"a\n", 100),
    "row 1: the row is longer": lambda: packed(b"x", b"y", 100),
    "more than 1,000,000 columns": lambda: packed(b"a", b",1", 10) + gzip.compress(b"\n"),
    "more than 10,000": lambda: b"x,label\n" + b"".join(b"1,c%d\n" % i for i in range(20_000)),
    "past the limit of 2,000,000,000": lambda: b"1 3:1\n0 99999999999999999999999:1\n",
    "unpacks to more than 128 MB": lambda: packed(b"x,y,label\n", b"1,2,a\n", 5000),
    "200 times its size": lambda: packed(b"x,y,label\n1,2,a\n", b"\n", 5000, zstd),
    "unpacks to more": lambda: workbook(b"<s>" + b"<a></a>" * 20_000_000 + b"</s>"),
    "declares a type": lambda: workbook(b'<!DOCTYPE s [<!ENTITY a "b">]><s/>'),
    "nested too deeply": lambda: workbook(b"<a>" * 100_000),
    "more columns than a sheet": lambda: workbook(b'<s><row><c r="ZZZ1"/></row></s>'),
    "cut short": lambda: npy((2_000_000_000, 1000)),
    "has more than 1,000,000": lambda: npy((2, 2**40, 2**40)),
}


@pytest.mark.parametrize("message", CASES)
def test_refusal(cli, message):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    Path("bad").write_bytes(CASES[message]())
    assert message in cli.fails("train", "bad", "-o", "m", "--threads", 2, preexec_fn=cap_memory)
