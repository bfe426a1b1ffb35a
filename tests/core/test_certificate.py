import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

from pyomo_drlr import solve
from pyomo_drlr.core.certificate import check
from pyomo_drlr.core.dual import DualPoint
from pyomo_drlr.core.null_model import null_model
from pyomo_drlr.solvers.verdict import witness
from tests.pyomo_support import noisy
from tests.references import REFERENCES

SEEDED = settings(max_examples=80, deadline=None, derandomize=True, database=None)


@SEEDED
@given(st.sampled_from(REFERENCES), st.integers(0, 1000), st.sampled_from([1e-9, 1e-5, 1e-2, 10]))
def test_no_candidate_proves_more_than_the_reference_optimum(reference, seed, noise):
    problem, rng = reference.problem, np.random.default_rng(seed)
    best = witness(problem, 1e-8)
    # Pulling p towards a half raises the dual's value, so only the repair keeps the bound true.
    candidate = DualPoint(
        best.p + noise * (0.5 - best.p), best.q + noise * rng.standard_normal(problem.n_rows)
    )
    bound = check(problem, np.zeros(problem.n_features), 0.0, candidate).lower_bound
    assert 0 <= bound <= reference.objective + 2e-8


@SEEDED
@given(
    st.integers(0, 1000),
    st.sampled_from([0, 1e-3, 0.3]),
    st.sampled_from([0.1, 2, math.inf]),
    st.sampled_from([1, 2, math.inf]),
    st.booleans(),
)
def test_nonsense_proves_no_more_than_the_optimum(seed, radius, kappa, norm, intercept):
    problem = noisy(seed=seed, radius=radius, kappa=kappa, norm=norm, fit_intercept=intercept)
    p, q = np.random.default_rng(seed).uniform(-0.2, 1.2, (2, problem.n_rows))
    p[0] = math.nan
    certificate = check(problem, np.zeros(3), 0.0, DualPoint(p, q))
    assert 0 <= certificate.lower_bound <= solve(problem, "native").objective
    assert certificate.kkt.dual_feasibility > 0 or radius == 0.3


def test_the_residuals_vanish_at_the_optimum_only():
    problem = noisy()
    solution = solve(problem, "native", tol=1e-9)
    off = check(problem, 1.5 * solution.coef, solution.intercept, witness(problem, 1e-9))
    assert max(vars(solution.kkt).values()) < 1e-5
    assert min(off.kkt.stationarity, off.gap) > 1e-2


@pytest.mark.parametrize(("radius", "kappa"), [(0.01, math.inf), (0.01, 1), (0.4, 1), (3, 1)])
def test_the_null_model_has_the_best_intercept(radius, kappa):
    problem = noisy(radius=radius, kappa=kappa)
    best = minimize_scalar(lambda b: problem.objective([0, 0, 0], b), bounds=(-3, 3), options={"xatol": 1e-9})
    assert null_model(problem) == pytest.approx((best.x, best.fun), abs=1e-6)
