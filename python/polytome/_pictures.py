"""Converts pictures to what the engine reads: an array of pixels, or a list of paths."""

import importlib.util
import os
from pathlib import Path
from typing import Any

import numpy as np

from polytome import _native

PathLike = str | os.PathLike[str]
_ENDINGS = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff")


def is_pictures(X: Any) -> bool:
    """Detects an array with three or four axes, or a sequence of pictures or of their paths."""
    if getattr(X, "ndim", 1) != 1 or not hasattr(X, "__iter__"):
        return getattr(X, "ndim", 1) in (3, 4)
    first = next(iter(X), None) if hasattr(X, "__len__") else None
    is_named = isinstance(first, str) and first.lower().endswith(_ENDINGS)
    is_picture = hasattr(first, "getbands") or getattr(first, "ndim", 0) in (2, 3)
    return is_named or is_picture or isinstance(first, os.PathLike)


def picture_frame(X: Any, backbone: PathLike | None) -> _native.Frame:
    if isinstance(X, str | os.PathLike) or hasattr(X, "columns") or hasattr(X, "getbands"):
        raise TypeError("X must be a list of pictures or of their paths, or an array of pictures")
    if backbone is not None:
        _point_to_onnx_runtime()
        backbone = os.fspath(backbone)
    if isinstance(next(iter(X), None), str | os.PathLike):
        return _native.Frame([os.fspath(path) for path in X], backbone=backbone)
    return _native.Frame(_pixel_bytes(X), backbone=backbone)


def _from_pillow(picture: Any) -> np.ndarray:
    upright = importlib.import_module("PIL.ImageOps").exif_transpose(picture)
    return np.asarray(upright if upright.mode[0] in "IF" else upright.convert("RGBA"))


def _pixel_bytes(X: Any) -> np.ndarray:
    if not isinstance(X, np.ndarray):
        X = [_from_pillow(each) if hasattr(each, "getbands") else each for each in X]
    try:
        pixels = np.asarray(X)
    except ValueError:
        raise ValueError("pictures in an array must have one size; or give their paths") from None
    if pixels.ndim not in (3, 4) or pixels.size == 0:
        raise ValueError(f"X must be (pictures, height, width[, channels]), not {pixels.shape}")
    if pixels.ndim == 3 and pixels.shape[2] in (3, 4):
        raise ValueError(f"X of shape {pixels.shape} looks like one colour picture; give [X]")
    if pixels.dtype != np.uint8:
        # The scale follows from the type alone, so that no batch is read differently.
        white = {"b": 1, "f": 1}.get(pixels.dtype.kind, 65535 if pixels.dtype == np.uint16 else 255)
        if not 0 <= pixels.min() <= pixels.max() <= white:
            raise ValueError(
                f"pixels of type {pixels.dtype} must lie from 0 to {white}; rescale them"
            )
        pixels = np.rint(pixels * np.float32(255 / white)).astype(np.uint8)
    return np.ascontiguousarray(pixels if pixels.ndim == 4 else pixels[..., None])


def _point_to_onnx_runtime() -> None:
    package = importlib.util.find_spec("onnxruntime")
    if package and package.origin:
        for library in Path(package.origin).parent.glob("capi/libonnxruntime.so*"):
            os.environ.setdefault("POLYTOME_ONNXRUNTIME", str(library))
