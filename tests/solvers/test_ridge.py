"""L-BFGS at kappa = inf and norm 2, against the interior-point method's proved optimum."""

import math

import numpy as np
import pytest
import scipy.sparse as sp

from pyomo_drlr import Problem, certify, solve, solve_path
from pyomo_drlr.solvers import ridge
from pyomo_drlr.solvers.native import driver


def random_problem(seed, n_classes=2):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(120, rng.choice([3, 20, 230])))
    y = (X[:, :n_classes] + rng.gumbel(size=(120, n_classes))).argmax(axis=1)
    X = (X + 3 * (seed % 4 > 1)) * 10 ** rng.uniform(-1, 1, X.shape[1])
    X = sp.csr_array(X * (rng.random(X.shape) < 0.3)) if seed % 2 else X
    return Problem(X, y, kappa=math.inf, fit_intercept=seed % 4 > 0, sample_weight=rng.exponential(size=120))


@pytest.mark.parametrize("seed", range(12))
def test_fits_side_by_side_reach_each_optimum(seed):
    problem = random_problem(seed)
    weights = problem.weights * (np.arange(120) % 3 != np.arange(3)[:, None])
    fitter = ridge.RidgeFits(problem, weights)
    point = fitter.null
    for radius in (0.1, 0.02, 0.3, 50.0, 0.1):
        point = fitter.solve(np.full(3, radius), 1e-8, point)
        for own, fit in zip(weights, fitter.fits(point), strict=True):
            assert certify(problem.take(slice(None), own).replace(radius=radius), *fit).gap < 1e-5


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_smoothing_many_classes_costs_at_most_its_share_of_the_penalty(seed):
    problem = random_problem(seed, 3).take_columns(slice(20)).replace(radius=0.03)
    fitter, best = ridge.RidgeFits(problem, problem.weights[None]), solve(problem, "native")
    (fit,) = fitter.fits(fitter.solve(np.array([0.03]), 1e-8, fitter.null))
    assert problem.objective(*fit) - best.objective < (3 ** (1 / ridge.PAIR_ORDER) - 1) * 0.03 * best.lam


def test_a_column_in_small_units_is_not_overlooked():
    X = np.random.default_rng(0).normal(size=(200, 3))
    problem = Problem(X * [1e-4, 1e3, 1e3], X[:, 0] > X[::-1, 1], 1e-6, math.inf)
    fitter = ridge.RidgeFits(problem, problem.weights[None])
    (fit,) = fitter.fits(fitter.solve(np.array([1e-6]), 1e-5, fitter.null))
    assert certify(problem, *fit).gap < 1e-3


@pytest.mark.parametrize("most_steps", [ridge.MOST_STEPS, 2])
@pytest.mark.parametrize("seed", range(4))
def test_the_native_solver_proves_such_fits_or_goes_on_without_them(seed, most_steps, monkeypatch):
    problem, grid = random_problem(seed), ([50.0, 0.1, 0.02], [math.inf, 40, 2])
    expected = solve_path(problem, *grid)
    monkeypatch.setattr(driver, "GRADIENT_SIDE", 1)
    monkeypatch.setattr(ridge, "MOST_STEPS", most_steps)
    for fit, other in zip(solve_path(problem, *grid), expected, strict=True):
        assert fit.optimal
        assert fit.objective == pytest.approx(other.objective, abs=2e-6)
    if most_steps > 2:
        monkeypatch.delattr(driver, "solve_one")
        assert all(solve(problem.replace(radius=0.1, kappa=k), "native").optimal for k in (math.inf, 1e4))


def test_a_large_matrix_of_mostly_zeros_is_fitted_as_a_sparse_one():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=2000), np.eye(100)[rng.integers(100, size=2000)]])
    problem = Problem(X, X[:, 0] > rng.normal(size=2000))
    np.testing.assert_array_equal(problem.compressed().X.toarray(), X)
    assert not problem.with_sample(X + 1, problem.labels).compressed().is_sparse
    fit = solve(problem, "native")
    assert problem.objective(fit.coef, fit.intercept) == pytest.approx(fit.objective, rel=1e-12)
