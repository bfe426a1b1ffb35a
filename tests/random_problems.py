"""Seeded problems, hard in many ways. ``python -m tests.random_problems 3000 [FAMILY]`` solves them."""

import itertools
import math
import sys

import numpy as np
import scipy.sparse as sp
from scipy.optimize import LinearConstraint
from scipy.special import expit

from pyomo_drlr import NoOptimumError, Problem, SolveError, solve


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


def uneven_problem(seed):
    """Ordinary features, with row weights that span many orders of magnitude."""
    rng = np.random.default_rng(seed)
    rows, columns = int(10 ** rng.uniform(2, 3.2)), rng.choice([3, 10, 30])
    X = rng.standard_normal((rows, columns)) + rng.standard_normal((rows, 1)) * rng.choice([0, 1])
    score = X @ rng.standard_normal(columns) * rng.choice([0.3, 1, 3]) / math.sqrt(columns)
    y = score + rng.logistic(size=rows) > rng.choice([0, 1.5])
    ball = 10 ** rng.uniform(-4, -1.3), rng.choice([1, 5, math.inf]), rng.choice([1, 2, math.inf])
    return Problem(X, y, *ball, sample_weight=np.exp(rng.choice([2, 5, 10]) * rng.standard_normal(rows)))


def combined_problem(seed):
    """Costs, a kappa for each class, categories and constraints, each present or not."""
    rng = np.random.default_rng(seed)
    rows, numbers = rng.choice([8, 30, 100, 300]), rng.choice([0, 1, 3, 8])
    sizes = rng.choice([1, 2, 3, 5], rng.choice([1, 2, 4])) if numbers == 0 or rng.random() < 0.4 else []
    blocks = [np.eye(max(size, 2))[rng.integers(max(size, 2), size=rows), :size] for size in sizes]
    X = np.hstack([rng.standard_normal((rows, numbers)), *blocks])
    n, ends = X.shape[1], numbers + np.cumsum([0, *sizes])
    score = X @ rng.standard_normal(n)
    y = rng.choice([0.5, 3]) * (score - score.mean()) + rng.logistic(size=rows) > 0
    y[:2] = False, True
    units = np.append(
        10 ** rng.uniform(-2, 3, numbers) if rng.random() < 0.3 else np.ones(numbers), np.ones(n - numbers)
    )
    settings = {"categories": [range(a, b) for a, b in itertools.pairwise(ends)]}
    if rng.random() < 0.7:
        own = rng.choice([0.3, 1, 2.5, math.inf], numbers + len(sizes), p=[0.3, 0.3, 0.25, 0.15])
        costs = np.repeat(own, [1] * numbers + list(sizes)) / units
        if rng.random() < 0.3:
            moving, costs = np.flatnonzero(np.isfinite(costs[:numbers])), np.diag(costs)
            costs[np.ix_(moving, moving)] += 0.1 * rng.standard_normal((len(moving),) * 2) / units[moving]
        settings["costs"] = costs
    inside = rng.standard_normal(n) * rng.choice([0, 0.3]) / units
    if rng.random() < 0.4:
        room = rng.choice([0, 0.2, math.inf], (2, n), p=[0.2, 0.3, 0.5]) / units
        settings["bounds"] = inside - room[0], inside + room[1]
    if rng.random() < 0.3:
        A = rng.standard_normal((rng.choice([1, 3]), n)) * units
        room = rng.choice([0, 0.2, math.inf], (2, len(A)), p=[0.3, 0.3, 0.4])
        room[:, n - 1 :] += 0.1  # no more equalities than coefficients
        settings["constraints"] = LinearConstraint(A, A @ inside - room[0], A @ inside + room[1])
    kappas = rng.choice([0.3, 1, 4, math.inf], 2)
    kappa = dict(zip([False, True], kappas, strict=True)) if rng.random() < 0.4 else kappas[0]
    X = sp.csr_array(X * units) if rng.random() < 0.2 else X * units
    weights = rng.choice([0, 0.1, 1, 5], rows) + (np.arange(rows) < 2) if rng.random() < 0.3 else None
    ball = 10 ** rng.uniform(-4, -0.3), kappa, rng.choice([1, 2, math.inf])
    return Problem(X, y, *ball, rng.random() < 0.8, weights, **settings)


def hinge_problem(seed):
    """The hinge loss on the hard problems, or with costs and constraints."""
    source = combined_problem(seed) if seed % 3 == 0 else random_problem(seed)
    settings = {"costs": source.costs, "sample_weight": source.weights, "loss": "hinge"}
    ball = source.radius, source.kappa, source.norm, source.fit_intercept
    return Problem(source.X, source.y, *ball, **settings).with_constraints(source.constraints)


def multinomial_problem(seed):
    """The hard problems' features with three to eight classes, and at times costs or many kappas."""
    source, rng = random_problem(seed), np.random.default_rng([seed, 1])
    X, count = source.X[:, :20], rng.choice([3, 4, 8])
    X = X[rng.integers(source.n_rows, size=20)] if source.n_rows < 10 else X
    plain = X.toarray() if sp.issparse(X) else X
    scores = (
        (plain - plain.mean(axis=0))
        / (plain.std(axis=0) + 1e-9 * abs(plain).max() + 1e-300)
        @ rng.standard_normal((X.shape[1], count))
    )
    y = (rng.choice([0.3, 3]) * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:count] = range(count)
    kappa = source.kappa
    if rng.random() < 0.3:
        kappa = np.where(np.eye(count), 0, rng.choice([0.3, 1, 4, math.inf], (count, count)))
    costs = rng.choice([0.5, 1, 3], X.shape[1]) if rng.random() < 0.3 else None
    weights = rng.choice([0, 0.1, 1, 5], len(y)) + (np.arange(len(y)) < count) if rng.random() < 0.3 else None
    return Problem(X, y, source.radius, kappa, source.norm, source.fit_intercept, weights, costs=costs)


FAMILIES = {
    "multinomial": multinomial_problem,
    "hard": random_problem,
    "awkward": awkward_problem,
    "uneven": uneven_problem,
    "combined": combined_problem,
    "hinge": hinge_problem,
}


def failures(seeds, family=random_problem):
    """The seeds whose problem the native solver cannot certify."""
    failed = []
    for seed in seeds:
        try:
            solve(family(seed), "native")
        except NoOptimumError:
            continue
        except SolveError:
            failed.append(seed)
    return failed


if __name__ == "__main__":
    count = int(sys.argv[1])
    failed = failures(range(count), FAMILIES[sys.argv[2] if sys.argv[2:] else "hard"])
    print(f"{count - len(failed)} of {count} certified", *failed)
    sys.exit(bool(failed))
