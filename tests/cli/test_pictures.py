import struct
import tarfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps

import polytome

LINEAR = ["--C", 1]


def test_a_folder_per_class(cli, photos):
    photos()
    Path("photos/.cache").mkdir()
    Path("photos/.cache/0.png").write_text("no picture")
    Path("photos/a/._00.png").write_text("no picture")
    Path("photos/a/Thumbs.db").write_text("no picture")
    notes = cli.train("photos", "--effort", "fast")
    assert "Ignored 1 file that is not JPEG, PNG, BMP or TIFF: 'a/Thumbs.db'" in notes
    assert cli.inspect()["classes"] == ["a", "b", "c"]
    assert cli.inspect()["encoder"]["features"] == "patches"
    photos("ac", 5, "test", seed=1)
    assert cli.evaluate("test")["confusion"] == [[5, 0, 0], [0, 0, 0], [0, 0, 5]]
    found = cli.predict("test/c/07.png", "test/a", "test/c/05.png")
    assert list(found.file[:2]) == ["test/c/07.png", "test/a/00.png"]
    assert list(found.prediction) == list("caaaaac")
    cli.train("photos", "--effort", "fast", "--threads", 1, model="again")
    assert Path("again").read_bytes() == Path("model").read_bytes()


def test_a_manifest_with_tags_groups_and_suspects(cli, photos):
    labels = photos()[1]
    tags = pd.Series(labels).map({"a": "x", "b": "y", "c": "x;y"})
    tags[3] = "y"
    files = [f"{label}\\{number:02}.png" for number, label in enumerate(labels)]
    frame = pd.DataFrame({"tags": tags, "day": np.arange(36) % 6, "shot": files})
    frame.to_csv("photos/list.csv", index=False)
    options = ["--image-column", "shot", "--label-separator", ";", "--group", "day", "--flip"]
    notes = cli.train("photos/list.csv", *options, "--effort", "fast", "--suspects", "suspects.csv")
    assert "on 72 rows" in notes
    assert "Validated on 36 rows, by 4-fold cross-validation by group" in notes
    assert list(pd.read_csv("suspects.csv").iloc[0, :2]) == ["a\\03.png", 3]
    found = cli.predict("photos/list.csv", "--keep", "day", "--coverage", 0.9)
    assert list(found.columns[:3]) == ["shot", "day", "prediction"]
    assert cli.evaluate("photos/list.csv")["micro_f1"] > 0.95
    Path("photos/b/12.png").unlink()
    assert "row 14, column 'shot': there is no file" in cli.fails(
        "predict", "model", "photos/list.csv"
    )


@pytest.fixture
def same(cli, photos):
    """Checks that a file reads as Pillow reads a picture, through the logits of a pixel model."""
    photos()
    cli.train("photos", *LINEAR, "--features", "pixels", "--image-size", 12)
    model = polytome.load("model")
    weights = model.coef_

    def check(path, picture, levels=1):
        pixels = np.asarray(picture.convert("RGB").resize((12, 10), Image.BILINEAR))
        found = cli.predict(path, "--logits").filter(like="logit_").to_numpy()[0]
        expected = weights @ pixels.ravel() + model.intercept_
        assert (np.abs(found - expected) < 3 * levels * np.linalg.norm(weights, axis=1)).all()

    return check


def scene(size=(150, 90)):
    coarse = np.random.default_rng(0).integers(0, 256, (9, 11, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.BICUBIC)


def test_every_format_and_mode_reads_alike(same):
    forms = {
        "png": ["RGB", "L", "P", "1", "RGBA", "LA"],
        "bmp": ["RGB", "L", "P", "1"],
        "tiff": ["RGB", "L", "P", "1", "RGBA", "CMYK"],
        "jpg": ["RGB", "L", "CMYK"],
    }
    for ending, modes in forms.items():
        for mode in modes:
            picture = scene().convert(mode)
            picture.save(f"{mode}.{ending}", quality=98) if ending == "jpg" else picture.save(
                f"{mode}.{ending}"
            )
            same(f"{mode}.{ending}", picture, 2 if ending == "jpg" else 1)
    for ending in ("png", "tiff"):
        grey = scene().convert("L")
        Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(f"deep.{ending}")
        same(f"deep.{ending}", grey)
        veiled = scene()
        veiled.putalpha(grey)
        veiled.save(f"veiled.{ending}")
        same(
            f"veiled.{ending}", Image.alpha_composite(Image.new("RGBA", grey.size, "white"), veiled)
        )
    for size in ((1, 1), (5, 300), (1700, 1100)):
        scene(size).save("sized.jpg", quality=98, progressive=True)
        same("sized.jpg", Image.open("sized.jpg"))


@pytest.mark.parametrize("ending", ["jpg", "png", "tiff"])
def test_exif_orientation(same, ending):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        scene().save(f"turned.{ending}", exif=exif)
        same(f"turned.{ending}", ImageOps.exif_transpose(Image.open(f"turned.{ending}")))


@pytest.mark.parametrize("ending", ["jpg", "png", "bmp", "tiff"])
def test_a_picture_that_is_cut_short_is_named(cli, photos, ending):
    photos()
    bad = Path(f"photos/b/bad.{ending}")
    scene().save(bad)
    whole = bad.read_bytes()
    for length in (len(whole) // 2, 30, 0):
        bad.write_bytes(whole[:length])
        assert f"cannot use the picture {bad}" in cli.fails("train", "photos", "-o", "model")


def test_too_many_pixels_are_refused_before_decoding(cli, photos):
    photos()
    whole = bytearray(Path("photos/a/00.png").read_bytes())
    whole[16:24] = struct.pack(">II", 50_000, 50_000)
    whole[29:33] = struct.pack(">I", zlib.crc32(whole[12:29]))
    Path("photos/a/00.png").write_bytes(whole)
    assert "50000 x 50000 pixels, and the limit is 100 million" in cli.fails(
        "train", "photos", "-o", "model"
    )


def test_a_model_of_idx_pixels_reads_pictures(cli, photos):
    pixels, labels = photos()
    grey = np.array([Image.fromarray(picture).convert("L") for picture in pixels])
    Path("a-images-idx3-ubyte").write_bytes(struct.pack(">4I", 0x803, *grey.shape) + grey.tobytes())
    codes = (labels == "b").astype(np.uint8)
    Path("a-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, 36) + codes.tobytes())
    for options in (["--hidden", 8], ["--features", "patches", *LINEAR]):
        cli.train("a-images-idx3-ubyte", *options)
        found = [cli.predict(data).p_1 for data in ("a-images-idx3-ubyte", "photos")]
        np.testing.assert_allclose(*found, atol=0.01)


def test_pictures_and_tables_are_not_mixed_up(cli, photos, blobs):
    photos(folder="set/train")
    blobs()
    assert "give set/train" in cli.fails("train", "set", "-o", "model")
    assert "no labelled picture" in cli.fails("train", "set/train/a", "-o", "model")
    assert "only to pictures" in cli.fails("train", "data.csv", "-o", "model", "--flip", status=2)
    assert "names the picture" in cli.fails(
        "train", "set/train", "-o", "set/train/a/00.png", status=2
    )
    Path("set/train/c").rename("set/train/train")
    photos("c", folder="set/train/train")
    cli.train("set/train", *LINEAR)
    assert cli.inspect()["classes"] == ["a", "b", "train"]
    assert "name it with --image-column" in cli.fails("predict", "model", "data.csv")
    assert "no columns" in cli.fails("predict", "model", "set", "--explain", 1, status=2)
    cli.train("data.csv", *LINEAR)
    assert "the model reads a table" in cli.fails("predict", "model", "set/train/a/00.png")


@pytest.mark.slow
def test_real_photos(cli, shared):
    for name in ("neu-defects", "road-vehicles"):
        with tarfile.open(shared / f"images/{name}.tar") as archive:
            archive.extractall(name, filter="data")
    cli.train("neu-defects/train")
    assert cli.evaluate("neu-defects/test")["accuracy"] >= 0.98
    cli.train("road-vehicles/train.csv", "--image-column", "file", "--label-separator", ";")
    assert cli.evaluate("road-vehicles/test.csv")["mean_average_precision"] >= 0.55
