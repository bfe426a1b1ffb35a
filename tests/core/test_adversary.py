import math
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog, minimize_scalar
from scipy.spatial.distance import cdist

from pyomo_drlr import InputError, Problem, RiskCurve, worst_case

INF = math.inf
LOSSES = ["log_loss", "misclassification"]
METRICS = {1: "cityblock", 2: "euclidean", INF: "chebyshev"}
DUAL = {1: INF, 2: 2, INF: 1}


def dense(X):
    return X.toarray() if sp.issparse(X) else X


def wasserstein(X, y, weights, case, kappa, norm):
    """The optimal-transport LP from the sample to the case, which knows nothing of how that was made."""
    cost = cdist(X, dense(case.X), METRICS[norm]) + np.where(y[:, None] == case.y, 0, kappa)
    source, target = np.nonzero(np.isfinite(cost))
    ones, arcs = np.ones(len(source)), np.arange(len(source))
    scale = 1e4  # lifts the lightest point far above the solver's feasibility tolerance
    result = linprog(
        cost[source, target],
        A_eq=sp.vstack([sp.coo_array((ones, (source, arcs))), sp.coo_array((ones, (target, arcs)))]),
        b_eq=scale * np.r_[weights, case.weights],
    )
    assert result.success
    return result.fun / scale


def supremum_of_log_loss(margins, weights, dual_norm, radius, kappa):
    """Problem (7) for fixed coefficients, by a search over lambda."""

    def bound(price):
        flipped = np.logaddexp(0, margins) - price * kappa if kappa < INF else -INF
        return price * radius + weights @ np.maximum(np.logaddexp(0, -margins), flipped)

    top = dual_norm + np.abs(margins).max() / kappa + 1
    search = minimize_scalar(bound, bounds=(dual_norm, top), options={"xatol": 1e-12})
    return min(search.fun, bound(dual_norm))


def sample(seed, rows=14, whole=False):
    rng = np.random.default_rng(seed)
    X, coef, intercept = rng.normal(size=(rows, 4)) * 2, rng.normal(size=4) * 2, rng.normal()
    if whole:  # rows on the boundary, equal margins and equal coefficients
        X, coef, intercept = X.round(), coef.round(), round(intercept)
    y = np.where(X @ coef + intercept + 3 * rng.logistic(size=rows) > 0, "yes", "no")
    y[:2] = "no", "yes"
    weights = np.r_[1, 1, rng.random(rows - 2) * (rng.random(rows - 2) > 0.15)]
    return X, y, weights / weights.sum(), coef, intercept


@pytest.mark.parametrize("norm", [1, 2, INF])
@pytest.mark.parametrize("loss", LOSSES)
@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    radius=st.sampled_from([0, 1e-4, 0.02, 0.3, 5]),
    kappa=st.sampled_from([0.05, 1, 4, INF]),
    size=st.sampled_from([1, 1, 1, 0.01, 0]),
    whole=st.booleans(),
    layout=st.sampled_from([np.asarray, np.asfortranarray, sp.csr_array]),
)
def test_lies_in_the_ball_and_reaches_the_supremum(norm, loss, seed, radius, kappa, size, whole, layout):
    X, y, weights, coef, intercept = sample(seed, whole=whole)
    coef = coef * size
    problem = Problem(layout(X), y, radius, kappa, norm, sample_weight=weights)

    case = worst_case(problem, coef, intercept, loss)

    assert sp.issparse(case.X) == problem.is_sparse
    assert case.weights.min() >= 0
    assert case.weights.sum() == pytest.approx(1, abs=1e-12)
    assert wasserstein(X, y, weights, case, kappa, norm) <= case.cost + 1e-9
    assert case.cost <= radius * (1 + 1e-12)
    steps = np.linalg.norm(dense(case.X) - X[case.rows], norm, axis=1)
    assert steps == pytest.approx(case.distances, rel=1e-9, abs=1e-12)
    assert (case.y != y[case.rows]).tolist() == case.flipped.tolist()

    margins = np.where(case.y == "yes", 1, -1) * (case.X @ coef + intercept)
    if loss == "log_loss":
        value = case.weights @ np.logaddexp(0, -margins)
        before = np.where(y == "yes", 1, -1) * (X @ coef + intercept)
        supremum = supremum_of_log_loss(before, weights, np.linalg.norm(coef, DUAL[norm]), radius, kappa)
    else:
        value, supremum = case.weights @ (margins <= 0), RiskCurve(problem, coef, intercept).worst(radius)
    assert case.value == pytest.approx(value, abs=1e-9)
    assert case.shortfall == pytest.approx(supremum - value, abs=1e-6)
    assert case.shortfall <= 1e-4


def test_flips_go_to_the_largest_margins_and_split_the_last():
    problem = Problem([[5], [-3], [4], [1]], [1, 0, 1, 0], radius=0.75, kappa=2)
    case = worst_case(problem, [1.0])
    assert case.rows.tolist() == [0, 1, 2, 3, 2]
    assert case.y.tolist() == [0, 0, 1, 0, 0]
    assert case.weights.tolist() == [0.25, 0.25, 0.125, 0.25, 0.125]
    assert (case.n_flipped, case.n_moved, case.cost) == (2, 0, 0.75)
    assert case.shortfall < 1e-15


def test_a_looser_tolerance_keeps_the_moved_point_nearer():
    X, y, _, coef, intercept = sample(3)
    problem = Problem(X, y, radius=0.1, kappa=INF)
    loose, tight = (worst_case(problem, coef / 10, intercept, tol=tol) for tol in (1e-2, 1e-9))
    assert 0 < tight.shortfall <= 1e-9 < loose.shortfall <= 1e-2
    assert loose.distances.max() < tight.distances.max() < INF


@pytest.mark.parametrize("norm", [1, 2, INF])
@pytest.mark.parametrize("shift", [0, 1e6])
def test_the_classifier_really_errs_on_every_attacked_point(norm, shift):
    X, y, _, coef, intercept = sample(5, rows=400, whole=True)
    X, intercept = X + shift, intercept - shift * coef.sum()
    assert (X @ coef + intercept == 0).any()
    case = worst_case(Problem(X, y, 0.1, INF, norm), coef, intercept, "misclassification")
    predictions = np.where(case.X @ coef + intercept > 0, "yes", "no")
    assert case.weights @ (predictions != case.y) == pytest.approx(case.supremum, abs=1e-6)


def test_labels_keep_their_type_and_the_named_positive_class():
    problem = Problem([[-3], [1]], [True, False], radius=0.5, kappa=1, positive=False)
    case = worst_case(problem, [1.0])
    assert case.y.dtype == bool
    assert case.y.tolist() == [False, False]


@pytest.mark.parametrize("loss", LOSSES)
def test_wide_sparse_rows_are_never_made_dense(loss):
    rng = np.random.default_rng(0)
    X = sp.random_array((2000, 50_000), density=2e-4, random_state=rng, format="csr")
    problem, coef = Problem(X, rng.integers(0, 2, 2000), 0.01, INF, norm=1), rng.normal(size=50_000)
    tracemalloc.start()
    case = worst_case(problem, coef, 0.1, loss)
    added = case.X.nnz - X[case.rows].nnz
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0 < added <= case.n_moved
    assert peak < 10e6


def test_the_problem_is_left_as_it_was():
    X, y, _, coef, intercept = sample(1)
    before, problem = X.copy(), Problem(X, y, 0.3, INF)
    assert (worst_case(problem, coef, intercept, "misclassification").X[:14] != X).any()
    assert (before == X).all()
    assert (problem.weights == 1 / 14).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "hinge"}, "'log_loss' or 'misclassification'"),
        ({"tol": 0}, "tol must be positive"),
        ({"tol": 1e-320}, "too far away"),
        ({"coef": [1, 2]}, "there are 1 features"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        worst_case(Problem([[1], [-1]], [1, 0], 0.1, INF), **({"coef": [1.0]} | options))
