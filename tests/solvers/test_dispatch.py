"""Paths, the verdict on a solve, and ``certify``."""

import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp

from pyomo_drlr import (
    InputError,
    NoOptimumError,
    Problem,
    SolveError,
    build_model,
    certify,
    solve,
    solve_path,
    vanishing_radius,
)
from pyomo_drlr.core.results import Stopwatch
from pyomo_drlr.solvers.attempt import Attempt
from pyomo_drlr.solvers.verdict import judge
from tests.pyomo_support import noisy
from tests.random_problems import random_problem
from tests.references import REFERENCES, sample

SOLVERS = ["native", "ipopt"]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("norm", [1, 2, math.inf])
def test_a_path_equals_its_cold_fits_in_the_order_asked(solver, norm):
    problem, radii, kappas = noisy(norm=norm), [0.01, 0.3, 0.0, 0.001, 0.01], [0.5, math.inf, 2.0]
    path = solve_path(problem, radii, kappas, solver)
    assert [(fit.kappa, fit.radius) for fit in path] == [(k, r) for k in kappas for r in radii]
    for fit in path:
        cold = solve(problem.replace(radius=fit.radius, kappa=fit.kappa), "native")
        assert fit.objective == pytest.approx(cold.objective, abs=1e-6)


@pytest.mark.parametrize("seed", range(25))
def test_on_a_default_path_the_loss_is_rising_and_concave_in_the_radius(seed):
    problem = random_problem(seed)
    path = solve_path(problem)[::-1]
    radii, losses = np.array([(fit.radius, fit.objective) for fit in path]).T
    assert not path[-1].coef.any()
    assert (np.diff(losses) >= -1e-6).all()
    if radii[-1]:
        assert (losses >= np.interp(radii, radii[[0, -1]], losses[[0, -1]]) - 2e-6).all()


def test_warm_starts_save_steps():
    problem = noisy(300, 8)
    path = solve_path(problem)
    cold = [solve(problem.replace(radius=fit.radius), "native") for fit in path]
    assert sum(fit.iterations for fit in path) < 0.6 * sum(fit.iterations for fit in cold)


@pytest.mark.parametrize("kappa", [0.3, 2, math.inf])
@pytest.mark.parametrize("norm", [1, 2, math.inf])
def test_beta_vanishes_at_the_vanishing_radius_and_not_before(kappa, norm):
    problem = noisy(kappa=kappa, norm=norm)
    radius = vanishing_radius(problem)
    assert not solve(problem.replace(radius=radius), "native").coef.any()
    assert solve(problem.replace(radius=0.95 * radius), "ipopt").coef.any()


@pytest.mark.parametrize("reference", REFERENCES[::9], ids=str)
def test_certify_measures_the_true_distance_from_the_optimum(reference):
    problem = reference.problem
    certificate = certify(problem, np.full(problem.n_features, 1e-3))
    assert certificate.lower_bound == pytest.approx(reference.objective, abs=5e-8)
    assert certificate.gap > 1e-3


def test_certify_refuses_an_intercept_that_the_problem_lacks():
    with pytest.raises(InputError, match="no intercept"):
        certify(noisy(fit_intercept=False), [1, 1, 1], 0.5)


@pytest.mark.parametrize("coef", [[-1.0, 1.0, 1.0], [math.nan, 0, 0]])
def test_a_solver_that_claims_a_false_optimum_is_not_believed(coef):
    claim = Attempt(np.array(coef), 0.0, "boaster", "1", "optimal", converged=True)
    with pytest.raises(SolveError, match="boaster stopped"):
        judge(noisy(), claim, 1e-6, Stopwatch())


@pytest.mark.parametrize("solver", SOLVERS)
def test_separable_classes_have_no_optimum_at_radius_zero(solver):
    problem = Problem([[-2], [-1], [1], [3]], [0, 0, 1, 1], radius=0)
    with pytest.raises(NoOptimumError, match="separable"):
        solve(problem, solver)
    assert solve(problem.replace(radius=1e-4), solver).optimal


@pytest.mark.parametrize("solver", SOLVERS)
def test_partly_separable_classes_only_approach_the_infimum(solver):
    solution = solve(Problem([[0], [0], [1], [2]], [0, 1, 1, 1], radius=0), solver)
    assert (solution.status, solution.optimal) == ("unattained", False)
    assert solution.objective == pytest.approx(math.log(2) / 2, abs=1e-6)


def test_far_rows_alone_do_not_deny_an_optimum():
    assert solve(
        Problem([[-50], [-1], [-0.1], [0.1], [1], [50]], [0, 0, 1, 0, 1, 1], radius=0), "native"
    ).optimal


@pytest.mark.parametrize("settings", [{"tol": 0}, {"tol": math.nan}, {"tol": "x"}, {"time_limit": -1}])
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        solve(noisy(), "native", **settings)


def test_the_native_solver_does_not_ignore_a_model():
    with pytest.raises(InputError, match="cannot solve a Pyomo model"):
        solve(noisy(), "native", model=build_model(noisy()))


def test_a_solution_is_frozen_and_travels_as_json_or_pickle():
    solution = solve(noisy(kappa=math.inf), "native")
    with pytest.raises(ValueError, match="read-only"):
        solution.coef[0] = 1
    written = json.loads(json.dumps(solution.to_dict(), allow_nan=False))
    assert (written["kappa"], written["coef"]) == ("inf", solution.coef.tolist())
    assert pickle.loads(pickle.dumps(solution)).to_dict() == solution.to_dict()


def test_solves_in_threads_equal_solves_in_turn():
    problems = [random_problem(seed) for seed in range(24)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda problem: solve(problem, "native").objective, problems))
    assert together == [solve(problem, "native").objective for problem in problems]


@pytest.mark.parametrize(("rare_labels", "status"), [([0, 1], "optimal"), ([1, 1], "unattained")])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("kept", [slice(3), slice(2)], ids=["own column", "baseline level"])
def test_a_category_of_one_label_is_found_among_collinear_columns(rare_labels, status, storage, kept):
    base = noisy(400)
    levels = np.eye(3)[np.append([2, 2], np.arange(398) % 2)]
    problem = Problem(
        storage(np.hstack([base.X, levels[:, kept]])), np.append(rare_labels, base.y[2:] > 0), radius=0
    )
    assert solve(problem, "native").status == status


def test_ipopt_and_native_have_the_same_exact_zeros():
    problem = Problem(*sample("ionosphere"), 0.02, math.inf, math.inf)
    ipopt, native = (solve(problem, solver).coef != 0 for solver in ("ipopt", "native"))
    assert 0 < ipopt.sum() < 20
    np.testing.assert_array_equal(ipopt, native)
