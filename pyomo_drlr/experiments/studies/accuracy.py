"""Test log-loss on real tables beside ``LogisticRegressionCV``, on clean, mislabelled and shifted data."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ...core.arrays import Matrix, Vector
from ...core.loss import log_loss
from ...learning.estimators import DRLogisticRegression, DRLogisticRegressionCV
from ...support import parallel
from ...support.errors import InputError
from ...support.wording import option
from ...tables.sample import Sample
from .baseline import fit_baseline

FLIPPED = 0.1
SHIFT = 1.0  # in standard deviations, per feature
FEWEST_TEST_ROWS = 60
MOST_TEST_ROWS = 3000
CONTROL = "ridge x 2"
MODELS = ["default", CONTROL, "radius x 3", "kappa = 1", "untuned", "C = 1"]


def _models(X: Matrix, y: Vector) -> dict[str, Any]:
    """The baseline, the default fit, the control, two fits that hedge more, and two without tuning."""
    baseline = fit_baseline(X, y)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Extreme cells")
        default = DRLogisticRegressionCV().fit(X, y)
    # Any extra shrinkage helps on corrupted rows. A gain counts for DRLR only if this control lacks it.
    control = LogisticRegression(C=np.ravel(baseline.C_)[0] / 2, max_iter=baseline.max_iter)
    hedged = [(3 * default.radius_, default.kappa_), (default.radius_, 1.0)]
    others = [
        control,
        *(DRLogisticRegression(*ball) for ball in hedged),
        DRLogisticRegression(),
        LogisticRegression(),
    ]
    fitted = [default, *(model.fit(X, y) for model in others)]
    return {"baseline": baseline, **dict(zip(MODELS, fitted, strict=True))}


def _flip(y: Vector, rng: np.random.Generator) -> Vector:
    return np.where(rng.permutation(len(y)) < FLIPPED * len(y), -y, y)


def _split(seed: int, task: tuple[str, Sample, int, int]) -> list[dict[str, Any]]:
    name, sample, size, split = task
    rng = np.random.default_rng([seed, size, split])
    signs = 2.0 * np.unique(sample.y, return_inverse=True)[1] - 1
    rows, rows_test, y, y_test = train_test_split(
        sample.X,
        signs,
        train_size=size,
        test_size=min(len(signs) - size, MOST_TEST_ROWS),
        stratify=signs,
        random_state=rng.integers(2**31),
    )
    encoder = make_pipeline(sample.encoder("none"), StandardScaler())
    X, X_test = encoder.fit_transform(rows), encoder.transform(rows_test)
    clean = _models(X, y)
    conditions = {
        "clean": (clean, X_test, y_test),
        "training labels flipped": (_models(X, _flip(y, rng)), X_test, y_test),
        "test labels flipped": (clean, X_test, _flip(y_test, rng)),
        "test features shifted": (clean, X_test + SHIFT * rng.choice([-1, 1], X.shape[1]), y_test),
        "test features noisy": (clean, X_test + SHIFT * rng.standard_normal(X_test.shape), y_test),
    }
    return [
        {"condition": condition, "rows": size, "table": name}
        | {
            label: log_loss(labels * model.decision_function(points)).mean()
            for label, model in models.items()
        }
        for condition, (models, points, labels) in conditions.items()
    ]


def study(
    samples: Mapping[str, Sample], sizes: Sequence[int], splits: int, seed: int, n_jobs: int | None
) -> Iterator[Any]:
    """Yield the clean results by table, every condition over all tables, and default against control."""
    tasks = [
        (name, sample, size, split)
        for size in sizes
        for name, sample in samples.items()
        if len(sample.y) >= size + FEWEST_TEST_ROWS
        for split in range(splits)
    ]
    if not tasks:
        raise InputError(
            f"No table has {FEWEST_TEST_ROWS} rows to spare for testing. Use smaller {option('sizes')}."
        )
    results = parallel.run(partial(_split, seed), tasks, n_jobs, "Splits")
    losses = pd.DataFrame([record for records in results for record in records])
    losses["difference"] = losses["default"] - losses["baseline"]
    cells = losses.groupby(["condition", "rows", "table"], sort=False)
    means = cells.mean()
    percent = 100 * means[MODELS].div(means["baseline"], axis=0) - 100
    error = 100 * cells["difference"].sem() / means["baseline"]
    yield means[["baseline", "default"]].assign(percent=percent["default"], error=error).xs("clean")

    tables = percent.rename_axis(columns="model").stack().groupby(["condition", "model"], sort=False)
    yield tables.agg(
        mean="mean", median="median", best="min", worst="max", wins=lambda p: (p < 0).sum(), of="size"
    )

    lead = (100 * means["default"] / means[CONTROL] - 100).groupby("condition", sort=False)
    yield lead.agg(
        default_vs_control="mean", error="sem", median="median", wins=lambda p: (p < 0).sum(), of="size"
    )
