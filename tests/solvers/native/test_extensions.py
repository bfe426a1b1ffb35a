"""Costs, constraints, categories, the hinge and many classes, against independent optima."""

import itertools
import math

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import Bounds, LinearConstraint, linprog
from scipy.special import logsumexp
from sklearn.datasets import load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from pyomo_drlr import InputError, NoOptimumError, Problem, certify, solve, solve_path, vanishing_radius
from tests.random_problems import FAMILIES, failures
from tests.references import EXTENSIONS

NORMS = [1, 2, math.inf]


def table(rows=60, seed=0):
    """Two numbers, a yes/no column and a category of three levels."""
    rng = np.random.default_rng(seed)
    X = np.c_[
        rng.standard_normal((rows, 2)), rng.integers(2, size=rows), np.eye(3)[rng.integers(3, size=rows)]
    ]
    return X, X @ [1.5, -1, 1, 1, 0, -1] + rng.logistic(size=rows) > 0.5


def three_classes(rows=90, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 3))
    return X, (X + rng.gumbel(size=X.shape)).argmax(axis=1)


def transport_optimum(losses, costs, radius):
    """The worst mean loss when each row (lines) spreads its weight over some points (columns)."""
    rows, points = losses.shape
    spreads = sp.kron(sp.eye(rows), np.ones((1, points)))
    return -linprog(-losses.ravel(), costs.reshape(1, -1), [radius], spreads, np.full(rows, 1 / rows)).fun


@pytest.mark.parametrize("reference", EXTENSIONS, ids=str)
def test_reference_optima(reference):
    solution = solve(reference.problem, "native")
    assert solution.optimal
    assert solution.objective == pytest.approx(reference.objective, abs=1e-6)
    assert solution.lower_bound <= reference.objective + 5e-8


@pytest.mark.parametrize("family", ["combined", "hinge", "multinomial"])
def test_random_problems_end_certified(family):
    assert failures(range(60), FAMILIES[family]) == []


@pytest.mark.parametrize("radius", [0.01, 0.3, 2])
def test_the_objective_with_categories_is_that_of_a_transport_lp(radius):
    X, y = table(20)
    X, coef = X[:, 2:], np.array([0.8, 1.2, -0.3, -1.5])
    problem = Problem(X, y, radius, {False: 0.7, True: 2}, categories=[[0], [1, 2, 3]], costs=[0.4, 1, 1, 1])
    points = [(flag, level, sign) for flag in (0, 1) for level in range(3) for sign in (-1, 1)]
    losses = [np.logaddexp(0, -sign * (0.8 * flag + coef[1 + level] + 0.2)) for flag, level, sign in points]
    costs = [
        [
            0.4 * (flag != x[0]) + (1 - x[1 + level]) + (sign != own) * (2 if own > 0 else 0.7)
            for flag, level, sign in points
        ]
        for x, own in zip(X, problem.y, strict=True)
    ]
    truth = transport_optimum(np.tile(losses, (20, 1)), np.array(costs), radius)
    assert problem.objective(coef, 0.2) == pytest.approx(truth, abs=1e-9)


def test_the_objective_of_three_frozen_classes_is_that_of_a_transport_lp():
    X, y = three_classes(20)
    kappa, coef = np.array([[0, 1, 3], [0.5, 0, 2], [1, 0.2, 0]]), np.eye(3)
    truth = transport_optimum(logsumexp(X, axis=1)[:, None] - X, kappa[y], 0.2)
    assert Problem(X, y, 0.2, kappa, costs=[math.inf] * 3).objective(coef) == pytest.approx(truth, abs=1e-9)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("shape", [(60, 5), (12, 90)], ids=["narrow", "wide"])
def test_costs_are_a_change_of_units(shape, norm):
    rng = np.random.default_rng(0)
    X, costs = rng.standard_normal(shape), 10 ** rng.uniform(-1, 1, shape[1])
    y = X[:, 0] + rng.logistic(size=len(X)) > 0
    matrix = np.diag(costs) + 0.02 * rng.standard_normal((len(costs),) * 2)
    for given, C in ((costs, np.diag(costs)), (matrix, matrix)):
        priced, plain = (
            solve(p, "native")
            for p in (Problem(X, y, 0.05, 2, norm, costs=given), Problem(X @ C.T, y, 0.05, 2, norm))
        )
        assert priced.objective == pytest.approx(plain.objective, abs=2e-6)


def test_a_cost_of_zero_removes_a_feature():
    X, y = table()
    solution = solve(Problem(X, y, 0.02, costs={"x0": 0}), "native")
    assert solution.coef[0] == 0
    assert solution.objective == pytest.approx(
        solve(Problem(X[:, 1:], y, 0.02), "native").objective, abs=1e-6
    )


def test_all_features_frozen_without_flips_is_plain_logistic_regression():
    X, y = table()
    frozen = solve(Problem(X, y, 0.5, math.inf, costs=[math.inf] * 6), "native")
    assert frozen.objective == pytest.approx(solve(Problem(X, y, 0), "native").objective, abs=1e-6)


def test_frozen_columns_that_separate_the_classes_have_no_optimum():
    X, y = table()
    problem = Problem(np.c_[X, y], y, 0.02, math.inf, costs={"x6": math.inf})
    with pytest.raises(NoOptimumError, match=r"'x6'.*finite cost"):
        solve(problem, "native")
    assert solve(problem.replace(kappa=2), "native").optimal
    assert solve(problem.replace(bounds={"x6": (-3, 3)}), "native").coef[6] == 3
    rare = problem.with_sample(np.c_[X, y & (X[:, 0] > 1)], y)
    assert solve(rare, "native").status == "unattained"


@pytest.mark.parametrize(
    "bounds", [{"x1": (0, None)}, Bounds([-np.inf, 0, *[-np.inf] * 4]), ([None, 0, *[None] * 4], None)]
)
def test_an_active_sign_bound_gives_exactly_zero_and_the_fit_without_that_column(bounds):
    X, y = table()
    solution = solve(problem := Problem(X, y, 0.02, 3, bounds=bounds), "native")
    without = solve(Problem(np.delete(X, 1, axis=1), y, 0.02, 3), "native")
    assert solution.coef[1] == 0
    assert solution.objective == pytest.approx(without.objective, abs=1e-6)
    with pytest.raises(InputError, match="break the bounds of 'x1'"):
        certify(problem, -np.ones(6))


@pytest.mark.parametrize(
    "settings",
    [
        {"costs": {"x0": math.inf, "x1": 3}},
        {"categories": [[2], [3, 4, 5]]},
        {"loss": "hinge"},
        {"bounds": (-0.5, 0.5)},
    ],
    ids=lambda settings: next(iter(settings)),
)
@pytest.mark.parametrize("kappa", [1, math.inf])
def test_a_path_equals_its_cold_fits_and_starts_where_the_penalised_coefficients_vanish(settings, kappa):
    problem = Problem(*table(), kappa=kappa, **settings)
    top = vanishing_radius(problem)
    path = solve_path(problem, top * np.array([1.01, 0.9, 0.3, 0.1, 0.03]), tol=1e-8)
    assert (
        np.ptp(path[0].coef[3:]) + abs(path[0].coef[1:3]).max()
        < 1e-3
        < np.ptp(path[1].coef[3:]) + abs(path[1].coef[1:3]).max()
    )
    for fit in path:
        assert fit.objective == pytest.approx(
            solve(problem.replace(radius=fit.radius), "native").objective, abs=1e-6
        )


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_three_classes_at_radius_zero_are_multinomial_logistic_regression(storage):
    X, y = three_classes()
    solution, plain = (
        solve(Problem(storage(X), y, 0), "native", 1e-9),
        LogisticRegression(C=np.inf, tol=1e-10).fit(X, y),
    )
    np.testing.assert_allclose(solution.coef, plain.coef_, atol=1e-4)
    np.testing.assert_allclose(solution.intercept, plain.intercept_, atol=1e-4)


def test_separable_classes_among_three_have_no_optimum():
    assert solve(Problem(*load_iris(return_X_y=True), radius=0), "native").status == "unattained"
    X, y = load_wine(return_X_y=True)
    with pytest.raises(NoOptimumError):
        solve(Problem(scale(X), y, radius=0), "native")


@pytest.mark.parametrize(("norm", "kappa"), list(itertools.product(NORMS, [1, math.inf])))
def test_a_path_of_three_classes_with_a_frozen_column(norm, kappa):
    problem = Problem(*three_classes(), kappa=kappa, norm=norm, costs=[math.inf, 1, 2])
    path = solve_path(problem, vanishing_radius(problem) * np.array([1.01, 0.9, 0.3, 0.1]), tol=1e-8)
    assert abs(path[0].coef[:, 1:]).max() < 1e-3 < abs(path[1].coef[:, 1:]).max()
    assert path[-1].objective == pytest.approx(
        solve(problem.replace(radius=path[-1].radius), "native").objective, abs=1e-6
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"costs": {"x1": -1}}, "cost of 'x1' is -1"),
        ({"costs": [1, math.nan, 1, 1, 1, 1]}, "cost of 'x1' is nan"),
        ({"costs": np.ones((6, 6))}, "singular"),
        ({"costs": {"age": 2}}, "'age' is no feature"),
        ({"costs": [1, 2]}, "6 features"),
        ({"kappa": {True: 1}}, "each of the classes"),
        ({"kappa": {True: 1, False: 0}}, "positive"),
        ({"categories": [[0]]}, "'x0' is not one-hot"),
        ({"categories": [[3, 4]]}, "not one-hot"),
        ({"categories": [[2], [2]]}, "twice"),
        ({"categories": [2, 3]}, "list of lists"),
        ({"categories": [[3, 4, 5]], "costs": {"x3": 2}}, "one positive cost"),
        ({"categories": [[2]], "loss": "hinge"}, "hinge"),
        ({"bounds": {"x0": (1, 0)}}, "bounds of 'x0'"),
        ({"bounds": {"x0": (1, 2)}, "costs": {"x0": 0}}, "cost of 0"),
        (
            {
                "bounds": (0, 5),
                "constraints": LinearConstraint([[0, 0, 1, 0, 0, 0], [1, 1, 0, 0, 0, 0]], ub=[9, -1]),
            },
            "satisfy the bounds of 'x0', the bounds of 'x1', constraint 1 ",
        ),
        ({"loss": "square"}, "'log' or 'hinge'"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        Problem(*table(), **settings)


@pytest.mark.parametrize("settings", [{"bounds": (0, 1)}, {"loss": "hinge"}, {"positive": 1}], ids=str)
def test_what_needs_two_classes_is_refused_with_three(settings):
    with pytest.raises(InputError, match="classes"):
        Problem(*three_classes(), **settings)
