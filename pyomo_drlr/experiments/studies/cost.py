"""The CPU time of the whole default cross-validated fit, beside that of ``LogisticRegressionCV``."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.datasets import load_digits
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from ...learning.estimators import DRLogisticRegressionCV
from ...tables.sample import Sample
from ..datasets.bundled import load_ionosphere
from ..datasets.synthetic import logistic_sample, sphere_beta
from .baseline import fit_baseline

LEVELS = 300
MOST_NEWTON_COEFFICIENTS = 700  # beyond this newton-cholesky is many times slower than lbfgs, and is not run


def _cases(n_rows: int, samples: Sequence[tuple[str, Sample]], seed: int) -> Iterator[tuple[str, Any, Any]]:
    rng = np.random.default_rng(seed)
    frame, labels = load_ionosphere()
    yield "Ionosphere", scale(frame), labels
    for rows, columns in ((n_rows // 10, 50), (n_rows, 50), (n_rows // 20, n_rows // 20)):
        yield "generated", *logistic_sample(rows, 3 * sphere_beta(rng, columns), rng)
    rows = n_rows // 4
    X = np.column_stack([rng.normal(size=(rows, 3)), np.eye(LEVELS)[rng.integers(LEVELS, size=rows)]])
    yield f"{LEVELS} levels", X, rng.random(rows) < expit(X @ rng.normal(0, 0.4, LEVELS + 3) - 1)
    X, y = load_digits(return_X_y=True)
    yield "digits", scale(X[: n_rows // 10]), y[: n_rows // 10]
    for name, sample in samples:
        yield name, sample.encoder().fit_transform(sample.X), sample.y


def _seconds(fit: Callable[[], Any], repeats: int) -> float:
    fastest = math.inf
    for _ in range(repeats):
        start = time.process_time()
        fit()
        fastest = min(fastest, time.process_time() - start)
    return fastest


def _compare(name: str, X: Any, y: Any, repeats: int) -> dict[str, Any]:
    count = len(np.unique(y))
    narrow = X.shape[1] * (count if count > 2 else 1) <= MOST_NEWTON_COEFFICIENTS
    ours = _seconds(lambda: DRLogisticRegressionCV().fit(X, y), repeats)
    lbfgs = _seconds(lambda: fit_baseline(X, y), repeats)
    newton = _seconds(lambda: fit_baseline(X, y, solver="newton-cholesky"), repeats) if narrow else math.nan
    return {
        "data": f"{name}, {X.shape[0]} x {X.shape[1]}",
        "seconds": ours,
        "lbfgs": lbfgs,
        "newton_cholesky": newton,
        "ratio": ours / np.fmin(lbfgs, newton),
    }


def study(n_rows: int, repeats: int, seed: int, samples: Sequence[tuple[str, Sample]] = ()) -> pd.DataFrame:
    """The fastest of ``repeats`` fits on one thread. The generated cases are sized by ``n_rows``."""
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Extreme cells")
        cases = _cases(max(n_rows, 1000), samples, seed)
        table = pd.DataFrame([_compare(*case, repeats) for case in cases]).set_index("data")
    table.loc["geometric mean", "ratio"] = np.exp(np.log(table["ratio"]).mean())
    return table
