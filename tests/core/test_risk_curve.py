import math

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from pyomo_drlr import InputError, Problem, RiskCurve

INF = math.inf


def lp_10a(margins, weights, dual_norm, radius, kappa):
    """The paper's LP as it is written, over the variables lambda, r, t and s."""
    n = len(margins)
    eye, zero, one, none = np.eye(n), np.zeros((n, n)), np.ones((n, 1)), np.zeros((n, 1))
    blocks = [
        ([none, -np.diag(margins), zero, -eye], -1.0),
        ([-one, dual_norm * eye, zero, zero], 0.0),
        ([-one, zero, dual_norm * eye, zero], 0.0),
    ]
    if kappa < INF:
        blocks.append(([-kappa * one, zero, np.diag(margins), -eye], -1.0))
    result = linprog(
        np.r_[radius, np.zeros(2 * n), weights],
        A_ub=np.block([block for block, _ in blocks]),
        b_ub=np.repeat([bound for _, bound in blocks], n),
    )
    assert result.success
    return result.fun


@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    seed=st.integers(0, 10**6),
    radius=st.sampled_from([0, 1e-3, 0.05, 0.4, 10]),
    kappa=st.sampled_from([0.1, 1, 5, INF]),
    norm=st.sampled_from([1, 2, INF]),
    size=st.sampled_from([0, 1, 1, 1]),
    weighted=st.booleans(),
)
def test_agrees_with_the_papers_lp(seed, radius, kappa, norm, size, weighted):
    rng = np.random.default_rng(seed)
    # Small integers give rows on the boundary, equal costs and zero weights.
    X, y = rng.integers(-2, 3, (12, 3)), np.r_[-1, 1, rng.choice([-1, 1], 10)]
    weights = np.r_[1, 1, rng.integers(0, 4, 10)] if weighted else None
    coef, intercept = size * rng.integers(-2, 3, 3), rng.integers(-1, 2)
    problem = Problem(X, y, radius, kappa, norm, sample_weight=weights)
    margins, dual_norm = y * (X @ coef + intercept), np.linalg.norm(coef, {1: INF, 2: 2, INF: 1}[norm])
    ball = problem.weights, dual_norm, radius, kappa

    curve = RiskCurve(problem, coef, intercept)

    assert curve.worst(radius) == pytest.approx(lp_10a(margins, *ball), abs=1e-9)
    assert curve.best(radius) == pytest.approx(1 - lp_10a(-margins, *ball), abs=1e-9)
    assert curve.empirical == pytest.approx(
        problem.weights @ (np.where(X @ coef + intercept > 0, 1, -1) != y)
    )
    assert 0 <= curve.best(radius) <= curve.empirical <= curve.worst(radius) <= 1


def line(kappa=INF, coef=1.0, intercept=0.0):
    """Margins 1, 2, 4 and -3 at unit scale."""
    return RiskCurve(Problem([[1], [-2], [4], [3]], [1, 0, 1, 0], kappa=kappa), [coef], intercept)


def test_curve_by_hand():
    assert line().worst([0, 0.125, 0.25, 0.75, 1.75, INF]).tolist() == [0.25, 0.375, 0.5, 0.75, 1, 1]
    assert line().best([0, 0.375, 0.75, 9]).tolist() == [0.25, 0.125, 0, 0]
    assert line(kappa=1.5).worst(1.0) == 1
    assert type(line().worst(0.1)) is float


def test_inverse_by_hand():
    assert line().radius_for([0, 0.25, 0.375, 0.75, 1]).tolist() == [0, 0, 0.125, 0.75, 1.75]
    assert line().radius_for([1, 0.25, 0.125, 0], "best").tolist() == [0, 0, 0.375, 0.75]


@pytest.mark.parametrize("scale", [1e-300, 3e-10, 1e200])
def test_the_size_of_the_coefficients_does_not_matter(scale):
    radii = np.linspace(0, 2, 9)
    assert line(coef=scale).worst(radii) == pytest.approx(line().worst(radii))
    assert line(coef=scale).best(radii) == pytest.approx(line().best(radii))


@pytest.mark.parametrize("coef", [0.0, 1e-320])
def test_a_constant_classifier_yields_only_to_flips(coef):
    assert line(kappa=2, coef=coef, intercept=1).worst(0.5) == 0.75
    frozen = line(coef=coef, intercept=1)
    assert (frozen.best(100), frozen.worst(100)) == (0.5, 0.5)
    assert (frozen.radius_for(0.5), frozen.radius_for(0.6), frozen.radius_for(0.4, "best")) == (0, INF, INF)


def test_a_margin_too_small_to_price_is_still_right_at_radius_zero():
    curve = RiskCurve(Problem([[1e-323], [-1]], [1, 0]), [1.0], 0)
    assert (curve.worst(0), curve.worst(1e-200)) == (0, 0.5)


def test_inverse_undoes_the_curve_on_sparse_weighted_rows():
    rng = np.random.default_rng(0)
    X = sp.random_array((500, 8), density=0.5, random_state=rng)
    problem = Problem(X, rng.integers(0, 2, 500), kappa=0.3, sample_weight=rng.random(500))
    curve = RiskCurve(problem, rng.normal(size=8), 0.1)
    radii = np.linspace(0, 0.9 * min(curve.radius_for(1), curve.radius_for(0, "best")), 20)
    assert curve.radius_for(curve.worst(radii)) == pytest.approx(radii)
    assert curve.radius_for(curve.best(radii), "best") == pytest.approx(radii)
    assert (curve.worst(curve.radius_for(1)), curve.best(curve.radius_for(0, "best"))) == (1, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: line().worst(-1), "radius must be at least 0"),
        (lambda: line().best([0, math.nan]), "radius must be at least 0"),
        (lambda: line().worst("far"), "radius must be at least 0"),
        (lambda: line().radius_for(30), "from 0 to 1"),
        (lambda: line().radius_for(0.5, "mean"), "'worst' or 'best'"),
        (lambda: line(coef=1e308), "overflow"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
