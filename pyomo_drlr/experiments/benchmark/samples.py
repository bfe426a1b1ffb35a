"""The data behind a case's name: generated, shipped with a package, or the user's own file."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.signal import lfilter

from ...core.arrays import Matrix, Vector
from ...core.problem import Problem
from ...support.errors import InputError
from ...support.wording import option
from ..datasets.bundled import load_ionosphere, locate
from ..datasets.mnist import load_mnist_pair
from ..datasets.synthetic import logistic_sample, sphere_beta
from .cases import CATEGORICAL, GENERATED, MULTICLASS, VARIANTS, Case

MNIST = re.compile(r"mnist-(\d)v(\d)(?:-([1-9]\d*))?")
SIGNAL = 3.0  # the norm of the true coefficients, at which about one label in six is noise
CORRELATION = 0.9
LARGEST_GENERATED = 2_000_000_000
MOST_LEVELS = 20  # a column of numbers with more values is no category
NOT_FEATURES = {"vowel": ["split", "speaker"]}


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
    if data in ("ionosphere", "wdbc", "wine", "digits"):
        return None
    path = Path("mnist_train.npz") if MNIST.fullmatch(data) else locate(data)[0]
    if data in CATEGORICAL + MULTICLASS:
        path = Path(f"{data}.csv")
    if path.exists():
        return path
    found = sorted(file for file in data_dir.rglob("*") if file.name == path.name) if data_dir else []
    if not found:
        raise InputError(
            f"There is no file {path}. Name its folder with {option('data_dir')}, "
            "or give a size such as 1000x10."
        )
    return found[0]


def with_categories(X: Any, y: Any) -> dict[str, Any]:
    """Text, and numbers with few values, as whole categories, and the largest class against the rest."""
    if sp.issparse(X):
        raise InputError("The variant categories needs a table, not a sparse matrix.")
    parts, categories, width = [], [], 0
    for _, column in pd.DataFrame(X).items():
        codes, levels = pd.factorize(column, use_na_sentinel=False)
        if len(levels) > MOST_LEVELS and pd.api.types.is_numeric_dtype(column):
            part = ((column - column.mean()) / column.std()).fillna(0).to_numpy()[:, None]
        elif len(levels) > 1:
            part = codes[:, None] == np.arange(len(levels) == 2, len(levels))  # two levels need one column
            categories.append(range(width, width + part.shape[1]))
        else:
            continue
        parts.append(part)
        width += part.shape[1]
    return {"X": np.hstack(parts, dtype=float), "y": y == np.bincount(y).argmax(), "categories": categories}


def _sample(case: Case, path: Path | None, target: str | None) -> tuple[Any, Any]:
    data, as_table = case.data, case.variant == "categories"
    if size := GENERATED.fullmatch(data):
        return generate(int(size[1]), int(size[2]), bool(size[3]))
    if data == "ionosphere":
        return load_ionosphere()
    if data == "wdbc":
        from ..datasets.uci import load_wdbc

        return load_wdbc()
    if path is None:
        from sklearn import datasets, preprocessing

        X, y = getattr(datasets, f"load_{data}")(return_X_y=True)
        return preprocessing.scale(X), y
    if pair := MNIST.fullmatch(data):
        X, y = load_mnist_pair((int(pair[1]), int(pair[2])), path.parent)
        rows = slice(int(pair[3]) if pair[3] else None)
        return X[rows], y[rows]
    from ...tables.encoding.transformer import TableEncoder
    from ...tables.labelling import label_table
    from ...tables.reading.dispatch import read_table

    if data in CATEGORICAL + MULTICLASS:
        X = pd.read_csv(path, na_values="?").drop(columns=NOT_FEATURES.get(data, []), errors="ignore")
        y = X.pop(X.columns[-1])
        return X if as_table else TableEncoder(infer=False).fit_transform(X), y
    sample = label_table(read_table(path), target)
    return sample.X if as_table else sample.encoder(scale="none").fit_transform(sample.X), sample.y


def load(case: Case, data_dir: Path | None = None, target: str | None = None) -> Problem:
    X, y = _sample(case, find(case.data, data_dir), target)
    y = np.unique(y, return_inverse=True)[1]  # so that no contender is timed on reading text labels
    keywords = {"X": X, "y": y, "radius": case.radius, "kappa": case.kappa, "norm": case.norm}
    return Problem(**keywords | (VARIANTS[case.variant](X, y) if case.variant else {}))
