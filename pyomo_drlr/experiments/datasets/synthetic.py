"""The paper's simulated samples: standard normal features, and labels drawn from the logistic model (1)."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from ...core.arrays import Matrix, Vector

PAPER_FEATURES = 10


def axis_beta(n_features: int = PAPER_FEATURES) -> Vector:
    """The true coefficients of Experiment 1, (10, 0, ..., 0)."""
    beta = np.zeros(n_features)
    beta[0] = 10.0
    return beta


def sphere_beta(rng: np.random.Generator, n_features: int = PAPER_FEATURES) -> Vector:
    """The true coefficients of Experiment 2, uniform on the unit sphere."""
    direction = rng.standard_normal(n_features)
    return direction / np.linalg.norm(direction)


def logistic_sample(n_rows: int, beta: Vector, rng: np.random.Generator) -> tuple[Matrix, Vector]:
    """Features and labels of -1 and +1. A small sample can hold a single class."""
    X = rng.standard_normal((n_rows, len(beta)))
    return X, np.where(rng.random(n_rows) < expit(X @ beta), 1.0, -1.0)
