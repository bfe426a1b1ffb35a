"""Pairs of MNIST digits (LeCun and Cortes, CC BY-SA 3.0), from a folder or from OpenML."""

from __future__ import annotations

import zipfile
import zlib
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Matrix
from ...support.errors import InputError
from ...support.files import StrPath
from .sources import fetch, file_in

OPENML_TRAINING_ROWS = 60_000  # OpenML's copy is the training images followed by the test images

Images: TypeAlias = tuple[NDArray[Any], NDArray[Any]]


def _read(path: Path) -> Images:
    try:
        with np.load(path) as arrays:
            X, y = arrays["X"], arrays["y"]
        if X.dtype.kind not in "iu" or y.dtype.kind not in "iu" or X.ndim < 2 or y.shape != X.shape[:1]:
            raise ValueError(f"X is {X.dtype} {X.shape} and y is {y.dtype} {y.shape}")
        return X.reshape(len(X), -1), y
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"Cannot read {path}: {error}. It must be a NumPy .npz file of two integer arrays, "
            "X (one image a row, 0 to 255) and y (the digits)."
        ) from None


def _download(part: str) -> Images:
    X, y = fetch("MNIST", name="mnist_784", version=1, as_frame=False)
    rows = slice(OPENML_TRAINING_ROWS) if part == "train" else slice(OPENML_TRAINING_ROWS, None)
    return X[rows], y[rows].astype(int)


def load_mnist_pair(
    digits: tuple[int, int], data_dir: StrPath | None = None, part: Literal["train", "test"] = "train"
) -> tuple[Matrix, NDArray[np.int64]]:
    """The images of two digits, with pixels from 0 to 1, and the digit that each shows.

    ``data_dir`` holds ``mnist_train.npz`` and ``mnist_test.npz``. Without it, they come from OpenML.
    """
    X, y = _download(part) if data_dir is None else _read(file_in(data_dir, f"mnist_{part}.npz"))
    for digit in digits:
        if digit not in y:
            raise InputError(f"The MNIST {part} images hold no digit {digit}.")
    rows = np.isin(y, digits)
    return X[rows] / 255.0, y[rows].astype(np.int64)
