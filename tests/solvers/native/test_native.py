"""The native solver against independent optima: the references, scikit-learn, IPOPT and closed forms."""

import math
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from pyomo_drlr import InputError, Problem, SolveError, certify, solve, solve_path
from pyomo_drlr.core.duplicates import condensed
from pyomo_drlr.core.operator import TabulatedOperator
from pyomo_drlr.solvers.native import newton
from pyomo_drlr.solvers.native.design import Design
from pyomo_drlr.solvers.native.newton import NewtonSolver
from tests.pyomo_support import noisy
from tests.random_problems import failures
from tests.references import REFERENCES

NORMS = [1, 2, math.inf]


def logistic(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    return X, rng.random(rows) < expit(2 * X[:, 0] - X[:, 1] + 0.5)


def words(rows, columns, per_row, seed=0):
    """A bag of words, in which a few columns are common and most are rare."""
    rng = np.random.default_rng(seed)
    cells = np.repeat(np.arange(rows), per_row), (columns ** rng.random(rows * per_row)).astype(int)
    X = sp.csr_array((np.ones(rows * per_row), cells), shape=(rows, columns))
    score = X @ rng.standard_normal(columns)
    return X, rng.random(rows) < expit(score - score.mean())


@pytest.mark.parametrize("reference", REFERENCES, ids=str)
def test_reference_optima(reference):
    solution = solve(reference.problem, "native")
    assert solution.objective == pytest.approx(reference.objective, abs=1e-6)
    assert solution.lower_bound <= reference.objective + 2e-8
    assert solution.gap <= 1e-6


@pytest.mark.parametrize("start", range(0, 400, 100))
def test_hard_random_problems_end_certified(start):
    assert failures(range(start, start + 100)) == []


@pytest.mark.parametrize("kappa", [0.5, math.inf])
@pytest.mark.parametrize("norm", NORMS)
def test_conjugate_gradients_alone_reach_the_optimum_of_the_factorisations(norm, kappa, monkeypatch):
    problem = Problem(*words(300, 400, 8), 0.01, kappa, norm)
    direct = solve(problem, "native")
    monkeypatch.setattr(newton, "MAX_SMALLER_SIDE", 2)
    monkeypatch.setattr(NewtonSolver, "_affordable_products", lambda _: 1000)
    for name in ("by_rows", "by_columns"):
        monkeypatch.setattr(newton, name, lambda *_: pytest.fail("A factorisation took over."))
    assert solve(problem, "native").objective == pytest.approx(direct.objective, abs=1e-6)


def test_a_factorisation_takes_over_from_conjugate_gradients_that_run_out(monkeypatch):
    problem = Problem(*words(300, 400, 8), 0.01, 1)
    direct = solve(problem, "native")
    monkeypatch.setattr(NewtonSolver, "_affordable_products", lambda _: 2)
    assert solve(problem, "native").iterations == direct.iterations


def test_radius_zero_is_plain_logistic_regression():
    X, y = logistic(300, 5)
    solution = solve(Problem(X, y, radius=0), "native", tol=1e-10)
    plain = LogisticRegression(C=np.inf, tol=1e-12, solver="newton-cholesky").fit(X, y)
    np.testing.assert_allclose(
        [*solution.coef, solution.intercept], [*plain.coef_[0], *plain.intercept_], 1e-4
    )


@pytest.mark.filterwarnings("ignore:.*(penalty|l1_ratio)")
@pytest.mark.parametrize(("rows", "columns", "radius"), [(200, 30, 0.04), (40, 2000, 0.2)])
def test_norm_inf_without_flips_is_the_lasso_with_its_exact_zeros(rows, columns, radius):
    X, y = logistic(rows, columns)
    solution = solve(Problem(X, y, radius, math.inf, math.inf, fit_intercept=False), "native", tol=1e-9)
    settings = {"penalty": "l1"} if "penalty" in LogisticRegression().get_params() else {}
    lasso = LogisticRegression(
        C=1 / (rows * radius), l1_ratio=1, solver="liblinear", fit_intercept=False, tol=1e-10, **settings
    ).fit(X, y)
    assert 0 < np.count_nonzero(solution.coef) < columns / 2
    np.testing.assert_array_equal(solution.coef != 0, lasso.coef_[0] != 0)
    np.testing.assert_allclose(solution.coef, lasso.coef_[0], atol=1e-4)


@pytest.mark.parametrize("norm", NORMS)
def test_a_large_radius_gives_exactly_the_class_odds(norm):
    X, y = logistic(100, 4)
    solution = solve(Problem(X, y, 5.0, math.inf, norm), "native")
    assert not solution.coef.any()
    assert expit(solution.intercept) == pytest.approx(y.mean())
    assert "too large" in solution.notes[0]


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("shape", [(60, 4), (15, 90)], ids=["narrow", "wide"])
def test_weights_and_sparse_storage_agree_with_ipopt_on_repeated_rows(shape, norm):
    X, y = logistic(*shape)
    X[np.abs(X) < 0.5] = 0
    counts = np.arange(len(y)) % 4
    repeated = solve(Problem(X.repeat(counts, 0), y.repeat(counts), 0.02, 0.7, norm), "ipopt")
    weighted = solve(Problem(sp.csc_matrix(X), y, 0.02, 0.7, norm, sample_weight=counts), "native")
    assert weighted.objective == pytest.approx(repeated.objective, abs=1e-6)


@pytest.mark.parametrize("unit", [1e-30, 1e-6, 1e6, 1e30])
@pytest.mark.parametrize("norm", NORMS)
def test_a_change_of_units_changes_nothing(unit, norm):
    problem = noisy(norm=norm)
    scaled = Problem(problem.X * unit, problem.y, problem.radius * unit, problem.kappa * unit, norm)
    assert solve(scaled, "native").objective == pytest.approx(solve(problem, "native").objective, abs=1e-6)


@pytest.mark.parametrize(("kappa", "norm"), [(1, 1), (5, 2), (math.inf, math.inf)])
def test_tall_data_agrees_with_the_rows_that_it_nearly_repeats(kappa, norm):
    X, y = logistic(600, 20)
    blur = 1e-9 * np.random.default_rng(1).standard_normal((120_000, 20))
    tall = Problem(np.tile(X, (200, 1)) + blur, np.tile(y, 200), 0.003, kappa, norm)
    assert Design(tall).data.matrix is tall.X
    short = solve(Problem(X, y, 0.003, kappa, norm), "native")
    assert solve(tall, "native").objective == pytest.approx(short.objective, abs=1e-6)


@pytest.mark.parametrize("norm", [2, math.inf])
def test_data_too_large_to_factor_is_solved_without_being_densified(norm):
    problem = Problem(*words(25_000, 200_000, 12), 0.002, 1.0, norm)
    assert not NewtonSolver(Design(problem)).factorable
    tracemalloc.start()
    solution = solve(problem, "native")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert solution.coef.any()
    assert solution.gap <= 1e-6
    assert peak < 100e6


def test_dense_data_too_large_to_factor_is_refused(monkeypatch):
    monkeypatch.setattr("pyomo_drlr.solvers.native.newton.MAX_SMALLER_SIDE", 2)
    with pytest.raises(InputError, match="too large"):
        solve(noisy(), "native")


@pytest.mark.parametrize(
    ("limit", "cause"),
    [({"options": {"max_iter": 1}}, "iteration limit"), ({"time_limit": 1e-9}, "time limit")],
)
def test_a_limit_gives_an_error_with_the_point_reached(limit, cause):
    with pytest.raises(SolveError, match=cause) as caught:
        solve(noisy(), "native", **limit)
    stopped = caught.value.solution
    assert stopped.status == "uncertified"
    assert stopped.lower_bound <= solve(noisy(), "native").objective < stopped.objective


@pytest.mark.parametrize("options", [{"max_iter": 0}, {"max_iter": "many"}, {"tol": 1}])
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        solve(noisy(), "native", options=options)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("kappa", [1, math.inf])
def test_a_raw_timestamp_is_a_column_that_the_adversary_cannot_move(kappa, norm):
    X, y = logistic(60, 4)
    plain = solve(Problem(X * [1e6, 1, 1, 1], y, 0.01, kappa, norm), "native")
    stamped = solve(Problem(X * [1e9, 1, 1, 1] + [1.7e12, 0, 0, 0], y, 0.01, kappa, norm), "native")
    assert stamped.objective == pytest.approx(plain.objective, abs=1e-6)
    assert stamped.lower_bound <= plain.objective


@pytest.mark.parametrize("norm", NORMS)
def test_a_huge_value_on_the_right_side_costs_its_row_nothing(norm):
    X, y = logistic(60, 4)
    X[y.argmax(), 0] = 999_999_999
    others = np.arange(60) != y.argmax()
    rest = solve(Problem(X[others], y[others], 0.01 * 60 / 59, math.inf, norm), "native")
    whole = solve(Problem(X, y, 0.01, math.inf, norm), "native")
    assert whole.objective == pytest.approx(rest.objective * 59 / 60, abs=1e-6)


@pytest.mark.parametrize("norm", NORMS)
def test_weights_of_very_different_sizes_agree_with_ipopt(norm):
    X, y = logistic(300, 4)
    problem = Problem(X, y, 1e-4, 1, norm, sample_weight=np.exp(10 * X[:, 2]))
    assert solve(problem, "native").objective == pytest.approx(solve(problem).objective, abs=1e-6)


def test_a_kappa_too_large_to_square_is_as_good_as_inf():
    huge, infinite = (solve(noisy(kappa=kappa), "native") for kappa in (1e300, math.inf))
    assert huge.objective == pytest.approx(infinite.objective, abs=1e-9)


def test_a_tol_below_rounding_is_met_or_refused():
    try:
        gaps = [fit.gap for fit in solve_path(noisy(90, 4), [0.1, 0.01], [math.inf, 1], tol=1e-300)]
    except SolveError as error:
        gaps = [error.solution.gap]
    assert max(gaps) < 1e-9


@pytest.mark.parametrize("seed", [2, 5, 8, 10, 11])
def test_wide_raw_data_is_certified_where_exempt_faces_can_cycle(seed):
    rng, y = np.random.default_rng(seed), np.arange(40) % 3 == 0
    X = rng.standard_normal((40, 2000)) + rng.standard_normal((40, 3)) @ rng.standard_normal((3, 2000))
    X += 0.3 * y[:, None] * rng.standard_normal(2000)
    X *= np.exp(rng.standard_normal(2000) * (1 + seed % 3) + 5)
    assert all(solve(Problem(X, y, radius, math.inf, 1), "native").gap <= 1e-6 for radius in (0.3, 1))


def test_a_sparse_gram_is_the_same_before_and_after_its_table_is_built():
    X = words(300, 40, 5)[0].multiply(np.arange(300)[:, None] % 7 - 2.0).tocsr()
    X.eliminate_zeros()
    gram, dense = TabulatedOperator(X), X.toarray()
    for scale in np.random.default_rng(0).random((TabulatedOperator.CALLS_TO_REPAY + 1, 300)):
        np.testing.assert_allclose(gram.gram(scale), dense.T * scale @ dense, atol=1e-10)
    assert gram._table is not None


def test_copies_of_rows_are_solved_once_and_proved_on_all():
    X, y = logistic(30_000, 3)
    weights = np.arange(30_000) % 3
    problem = Problem(X.round(), y, 0.01, 1, sample_weight=weights)
    assert condensed(problem)[0].n_rows < 1000
    solution = solve(problem, "native")
    unmerged = solve(Problem(sp.csr_array(X.round()), y, 0.01, 1, sample_weight=weights), "native")
    assert solution.objective == pytest.approx(unmerged.objective, abs=1e-6)
    assert certify(problem, solution.coef, solution.intercept).gap <= 1e-6


@pytest.mark.parametrize("seed", [43, 79, 205, 252, 471, 572])
def test_a_class_of_a_few_rows_among_thousands_is_certified(seed):
    # Nearly all the other rows then sit on the kink, where exempting some of them can cycle.
    rng = np.random.default_rng(seed)
    rows, columns = int(10 ** rng.uniform(3, 4.1)), rng.choice([3, 10, 30])
    X = rng.standard_t(rng.choice([1.5, 50]), (rows, columns))
    X *= 10 ** rng.uniform(-3, 5, columns) if seed % 2 else 1
    y, kappa = np.arange(rows) < rng.choice([1, 2, 5]), rng.choice([0.05, 1, 5])
    problem = Problem(X, y, kappa / rows * 10 ** rng.uniform(-1.5, 1.5), kappa, rng.choice(NORMS))
    assert solve(problem, "native").gap <= 1e-6
