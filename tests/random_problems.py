"""Seeded problems, hard in many ways at once. ``python -m tests.random_problems 3000`` solves them."""

import math
import sys

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from pyomo_drlr import Problem, SolveError, solve


def random_problem(seed):
    """Two to 300 rows, wide or not, separable or not, with awkward columns, rows and weights."""
    rng = np.random.default_rng(seed)
    rows, columns = rng.choice([2, 3, 5, 10, 30, 100, 300]), rng.choice([1, 2, 5, 20, 100, 400])
    X = rng.standard_normal((rows, columns))
    if rng.random() < 0.3:
        X += 3 * rng.standard_normal((rows, 1))
    score = X @ rng.standard_normal(columns) / math.sqrt(columns) + rng.choice([0, 0, 3])
    y = rng.random(rows) < expit(rng.choice([0.3, 3, 1e6]) * score)
    if rng.random() < 0.3:
        X[:, -1] = rng.choice([0 * X[:, 0], 0 * X[:, 0] + 1, X[:, 0], X[:, :2].sum(axis=1)])
    if rng.random() < 0.3:
        copies = rng.integers(rows, size=rows)
        X, y = X[copies], y[copies]
    y[:2] = False, True
    if rng.random() < 0.5:
        X = (X + rng.uniform(-3, 3, columns)) * 10 ** rng.uniform(-3, 5, rng.choice([1, columns]))
    if rng.random() < 0.2:
        X = sp.csr_array(X * (rng.random(X.shape) < 0.2))
    weights = rng.choice([0, 0.01, 1, 5], rows) + (np.arange(rows) < 2) if rng.random() < 0.3 else None
    kappa = math.inf if rng.random() < 0.25 else 10 ** rng.uniform(-2, 2)
    norm = rng.choice([1, 2, math.inf])
    return Problem(X, y, 10 ** rng.uniform(-6, 1), kappa, norm, rng.random() < 0.7, weights)


def awkward_problem(seed, rows=(40, 300, 1000)):
    """Columns that strain floating point: time stamps, a huge cell, raw powers, or exact collinearity."""
    rng = np.random.default_rng(seed)
    count = rng.choice(rows)
    X = rng.standard_normal((count, rng.choice([1, 3, 8])))
    y = 2 * X[:, 0] + rng.logistic(size=count) > 0
    if seed % 5 == 0:
        epoch, span, unit = rng.choice([(1.7e9, 3e7, 1), (1.7e15, 9e10, 1e3), (1.7e18, 3e16, 1e6)])
        start = (epoch + rng.uniform(0, span, count)).round()
        X = np.c_[start, start + (unit * np.exp(X[:, 0] / 2 + 1)).round(), X[:, 1:]]
    elif seed % 5 == 1:
        X[rng.integers(count), rng.integers(X.shape[1])] = 10.0 ** rng.integers(6, 16) * rng.choice([-1, 1])
    elif seed % 5 == 2:
        X[:, 0] = 1.7e18 + X[:, 0] * 10.0 ** rng.integers(7, 12)
    elif seed % 5 == 3:
        X = np.vander(50 + 15 * X[:, 0], rng.integers(4, 8))
    else:
        X = np.c_[X, np.eye(4)[rng.integers(4, size=count)], X[:, 0]]
    ball = rng.choice([0, 1e-8, 1e-4, 0.01]), rng.choice([1, 5, math.inf]), rng.choice([1, 2, math.inf])
    return Problem(X, y, *ball, rng.random() < 0.85)


def failures(seeds):
    """The seeds whose problem the native solver cannot certify."""
    failed = []
    for seed in seeds:
        try:
            solve(random_problem(seed), "native")
        except SolveError:
            failed.append(seed)
    return failed


if __name__ == "__main__":
    count = int(sys.argv[1])
    failed = failures(range(count))
    print(f"{count - len(failed)} of {count} certified", *failed)
    sys.exit(bool(failed))
