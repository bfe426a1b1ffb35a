"""The data behind a case's name: generated, shipped with a package, or the user's own file."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import lfilter

from ...core.arrays import Matrix, Vector
from ...core.problem import Problem
from ...support.errors import InputError
from ...support.wording import option
from ..datasets.bundled import load_ionosphere, locate
from ..datasets.mnist import load_mnist_pair
from ..datasets.synthetic import logistic_sample, sphere_beta
from .cases import GENERATED, VARIANTS, Case

MNIST = re.compile(r"mnist-(\d)v(\d)(?:-([1-9]\d*))?")
SIGNAL = 3.0  # the norm of the true coefficients, at which about one label in six is noise
CORRELATION = 0.9
LARGEST_GENERATED = 2_000_000_000


def generate(n_rows: int, n_features: int, correlated: bool) -> tuple[Matrix, Vector]:
    """A logistic sample. Samples of one width come from one distribution, so that their times compare.

    Correlated columns follow an autoregression, lie off centre, and have scales from 0.01 to 1000.
    """
    rng = np.random.default_rng(n_features)
    beta = SIGNAL * sphere_beta(rng, n_features)
    scales, centres = 10 ** rng.uniform(-2, 3, n_features), rng.uniform(-3, 3, n_features)
    X, y = logistic_sample(n_rows, beta, rng)
    if correlated:
        X = lfilter([np.sqrt(1 - CORRELATION**2)], [1, -CORRELATION], X, axis=1)
        X += centres
        X *= scales
    return X, y


def find(data: str, data_dir: Path | None) -> Path | None:
    """The file that a case needs, if any: as named, else anywhere under the data folder."""
    if size := GENERATED.fullmatch(data):
        if int(size[1]) * int(size[2]) > LARGEST_GENERATED:
            raise InputError(f"{data} has more than {LARGEST_GENERATED:,} cells. Choose a smaller size.")
        return None
    if data in ("ionosphere", "wdbc"):
        return None
    path = Path("mnist_train.npz") if MNIST.fullmatch(data) else locate(data)[0]
    if path.exists():
        return path
    found = sorted(file for file in data_dir.rglob("*") if file.name == path.name) if data_dir else []
    if not found:
        raise InputError(
            f"There is no file {path}. Name its folder with {option('data_dir')}, "
            "or give a size such as 1000x10."
        )
    return found[0]


def _sample(data: str, path: Path | None, target: str | None) -> tuple[Any, Any]:
    if size := GENERATED.fullmatch(data):
        return generate(int(size[1]), int(size[2]), bool(size[3]))
    if data == "ionosphere":
        return load_ionosphere()
    if path is None:
        from ..datasets.uci import load_wdbc

        return load_wdbc()
    if pair := MNIST.fullmatch(data):
        X, y = load_mnist_pair((int(pair[1]), int(pair[2])), path.parent)
        rows = slice(int(pair[3]) if pair[3] else None)
        return X[rows], y[rows]
    from ...tables.labelling import label_table
    from ...tables.reading.dispatch import read_table

    sample = label_table(read_table(path), target)
    return sample.encoder(scale="none").fit_transform(sample.X), sample.y


def load(case: Case, data_dir: Path | None = None, target: str | None = None) -> Problem:
    X, y = _sample(case.data, find(case.data, data_dir), target)
    y = np.unique(y, return_inverse=True)[1]  # so that no contender is timed on reading text labels
    keywords = {"X": X, "y": y, "radius": case.radius, "kappa": case.kappa, "norm": case.norm}
    return Problem(**keywords | (VARIANTS[case.variant](X, y) if case.variant else {}))
