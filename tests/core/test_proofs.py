"""No bound exceeds a value that some coefficients attain, and no objective is below its true value."""

import math
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import make_moons
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import PolynomialFeatures, scale

from pyomo_drlr import Problem, SolveError, certify, solve, solve_path
from tests.exact import exact_objective
from tests.random_problems import awkward_problem

NORMS = [1, 2, math.inf]


def signal(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(rows)
    return rng, x, 2 * x + rng.logistic(size=rows) > 0


def assert_proved(problem, solution, *rivals):
    """The two ends of the certificate enclose the exact objective, and no rival lies below the bound."""
    assert solution.gap <= 1e-6
    own = exact_objective(problem, solution.coef, solution.intercept)
    assert Fraction(solution.lower_bound) <= own <= Fraction(solution.objective)
    for coef, intercept in rivals:
        assert Fraction(solution.lower_bound) <= exact_objective(problem, coef, intercept)


@pytest.mark.parametrize("seed", range(60))
def test_awkward_columns_are_proved_in_exact_arithmetic(seed):
    problem = awkward_problem(seed, rows=[60])
    try:
        solution = solve(problem, "native")
    except SolveError as error:
        assert error.solution.status == "no_optimum"  # noqa: PT017
    else:
        assert_proved(problem, solution)


@pytest.mark.parametrize("radius", [0, 0.01])
@pytest.mark.parametrize(
    ("epoch", "span", "unit"), [(1.7e9, 3e7, 1), (1.7e15, 9e10, 1e3), (1.7e18, 3e16, 1e6)]
)
def test_two_time_stamps_do_as_well_as_their_difference(epoch, span, unit, radius):
    rng, x, y = signal()
    start = (epoch + rng.uniform(0, span, len(x))).round()
    end = start + (unit * np.exp(x / 2 + 1)).round()
    problem = Problem(np.c_[start, end], y, radius, 5)
    rival = solve(Problem((end - start)[:, None], y, radius * 2**0.5, 5 * 2**0.5), "native")
    solution = solve(problem, "native")
    assert_proved(problem, solution, ([-rival.coef[0], rival.coef[0]], rival.intercept))
    assert solution.objective <= rival.objective + 1e-6


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("radius", [0, 0.01])
def test_close_nanosecond_stamps_do_as_well_as_centred_ones(radius, storage):
    _, x, y = signal()
    stamps = 1.7e18 + 3e5 * x[:, None]
    problem = Problem(storage(stamps), y, radius, math.inf)
    rival = solve(Problem(stamps - 1.7e18, y, radius, math.inf), "native", 1e-9)
    shifted = Fraction(rival.intercept) - Fraction(rival.coef[0]) * Fraction(1.7e18)
    assert_proved(problem, solve(problem, "native"), (rival.coef, shifted))


@pytest.mark.parametrize("cell", [1e12, 1e15, -1e15])
def test_one_huge_cell_at_radius_zero(cell):
    _, x, y = signal()
    x[y.argmax()] = cell
    problem = Problem(x[:, None], y, radius=0)
    assert_proved(problem, solve(problem, "native"), ([2], 0), ([-1e-14], 0))
    assert certify(problem, [0.0]).lower_bound <= exact_objective(problem, [2], 0)


@pytest.mark.parametrize("prepare", [np.asarray, scale, sp.csr_array])
def test_exactly_collinear_columns_are_proved_at_radius_zero(prepare):
    rng, x, y = signal()
    levels = np.eye(3)[rng.integers(3, size=len(x))]
    solution = solve(Problem(prepare(np.c_[x, levels, x]), y, radius=0), "native")
    X = np.c_[x, levels[:, 1:]]
    plain = LogisticRegression(C=np.inf, tol=1e-10).fit(X, y)
    assert solution.optimal
    assert solution.objective == pytest.approx(
        Problem(X, y, 0).objective(plain.coef_, plain.intercept_), abs=1e-6
    )


def test_columns_collinear_up_to_rounding_are_refused_at_radius_zero_with_a_remedy_that_works():
    rng, x, y = signal(seed=1)
    other = rng.standard_normal(len(x))
    X = np.c_[x, other, x + other]
    rounding = np.array([float(Fraction(c) - Fraction(a) - Fraction(b)) for a, b, c in X]) * 2.0**53
    rival = solve(Problem(np.c_[x, other, rounding], y, radius=0), "native")
    huge = Fraction(rival.coef[2]) * 2**53
    coef = [Fraction(rival.coef[0]) - huge, Fraction(rival.coef[1]) - huge, huge]
    with pytest.raises(SolveError, match="combination of others") as caught:
        solve(problem := Problem(X, y, radius=0), "native")
    attainable = exact_objective(problem, coef, rival.intercept)
    assert caught.value.solution.lower_bound <= attainable < caught.value.solution.objective - 1e-5
    assert solve(problem.replace(radius=1e-9), "native").optimal


@pytest.mark.parametrize("norm", NORMS)
def test_a_nearly_singular_feature_map_is_solved_at_a_tiny_radius(norm):
    points, y = make_moons(300, noise=0.3, random_state=2)
    X = scale(Nystroem(gamma=3, n_components=60, random_state=0).fit_transform(points))
    assert solve(Problem(X, y, 1e-8, 1, norm), "native").optimal


def test_raw_powers_are_solved_along_a_path():
    rng, x, y = signal(80)
    X = PolynomialFeatures(6).fit_transform(50 + 15 * np.c_[x, rng.standard_normal(80)])
    problem = Problem(X, y)
    assert_proved(problem.replace(radius=0.001), solve_path(problem, [0.1, 0.01, 0.001])[-1])
