"""What a candidate costs in cross-validation, beside scikit-learn's fastest solver."""

from __future__ import annotations

import time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from ...learning.estimators import DRLogisticRegressionCV
from ..datasets.bundled import load_ionosphere
from ..datasets.synthetic import logistic_sample, sphere_beta
from .baseline import fit_baseline


def _compare(name: str, X: Any, y: Any, repeats: int) -> dict[str, Any]:
    ours, theirs = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        robust = DRLogisticRegressionCV().fit(X, y)
        middle = time.perf_counter()
        plain = fit_baseline(X, y, solver="newton-cholesky")
        ours.append(middle - start)
        theirs.append(time.perf_counter() - middle)
    candidates = robust.selection_.scores.size
    each, baseline = 1000 * min(ours) / candidates, 1000 * min(theirs) / plain.n_iter_.shape[-1]
    return {
        "data": f"{name}, {X.shape[0]} x {X.shape[1]}",
        "candidates": candidates,
        "seconds": min(ours),
        "ms_each": each,
        "baseline_ms_each": baseline,
        "ratio": each / baseline,
    }


def study(n_rows: int, repeats: int, seed: int) -> pd.DataFrame:
    """The fastest of ``repeats`` whole fits on one thread, on Ionosphere and on ``n_rows`` x 50."""
    rng = np.random.default_rng(seed)
    X, y = load_ionosphere()
    cases = {"Ionosphere": (scale(X), y), "generated": logistic_sample(n_rows, 2 * sphere_beta(rng, 50), rng)}
    with threadpool_limits(1):
        return pd.DataFrame([_compare(name, *case, repeats) for name, case in cases.items()]).set_index(
            "data"
        )
